mod ecosystems;
mod layouts;
mod node;
mod python;
#[cfg(feature = "disk")]
mod root;
mod tasks;
mod workspaces;

use std::collections::BTreeMap;
use std::time::Duration;

use sentinel_core::{Changed, Checks, Config, detect};

/// Also shows that the files read the same with a BOM, CRLF and blank lines, and that the checks
/// survive being written as a configuration.
fn checks(files: &[(&str, &str)]) -> Checks {
    let windows = |text: &str| format!("\u{feff}{}\r\n\r\n", text.replace('\n', "\r\n"));
    let saved: BTreeMap<_, _> = files.iter().map(|(path, text)| (*path, windows(text))).collect();
    let checks = detect(&BTreeMap::from_iter(files.iter().copied())).unwrap();
    assert_eq!(detect(&saved).unwrap(), checks);
    assert_round_trip(&checks);
    checks
}

fn assert_round_trip(checks: &Checks) {
    let config = Config::from_toml(&checks.to_toml()).unwrap();
    for (written, detected) in
        [(config.after_edit, &checks.after_edit), (config.before_done, &checks.before_done)]
    {
        let mut written = written.unwrap_or_default();
        written.iter_mut().zip(detected).for_each(|(check, it)| check.why.clone_from(&it.why));
        assert_eq!(written, *detected);
    }
}

/// The gate's commands, each after its folder if it has one.
fn gate(files: &[(&str, &str)]) -> Vec<String> {
    let describe = |check: sentinel_core::Check| match check.cwd {
        Some(folder) => format!("{}: {}", folder.display(), check.cmd),
        None => check.cmd,
    };
    checks(files).before_done.into_iter().map(describe).collect()
}

/// The names of the gate's checks that a change to `path` calls for.
fn run_for(checks: &Checks, path: &str) -> Vec<String> {
    let changed = Changed::from_iter([path]);
    checks.before_done.iter().filter(|it| changed.concerns(it)).map(|it| it.name.clone()).collect()
}

const CI: &str = ".github/workflows/ci.yml";

fn workflow(script: &str) -> String {
    format!("on: push\njobs:\n  test:\n    steps:\n      - run: {script}\n")
}

const SCRIPTS: (&str, &str) = (
    "package.json",
    r#"{"scripts": {"check-types": "tsc -p .", "lint": "eslint", "test": "jest"}}"#,
);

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
fn a_broken_manifest_is_named_with_its_line() {
    for (file, text) in [("package.json", "{\n\"scripts\": {,}"), ("pyproject.toml", "a = 1\n[b")] {
        let error = detect(&BTreeMap::from([(file, text)])).unwrap_err().to_string();
        assert!(error.starts_with(file) && error.contains("line 2"), "{error}");
    }
}

#[test]
fn a_broken_manifest_does_not_stop_the_rest() {
    let files = BTreeMap::from([("package.json", "{"), ("go.mod", "")]);
    let checks = detect(&files).unwrap();
    assert_eq!(checks.before_done[0].cmd, "go test ./...");
    assert!(checks.to_string().contains("Not read: package.json: EOF"), "{checks}");

    let config = Config::from_toml("checks.beforeDone = [{ name = 'own', cmd = 'true' }]").unwrap();
    let configured = config.checks(&BTreeMap::from([("package.json", "{")])).unwrap();
    assert_eq!(configured.before_done[0].name, "own");
}

#[test]
fn absurd_nesting_is_only_a_broken_file() {
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    for file in ["deno.json", "composer.json", "pnpm-workspace.yaml", "pyproject.toml"] {
        let text = if file.ends_with("toml") { format!("a = {deep}") } else { deep.clone() };
        let error = detect(&BTreeMap::from([(file, text)])).unwrap_err();
        assert!(error.to_string().starts_with(file), "{error}");
    }
    let typescript = r#"{"devDependencies": {"typescript": "5"}}"#;
    let files = [("package.json", typescript), ("tsconfig.json", &deep), (CI, &deep)];
    assert_eq!(gate(&files), ["npx --no-install tsc --noEmit"]);
}

proptest::proptest! {
    #![proptest_config(super::seeded(300))]

    #[test]
    fn any_text_in_any_file_gives_checks_that_can_be_written(
        text in r#"(test|\$\(|\{\{|\}\}|[a-cé@%:=(){}\[\]"'\\#,|&*!/. \t\n-]){0,40}"#,
    ) {
        let script = serde_json::json!({"scripts": {"test": text}, "workspaces": [text]}).to_string();
        let files = BTreeMap::from([
            ("Makefile", format!("{text}\ntest: a\n\t{text}")),
            ("justfile", format!("{text}\ntest:\n  {text}")),
            ("tox.ini", format!("[testenv]\ncommands = {text}")),
            ("package.json", script.clone()),
            ("composer.json", script),
            ("test.sh", text.clone()),
            (CI, workflow(&text)),
        ]);
        assert_round_trip(&detect(&files).unwrap());
    }
}
