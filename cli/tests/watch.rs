//! `deckwatch wait` and `deckwatch guard`.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

struct Ran {
    status: i32,
    stdout: String,
    stderr: String,
}

fn deckwatch(arguments: &[&str], variables: &[(&str, &str)], input: &[u8]) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_deckwatch"));
    command.args(arguments).envs(variables.iter().copied()).current_dir(folder.path());
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // A refusal may come before all of the input is read.
    drop(child.stdin.take().unwrap().write_all(input));
    let output = child.wait_with_output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran { status: output.status.code().unwrap(), stdout, stderr }
}

fn wait(spec: &Value) -> (i32, Value) {
    let ran = deckwatch(&["wait", "--json", "-"], &[], spec.to_string().as_bytes());
    (ran.status, serde_json::from_str(&ran.stdout).expect(&ran.stderr))
}

fn poll(command: &str, timeout_ms: u64) -> Value {
    json!({"goal": "g", "poll": {"cmd": command, "intervalMs": 0}, "success": {"json.n": {"gte": 2}}, "timeoutMs": timeout_ms})
}

fn process(command: &str) -> Value {
    json!({"cmd": command, "watch": {"goal": "g", "success": {"line": {"regex": "^up \\d+"}}, "timeoutMs": 60_000}})
}

#[test]
fn each_outcome_has_its_exit_status() {
    for (spec, status, outcome) in [
        (poll(r#"echo >> runs; echo "{\"n\": $(wc -l < runs)}""#, 60_000), 0, "success"),
        (process("echo down; exit 4"), 1, "failure"),
        (poll("sleep 600", 200), 124, "timeout"),
        (poll("no-such-program", 60_000), 3, "error"),
    ] {
        let (actual, json) = wait(&spec);
        assert_eq!((actual, json["outcome"].as_str()), (status, Some(outcome)), "{json}");
        assert!(json["reason"].is_string() && json["observation"].is_object());
    }
}

#[test]
fn a_process_is_stopped_once_it_has_matched() {
    let (status, json) = wait(&process("echo up $$; exec sleep 600"));
    let pid = &json["observation"]["line"].as_str().unwrap()[3..];
    let state = Command::new("ps").args(["-o", "stat=", "-p", pid]).output().unwrap().stdout;
    assert!(status == 0 && matches!(state.trim_ascii().first(), None | Some(b'Z')));
}

#[test]
fn a_spec_saved_on_windows_reads_the_same() {
    let text = format!("\u{feff}\r\n{:#}\r\n", process("echo up 1")).replace(",\n", ",\r\n");
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), &utf16] {
        let ran = deckwatch(&["wait", "-"], &[], bytes);
        assert!(
            ran.stdout.starts_with("✓ success · g · ") && ran.stdout.ends_with("\nup 1\n"),
            "{}",
            ran.stderr
        );
    }
}

#[test]
fn bad_input_is_named() {
    let mut misspelt = process("true");
    misspelt["watch"]["success"] = json!({"exitcode": {"eq": 0}});
    for (input, expected) in [
        (misspelt.to_string(), "did you mean \"exitCode\""),
        ("{\n\"goal\": }".into(), "line 2"),
        ("[]".into(), "expected an object"),
        (r#"{"cmd": "true"}"#.into(), "watch: is required"),
        (" ".repeat(2 << 20), "1 MiB"),
    ] {
        let ran = deckwatch(&["wait", "--json", "-"], &[], input.as_bytes());
        assert!(
            ran.status == 2 && ran.stdout.is_empty() && ran.stderr.contains(expected),
            "{}",
            ran.stderr
        );
    }
    assert!(deckwatch(&["wait", "gone.json"], &[], b"").stderr.contains("gone.json"));
    let limited = deckwatch(
        &["wait", "-"],
        &[("PI_WATCH_MAX_TIMEOUT_MS", "500")],
        poll("x", 501).to_string().as_bytes(),
    );
    assert!(limited.stderr.contains("from 1 to 500"));
}

#[test]
fn the_guard_follows_its_variables() {
    for (command, variable, status) in [
        ("sleep 60", ("UNRELATED", ""), 1),
        ("sleep 60", ("PI_WATCH_BLOCK_SLEEP", "0"), 0),
        ("sleep 60", ("PI_WATCH_SLEEP_THRESHOLD_S", "61"), 0),
        ("sleep 60", ("PI_WATCH_SLEEP_THRESHOLD_S", "soon"), 2),
        ("npm test", ("UNRELATED", ""), 0),
        ("npm test", ("PI_WATCH_LONG_COMMANDS", "1"), 1),
        ("make e2e", ("PI_WATCH_LONG_COMMANDS", "e2e$"), 1),
        ("make e2e", ("PI_WATCH_LONG_COMMANDS", "("), 2),
        ("make", ("PI_WATCH_BASH_TIMEOUT_S", "99"), 1),
        ("make", ("PI_WATCH_BASH_TIMEOUT_S", "0"), 0),
    ] {
        let ran =
            deckwatch(&["guard", "--json", "--timeout", "100", "--", command], &[variable], b"");
        assert_eq!(ran.status, status, "{command} with {variable:?}");
        match serde_json::from_str::<Value>(&ran.stdout) {
            Ok(json) => assert_eq!(
                (json["block"] == true, json["reason"].is_string()),
                (status == 1, status == 1)
            ),
            Err(_) => assert!(ran.stderr.contains(variable.0)),
        }
    }
}

#[test]
fn the_guard_reads_standard_input() {
    assert_eq!(deckwatch(&["guard", "-"], &[], b"ls\nsleep 60\n").status, 1);
    assert_eq!(
        deckwatch(&["guard", "-"], &[], "a | ".repeat(1 << 20).as_bytes()).stdout,
        "Allowed.\n"
    );
}
