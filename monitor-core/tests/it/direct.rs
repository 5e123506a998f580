//! Probes and files, and monitors that are resumed.

use std::time::Duration;

use futures_lite::future::zip;
use monitor_core::host_core::sim::Sim;
use monitor_core::host_core::{Clock, Response};
use monitor_core::{
    Config, Direct, Monitor, Outcome, Policy, Refusal, Spec, Status, Step, Time, Trust,
};
use serde_json::{Value, json};

use crate::harness::{seconds, status, until_done};

fn run(sim: &Sim, arguments: Value, meanwhile: impl Future<Output = ()>) -> Outcome {
    let (host, config) = (sim.host(), Config::default());
    let tools = Direct::new(&host, "");
    let monitor = monitor_core::run(&host, &tools, Spec::from_json(&arguments).unwrap(), &config);
    sim.block_on(zip(monitor, meanwhile)).0.unwrap()
}

fn of(tool: &str, args: Value, condition: Value) -> Value {
    json!({"tool": tool, "args": args, "condition": condition, "maxRetries": 0})
}

#[test]
fn what_is_not_there_yet_is_no_failure() {
    let finished = json!({"textContains": "finished"});
    for arguments in [
        of("probe", json!({"port": 80}), Value::Null),
        of("probe", json!({"file": "a"}), finished.clone()),
        of("read", json!({"path": "a"}), finished.clone()),
        of("read", json!({"path": "short", "offset": 3}), finished),
    ] {
        let sim = Sim::new();
        sim.write("short", "1\n");
        let outcome = run(&sim, arguments, async {
            sim.sleep_until(Time::ZERO + seconds(100)).await;
            sim.listen(80);
            sim.write("a", "finished");
            sim.write("short", "1\n2\nfinished");
        });
        assert_eq!((outcome.status, outcome.elapsed.as_secs()), (Status::Completed, 100));
    }
}

#[test]
fn a_missing_file_has_no_text_and_a_timeout_names_it() {
    for (tool, args) in [("probe", json!({"file": "a"})), ("read", json!({"path": "a"}))] {
        let outcome = run(&Sim::new(), of(tool, args, json!({"textMatches": "^$"})), async {});
        assert!(
            outcome.status == Status::TimedOut && outcome.reason.contains("no such file"),
            "{outcome}"
        );
    }
}

#[test]
fn an_error_page_differs_from_nothing() {
    let sim = Sim::new();
    sim.reply(Duration::ZERO, Ok(Response::new(502, r#"{"state": "bad gateway"}"#)));
    sim.reply(
        Duration::ZERO,
        Ok(Response::new(200, r#"{"state": "idle", "password": "plain-words"}"#)),
    );
    let condition = json!({"field": "json.state", "notEquals": "busy"});
    let outcome = run(&sim, of("probe", json!({"url": "localhost"}), condition), async {});
    assert_eq!((outcome.status, outcome.progress.attempts), (Status::Completed, 2));
    assert!(!format!("{outcome:?}").contains("plain-words"));
}

#[test]
fn a_few_lines_of_a_large_log_are_judged_in_any_encoding() {
    let log =
        format!("\u{feff}{}finished\r\nmore\r\n", "request served in 12 ms\r\n".repeat(200_000));
    let utf16: Vec<u8> = log.encode_utf16().flat_map(u16::to_be_bytes).collect();
    for content in [log.as_bytes(), &utf16] {
        let sim = Sim::new();
        sim.write("log", content);
        let ending =
            |args| run(&sim, of("read", args, json!({"textMatches": "^finished$"})), async {});
        assert_eq!(
            ending(json!({"path": "log", "offset": 200_001, "limit": 1})).status,
            Status::Completed
        );
        assert!(ending(json!({"path": "log"})).reason.contains("truncated"));
    }
}

#[test]
fn a_probe_is_checked_at_the_start() {
    for (args, condition, expected) in [
        (json!({}), json!(null), "args: expected one of port, url and file"),
        (json!({"port": "http"}), json!(null), "args.port: expected a number"),
        (
            json!({"file": "a"}),
            json!({"field": "state", "equals": 1}),
            "did you mean \"json.state\"",
        ),
        (json!({"port": 1}), json!({"textContains": "up"}), "a port has no text"),
    ] {
        let error = Spec::from_json(&of("probe", args, condition)).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_probe_is_denied_with_the_tool_that_would_do_the_same() {
    let targets = [json!({"port": 1}), json!({"url": "a"}), json!({"file": "a"})];
    for (rule, expected) in
        [("bash", [true, true, false]), ("read", [false, false, true]), ("probe", [true; 3])]
    {
        let mut policy = Policy::default();
        policy.trust = Trust::parse(&format!("## Deny\n- {rule}\n"));
        let is_denied =
            |args| matches!(policy.decide("probe", args, None), Err(Refusal::Denied(_)));
        assert_eq!(targets.each_ref().map(is_denied), expected, "{rule}");
    }
}

#[test]
fn a_resumed_monitor_keeps_its_deadline_gets_one_last_look_and_counts_no_time_away() {
    for (away, stable_for, expected, attempts) in [
        (100, 60, Status::Completed, 13),
        (580, 60, Status::TimedOut, 4),
        (9000, 60, Status::TimedOut, 1),
        (9000, 0, Status::Completed, 1),
    ] {
        let arguments = until_done(json!({"timeoutSeconds": 600, "stableForSeconds": stable_for}));
        let spec = Spec::from_json(&arguments).unwrap();
        let mut now = Time::ZERO;
        let mut monitor = Monitor::new(now, spec, &Config::default()).resumed(seconds(away));
        let outcome = loop {
            match monitor.step(now) {
                Step::Query { id, .. } => monitor.answer(now, id, status("done")),
                Step::Wait(until) => now = until,
                Step::Done(outcome) => break outcome,
                step => panic!("{step:?}"),
            }
        };
        assert_eq!(
            (outcome.status, outcome.progress.attempts),
            (expected, attempts),
            "{away} s away"
        );
    }
}
