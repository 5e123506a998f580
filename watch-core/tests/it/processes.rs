use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use watch_core::host_core::sim::{Script, Sim};
use watch_core::{Adopted, Command, Config, Outbox, Session, Time, tools};

use crate::harness::{fake_token, seconds, simulate};

fn on_process(success: Value) -> Value {
    json!({"goal": "g", "processId": "p1", "success": success, "timeoutMs": 60_000})
}

fn watched(command: &str, success: Value) -> Value {
    json!({"cmd": command, "watch": {"goal": "test suite passes", "success": success, "timeoutMs": 600_000}})
}

#[test]
fn commands_are_awaited_to_their_exit() {
    for command in ["npm test", "gh run watch 123 --exit-status", "glab ci status --live"] {
        for (code, expected) in [(0, "success"), (1, "failure")] {
            let sim = Sim::new();
            sim.on(command, Script::new().wait(seconds(90)).stdout("no newline").exit(code));
            simulate(&sim, async |agent| {
                let details = agent
                    .outcome_of("process_start", watched(command, json!({"exitCode": {"eq": 0}})))
                    .await;
                assert_eq!(
                    (&details["outcome"], &details["tail"]),
                    (&json!(expected), &json!("no newline"))
                );
                assert_eq!(details["observation"]["exitCode"], code);
            });
        }
    }
}

#[test]
fn what_the_model_reads() {
    let sim = Sim::new();
    sim.on(
        "npm test",
        Script::new().stdout("1 passed\n").wait(seconds(80)).stderr("1 failed\n").exit(1),
    );
    let mut texts = Vec::new();
    simulate(&sim, async |agent| {
        let started =
            agent.call("process_start", watched("npm test", json!({"exitCode": {"eq": 0}}))).await;
        texts.extend([started.text, started.details.to_string()]);
        agent.pause(seconds(72)).await;
        texts.extend(tools::status_line(&agent.session));
        let delivery = agent.wake_up().await;
        texts.extend([delivery.notices[0].summary.clone(), delivery.text()]);
        texts.push(agent.call("process_list", json!({})).await.text);
        texts.push(agent.call("process_logs", json!({"id": "p1", "tail": 1})).await.text);
        texts.push(agent.refusal("process_kill", json!({"id": "p1"})).await);
        assert_eq!(tools::status_line(&agent.session), None);
    });
    insta::assert_snapshot!(texts.join("\n\n"));
}

#[test]
fn a_line_printed_before_the_watch_matches() {
    let sim = Sim::new();
    let server = Script::new().stderr("\x1b[1mListening on :3000\x1b[0m\r\n").stdout("request\n");
    sim.on("serve", server.wait(seconds(30)).stdout("Listening on :4000\n"));
    simulate(&sim, async |agent| {
        agent.call("process_start", json!({"cmd": "serve"})).await;
        agent.pause(seconds(5)).await;
        let listening = json!({"regex": "^Listening on :\\d+$"});
        let old = agent.outcome_of("watch_create", on_process(json!({"line": listening}))).await;
        assert_eq!(
            old["observation"],
            json!({"event": "line", "elapsedMs": 0, "line": "Listening on :3000", "stream": "stderr"})
        );
        let new = agent
            .outcome_of(
                "watch_create",
                on_process(json!({"line": listening, "elapsedMs": {"gt": 0}})),
            )
            .await;
        assert_eq!(new["observation"]["line"], "Listening on :4000");
        assert_eq!(sim.running(), 1, "the end of a watch leaves its process alone");
    });
}

#[test]
fn a_finished_process_is_judged_on_its_lines_and_exit() {
    let sim = Sim::new();
    sim.on("job", Script::new().stdout("uploaded\n").signal(9));
    simulate(&sim, async |agent| {
        agent.call("process_start", json!({"cmd": "job"})).await;
        agent.pause(seconds(1)).await;
        for (success, expected) in [
            (json!({"line": {"eq": "uploaded"}}), "success"),
            (json!({"signal": {"eq": "SIGKILL"}}), "success"),
            (json!({"exitCode": {"ne": 1}}), "failure"),
        ] {
            assert_eq!(
                agent.outcome_of("watch_create", on_process(success)).await["outcome"],
                expected
            );
        }
    });
}

#[test]
fn an_invalid_inline_watch_starts_nothing() {
    let sim = Sim::new();
    sim.on("deploy", Script::new());
    simulate(&sim, async |agent| {
        for success in [json!({"exitcode": {"eq": 0}}), json!({"exitCode": {}})] {
            agent.refusal("process_start", watched("deploy", success)).await;
        }
    });
    assert_eq!(sim.spawned(), []);
}

#[test]
fn ten_outcomes_travel_together_and_survive_a_lost_delivery() {
    let sim = Sim::new();
    sim.on("job", Script::new().wait(seconds(5)).exit(0));
    simulate(&sim, async |agent| {
        let job = watched("job", json!({"exitCode": {"eq": 0}}));
        for _ in 0..10 {
            agent.call("process_start", job.clone()).await;
            agent.pause(seconds(1) / 5).await;
        }
        assert!(agent.refusal("process_start", job).await.starts_with("10 watches are active"));
        assert_eq!(sim.spawned().len(), 10);

        agent.outbox.due(&agent.host).await;
        assert_eq!(agent.host.now(), Time::ZERO + seconds(7));
        let lost = agent.outbox.take().unwrap();
        assert!(lost.notices.len() == 10 && agent.outbox.take().is_none());
        agent.outbox.retry(lost.id);
        assert_eq!(agent.wake_up().await.notices, lost.notices);
        assert!(agent.outbox.is_empty());
    });
}

#[test]
fn logs_are_redacted_then_searched_then_cut() {
    let sim = Sim::new();
    let numbered: String = (1..=5000).map(|n| format!("line {n}\n")).collect();
    sim.on(
        "job",
        Script::new().stdout(format!("got {} and own-phrase\n{numbered}50%\r75%", fake_token())),
    );
    simulate(&sim, async |agent| {
        agent
            .call("process_start", json!({"cmd": "job", "env": {"API_TOKEN": "own-phrase"}}))
            .await;
        agent.pause(seconds(1)).await;
        let logs = async |mut arguments: Value| {
            arguments["id"] = "p1".into();
            agent.call("process_logs", arguments).await.text.split_once('\n').unwrap().1.to_owned()
        };
        assert_eq!(logs(json!({})).await.lines().count(), 100);
        assert_eq!(logs(json!({"tail": 2})).await, "line 5000\n75%");
        assert_eq!(logs(json!({"tail": 2, "grep": "^line 1.$"})).await, "line 18\nline 19");
        assert_eq!(logs(json!({"tail": 0})).await.chars().count(), 20_000);
        assert_eq!(logs(json!({"grep": "^got"})).await, "got [REDACTED] and [REDACTED]");
        assert_eq!(logs(json!({"grep": fake_token()[..8]})).await, "(no lines)");
    });
}

#[test]
fn half_a_secret_on_an_unfinished_line_is_held_back() {
    let sim = Sim::new();
    sim.on("job", Script::new().stdout(format!("using {}", &fake_token()[..18])));
    simulate(&sim, async |agent| {
        agent.call("process_start", json!({"cmd": "job"})).await;
        agent.pause(seconds(1)).await;
        assert!(agent.call("process_logs", json!({"id": "p1"})).await.text.ends_with("using …"));
    });
}

#[test]
fn a_private_key_stays_hidden_when_its_first_line_is_gone() {
    let (sim, body) =
        (Sim::new(), "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj\n");
    let key = format!("-----BEGIN {} KEY-----\n{}", "PRIVATE", body.repeat(60));
    sim.on("job", Script::new().stdout("filler\n".repeat(4500)).stdout(key));
    simulate(&sim, async |agent| {
        let details = agent
            .outcome_of("process_start", watched("job", json!({"line": {"eq": "never"}})))
            .await;
        assert!(
            details["outcome"] == "timeout" && !details.to_string().contains(&body[..20]),
            "{details}"
        );
    });
}

#[test]
fn an_adopted_process_keeps_its_output_and_its_timeout() {
    let sim = Sim::new();
    sim.on("job", Script::new().wait(seconds(5)).stdout("ished\n"));
    simulate(&sim, async |agent| {
        let mut adopted =
            Adopted::new("job", agent.host.spawn(&Command::shell("job")).await.unwrap());
        (adopted.output, adopted.deadline) = (b"first\nunfin".into(), Time::ZERO + seconds(20));
        agent.session.adopt(adopted).unwrap();
        agent.call("watch_create", on_process(json!({"exitCode": {"eq": 0}}))).await;
        let notice = agent.wake_up().await.notices.remove(0);
        assert_eq!(
            (&notice.details["tail"], &notice.details["elapsedMs"]),
            (&json!("first\nunfinished"), &json!(20000))
        );
        assert!(notice.text.contains("stopped at its timeout"), "{}", notice.text);
    });
}

#[test]
fn a_tap_hears_everything_while_a_watch_is_on() {
    let sim = Sim::new();
    sim.on(
        "job",
        Script::new()
            .stdout("a\nb")
            .wait(seconds(5))
            .stdout("c\nready\n")
            .wait(seconds(5))
            .stdout("d\n"),
    );
    simulate(&sim, async |agent| {
        agent.call("process_start", watched("job", json!({"line": {"eq": "ready"}}))).await;
        agent.pause(seconds(1)).await;
        let heard = Arc::new(Mutex::new(Vec::<u8>::new()));
        let sink = heard.clone();
        agent
            .session
            .tap("p1".parse().unwrap(), move |_, bytes| sink.lock().unwrap().extend(bytes))
            .await;
        agent.pause(seconds(20)).await;
        assert_eq!(*heard.lock().unwrap(), b"a\nbc\nready\n");
    });
}

#[test]
fn a_host_can_wait_for_recent_watches_only() {
    let sim = Sim::new();
    sim.on("old", Script::new());
    sim.on("new", Script::new().wait(seconds(5)).exit(0));
    simulate(&sim, async |agent| {
        agent.call("process_start", watched("old", json!({"exitCode": {"eq": 0}}))).await;
        agent.pause(seconds(1)).await;
        let prompt = agent.host.now();
        assert!(!agent.session.is_waiting(prompt));
        agent.call("process_start", watched("new", json!({"exitCode": {"eq": 0}}))).await;
        assert!(agent.session.is_waiting(prompt));
        agent.session.idle(prompt).await;
        assert!(agent.host.now() == prompt + seconds(5) && !agent.outbox.is_empty());
    });
}

#[test]
fn processes_are_capped_and_old_ones_forgotten() {
    let sim = Sim::new();
    sim.on("quick", Script::new().exit(0));
    sim.on("serve", Script::new());
    simulate(&sim, async |agent| {
        for command in [["quick"; 30].as_slice(), &["serve"; 20]].concat() {
            agent.call("process_start", json!({"cmd": command})).await;
            agent.pause(seconds(1)).await;
        }
        assert!(
            agent
                .refusal("process_start", json!({"cmd": "serve"}))
                .await
                .starts_with("20 processes")
        );
        assert_eq!(agent.session.processes().len(), 40);
    });
}

#[test]
fn dropping_the_driver_ends_everything() {
    let sim = Sim::new();
    sim.on("serve", Script::new());
    let (session, driver) = Session::new(&sim.host(), &Outbox::new(), Config::default());
    let start = json!({"cmd": "serve"});
    sim.block_on(tools::call(&session, "process_start", &start)).unwrap();
    drop(driver);
    assert_eq!(sim.running(), 0);
    assert!(sim.block_on(tools::call(&session, "process_start", &start)).is_err());
    sim.block_on(session.shutdown());
}
