use std::collections::BTreeMap;

use text_core::shell::Status;

/// Each command's words, with `?` before one whose failure would not stop the script.
fn calls(files: &[(&str, &str)], script: &str) -> Vec<String> {
    let files = BTreeMap::from_iter(files.iter().copied());
    let commands = super::calls(&files, "", script).unwrap();
    let mark = |status| if status == Status::Reported { "" } else { "?" };
    commands.iter().map(|it| format!("{}{}", mark(it.status), it.words.join(" "))).collect()
}

#[test]
fn a_node_script_brings_its_hooks_and_the_scripts_that_it_runs() {
    let manifest = r#"{"scripts": {
        "pretest": "run-s lint:*", "test": "yarn unit", "posttest": "size; report",
        "lint:css": "stylelint", "lint:js": "eslint .", "lint:js:fix": "eslint --fix", "unit": "jest"
    }}"#;
    let files = [("package.json", manifest)];
    let expected = ["stylelint", "eslint .", "jest --ci", "?size", "report"];
    assert_eq!(calls(&files, "npm test -- --ci"), expected);
    assert_eq!(calls(&files, "pnpm unit | tee log"), ["?jest", "tee log"]);
    assert_eq!(calls(&files, "pnpm run '/^lint:[a-z]+$/'"), ["stylelint", "eslint ."]);
    assert_eq!(calls(&files, "run-s -c unit lint:js"), ["?jest", "?eslint ."]);
    assert_eq!(calls(&files, "bun test && npm run absent"), ["bun test", "npm run absent"]);
}

#[test]
fn a_script_is_followed_into_other_packages() {
    let files = [
        ("package.json", r#"{"workspaces": ["libs/*"]}"#),
        ("libs/a/package.json", r#"{"name": "a", "scripts": {"test": "ava"}}"#),
        ("libs/b/package.json", r#"{"name": "@shop/b", "scripts": {"test": "mocha"}}"#),
    ];
    assert_eq!(calls(&files, "pnpm -r test"), ["ava", "mocha"]);
    assert_eq!(calls(&files, "turbo run test"), ["ava", "mocha"]);
    assert_eq!(calls(&files, "npm test --workspaces"), ["?ava", "?mocha"]);
    for script in
        ["yarn workspace @shop/b test", "bun run --filter b test", "npm --prefix libs/b t"]
    {
        assert_eq!(calls(&files, script), ["mocha"], "{script}");
    }
    let in_turn = calls(&files, "(cd libs/a && npm test) && (cd libs/b && npm test)");
    assert_eq!(in_turn, ["cd libs/a", "ava", "cd libs/b", "mocha"]);
}

#[test]
fn make_runs_prerequisites_once_and_then_each_line() {
    let makefile = "\
include tools.mk
FLAGS := -v
FLAGS += -race
define each
\t@echo $(1)
endef
all: test
test: lint build unit-fast ## everything
\t-@$(RM) out
\t$(GO) test $(FLAGS) \\
\t  ./...
\t$(MAKE) -C docs
lint: build ; $(call each,$@)
build: main.go
\tcd cmd; $(GO) build $<
unit-%:
\trun $*
";
    let files =
        [("Makefile", makefile), ("tools.mk", "GO ?= go"), ("docs/Makefile", "html:\n\tmkdocs")];
    let expected = [
        "?cd cmd",
        "go build main.go",
        "echo lint",
        "run fast",
        "?rm -f out",
        "go test -v -race ./...",
        "mkdocs",
    ];
    assert_eq!(calls(&files, "make -j 4"), expected);
    assert_eq!(calls(&files, "make -k build GO=gotip"), ["?cd cmd", "?gotip build main.go"]);
    assert_eq!(calls(&files, "make absent"), ["make absent"]);
}

#[test]
fn makes_shell_settings_decide_what_a_failure_does() {
    let rule = "test:\n\tfirst\n\tsecond | tee log\n";
    let with = |settings: &str| calls(&[("Makefile", &format!("{settings}\n{rule}"))], "make test");
    assert_eq!(with(""), ["first", "?second", "tee log"]);
    assert_eq!(with(".ONESHELL:"), ["?first", "?second", "tee log"]);
    assert_eq!(with(".ONESHELL:\n.SHELLFLAGS = -eo pipefail -c"), ["first", "second", "tee log"]);
}

#[test]
fn just_runs_dependencies_around_a_recipe() {
    let justfile = "\
runner := \"pytest\"
alias t := test
test *args: (build \"debug\") && report
    -rm log
    @{{ runner }} {{args}}
build mode='release':
    #!/usr/bin/env bash
    first
    second
report:
    coverage report
";
    let expected = ["?first", "second", "?rm log", "pytest -x", "coverage report"];
    assert_eq!(calls(&[("justfile", justfile)], "just t -x"), expected);
}

#[test]
fn composer_deno_and_tox_are_followed() {
    let composer =
        r#"{"scripts": {"test": ["@putenv A=1", "@lint -q", "phpunit"], "lint": "phpcs"}}"#;
    assert_eq!(calls(&[("composer.json", composer)], "composer test"), ["phpcs -q", "phpunit"]);

    let deno = r#"{"tasks": { // ours
        "test": {"command": "deno test -A", "dependencies": ["lint"]}, "lint": "deno lint"}}"#;
    assert_eq!(calls(&[("deno.jsonc", deno)], "deno task test"), ["deno lint", "deno test -A"]);

    let ini = "[tox]\nenvlist = py{311,312}, lint\n[testenv]\ncommands =\n  - coverage erase\n  \
        {envpython} -m pytest {posargs:tests}\n  lint: ruff check\n";
    let files = [("tox.ini", ini)];
    assert_eq!(calls(&files, "tox -e py"), ["?coverage erase", "python -m pytest tests"]);
    assert_eq!(calls(&files, "tox").last().unwrap(), "?ruff check");
    let toml = r#"env_run_base.commands = [["pytest", {replace = "posargs", default = ["t"]}]]"#;
    assert_eq!(calls(&[("tox.toml", toml)], "tox"), ["pytest t"]);
}

#[test]
fn the_projects_shell_scripts_are_read_and_other_programs_are_not() {
    let files = [
        ("check.sh", "lint\nunit\n"),
        ("bin/all", "#!/bin/sh -e\ncd \"$(dirname \"$0\")/../web\"\nnpm test\n"),
        ("bin/tool", "#!/usr/bin/env python3\nprint(1)\n"),
        ("web/package.json", r#"{"scripts": {"test": "jest"}}"#),
        ("gradlew", "#!/bin/sh\nexec java\n"),
    ];
    assert_eq!(calls(&files, "sh check.sh"), ["?lint", "unit"]);
    assert_eq!(calls(&files, "bash -e check.sh"), ["lint", "unit"]);
    assert_eq!(calls(&files, "bash -e check.sh || true"), ["?lint", "?unit", "true"]);
    assert_eq!(calls(&files, "bin/all").last().unwrap(), "jest");
    assert_eq!(calls(&files, "bin/tool && ./gradlew test"), ["bin/tool", "./gradlew test"]);
}

#[test]
fn cycles_and_explosions_end() {
    let cycle = [("package.json", r#"{"scripts": {"test": "lint && npm test"}}"#)];
    assert_eq!(calls(&cycle, "npm test"), ["lint", "npm test"]);

    let doubling = (0..60).map(|n| format!("V{n} = $(V{0}) $(V{0})\n", n + 1));
    let makefile = doubling.collect::<String>() + "include Makefile\ntest:\n\t$(V0)\n";
    assert_eq!(calls(&[("Makefile", &makefile)], "make test"), ["make test"]);

    let script = |n| format!(r#""s{n}": "{}true""#, format!("npm run s{} && ", n + 1).repeat(9));
    let manifest =
        format!(r#"{{"scripts": {{{}}}}}"#, Vec::from_iter((0..12).map(script)).join(","));
    assert!(calls(&[("package.json", &manifest)], "npm run s0").len() < 100_000);

    assert!(super::calls(&BTreeMap::<&str, &str>::new(), "", "if then").is_none());
}
