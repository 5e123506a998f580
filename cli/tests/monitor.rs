//! `deckwatch monitor`.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

/// The exit status, the JSON printed, and standard error.
fn monitor(spec: &Value, files: &[(&str, &str)]) -> (i32, Value, String) {
    let (folder, spec) = (tempfile::tempdir().unwrap(), spec.to_string());
    fs::create_dir(folder.path().join("agent")).unwrap();
    for (name, content) in files.iter().chain(&[("spec.json", spec.as_str())]) {
        fs::write(folder.path().join(name), content).unwrap();
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_deckwatch"));
    command.args(["monitor", "--json", "spec.json"]).current_dir(folder.path());
    let output = command.env("PI_CODING_AGENT_DIR", folder.path().join("agent")).output().unwrap();
    let json = serde_json::from_slice(&output.stdout).unwrap_or_default();
    (output.status.code().unwrap(), json, String::from_utf8(output.stderr).unwrap())
}

fn bash(command: &str) -> Value {
    json!({"tool": "bash", "args": {"command": command}, "condition": {"field": "exit_code", "equals": 0}, "intervalSeconds": 2, "maxRetries": 0})
}

#[test]
fn a_silent_failure_is_a_miss() {
    let (status, json, _) = monitor(&bash("test -f done || { touch done; exit 1; }"), &[]);
    assert_eq!((status, &json["status"], &json["attempts"]), (0, &json!("completed"), &json!(2)));
}

#[test]
fn any_other_failure_is_an_error() {
    let (status, json, _) = monitor(&bash("echo broken >&2; exit 1"), &[]);
    assert_eq!(
        (status, &json["reason"]),
        (1, &json!("the query failed once: exit status 1 broken"))
    );
}

#[test]
fn the_deadline_stops_a_query() {
    let mut spec = bash("sleep 600");
    spec["timeoutSeconds"] = 5.into();
    let (status, json, _) = monitor(&spec, &[]);
    assert_eq!((status, &json["status"]), (124, &json!("timed_out")));
}

#[test]
fn a_file_is_read_and_its_progress_shown() {
    let spec = json!({
        "tool": "read", "args": {"path": "progress.json"}, "condition": {"field": "status", "equals": "done"},
        "display": [{"field": "got", "total": 10}],
    });
    let (status, json, _) =
        monitor(&spec, &[("progress.json", "\u{feff}{\r\n\"status\": \"done\", \"got\": 9}\r\n")]);
    assert_eq!((status, &json["display"]), (0, &json!(["got=9/10"])));
}

#[test]
fn refusals_are_bad_input() {
    let with = |name: &str, value: Value| {
        let mut spec = bash("true");
        spec[name] = value;
        spec
    };
    for (spec, trust, expected) in [
        (with("intervalSeconds", json!(1)), "", "intervalSeconds: expected a number from 2 to 300"),
        (with("tool", json!("job_status")), "", "probe, bash or read"),
        (with("tool", json!("read")), "", "args.path"),
        (bash("true"), "# Deny\n- bash\n", "Deny rule"),
    ] {
        let (status, _, stderr) = monitor(&spec, &[("agent/pi-monitor.md", trust)]);
        assert!(status == 2 && stderr.contains(expected), "{stderr}");
    }
}

#[test]
fn what_a_trust_file_may_deny_is_not_polled() {
    let long = format!("## Deny\n- bash\n## Allow\n{}", "- job_status\n".repeat(20_000));
    for file in ["agent/pi-monitor.md", "PI-MONITOR.md"] {
        for (trust, expected) in [
            ("## Deny\n1. bash\n", "the Deny rule \"bash\""),
            ("## Denny\n- bash\n", "cannot be used: line 2 names a tool"),
            (&long, "cannot be used: it is over 128 KiB"),
        ] {
            let (status, _, stderr) = monitor(&bash("true"), &[(file, trust)]);
            assert!(status == 2 && stderr.contains(expected), "{file}: {stderr}");
        }
    }
}
