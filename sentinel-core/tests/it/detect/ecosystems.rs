use super::{CI, gate, workflow};

#[test]
fn cargo_tests_every_member_of_a_root_package() {
    let manifest = ("Cargo.toml", "[package]\nname = \"a\"\n[workspace]\nmembers = [\"b\"]");
    assert_eq!(gate(&[manifest]), ["cargo test --quiet --no-fail-fast --workspace"]);
}

#[test]
fn maven_and_gradle_go_through_their_wrappers_and_ci_picks_one() {
    let maven = ("pom.xml", "<project/>");
    let gradle = ("settings.gradle.kts", "include(\"core\")");
    assert_eq!(gate(&[maven, ("core/pom.xml", "")]), ["mvn --batch-mode test"]);
    assert_eq!(gate(&[maven, ("mvnw", "")]), ["./mvnw --batch-mode test"]);
    assert_eq!(gate(&[gradle, ("core/build.gradle.kts", "")]), ["gradle test --continue"]);
    assert_eq!(gate(&[maven, gradle]), ["mvn --batch-mode test"]);
    let ci = workflow("./gradlew build");
    assert_eq!(gate(&[maven, gradle, ("gradlew", ""), (CI, &ci)]), ["./gradlew test --continue"]);
    let multiplatform = ("build.gradle.kts", "plugins { kotlin(\"multiplatform\") }");
    assert_eq!(gate(&[multiplatform]), ["gradle check --continue"]);
}

#[test]
fn dotnet_needs_a_test_project_and_names_the_solution_among_several() {
    let solution = r#"Project("{0}") = "Specs", "test\Specs\Specs.csproj", "{1}""#;
    let project = ("test/Specs/Specs.csproj", r#"<PackageReference Include="xunit" />"#);
    assert_eq!(gate(&[("Shop.sln", solution), project]), ["dotnet test"]);
    assert_eq!(
        gate(&[("Shop.Samples.sln", solution), ("Shop.sln", solution)]),
        ["dotnet test Shop.sln"]
    );
    assert_eq!(gate(&[("src/Shop/Shop.csproj", ""), project]), ["test/Specs: dotnet test"]);
    assert!(gate(&[("Shop.csproj", "<Project/>")]).is_empty());
}

#[test]
fn ruby_is_tested_by_rspec_rails_or_the_rake_task_for_tests() {
    let gemfile = ("Gemfile", "gem 'rake'");
    assert_eq!(gate(&[("Gemfile", "gem 'rspec'"), ("spec/a_spec.rb", "")]), ["bundle exec rspec"]);
    let rakefile = ("Rakefile", "task default: :test\ntask :spec do\nend\ntask test: %w[a b]\n");
    assert_eq!(gate(&[gemfile, rakefile, ("test/spec_a.rb", "")]), ["bundle exec rake test"]);
    assert_eq!(gate(&[("Rakefile", "Rake::TestTask.new(:units)")]), ["rake units"]);
    assert_eq!(gate(&[("Rakefile", "Hoe.spec 'shop' do\nend")]), ["rake test"]);
    let specs = "task :default => [:lint, :spec]\ntask :spec do\n  ruby 'spec/all.rb'\nend";
    assert_eq!(gate(&[("Rakefile", specs)]), ["rake spec"]);
    assert!(gate(&[("Rakefile", "task default: :spec_sheet")]).is_empty());
    let rails = [gemfile, ("bin/rails", ""), ("config/application.rb", ""), ("test/a_test.rb", "")];
    assert_eq!(gate(&rails), ["bin/rails test"]);
    assert!(gate(&[gemfile, rails[3]])[0].starts_with("bundle exec ruby -Ilib -Itest -e"));
    assert_eq!(gate(&[gemfile, rails[3], ("go.mod", "")]), ["go test ./..."]);
    assert!(gate(&[("Gemfile", "gem 'jekyll'")]).is_empty());
}

#[test]
fn php_is_tested_by_its_script_or_else_its_framework() {
    let with = |rest: &str| {
        gate(&[(
            "composer.json",
            &format!(r#"{{"require-dev": {{"phpunit/phpunit": "11"}}{rest}}}"#),
        )])
    };
    assert_eq!(with(""), ["vendor/bin/phpunit"]);
    assert_eq!(with(r#", "config": {"bin-dir": "tools"}"#), ["tools/phpunit"]);
    assert_eq!(with(r#", "scripts": {"test": "phpunit"}"#), ["composer test"]);
    assert_eq!(
        with(r#", "scripts": {"test": ["php-cs-fixer fix", "phpunit"]}"#),
        ["vendor/bin/phpunit"]
    );
}

#[test]
fn an_elixir_umbrella_is_tested_once() {
    let files = [("mix.exs", "[apps_path: \"apps\"]"), ("apps/web/mix.exs", "")];
    assert_eq!(gate(&files), ["mix test"]);
}

#[test]
fn zig_is_tested_if_its_build_has_such_a_step() {
    let step = "    const tests = b.step(\"test\", \"Run the tests\");\n";
    assert_eq!(gate(&[("build.zig", step)]), ["zig build test"]);
    assert!(gate(&[("build.zig", &format!("// {step}"))]).is_empty());
}

#[test]
fn deno_gets_the_permissions_that_the_project_grants() {
    assert_eq!(gate(&[("deno.json", "{}")]), ["deno test"]);
    let with_task =
        |task: &str| gate(&[("deno.jsonc", &format!(r#"{{"tasks": {{"test": "{task}"}},}}"#))]);
    assert_eq!(with_task("deno test -A"), ["deno task test"]);
    assert_eq!(with_task("deno test --watch --allow-read"), ["deno test --allow-read"]);
    let ci = workflow("deno test --allow-net --coverage=out");
    assert_eq!(gate(&[("deno.json", "{}"), (CI, &ci)]), ["deno test --allow-net"]);
    assert!(gate(&[("deno.json", "{}"), (CI, &workflow("docker compose run tests"))]).is_empty());
}

#[test]
fn cmake_builds_first_and_its_command_does_not_change_once_it_has_run() {
    let lists = "project(shop)\noption(SHOP_BUILD_TESTS \"Tests\" OFF)\n\
        option(DISABLE_TESTS \"None\" OFF)\noption(SHOP_BUILD_FUZZ_TESTS \"Fuzz\" OFF)\ninclude(CTest)\n";
    let lists = ("CMakeLists.txt", lists);
    let expected = "cmake -S . -B build -DSHOP_BUILD_TESTS=ON && cmake --build build \
        && ctest --test-dir build --output-on-failure";
    assert_eq!(gate(&[lists]), [expected]);
    assert_eq!(gate(&[lists, ("build/CMakeCache.txt", "")]), [expected]);
    assert!(gate(&[lists, ("out/CMakeCache.txt", "")])[0].contains("-B out "));
    assert!(gate(&[lists, ("build/release.sh", "")])[0].contains("-B build-tests "));
    assert!(gate(&[("CMakeLists.txt", "project(shop)")]).is_empty());
    assert_eq!(gate(&[lists, ("Cargo.toml", "")]), ["cargo test --quiet --no-fail-fast"]);
}

#[test]
fn cmake_turns_on_what_guards_the_tests_even_if_it_is_no_option() {
    let configure = |lists: &str, ci: &str| {
        let lists = format!("project(shop)\n{lists}\nenable_testing()\n");
        let found = gate(&[("CMakeLists.txt", &lists), (CI, &workflow(ci))]).remove(0);
        found.split(" &&").next().unwrap().replace("cmake -S . -B build", "")
    };
    assert_eq!(configure("if(ENABLE_TESTS)", "true"), " -DENABLE_TESTS=ON");
    assert_eq!(configure("set(SHOP_TESTS a.c)\nif(SHOP_TESTS)", "true"), "");
    assert_eq!(configure("include(CTest)\nif(BUILD_TESTING)", "cmake -DBUILD_TESTING=ON ."), "");
    assert_eq!(configure("", "cmake -DSHOP_TESTS:BOOL=1 -DSHOP_ASAN=ON ."), " -DSHOP_TESTS=ON");
}

#[test]
fn cmake_may_enable_testing_in_a_module_or_in_a_project_that_it_adds() {
    let lists = ("CMakeLists.txt", "project(shop)\ninclude(Checks)\nadd_subdirectory(test)");
    let module = ("cmake/Checks.cmake", "enable_testing()");
    assert!(gate(&[lists, module])[0].contains("--test-dir build "));
    let added = ("test/CMakeLists.txt", "project(checks)\nenable_testing()");
    assert!(gate(&[lists, added])[0].contains("--test-dir build/test "));
    assert!(gate(&[lists, ("cmake/Unused.cmake", module.1)]).is_empty());
}

#[test]
fn without_ctest_the_test_programs_are_those_that_ci_runs() {
    let lists =
        ("CMakeLists.txt", "project(shop)\nadd_executable(shop a.c)\nadd_subdirectory(test)");
    let tests =
        ("test/CMakeLists.txt", "add_executable(cart_test a.c)\nadd_executable(ui_test b.c)");
    assert!(gate(&[lists, tests]).is_empty());
    assert_eq!(
        gate(&[lists, tests, (CI, &workflow("cd out && ./shop && ./test/cart_test"))]),
        ["cmake -S . -B build && cmake --build build && build/test/cart_test"]
    );
}
