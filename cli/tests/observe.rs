//! `review` and `dashboard`.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

const STORE: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/../observe-core/tests/fixtures/task-runs-v2.jsonl");

fn deckwatch(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_deckwatch"));
    command.args(args).env_clear();
    command
}

fn printed(args: &[&str]) -> String {
    String::from_utf8(deckwatch(args).output().unwrap().stdout).unwrap()
}

#[test]
fn review_gives_the_fixed_fields_and_a_readable_report() {
    let review: Value = serde_json::from_str(&printed(&["review", "--json", STORE])).unwrap();
    let totals = ["runs", "toolCalls", "failedCalls", "unansweredCalls", "skippedLines", "costUsd"]
        .map(|field| &review["totals"][field]);
    assert_eq!(json!(totals), json!([2, 9, 1, 0, 0, 0.0]));
    let (run, finding) = (&review["runs"][0], &review["runs"][0]["findings"][0]);
    assert_eq!(
        json!([run["outcome"], finding["id"], finding["evidence"]]),
        json!(["completed", "unverified-mutation", [8]])
    );
    insta::assert_snapshot!(printed(&["review", STORE]));
    assert!(printed(&["review", STORE, "--run", "f15e"]).contains("error TS2304"));
}

#[test]
fn a_missing_path_is_bad_input() {
    let output = deckwatch(&["review", "/no/such/sessions"]).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8(output.stderr).unwrap().contains("cannot read /no/such/sessions"));
}

#[test]
fn with_no_path_the_dashboard_shows_what_is_in_pis_folder() {
    let home = tempfile::tempdir().unwrap();
    let folder = home.path().join(".pi/agent/sessions/--shop--/observability");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::copy(STORE, folder.join("task-runs.jsonl")).unwrap();
    let mut server = deckwatch(&["dashboard"])
        .env("HOME", home.path())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let url = BufReader::new(server.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    let (address, token) = url.trim_start_matches("http://").split_once("/?").unwrap();

    let (mut stream, mut reply) = (std::net::TcpStream::connect(address).unwrap(), String::new());
    write!(stream, "GET /api/summary?{token} HTTP/1.0\r\nHost: {address}\r\n\r\n").unwrap();
    stream.read_to_string(&mut reply).unwrap();
    let _ = (server.kill(), server.wait());
    assert!(reply.contains("Fix the cart total"), "{reply}");
}

#[test]
fn a_binary_file_is_refused_although_a_line_of_it_starts_with_a_brace() {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    std::io::Write::write_all(&mut file, b"\x1f\x8b\x08\n{\x93\xff\n").unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_deckwatch"))
        .arg("review")
        .arg(file.path())
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(2));
}

#[test]
fn without_a_path_the_folders_of_all_three_agents_are_read() {
    let home = tempfile::tempdir().unwrap();
    let hosts = std::path::Path::new(STORE).with_file_name("hosts");
    let link = |from: &std::path::Path, to: &str| {
        let to = home.path().join(to);
        std::fs::create_dir_all(to.parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(from, to).unwrap();
    };
    link(&hosts.join("claude"), "moved/projects");
    link(&hosts.join("codex"), ".codex/sessions");
    link(&hosts.join("codex-direct"), ".codex/archived_sessions");
    link(STORE.as_ref(), "elsewhere/runs.jsonl");
    std::fs::create_dir(home.path().join(".pi")).unwrap();
    std::fs::write(home.path().join(".pi/settings.json"), r#"{"sessionDir": "~/elsewhere"}"#)
        .unwrap();
    let review = |args: &[&str]| {
        let mut command = deckwatch(&["review", "--json"]);
        command.args(args).current_dir(&home).env("HOME", home.path());
        let output = command.env("CLAUDE_CONFIG_DIR", "~/moved").output().unwrap();
        serde_json::from_slice::<Value>(&output.stdout).unwrap()
    };
    assert_eq!(review(&[])["insights"]["agents"], json!({"pi": 2, "claude": 6, "codex": 6}));
    let codex = review(&["--agent", "codex"]);
    let totals = ["runs", "inputTokens", "outputTokens", "costUsd"].map(|it| &codex["totals"][it]);
    assert_eq!(json!(totals), json!([6, 2600, 520, null]));
}

#[test]
fn export_posts_with_the_usual_headers_and_fails_if_the_collector_refuses() {
    for (status, exit, runs) in [("200 OK", 0, 2), ("401 Unauthorized", 1, 0)] {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let mut export = deckwatch(&["export", STORE, "--json", "--otlp", &url]);
        export.env("OTEL_EXPORTER_OTLP_HEADERS", "x-team = a%20b,").stderr(Stdio::null());
        let export = export.stdout(Stdio::piped()).spawn().unwrap();
        let mut stream = BufReader::new(listener.accept().unwrap().0);
        let head: Vec<_> =
            (&mut stream).lines().map(Result::unwrap).take_while(|it| !it.is_empty()).collect();
        assert!(
            head[0].starts_with("POST /v1/traces ") && head.contains(&"x-team: a b".into()),
            "{head:?}"
        );
        write!(stream.get_mut(), "HTTP/1.1 {status}\r\nContent-Length: 0\r\n\r\n").unwrap();
        let output = export.wait_with_output().unwrap();
        let json: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!((output.status.code(), &json["runs"]), (Some(exit), &json!(runs)));
    }
    for args in [&["export", STORE][..], &["export", STORE, "--otlp", "localhost:4318"]] {
        assert_eq!(deckwatch(args).output().unwrap().status.code(), Some(2));
    }
}
