//! `run`, `replay` and `redact`, as real processes.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use serde_json::Value;

const BINARY: &str = env!("CARGO_BIN_EXE_deckwatch");

fn deckwatch(args: &[&str]) -> Command {
    let mut command = Command::new(BINARY);
    command.args(args).env_clear().env("PATH", "/usr/bin:/bin").stdin(Stdio::null());
    command
}

fn run(script: &str) -> Command {
    deckwatch(&["run", "--", "sh", "-c", script])
}

fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap()
}

fn ended(output: &Output) -> (i32, &str) {
    (output.status.code().unwrap(), text(&output.stderr))
}

#[test]
fn the_readmes_first_command_shows_a_stop() {
    let readme = include_str!("../../README.md");
    let command = readme.split("```sh\n").nth(1).unwrap().split("```").next().unwrap();
    let script = command.replace("cargo run --release --", BINARY);
    let output = Command::new("sh")
        .args(["-c", &script])
        .env_clear()
        .env("PATH", "/usr/bin:/bin")
        .output()
        .unwrap();
    let (status, notice) = ended(&output);
    assert_eq!(status, 123);
    assert!(
        notice.starts_with("deckwatch: The lookout stopped")
            && notice.contains("without `deckwatch run`"),
        "{notice}"
    );
}

#[test]
fn output_and_status_pass_through() {
    let output = run(r"printf 'a\377\0\r\033[1mb'; printf err >&2; exit 7").output().unwrap();
    assert_eq!((&output.stdout[..], ended(&output)), (&b"a\xff\0\r\x1b[1mb"[..], (7, "err")));
    assert_eq!(ended(&run("kill -9 $$").output().unwrap()), (137, ""));
    assert_eq!(
        ended(&deckwatch(&["run", "--", "no-such-program"]).output().unwrap()),
        (127, "deckwatch: command not found: no-such-program\n")
    );
    assert_eq!(ended(&deckwatch(&["run", "--timeout=0", "--", "true"]).output().unwrap()).0, 2);
}

#[test]
fn a_prompt_on_an_open_pipe_is_reported_and_can_still_be_answered() {
    let mut command = run(r#"printf 'Passphrase: '; read answer; echo "got $answer""#);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let warnings = std::io::BufRead::lines(std::io::BufReader::new(child.stderr.as_mut().unwrap()));
    assert!(
        warnings
            .map(Result::unwrap)
            .any(|line| line.contains("waiting for input: it printed \"Passphrase:\""))
    );
    child.stdin.take().unwrap().write_all(b"sesame\n").unwrap();
    assert_eq!(text(&child.wait_with_output().unwrap().stdout), "Passphrase: got sesame\n");
}

#[test]
fn the_environment_chooses_the_judge() {
    let folder = tempfile::tempdir().unwrap();
    let scanner = folder.path().join("betterleaks");
    Command::new("sh")
        .args(["-c", r#"printf '#!/bin/sh\necho 0.9.0' > "$0"; chmod +x "$0""#])
        .arg(&scanner)
        .status()
        .unwrap();
    let path = format!("{}:/usr/bin:/bin", folder.path().display());
    let gateway = [
        ("PI_LOOKOUT_SYSTEMONE_URL", "http://127.0.0.1:9/v1/systemone"),
        ("PI_LOOKOUT_SYSTEMONE_API_KEY_FILE", "/no/key"),
    ];
    for (variables, script, expected) in [
        (
            vec![("PI_LOOKOUT_REDACT_ENV", "PATH, UNSET")],
            "true",
            "the lookout is off: UNSET is named in PI_LOOKOUT_REDACT_ENV but is not set",
        ),
        (
            vec![gateway[0]],
            "true",
            "the lookout is off: PI_LOOKOUT_SYSTEMONE_API_KEY_FILE must be set together with",
        ),
        (
            vec![("PI_LOOKOUT_SYSTEMONE_URL", "http://gateway.example"), gateway[1]],
            "true",
            "must be an https address",
        ),
        (
            vec![gateway[0], gateway[1], ("PATH", &path)],
            "true",
            "Betterleaks 0.9.0 is not supported",
        ),
        (gateway.to_vec(), "echo hi; sleep 7", "the command goes on: cannot read the key: /no/key"),
        (vec![gateway[0], ("PI_OFFLINE", "1")], "true", ""),
    ] {
        let output = run(script).envs(variables).output().unwrap();
        let (status, said) = ended(&output);
        assert!(
            status == 0 && said.contains(expected) && said.is_empty() == expected.is_empty(),
            "{said}"
        );
    }
}

#[test]
fn a_gateway_on_loopback_is_reached_past_the_proxies() {
    let folder = tempfile::tempdir().unwrap();
    let (key, asked) = (folder.path().join("key"), folder.path().join("asked"));
    std::fs::write(&key, "a-key-for-the-test").unwrap();
    let [gateway, proxy] = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let address = |server: &TcpListener| format!("http://{}", server.local_addr().unwrap());
    let script = "echo hi; for n in $(seq 600); do [ -e asked ] && exit; sleep 0.1; done; exit 1";
    let mut command = run(script);
    command
        .current_dir(&folder)
        .env("PI_LOOKOUT_SYSTEMONE_URL", address(&gateway))
        .env("PI_LOOKOUT_SYSTEMONE_API_KEY_FILE", key)
        .envs(["ALL_PROXY", "HTTP_PROXY", "http_proxy"].map(|name| (name, address(&proxy))));
    std::thread::spawn(move || gateway.accept().and_then(|_| std::fs::write(asked, "")));
    assert_eq!(ended(&command.output().unwrap()).0, 0);
}

#[test]
fn replay_gives_the_fixed_fields_and_names_a_bad_line() {
    let cast = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../lookout-core/tests/corpus/python/pytest-v-pg-down.cast");
    let output =
        deckwatch(&["replay", "--json", "--command", "pytest -v"]).arg(cast).output().unwrap();
    let result: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(
        (&result["stopped"], &result["at"], &result["suspectAt"]),
        (&true.into(), &12.0.into(), &Value::Null)
    );
    assert!(result["evidence"].as_str().unwrap().contains("ERROR"));
    let output = deckwatch(&["replay", "Cargo.toml"]).output().unwrap();
    assert_eq!(
        ended(&output),
        (
            2,
            "deckwatch: Cargo.toml: line 1: expected an asciicast header with \"version\": 2 or 3\n"
        )
    );
}

#[test]
fn redact_streams_and_leaves_other_bytes_alone() {
    let mut command = deckwatch(&["redact"]);
    command.envs([
        ("PI_LOOKOUT_REDACT_ENV", "WORD"),
        ("WORD", "sesame"),
        ("JEV_API_KEY", "opaque"),
    ]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(b"\xff sesame\r\nthen opa").unwrap();
    let mut first = [0; 14];
    child.stdout.as_mut().unwrap().read_exact(&mut first).unwrap();
    assert_eq!(&first, b"\xff [REDACTED]\r\n");
    child.stdin.take().unwrap().write_all(b"que").unwrap();
    assert_eq!(text(&child.wait_with_output().unwrap().stdout), "then [REDACTED]");
}

#[test]
fn a_key_in_a_file_is_redacted_even_while_jev_is_not_used() {
    let mut key = tempfile::NamedTempFile::new().unwrap();
    key.write_all("\u{feff}opaque-words\r\n".as_bytes()).unwrap();
    let mut command = deckwatch(&["redact"]);
    command.env("JEV_API_KEY_FILE", key.path()).env("PI_OFFLINE", "1");
    let output = command.stdin(key.reopen().unwrap()).output().unwrap();
    assert_eq!(text(&output.stdout), "\u{feff}[REDACTED]\r\n");
}
