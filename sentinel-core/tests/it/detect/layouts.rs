//! Repositories with several projects, or with several ways to test one.

use super::{CI, checks, gate, run_for, workflow};

const JEST: &str = r#"{"scripts": {"test": "jest"}}"#;

#[test]
fn projects_in_subfolders_each_have_their_checks() {
    let files = [
        ("backend/pyproject.toml", "[tool.poetry.group.dev.dependencies]\npytest = \"8\""),
        ("backend/Makefile", "test:\n\tpoetry run pytest\n"),
        ("apps/web/package.json", r#"{"scripts": {"lint": "next lint"}}"#),
        ("apps/api/go.mod", "replace lib => ../lib"),
        ("apps/lib/go.mod", ""),
        ("examples/demo/package.json", JEST),
        ("tools/package.json", JEST),
        ("{{project_name}}/package.json", JEST),
        ("schema/order.json", ""),
    ];
    let expected = [
        "backend: poetry run pytest -q",
        "apps/api: go test ./...",
        "apps/lib: go test ./...",
        "apps/web: npm run lint",
    ];
    assert_eq!(gate(&files), expected);

    let checks = checks(&files);
    assert_eq!(run_for(&checks, "backend/cart.py"), ["pytest:backend"]);
    assert_eq!(run_for(&checks, "apps/web/a.ts"), ["lint:apps/web"]);
    assert_eq!(run_for(&checks, "apps/lib/a.go"), ["go-test:apps/api", "go-test:apps/lib"]);
    assert_eq!(run_for(&checks, "schema/order.json").len(), 3);
}

#[test]
fn below_a_project_with_tests_ci_says_which_others_count() {
    let files = [("go.mod", ""), ("web/package.json", JEST), ("plugin/go.mod", "")];
    let with = |file: (&str, &str)| gate(&[&files[..], &[file]].concat());
    assert_eq!(gate(&files), ["go test ./...", "web: npm test"]);
    assert_eq!(with((CI, &workflow("go test ./..."))), ["go test ./..."]);
    let job = "jobs:\n  web:\n    defaults: {run: {working-directory: ./web}}\n    steps: [{run: npm test}]";
    assert_eq!(with((CI, job)), ["go test ./...", "web: npm test"]);
    assert!(
        with(("go.work", "use (\n\t.\n\t./plugin\n)")).contains(&"plugin: go test ./...".into())
    );
}

#[test]
fn a_root_script_that_runs_a_subfolders_tests_is_not_repeated() {
    let root = ("package.json", r#"{"scripts": {"test": "cd api && go test ./..."}}"#);
    assert_eq!(gate(&[root, ("api/go.mod", "")]), ["npm test"]);
}

#[test]
fn a_uv_workspace_beside_a_bun_workspace_whose_linter_edits() {
    let scripts = r#"{"workspaces": ["web"], "scripts": {
        "lint": "bun run --filter web lint", "test": "bun run --filter web test"}}"#;
    let web =
        r#"{"name": "web", "scripts": {"lint": "biome check --write --unsafe", "test": "vitest"}}"#;
    let files = [
        ("package.json", scripts),
        ("bun.lock", ""),
        ("web/package.json", web),
        ("pyproject.toml", "[tool.uv.workspace]\nmembers = [\"api\"]"),
        ("uv.lock", ""),
        ("api/pyproject.toml", "[dependency-groups]\ndev = [\"pytest\"]"),
        (CI, &workflow("echo")),
    ];
    assert_eq!(gate(&files), ["bun run test", "api: uv run pytest -q"]);
}

#[test]
fn cmake_beside_a_makefile_is_used_if_ci_uses_it() {
    let files =
        [("CMakeLists.txt", "project(a)\nenable_testing()"), ("Makefile", "test:\n\t./one\n")];
    assert_eq!(gate(&files), ["make test"]);
    let ci = workflow("mkdir build && cd build && cmake .. && make && make test");
    let found = gate(&[files[0], files[1], (CI, &ci)]);
    assert!(found.len() == 1 && found[0].contains("ctest"), "{found:?}");
}

#[test]
fn a_makefile_that_starts_containers_gives_way_to_the_framework() {
    let composer = ("composer.json", r#"{"require-dev": {"phpunit/phpunit": "10"}}"#);
    let makefile = ("Makefile", "test: unit\nunit:\n\t@docker run -it php vendor/bin/phpunit\n");
    assert_eq!(gate(&[composer, makefile]), ["vendor/bin/phpunit"]);
}

#[test]
fn linters_do_not_stand_in_for_the_unittest_suite() {
    let files = [
        ("setup.cfg", "[mypy]"),
        ("pyproject.toml", "[tool.ruff]"),
        (
            "Makefile",
            "check:\n\truff check .\ncoverage:\n\tpip install coverage\ntest:\n\tpython -m unittest -v\n",
        ),
        ("tests/test_a.py", ""),
    ];
    assert_eq!(gate(&files), ["mypy .", "ruff check --no-fix .", "python3 -m unittest -v"]);
}

#[test]
fn the_android_shell_of_a_mobile_app_is_not_a_project_of_its_own() {
    let android = ("android/build.gradle", "");
    assert_eq!(gate(&[("package.json", JEST), android]), ["npm test"]);
    assert_eq!(gate(&[android]), ["android: gradle test --continue"]);
}
