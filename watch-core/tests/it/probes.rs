use std::time::Duration;

use futures_lite::future::zip;
use serde_json::{Value, json};
use watch_core::host_core::sim::{Script, Sim};
use watch_core::host_core::{Clock, Response};
use watch_core::tools::Request;
use watch_core::{Command, Host, Outcome, Probe, Readiness, Redactor, Status, Time};

use crate::harness::{fake_token, seconds, simulate, with_agent};

fn probe(poll: Value, success: Value) -> Value {
    json!({"goal": "g", "poll": poll, "success": success, "timeoutMs": 60_000})
}

fn outcome(sim: &Sim, arguments: Value) -> Value {
    let mut details = Value::Null;
    simulate(sim, async |agent| details = agent.outcome_of("watch_create", arguments).await);
    details
}

/// Of a server that always gives `response`.
fn served(response: Response, success: Value) -> Value {
    let sim = Sim::new();
    (0..100).for_each(|_| sim.reply(Duration::ZERO, Ok(response.clone())));
    outcome(&sim, probe(json!({"url": "localhost:3000/health"}), success))
}

#[test]
fn a_port_is_awaited_without_a_condition_or_a_command() {
    let sim = Sim::new();
    simulate(&sim, async |agent| {
        agent.call("watch_create", probe(json!({"port": 5432}), Value::Null)).await;
        agent.pause(seconds(10)).await;
        let listed = agent.call("watch_list", json!({})).await.text;
        assert_eq!(listed, "w1 (g), probing port 5432, 10s of 1m");
        sim.listen(5432);
        let details = agent.wake_up().await.notices.remove(0).details;
        assert_eq!(details["outcome"], "success");
        assert!(details["elapsedMs"].as_u64() <= Some(11_000), "{details}");
    });
    assert!(sim.spawned().is_empty());
}

#[test]
fn what_is_not_there_yet_is_a_miss_and_the_timeout_says_so() {
    for (poll, seen) in [
        (json!({"port": "db:5432"}), "connection refused"),
        (json!({"url": "http://localhost:1/"}), "no reply is scripted"),
        (json!({"file": "report.json"}), "no such file"),
    ] {
        let details = outcome(&Sim::new(), probe(poll.clone(), Value::Null));
        assert_eq!(details["outcome"], "timeout");
        assert!(details["reason"].as_str().unwrap().contains(seen), "{details}");
        let gone = outcome(&Sim::new(), probe(poll, json!({"ready": {"eq": false}})));
        assert_eq!(gone["outcome"], "success");
    }
}

#[test]
fn a_reply_has_its_status_headers_and_json() {
    let reply = Response::new(200, r#"{"db": {"up": true}}"#).header("X-Version", "1.4");
    for success in [
        json!({"status": {"eq": 200}}),
        json!({"headers.x-version": {"eq": "1.4"}}),
        json!({"json.db.up": {"eq": true}}),
        json!({"body": {"contains": "db"}}),
    ] {
        assert_eq!(served(reply.clone(), success)["outcome"], "success");
    }
}

#[test]
fn an_error_page_satisfies_no_negative_condition() {
    let unavailable = Response::new(503, r#"{"state": "down"}"#);
    for (success, expected) in [
        (Value::Null, "timeout"),
        (json!({"json.state": {"ne": "starting"}}), "timeout"),
        (json!({"not": {"body": {"contains": "starting"}}}), "timeout"),
        (json!({"json.state": {"ne": "starting"}, "status": {"eq": 503}}), "success"),
        (json!({"json.state": {"eq": "down"}}), "success"),
    ] {
        assert_eq!(served(unavailable.clone(), success.clone())["outcome"], expected, "{success}");
    }
}

#[test]
fn only_a_redirect_within_the_origin_is_followed() {
    for (location, requests, status) in [("/login", 2, 204), ("http://localhost:3001/", 1, 302)] {
        let sim = Sim::new();
        sim.reply(Duration::ZERO, Ok(Response::new(302, "").header("Location", location)));
        sim.reply(Duration::ZERO, Ok(Response::new(204, "")));
        let details = outcome(&sim, probe(json!({"url": "localhost:3000"}), Value::Null));
        assert_eq!(details["observation"]["status"], status);
        assert_eq!(sim.requests().len(), requests);
    }
}

#[test]
fn a_probe_shows_no_secret() {
    let sim = Sim::new();
    let body =
        json!({"ok": true, "credentials": {"password": "plain-words"}, "note": "bad: blue-heron"});
    let reply = Response::new(200, body.to_string())
        .header("Set-Cookie", "sid=short")
        .header("X-Note", fake_token());
    sim.reply(Duration::ZERO, Ok(reply));
    simulate(&sim, async |agent| {
        let poll = json!({"url": "http://admin:blue-heron@localhost/"});
        let created =
            agent.call("watch_create", probe(poll, json!({"json.ok": {"eq": true}}))).await;
        let shown = format!("{created:?} {:?}", agent.wake_up().await);
        assert!(shown.contains("Matched: json.ok = true"), "{shown}");
        for secret in ["blue-heron", "plain-words", "sid=short", &fake_token()] {
            assert!(!shown.contains(secret), "{secret} in {shown}");
        }
    });
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let windows = "\u{feff}{\r\n\"state\": \"done\"}\r\n";
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for content in [windows.as_bytes(), &utf16] {
        let sim = Sim::new();
        sim.write("out/state.json", content);
        let poll = json!({"file": "state.json", "cwd": "out"});
        assert_eq!(
            outcome(&sim, probe(poll, json!({"json.state": {"eq": "done"}})))["outcome"],
            "success"
        );
    }
}

#[test]
fn the_end_of_a_large_log_can_match_but_proves_no_absence() {
    let sim = Sim::new();
    sim.write("app.log", format!("FATAL\n{}migrated\n", "request served\n".repeat(300_000)));
    let of = |success| {
        let mut arguments = probe(json!({"file": "app.log", "intervalMs": 60_000}), success);
        arguments["timeoutMs"] = 1000.into();
        outcome(&sim, arguments)
    };
    assert_eq!(of(json!({"text": {"contains": "migrated"}}))["outcome"], "success");
    let unproven = of(json!({"not": {"text": {"contains": "FATAL"}}}));
    assert!(unproven["reason"].as_str().unwrap().contains("only 4 MiB are tested"), "{unproven}");
}

#[test]
fn a_host_without_probes_says_so_at_once() {
    let sim = Sim::new();
    sim.listen(80);
    let sandbox: Host = sim.host().with_process(sim.clone());
    sim.block_on(with_agent(sandbox, Default::default(), async |agent| {
        let details =
            agent.outcome_of("watch_create", probe(json!({"port": 80}), Value::Null)).await;
        assert_eq!(details["outcome"], "error");
    }));
}

#[test]
fn bad_probes_are_named() {
    simulate(&Sim::new(), async |agent| {
        for (poll, success, expected) in [
            (json!({"port": 0}), json!(null), "poll.port: expected a number from 1 to 65535"),
            (json!({"port": "-x:80"}), json!(null), "poll.port: expected"),
            (json!({"url": "ftp://a"}), json!(null), "poll.url: expected an address in http"),
            (json!({"url": "a", "file": "b"}), json!(null), "poll.file: give only one"),
            (json!({"cmd": "a", "port": 1}), json!(null), "poll.cmd: give exactly one"),
            (json!({"cmd": "a"}), json!(null), "success: is required"),
            (json!({"port": 1}), json!({"open": {"eq": true}}), "did you mean \"ready\""),
            (json!({"url": "a"}), json!({"headers.ETag": {"eq": "x"}}), "in lower case"),
        ] {
            let refusal = agent.refusal("watch_create", probe(poll, success)).await;
            assert!(refusal.contains(expected), "{refusal}");
        }
    });
}

#[test]
fn a_resumed_watch_keeps_its_id_and_its_deadline_and_gets_one_last_look() {
    for (away, is_open, outcome, elapsed) in
        [(20, false, "timeout", 60), (900, false, "timeout", 900), (900, true, "success", 900)]
    {
        let sim = Sim::new();
        let created_at = sim.wall();
        simulate(&sim, async |agent| {
            agent.pause(seconds(away)).await;
            is_open.then(|| sim.listen(80));
            let request =
                Request::from_json("watch_create", &probe(json!({"port": 80}), Value::Null));
            let Ok(Request::WatchCreate(spec, target)) = request else { panic!("no watch") };
            agent.session.resume("w7".parse().unwrap(), created_at, spec, target).unwrap();
            let details = agent.wake_up().await.notices.remove(0).details;
            let facts = ["watchId", "outcome", "elapsedMs"].map(|name| details[name].clone());
            assert_eq!(facts, [json!("w7"), json!(outcome), json!(elapsed * 1000)]);
            assert_eq!(details["observation"]["attempt"] == 1, away == 900);
        });
    }
}

fn wait(sim: &Sim, readiness: &Readiness, meanwhile: impl Future<Output = ()>) -> Outcome {
    sim.block_on(zip(readiness.wait(&sim.host(), &Redactor::new(), |_| {}), meanwhile)).0
}

#[test]
fn readiness_runs_the_command_only_once_the_probes_hold() {
    let sim = Sim::new();
    sim.on("migrate", Script::new().exit(0));
    let mut readiness = Readiness::new(seconds(60));
    readiness.probes = vec![Probe::port("5432").unwrap(), Probe::File("a".into())];
    readiness.command = Some(Command::shell("migrate"));
    let outcome = wait(&sim, &readiness, async {
        sim.listen(5432);
        sim.sleep_until(Time::ZERO + seconds(30)).await;
        sim.write("a", "");
    });
    assert_eq!((outcome.status, sim.spawned().len()), (Status::Success, 1));
    assert!(outcome.elapsed <= Duration::from_millis(30_100), "{outcome:?}");
}

#[test]
fn readiness_gives_a_slow_server_more_time_and_takes_silence_for_neither_up_nor_gone() {
    for is_reversed in [false, true] {
        let sim = Sim::new();
        (0..100).for_each(|_| sim.reply(seconds(7), Ok(Response::new(200, ""))));
        let mut readiness = Readiness::new(seconds(60));
        readiness.probes.push(Probe::url("localhost").unwrap());
        readiness.is_reversed = is_reversed;
        let outcome = wait(&sim, &readiness, async {});
        assert_eq!(outcome.status, if is_reversed { Status::Timeout } else { Status::Success });
    }
}
