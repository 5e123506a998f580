use std::collections::BTreeMap;
use std::time::Duration;

use sentinel_core::{Changed, Checks, detect};

/// Also shows that the files read the same with a BOM, CRLF and blank lines.
fn checks(files: &[(&str, &str)]) -> Checks {
    let windows = |text: &str| format!("\u{feff}\r\n{}\r\n", text.replace('\n', "\r\n"));
    let saved: BTreeMap<_, _> = files.iter().map(|(path, text)| (*path, windows(text))).collect();
    let checks = detect(&BTreeMap::from_iter(files.iter().copied())).unwrap();
    assert_eq!(detect(&saved).unwrap(), checks);
    checks
}

fn gate(files: &[(&str, &str)]) -> Vec<String> {
    checks(files).before_done.into_iter().map(|check| check.cmd).collect()
}

const SCRIPTS: (&str, &str) = (
    "package.json",
    r#"{"scripts": {"check-types": "tsc -p .", "lint": "eslint", "test": "jest"}}"#,
);
const TYPESCRIPT: (&str, &str) = ("package.json", r#"{"devDependencies": {"typescript": "5"}}"#);

#[test]
fn ecosystems_accumulate_with_their_reasons() {
    let python =
        ("pyproject.toml", "[dependency-groups]\ndev = [\"mypy>=1\", \"pytest\"]\n[tool.ruff]");
    let checks =
        checks(&[SCRIPTS, ("pnpm-lock.yaml", ""), ("Cargo.toml", ""), ("go.mod", ""), python]);
    insta::assert_snapshot!(format!("{checks:#}"));
    let mut tests = checks.before_done.iter().filter(|check| check.name.ends_with("test"));
    assert!(tests.all(|check| check.timeout == Duration::from_secs(1800)));
}

#[test]
fn the_lockfile_names_the_package_manager() {
    assert_eq!(gate(&[SCRIPTS]), ["npm run check-types", "npm run lint", "npm test"]);
    assert_eq!(gate(&[SCRIPTS, ("yarn.lock", "")])[2], "yarn test");
    assert_eq!(gate(&[SCRIPTS, ("bun.lock", "")])[2], "bun run test");
    let declared = r#"{"packageManager": "pnpm@9.0.0", "scripts": {"test": "x"}}"#;
    assert_eq!(gate(&[("package.json", declared)]), ["pnpm test"]);
}

#[test]
fn npms_placeholder_is_no_test() {
    let manifest = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#;
    assert_eq!(checks(&[("package.json", manifest)]), Checks::default());
}

#[test]
fn a_tsconfig_with_only_references_is_built() {
    let plain = ("tsconfig.json", "{\n// a comment\n\"include\": [\"src/**/*\"],}");
    let references = (
        "tsconfig.json",
        "{ /* solution */ \"files\": [],\n\"references\": [{\"path\": \"./a\"},],\n}",
    );
    assert_eq!(gate(&[TYPESCRIPT, plain]), ["npx --no-install tsc --noEmit"]);
    assert_eq!(gate(&[TYPESCRIPT, references]), ["npx --no-install tsc --build"]);
    let hollow = ("package.json", r#"{"scripts": {"typecheck": "tsc --noEmit"}}"#);
    assert_eq!(gate(&[hollow, references]), ["npx --no-install tsc --build"]);
    assert_eq!(gate(&[hollow, plain]), ["npm run typecheck"]);
    assert!(gate(&[("package.json", "{}"), plain]).is_empty());
}

#[test]
fn a_workspace_checks_the_changed_packages_and_their_dependents() {
    let members = [
        (
            "libs/app/package.json",
            r#"{"name": "app", "scripts": {"test": "x"}, "dependencies": {"ui": "*"}}"#,
        ),
        ("libs/ui/package.json", r#"{"name": "ui", "dependencies": {"core": "*"}}"#),
        ("libs/core/package.json", r#"{"name": "core", "scripts": {"test": "x"}}"#),
        ("libs/old/package.json", r#"{"name": "old", "scripts": {"test": "x"}}"#),
        ("tools/deep/cli/package.json", r#"{"name": "cli", "scripts": {"test": "x"}}"#),
    ];
    for root in [
        ("package.json", r#"{"workspaces": ["libs/*", "./tools/**", "!libs/old"]}"#),
        (
            "package.json",
            r#"{"workspaces": {"packages": ["libs/{app,ui,core}", "tools/deep/cli/"]}}"#,
        ),
        (
            "pnpm-workspace.yaml",
            "packages:\n  # ours\n  - 'libs/*' # all\n  - tools/**\n  - \"!**/old\"\nother:\n  - libs/old",
        ),
        ("pnpm-workspace.yaml", "packages: [libs/*, 'tools/*/*', '!libs/old']"),
    ] {
        let checks = checks(&[&members[..], &[root]].concat()).before_done;
        let run_for = |path: &str| {
            let concerned =
                checks.iter().filter(|check| Changed::from_iter([path]).concerns(check));
            concerned.map(|check| check.name.as_str()).collect::<Vec<_>>()
        };
        assert_eq!(run_for("libs/core/a.js"), ["test:core", "test:app"], "{root:?}");
        assert_eq!(run_for("libs/ui/a.css"), ["test:app"]);
        assert_eq!(run_for("tsconfig.base.json"), ["test:core", "test:cli", "test:app"]);
    }
    let scripted =
        ("package.json", r#"{"workspaces": ["libs/*"], "scripts": {"test": "turbo test"}}"#);
    assert_eq!(gate(&[&members[..], &[scripted]].concat()), ["npm test"]);
}

#[test]
fn python_tools_are_found_by_name_and_not_by_substring() {
    assert!(gate(&[("requirements.txt", "truffle\nmypy-extensions==1\n# pytest\n")]).is_empty());
    let prose = "[project]\ndescription = \"ruff and pytest\"\nkeywords = [\"mypy\"]";
    assert!(gate(&[("pyproject.toml", prose)]).is_empty());

    for manifest in [
        ("requirements.txt", "Ruff[extra] >= 0.5 ; python_version > '3'"),
        ("requirements/lint.txt", "ruff"),
        ("dev-requirements.txt", "ruff==1 # lint"),
        ("pyproject.toml", "[project.optional-dependencies]\ndev = [\"ruff\"]"),
        ("pyproject.toml", "[tool.poetry.group.dev.dependencies]\nruff = { version = \"1\" }"),
        ("setup.cfg", "[options.extras_require]\ndev =\n    black\n    ruff>=1"),
        ("Pipfile", "[dev-packages]\nruff = \"*\""),
        ("ruff.toml", ""),
    ] {
        let found = gate(&[manifest]);
        assert!(found.len() == 1 && found[0].ends_with("ruff check ."), "{manifest:?}: {found:?}");
    }
    assert_eq!(gate(&[("requirements.txt", "flask\rruff\r")]), ["ruff check ."]);
    let included = [("requirements.txt", "-r ci/a.txt"), ("ci/a.txt", "pytest-cov\n-r a.txt")];
    assert_eq!(gate(&included), ["python3 -m pytest -q"]);
}

#[test]
fn python_runs_in_the_projects_own_environment() {
    let with = |file| gate(&[("setup.cfg", "[tool:pytest]"), (file, "")]).remove(0);
    assert_eq!(with(".venv/pyvenv.cfg"), ".venv/bin/python -m pytest -q");
    assert_eq!(with("uv.lock"), "uv run pytest -q");
    assert_eq!(with("poetry.lock"), "poetry run pytest -q");
}

#[test]
fn cargo_tests_every_member_of_a_root_package() {
    let manifest = ("Cargo.toml", "[package]\nname = \"a\"\n[workspace]\nmembers = [\"b\"]");
    assert_eq!(gate(&[manifest]), ["cargo test --quiet --no-fail-fast --workspace"]);
}

#[test]
fn a_broken_manifest_is_named_with_its_line() {
    for (file, text) in [("package.json", "{\n\"scripts\": {,}"), ("pyproject.toml", "a = 1\n[b")] {
        let error = detect(&BTreeMap::from([(file, text)])).unwrap_err().to_string();
        assert!(error.starts_with(file) && error.contains("line 2"), "{error}");
    }
}
