use super::{CI, checks, gate, workflow};

const GO: (&str, &str) = ("go.mod", "");

#[test]
fn a_target_a_recipe_or_a_script_for_tests_is_the_gate() {
    let makefile = "test: strict loose\nstrict loose: t.c\n\t$(CC) $< -o $@\n\t./$@\n";
    assert_eq!(gate(&[("Makefile", makefile)]), ["make test"]);
    assert_eq!(gate(&[("Makefile", "test:\n\tgrep -x 41 total.txt\n")]), ["make test"]);
    assert_eq!(gate(&[("GNUmakefile", "check:\n\t./selftest\n")]), ["make check"]);
    assert_eq!(gate(&[("justfile", "build:\n  true\ntest: build\n  sh all.sh\n")]), ["just test"]);
    assert_eq!(gate(&[("script/test", "#!/bin/bash -e\nbats test\n")]), ["bash -e script/test"]);
}

#[test]
fn one_that_tests_nothing_or_needs_an_answer_is_not() {
    for file in [
        ("Makefile", "test:\n\t@echo 'no tests yet'\n"),
        ("Makefile", "check:\n\truff check .\n"),
        ("Makefile", "test = 1\nall:\n\t./selftest\n"),
        ("justfile", "test name:\n  pytest -k {{name}}\n"),
        ("justfile", "[confirm]\ntest:\n  pytest\n"),
    ] {
        assert!(gate(&[file]).is_empty(), "{file:?}");
    }
}

#[test]
fn beside_a_manifest_the_target_is_used_if_ci_uses_it() {
    let makefile = ("Makefile", "test:\n\tgo test -tags sqlite ./...\n");
    assert_eq!(gate(&[GO, makefile]), ["go test ./..."]);
    assert_eq!(gate(&[GO, makefile, (CI, &workflow("go test ./..."))]), ["go test ./..."]);
    let gitlab = (".gitlab-ci.yml", "unit:\n  script:\n    - make -j4 test\n");
    let found = checks(&[GO, makefile, gitlab]).before_done;
    let why = "Makefile has the target test: `go test -tags sqlite ./...`; .gitlab-ci.yml runs it";
    assert_eq!(
        found.iter().map(|it| (&*it.cmd, &*it.why)).collect::<Vec<_>>(),
        [("make test", why)]
    );
}

#[test]
fn a_target_that_does_harm_on_the_way_is_left_out_whatever_ci_does() {
    for (command, harm) in [
        ("gofmt -w .", "edits files"),
        ("go mod tidy", "edits files"),
        ("sed -i s/a/b/ version.go", "edits files"),
        ("pip install -r requirements.txt", "installs"),
        ("docker run -it db", "needs containers"),
        ("git push", "publishes"),
        ("curl -s example.com", "calls another machine"),
        ("jest --watch", "waits"),
    ] {
        let makefile = format!("test: before\n\tgo test ./...\nbefore:\n\t@{command}\n");
        let checks = checks(&[GO, ("Makefile", &makefile), (CI, &workflow("make test"))]);
        assert_eq!(checks.before_done[0].cmd, "go test ./...");
        assert!(checks.left_out[0].starts_with(&format!("`make test` {harm}")), "{checks}");
    }
}

#[test]
fn with_nothing_else_a_step_of_ci_that_runs_tests_is_taken() {
    let step = |script| gate(&[("Makefile", "ci:\n\tbats test\n"), (CI, &workflow(script))]);
    assert_eq!(step("make ci"), ["make ci"]);
    assert_eq!(step("npm ci && npx mocha spec"), ["npx --no-install mocha spec"]);
    assert!(step("bats ${{ matrix.suite }}").is_empty());
    assert!(step("./deploy.sh").is_empty());
}

#[test]
fn a_change_to_a_long_recipe_still_changes_the_reason() {
    let why = |end: &str| {
        let makefile = format!("test:\n{}\t{end}\n", "\t./one --of --many\n".repeat(200));
        checks(&[("Makefile", &makefile)]).before_done.remove(0).why
    };
    assert_ne!(why("./last"), why("true"));
    assert!(why("true").len() < 1200);
}

#[test]
fn a_test_program_that_make_only_builds_is_run_as_well() {
    let with = |makefile| gate(&[("Makefile", makefile)]);
    assert_eq!(with("test: t.o\n\t$(LINK.o) $^ -o $@\n"), ["make test && ./test"]);
    let named = "cart-test: cart.c\n\t$(CC) -o cart-test cart.c\n\t@echo built\n";
    assert_eq!(with(named), ["make cart-test && ./cart-test"]);
    assert!(with("test: t.c\n\tgcc t.c -o elsewhere\n").is_empty());
    assert!(with("test_a test_b: t.c\n\tgcc t.c -o $@\n").is_empty());
}

#[test]
fn a_step_of_ci_that_is_named_after_tests_comes_last() {
    let makefile =
        ("tests/Makefile", "all: t.c\n\tcc t.c\n\tperl drive\nclean:\n\tfind . -delete\n");
    let step = |script| gate(&[makefile, (CI, &workflow(script))]);
    assert_eq!(step("make -C tests clean; make -C tests"), ["make -C tests"]);
    assert_eq!(step("make -C tests; bats spec"), ["bats spec"]);
    assert!(step("upload test-results").is_empty());
}

#[test]
fn such_a_step_is_not_taken_if_it_writes_files() {
    let ci = workflow("cd tests && ./all.sh");
    let with = |script| gate(&[("tests/all.sh", script), (CI, &ci)]);
    assert_eq!(with("./cart 2>/dev/null"), ["tests: ./all.sh"]);
    assert!(with("./cart > expected.txt").is_empty());
}
