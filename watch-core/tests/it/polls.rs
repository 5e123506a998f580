use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use watch_core::host_core::Clock;
use watch_core::host_core::sim::{Script, Sim};
use watch_core::{Time, tools};

use crate::harness::{fake_token, seconds, simulate};

/// Prints each of `outputs` in turn, then the last for ever. Gives the seconds at which it ran.
fn answer_in_turn(sim: &Sim, command: &str, outputs: &[&str]) -> Arc<Mutex<Vec<u64>>> {
    let (runs, clock) = (Arc::new(Mutex::new(Vec::new())), sim.clone());
    let (seen, outputs) =
        (runs.clone(), Vec::from_iter(outputs.iter().map(|text| text.to_string())));
    sim.on_each(command, move |_| {
        let mut runs = seen.lock().unwrap();
        runs.push(clock.now().since(Time::ZERO).as_secs());
        Script::new().stdout(outputs[runs.len().min(outputs.len()) - 1].clone()).exit(0)
    });
    runs
}

fn outcome(sim: &Sim, arguments: Value) -> Value {
    let mut details = Value::Null;
    simulate(sim, async |agent| details = agent.outcome_of("watch_create", arguments).await);
    details
}

pub fn poll_of(script: Script, success: Value) -> Value {
    let sim = Sim::new();
    sim.on("status", script);
    outcome(
        &sim,
        json!({"goal": "g", "poll": {"cmd": "status"}, "success": success, "timeoutMs": 100_000}),
    )
}

#[test]
fn a_published_version_appears() {
    let sim = Sim::new();
    let runs = answer_in_turn(&sim, "npm view", &["0.1.9\n", "0.1.9\n", "0.2.0\n"]);
    let details = outcome(
        &sim,
        json!({
            "goal": "registry shows @me/pkg@0.2.0",
            "poll": {"cmd": "npm view @me/pkg version --prefer-online", "intervalMs": 15000},
            "success": {"stdout": {"eq": "0.2.0"}},
            "timeoutMs": 600000,
        }),
    );
    assert_eq!(*runs.lock().unwrap(), [0, 15, 30]);
    assert_eq!(
        details,
        json!({
            "watchId": "w1", "goal": "registry shows @me/pkg@0.2.0", "outcome": "success",
            "reason": "the success condition matched", "tail": "0.2.0", "elapsedMs": 30000,
            "observation": {
                "event": "poll", "elapsedMs": 30000, "attempt": 3, "exitCode": 0,
                "stdout": "0.2.0", "stderr": "", "execTimedOut": false,
            },
        })
    );
}

#[test]
fn a_ci_run_ends_green_or_red() {
    for (conclusion, expected) in [("success", "success"), ("cancelled", "failure")] {
        let sim = Sim::new();
        let last = json!({"status": "completed", "conclusion": conclusion}).to_string();
        answer_in_turn(
            &sim,
            "gh run view",
            &[r#"{"status":"in_progress","conclusion":""}"#, &last],
        );
        let details = outcome(
            &sim,
            json!({
                "goal": "CI run 123 finishes green",
                "poll": {"cmd": "gh run view 123 --json status,conclusion"},
                "success": {"all": [{"json.status": {"eq": "completed"}}, {"json.conclusion": {"eq": "success"}}]},
                "failure": {"all": [{"json.status": {"eq": "completed"}}, {"json.conclusion": {"ne": "success"}}]},
                "timeoutMs": 1800000,
            }),
        );
        assert_eq!((&details["outcome"], &details["elapsedMs"]), (&json!(expected), &json!(15000)));
    }
}

#[test]
fn a_health_check_answers_200() {
    for expected in [json!("200"), json!(200)] {
        let sim = Sim::new();
        answer_in_turn(&sim, "curl", &["000", "503", "200"]);
        let details = outcome(
            &sim,
            json!({
                "goal": "staging answers 200",
                "poll": {"cmd": "curl -s -o /dev/null -w '%{http_code}' https://staging.example.com/health"},
                "success": {"stdout": {"eq": expected}},
                "timeoutMs": 300000,
            }),
        );
        assert_eq!(
            (&details["outcome"], &details["observation"]["attempt"]),
            (&json!("success"), &json!(3))
        );
    }
}

#[test]
fn pauses_back_off_and_never_go_under_two_seconds() {
    for (poll, expected) in [
        (json!({"intervalMs": 1}), &[0, 2, 4, 6][..]),
        (
            json!({"intervalMs": 2000, "backoff": {"factor": 2, "maxIntervalMs": 10000}}),
            &[0, 2, 6, 14, 24, 34],
        ),
        (json!({"backoff": {"factor": 2, "maxIntervalMs": 0}}), &[0, 2, 4, 6]),
        (
            json!({"intervalMs": 3000, "backoff": {"factor": 1e300, "maxIntervalMs": 1e300}}),
            &[0, 3],
        ),
    ] {
        let (sim, mut poll) = (Sim::new(), poll);
        let runs = answer_in_turn(&sim, "status", &["no"]);
        poll["cmd"] = "status".into();
        outcome(
            &sim,
            json!({"goal": "g", "poll": poll, "success": {"stdout": {"eq": "yes"}}, "timeoutMs": 40000}),
        );
        assert!(runs.lock().unwrap().starts_with(expected), "{poll}: {runs:?}");
    }
}

#[test]
fn a_timeout_explains_and_shows_stderr() {
    let script = Script::new()
        .stderr("bash: gh: command not found\n")
        .stdout(r#"{"state": "queued"}"#)
        .exit(0);
    let details = poll_of(script, json!({"json.state": {"eq": "done"}}));
    assert_eq!(
        details["reason"],
        "no match in 1m40s (7 attempts); json.state: expected eq \"done\", saw \"queued\"; \
         stderr: bash: gh: command not found"
    );
    let observation = &details["observation"];
    assert_eq!(
        (&observation["event"], &observation["json"]["state"]),
        (&json!("timeout"), &json!("queued"))
    );
}

#[test]
fn only_a_command_that_cannot_run_is_an_error() {
    let ok = json!({"exitCode": {"eq": 0}});
    for (code, expected) in [(1, "timeout"), (126, "error"), (127, "error")] {
        assert_eq!(poll_of(Script::new().exit(code), ok.clone())["outcome"], expected);
    }
    assert_eq!(
        poll_of(Script::new().exit(127), json!({"exitCode": {"eq": 127}}))["outcome"],
        "success"
    );
    let unknown = json!({"goal": "g", "poll": {"cmd": "nope"}, "success": ok, "timeoutMs": 1000});
    assert_eq!(
        outcome(&Sim::new(), unknown)["reason"],
        "the poll cannot run: command not found: nope"
    );
}

#[test]
fn an_attempt_that_hangs_is_stopped_and_tried_again() {
    let details = poll_of(Script::new().stdout("partial"), json!({"exitCode": {"ne": 1}}));
    let observation = &details["observation"];
    assert_eq!((&observation["attempt"], &observation["execTimedOut"]), (&json!(2), &json!(true)));
    assert!(details["reason"].as_str().unwrap().contains("stopped at its time limit"));
}

#[test]
fn large_output_is_matched_whole_or_not_at_all() {
    let body = |padding: usize| json!({"a": "done", "z": "x".repeat(padding)}).to_string();
    let done = json!({"json.a": {"eq": "done"}});
    assert_eq!(poll_of(Script::new().stdout(body(70_000)).exit(0), done)["outcome"], "success");
    let details =
        poll_of(Script::new().stdout(body(5 << 20)).exit(0), json!({"exitCode": {"eq": 0}}));
    assert_eq!(details["outcome"], "error");
    assert!(
        details["reason"].as_str().unwrap().contains("truncated")
            && details.to_string().len() < 80_000
    );
}

#[test]
fn colours_and_windows_text_read_as_plain() {
    let script = Script::new().stdout("\u{feff}\x1b[32m{\"a\":\r\n1}\x1b[0m\r\n").exit(0);
    assert_eq!(poll_of(script, json!({"json.a": {"eq": 1}}))["outcome"], "success");
}

#[test]
fn secrets_are_matched_but_never_shown() {
    let output =
        json!({"note": fake_token(), "env": [{"name": "DB_PASSWORD", "value": "plain-words"}]});
    let script = Script::new().stdout(output.to_string()).stderr(fake_token()).exit(0);
    for (success, expected) in [("eq", "success"), ("ne", "timeout")] {
        let details = poll_of(script.clone(), json!({"json.note": {success: fake_token()}}));
        assert_eq!(details["outcome"], expected);
        let text = details.to_string();
        assert!(!text.contains(&fake_token()) && !text.contains("plain-words"), "{text}");
    }
}

#[test]
fn cancelling_stops_the_attempt_and_wakes_nobody() {
    let sim = Sim::new();
    sim.on("status", Script::new());
    simulate(&sim, async |agent| {
        let watch = json!({"goal": "g", "poll": {"cmd": "status"}, "success": {"exitCode": {"eq": 0}}, "timeoutMs": 9000});
        agent.call("watch_create", watch).await;
        agent.pause(seconds(3)).await;
        assert_eq!(sim.running(), 1);
        assert_eq!(
            agent.call("watch_list", json!({})).await.text,
            "w1 (g), polling `status`, 3s of 9s"
        );
        agent.call("watch_cancel", json!({"id": "w1"})).await;
        agent.pause(seconds(20)).await;
        assert!(sim.running() == 0 && agent.outbox.is_empty());
        assert!(
            agent.refusal("watch_cancel", json!({"id": "w1"})).await.contains("no active watch w1")
        );
    });
}

#[test]
fn bad_arguments_are_named() {
    let good = json!({"goal": "g", "poll": {"cmd": "x"}, "success": {"exitCode": {"eq": 0}}, "timeoutMs": 1000});
    simulate(&Sim::new(), async |agent| {
        for (name, value, expected) in [
            ("goal", json!(" "), "goal: must not be blank"),
            ("timeoutMs", json!(null), "timeoutMs: is required"),
            ("timeoutMs", json!(0), "timeoutMs: expected a number, at least 1"),
            ("timeoutMs", json!(7_200_001), "timeoutMs: expected a number from 1 to 7200000"),
            ("timeout", json!(1), "timeout: unknown field; did you mean \"timeoutMs\"?"),
            ("remarks", json!(1), "remarks: unknown field; expected only goal, success,"),
            ("processId", json!("p1"), "poll: give exactly one of poll and processId"),
            ("poll", json!(null), "poll: give exactly one of poll and processId"),
            (
                "poll",
                json!({"cmd": "x", "backoff": {"factor": 2}}),
                "poll.backoff.maxIntervalMs: is required",
            ),
            (
                "failure",
                json!({"line": {"eq": "x"}}),
                "failure.line: this source has no such field",
            ),
        ] {
            let mut arguments = good.clone();
            arguments[name] = value;
            let refusal = agent.refusal("watch_create", arguments).await;
            assert!(refusal.starts_with(expected), "{refusal}");
        }
    });
}

#[test]
fn the_prompt_stays_within_its_budget() {
    let size = |spec: &tools::ToolSpec| {
        json!({"name": spec.name, "description": spec.description, "parameters": spec.parameters})
            .to_string()
            .len()
    };
    let total = tools::specs().iter().map(size).sum::<usize>() + tools::GUIDANCE.len();
    assert!(tools::specs().len() == 7 && total <= 4500, "{total}");
}

#[test]
fn an_attempt_that_did_not_run_to_its_end_matches_only_a_test_of_its_ending() {
    let not_pending = json!({"stdout": {"ne": "pending"}});
    for code in [126, 127] {
        assert_eq!(poll_of(Script::new().exit(code), not_pending.clone())["outcome"], "error");
    }
    assert_eq!(poll_of(Script::new(), not_pending)["outcome"], "timeout");
    assert_eq!(poll_of(Script::new(), json!({"execTimedOut": {"eq": true}}))["outcome"], "success");
}

#[test]
fn a_timeout_quotes_an_unfinished_line_without_its_secrets() {
    let sim = Sim::new();
    sim.on("serve", Script::new().stdout(format!("Ready {}", fake_token())));
    let (host, config) = (sim.host(), watch_core::Config::default());
    let ready = watch_core::Field::new("line").unwrap().contains("Ready");
    let spec = watch_core::Spec::new("g", ready, seconds(5));
    let outcome = sim.block_on(async {
        let mut child = host.spawn(&watch_core::Command::shell("serve")).await.unwrap();
        watch_core::follow(&host, spec, &mut *child, &config).await.unwrap()
    });
    assert!(outcome.reason.contains("\"Ready ") && outcome.reason.contains("no newline yet"));
    assert!(!format!("{outcome:?}").contains(&fake_token()));
}
