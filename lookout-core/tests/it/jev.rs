//! Jev against a loopback server and the simulated host; Betterleaks against scripts that follow its contract.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, mpsc};

use host_core::real::HttpClient;
use host_core::sim::{Script, Sim};
use host_core::{Input, Response};
use lookout_core::{
    Betterleaks, Command, Config, Jev, Judge, JudgeError, KeySource, Lookout, Report, Review,
    ScannerError, Stdin, Step, Stream, Time, run,
};
use serde_json::{Value, json};

use crate::support::{REFUSED, config, numbered, play_with, printing, seconds};

const KEY: &str = "opaque-key";

fn answers(intervention: f64, continuation: f64, block: &str) -> String {
    let choice = json!({ "type": "choice", "choice": block });
    let noul = |noul| json!({ "type": "noul", "noul": noul });
    let answers = json!({ "intervention_needed": noul(intervention), "continuation_useful": noul(continuation), "evidence_block": choice });
    json!({ "model": "typesafe/jev-1.13-20260917", "answers": answers }).to_string()
}

fn review(output: &str) -> Arc<Review> {
    let mut lookout = Lookout::new(
        Time::ZERO,
        "deploy --password hunter22",
        &config("Deploy the shop", Stdin::Closed),
    );
    lookout.output(Time::ZERO, Stream::Stdout, output.as_bytes());
    let Step::Check { review, .. } = lookout.step(seconds(5.0).into()) else { panic!("no check") };
    review
}

/// Serves one connection for each of `replies`, and passes on the requests.
fn server(replies: Vec<(&'static str, String)>) -> (String, mpsc::Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/v1/systemone", listener.local_addr().unwrap());
    let (seen, requests) = mpsc::channel();
    std::thread::spawn(move || {
        for ((head, body), stream) in replies.into_iter().zip(listener.incoming()) {
            let (mut stream, mut request) = (BufReader::new(stream.unwrap()), String::new());
            while stream.read_line(&mut request).unwrap() > 2 {}
            let length = request
                .lines()
                .find_map(|line| line.strip_prefix("content-length: "))
                .unwrap()
                .parse()
                .unwrap();
            stream.by_ref().take(length).read_to_string(&mut request).unwrap();
            let _ = seen.send(request);
            let _ = write!(
                stream.get_mut(),
                "HTTP/1.1 {head}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
                body.len()
            );
        }
    });
    (url, requests)
}

#[tokio::test]
async fn the_request_holds_only_sanitised_text_and_the_key_is_read_each_time() {
    struct Rotating(AtomicU32);
    impl KeySource for Rotating {
        fn key(&self) -> std::io::Result<String> {
            Ok(format!("\u{feff}{KEY}-{}\r\n", self.0.fetch_add(1, Ordering::SeqCst)))
        }
    }
    let (url, requests) = server(vec![("200 OK", answers(0.84, 0.19, "b1")); 2]);
    let jev = Jev::new(HttpClient::new(), Rotating(0.into())).gateway(&url).unwrap();
    let review = review(&format!(
        "using {KEY}-0\n\x1b[31mpostgres://app:hunter22@db refused\x1b[0m\nan unfinished line"
    ));
    for _ in 0..2 {
        let verdict = jev.judge(&review).await.unwrap();
        assert_eq!(
            (verdict.intervention, verdict.continuation, verdict.evidence),
            (0.84, 0.19, Some(review.blocks()[0].id()))
        );
    }
    let (first, second) = (requests.recv().unwrap(), requests.recv().unwrap());
    let (head, body) = first.split_once("\r\n\r\n").unwrap();
    assert!(
        head.starts_with("POST /v1/systemone ")
            && head.contains(&format!("authorization: Bearer {KEY}-0\r\n"))
    );
    assert!(
        second.contains(&format!("Bearer {KEY}-1\r\n")) && body.contains(r#""criteria":{"none":"#)
    );
    insta::assert_json_snapshot!(serde_json::from_str::<Value>(body).unwrap());
}

#[tokio::test]
async fn every_refusal_and_odd_answer_is_an_error_that_echoes_nothing() {
    let status =
        |status, wait: Option<f64>| JudgeError::Status { status, retry_after: wait.map(seconds) };
    let detail = || r#"{"detail":[{"input":"an echo"}]}"#.to_owned();
    let cases = [
        ("400 Bad Request", detail(), JudgeError::BadRequest { model: "jev-1.13.0".into() }),
        ("401 Unauthorized", detail(), JudgeError::KeyRefused(401)),
        ("403 Forbidden", detail(), JudgeError::KeyRefused(403)),
        ("403 Forbidden", "<html>blocked</html>".into(), JudgeError::Firewall),
        ("413 Too Large", detail(), status(413, None)),
        ("422 Unprocessable", detail(), status(422, None)),
        (
            "429 Slow Down\r\nRetry-After: 9\r\nretry-after-ms: 2500",
            detail(),
            status(429, Some(2.5)),
        ),
        ("529 Overloaded\r\nRetry-After: 30", detail(), status(529, Some(30.0))),
        (
            "503 Later\r\nDate: Wed, 21 Oct 2026 07:28:00 GMT\r\nRetry-After: Wed, 21 Oct 2026 07:30:00 GMT",
            detail(),
            status(503, Some(120.0)),
        ),
        (
            "503 Later\r\nRetry-After: Sun, 06 Nov 1994 08:49:37 GMT",
            detail(),
            status(503, Some(0.0)),
        ),
        ("307 Elsewhere\r\nLocation: /other", detail(), status(307, None)),
        ("200 OK", "{}".into(), JudgeError::OddAnswer("a score is missing")),
        ("200 OK", "<html>".into(), JudgeError::OddAnswer("it is not JSON")),
        (
            "200 OK",
            answers(1.0, 0.0, "b9"),
            JudgeError::OddAnswer("it names no block that was sent"),
        ),
        ("200 OK", " ".repeat(2 << 20), host_core::HttpError::TooLarge(1 << 20).into()),
    ];
    let (url, _) = server(cases.iter().map(|(head, body, _)| (*head, body.clone())).collect());
    let jev = Jev::new(HttpClient::new(), KEY.to_owned()).gateway(&url).unwrap();
    for (head, _, error) in cases {
        assert_eq!(jev.judge(&review("error\n")).await, Err(error), "{head}");
    }
    assert!(
        matches!(jev.judge(&review("error\n")).await, Err(JudgeError::Http(_))),
        "the server has gone"
    );
}

#[test]
fn a_gateway_is_https_or_loopback() {
    let accepts = |url| Jev::new(Sim::new(), KEY.to_owned()).gateway(url).is_ok();
    assert!(
        [
            "https://gateway.example/v1/systemone",
            "http://127.0.0.1:8080/x",
            "http://localhost/x",
            "http://[::1]:1/x"
        ]
        .into_iter()
        .all(accepts)
    );
    let refused = [
        "http://gateway.example/x",
        "http://127.0.0.1.example/x",
        "http://localhost:80@gateway.example/",
        "http://localhost\\@gateway.example",
        "ftp://localhost",
        "https://",
        "",
    ];
    assert!(!refused.into_iter().any(accepts));
}

#[test]
fn a_slow_or_busy_service_is_asked_again_when_it_said() {
    let sim = Sim::new();
    sim.reply(seconds(31.0), Ok(Response::new(200, answers(1.0, 0.0, "b1"))));
    sim.reply(seconds(0.5), Ok(Response::new(429, "{}").header("Retry-After", "100")));
    sim.reply(seconds(0.5), Ok(Response::new(200, answers(0.84, 0.19, "b3"))));
    let lines = [(1.0, "one"), (45.0, "two"), (105.0, "three")];
    let script =
        lines.iter().fold(Script::new(), |script, (pause, line)| printing(script, *pause, [line]));
    let ran =
        play_with(&sim, &Jev::new(sim.clone(), KEY.to_owned()), "make", Config::default(), script);
    assert!(matches!(
        ran.reports[..],
        [
            Report::Degraded(JudgeError::TimedOut),
            Report::Degraded(JudgeError::Status { .. }),
            Report::Recovered
        ]
    ));
    insta::assert_snapshot!(ran.stop().unwrap().to_string());
}

#[test]
fn the_built_in_judge_serves_while_jev_cannot() {
    let sim = Sim::new();
    sim.reply(seconds(0.5), Ok(Response::new(403, "<html>blocked</html>")));
    let script = printing(Script::new(), 1.0, numbered(60, REFUSED)).exit(1);
    let jev = Jev::new(sim.clone(), KEY.to_owned());
    let ran = play_with(&sim, &jev, "./test.sh", Config::default(), script);
    assert_eq!(ran.reports, [Report::Degraded(JudgeError::Firewall)]);
    assert_eq!(ran.stop().unwrap().verdict.judge, "built-in");
}

#[test]
fn a_gateway_may_have_its_own_name_for_the_model() {
    let sim = Sim::new();
    sim.reply(seconds(0.0), Ok(Response::new(400, "{}")));
    let jev = Jev::new(sim.clone(), KEY.to_owned()).model("typesafe/jev-1.13");
    let error = sim.block_on(jev.judge(&review("error\n"))).unwrap_err();
    assert!(error.to_string().ends_with("for the model typesafe/jev-1.13"));
    assert!(sim.requests()[0].body.starts_with(br#"{"model":"typesafe/jev-1.13""#));
}

fn probe(sim: &Sim, version: &str) -> Result<Betterleaks, ScannerError> {
    sim.on("betterleaks version", Script::new().stdout(format!("{version}\n")).exit(0));
    sim.block_on(Betterleaks::probe(&sim.host(), "/bin/betterleaks".into(), "/empty".into()))
}

#[test]
fn only_known_versions_of_betterleaks_are_used() {
    for (version, supported) in [
        ("1.3.1", true),
        ("v1.7.0", true),
        ("2.0.0-rc.4", true),
        ("1.2.9", false),
        ("2.0.0-rc.1", false),
        ("3.0.0", false),
        ("dev", false),
    ] {
        assert_eq!(
            probe(&Sim::new(), version).err(),
            (!supported).then(|| ScannerError::Unsupported(version.into()))
        );
    }
}

#[test]
fn betterleaks_removes_the_lines_that_it_flags_in_scans_below_its_seam() {
    for version in ["1.3.1", "2.0.0-rc.4"] {
        let sim = Sim::new();
        let jev = Jev::new(sim.clone(), KEY.to_owned()).scanner(probe(&sim, version).unwrap());
        sim.on_each("betterleaks stdin", move |command| {
            let Input::Bytes(input) = &command.input else { panic!("no input") };
            assert!(input.len() < 25_000 && !command.inherit_env && command.cwd == Some("/empty".into()));
            let found = input.split(|&byte| byte == b'\n').zip(1..).filter(|(line, _)| line.starts_with(b"exotic")).map(|(_, line)| line);
            let report = match command.to_string().contains("--validate=false") {
                false => found.map(|line| json!({ "StartLine": line, "EndLine": line })).collect(),
                true => json!({ "scan": { "state": "complete" }, "findings": found.map(|line| json!({ "location": { "start_line": line, "end_line": line } })).collect::<Value>() }),
            };
            Script::new().stdout(report.to_string()).exit(0)
        });
        sim.reply(seconds(0.0), Ok(Response::new(200, answers(0.0, 1.0, "none"))));
        let output = format!(
            "exotic 1\n{}exotic 2\nkept\n",
            format!("{}\n", "€".repeat(33)).repeat(239) + &"x".repeat(70) + "\n"
        );
        sim.block_on(jev.judge(&review(&output))).unwrap();
        assert_eq!(sim.spawned().len(), 3, "the version, and two scans");
        let sent = String::from_utf8(sim.requests().remove(0).body).unwrap();
        assert_eq!(
            (
                sent.matches("exotic").count(),
                sent.matches("Betterleaks flagged").count(),
                sent.contains("kept")
            ),
            (0, 2, true)
        );
    }
}

#[test]
fn every_part_of_a_composite_finding_is_withheld() {
    // The scanner's input is a first line, the command, the purpose and then the output.
    let old = |line: u32| json!({ "StartLine": line, "EndLine": line });
    let new = |line: u32| json!({ "location": { "start_line": line, "end_line": line } });
    let (mut old_finding, mut new_finding) = (old(4), new(4));
    old_finding["RequiredSets"] = json!([{ "components": [old(6)] }]);
    new_finding["component_sets"] = json!([{ "components": [new(6)] }]);
    for (version, report) in [
        ("1.7.0", json!([old_finding])),
        ("2.0.0", json!({ "scan": { "state": "complete" }, "findings": [new_finding] })),
    ] {
        let sim = Sim::new();
        let jev = Jev::new(sim.clone(), KEY.to_owned()).scanner(probe(&sim, version).unwrap());
        sim.on("betterleaks stdin", Script::new().stdout(report.to_string()).exit(0));
        sim.reply(seconds(0.0), Ok(Response::new(200, answers(0.0, 1.0, "none"))));
        sim.block_on(jev.judge(&review("the-id\nbetween\nthe-other-half\n"))).unwrap();
        let sent = String::from_utf8(sim.requests().remove(0).body).unwrap();
        let was_sent = ["the-id", "between", "the-other-half"].map(|line| sent.contains(line));
        assert_eq!(was_sent, [false, true, false], "{version}");
    }
}

#[test]
fn what_a_command_was_given_reaches_the_judge_neither_quoted_nor_echoed() {
    for command in [
        Command::exec("sh", ["-c", "dump --password 'blue heron' shop"]),
        Command::exec("dump", ["--password", "blue heron"]),
        Command::shell("dump shop").env("SHOP_PASSWORD", "blue heron"),
    ] {
        let sim = Sim::new();
        let output = Script::new().stdout("refused: blue heron\n");
        sim.on("dump", output.wait(seconds(6.0)).exit(1));
        sim.reply(seconds(0.0), Ok(Response::new(200, answers(0.0, 1.0, "none"))));
        let jev = Jev::new(sim.clone(), KEY.to_owned());
        sim.block_on(run(&sim.host(), &jev, &command, &Config::default(), async |_| {})).unwrap();
        let sent = String::from_utf8(sim.requests().remove(0).body).unwrap();
        assert!(sent.contains("refused: [REDACTED]") && !sent.contains("heron"), "{sent}");
    }
}

#[test]
fn nothing_is_sent_when_the_scan_fails() {
    let report = |text: &str| Script::new().stdout(text).exit(0);
    let out_of_range = r#"{"scan":{"state":"complete"},"findings":[{"location":{"start_line":99,"end_line":99}}]}"#;
    for scan in [
        Script::new().exit(126),
        Script::new(),
        report(""),
        report(r#"{"scan":{"state":"partial"},"findings":[]}"#),
        report(out_of_range),
    ] {
        let sim = Sim::new();
        let jev = Jev::new(sim.clone(), KEY.to_owned()).scanner(probe(&sim, "2.0.0-rc.4").unwrap());
        sim.on("betterleaks stdin", scan);
        assert!(matches!(sim.block_on(jev.judge(&review("error\n"))), Err(JudgeError::Scanner(_))));
        assert_eq!(sim.requests(), []);
    }
}
