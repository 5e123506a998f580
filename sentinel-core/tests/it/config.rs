use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use sentinel_core::{Config, ConfigError, Globs, tools};
use serde_json::json;

const FULL: &str = r#"
maxOutputTokens = 100
maxTraceLines = 5
exclude = ["out/**"]
mindplace = false
contract = false
repair.maxAttempts = 2
checkpoints = { enabled = false, retention = 4 }

[checks]
afterEdit = "auto"

[[checks.beforeDone]]
name = "test"
cmd = """
make
make test"""
timeoutMs = 300_000
cwd = "app"
env = { MODE = "test", PORT = "3000" }
files = ["**/*.c"]
warnOnly = true
"#;

#[test]
fn toml_and_javascript_have_the_same_keys_however_the_file_was_saved() {
    let exported = json!({
        "maxOutputTokens": 100, "maxTraceLines": 5, "exclude": ["out/**"], "mindplace": false, "contract": false,
        "repair": {"maxAttempts": 2}, "checkpoints": {"enabled": false, "retention": 4},
        "checks": {"afterEdit": "auto", "beforeDone": [{
            "name": "test", "cmd": "make\nmake test", "timeoutMs": 300_000, "cwd": "app",
            "env": {"MODE": "test", "PORT": 3000}, "files": ["**/*.c"], "warnOnly": true,
        }]},
    });
    let config = Config::from_toml(FULL).unwrap();
    let windows = Config::from_toml(&format!("\u{feff}{}", FULL.replace('\n', "\r\n"))).unwrap();
    let javascript = Config::from_json(&exported, "sentinel.config.toml").unwrap();
    assert_eq!(format!("{windows:?}"), format!("{config:?}"));
    assert_eq!(format!("{javascript:?}"), format!("{config:?}"));

    let check = &config.before_done.as_ref().unwrap()[0];
    assert_eq!((check.timeout, check.warn_only), (Duration::from_secs(300), true));
    assert_eq!((config.max_attempts, config.retention, config.max_trace_lines), (2, 4, 5));
    assert!(config.after_edit.is_none() && !config.exclude.matches(Path::new("dist/a")));
}

#[test]
fn a_mistake_is_named_with_its_place() {
    let step = "[[checks.beforeDone]]\nname = \"a\"\ncmd = \"b\"\n";
    let messages = [
        "\nmaxTraceLine = 3".to_owned(),
        "maxTraceLines = 0".to_owned(),
        "exclude = [\"a\"\nenabled = true".to_owned(),
        "checks.beforeDone = \"automatic\"".to_owned(),
        "repair = false".to_owned(),
        format!("{step}timeout = 5"),
        format!("{step}timeoutMs = \"5s\""),
        format!("{step}cwd = \"a/../..\""),
        format!("{step}files = [\"{{a\"]"),
        format!("{step}{step}"),
        "[[checks.afterEdit]]\nname = \"a\"\ncmd = \" \"".to_owned(),
    ]
    .map(|text| Config::from_toml(&text).unwrap_err().to_string());
    insta::assert_snapshot!(messages.join("\n"));
}

#[test]
fn toml_wins_and_javascript_alone_is_refused() {
    let mut files = BTreeMap::from([("sentinel.config.mjs", "")]);
    assert_eq!(
        Config::load(&files).unwrap_err(),
        ConfigError::NeedsNode("sentinel.config.mjs".into())
    );
    files.insert("sentinel.config.toml", "repair.enabled = false");
    assert_eq!(Config::load(&files).unwrap().max_attempts, 0);
}

#[test]
fn globs_stop_at_slashes_and_take_brackets_literally() {
    let matches = |pattern, path| Globs::new([pattern]).unwrap().matches(Path::new(path));
    assert!(
        matches("**/*.ts", "a.ts") && matches("./src/", "src/a/b") && matches("*.{a,b}", "x.b")
    );
    assert!(matches("app/[id]/*", "app/[id]/page.tsx"));
    assert!(!matches("*.ts", "src/a.ts") && !matches("app/[id]/*", "app/i/page.tsx"));
}

#[test]
fn the_tools_fit_their_budget() {
    let specs = tools::specs().into_iter().map(|spec| {
        json!({"name": spec.name, "description": spec.description, "parameters": spec.parameters})
    });
    let size = specs.map(|spec| spec.to_string().len()).sum::<usize>() + tools::GUIDANCE.len();
    assert!(size <= 1800, "{size}");
    assert_eq!(tools::GUIDANCE.lines().count(), 5);
}
