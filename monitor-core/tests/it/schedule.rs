use monitor_core::{Config, Monitor, QueryError, Spec, Status, Step, Time, ToolResult};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::harness::{Reply, Scripted, seconds, status, until_done};
use crate::session::with_session;

fn failure() -> Reply {
    Err(QueryError::Failed("connection reset".into()))
}

#[test]
fn a_build_completes_twice_in_a_row() {
    let tool = Scripted::new(["running", "completed", "running", "completed"].map(status));
    let outcome = tool.run(&json!({
        "tool": "job_status",
        "args": {"id": "build-release-1024"},
        "condition": {"field": "status", "equals": "completed"},
        "consecutiveMatches": 2,
        "description": "Wait for build release completion",
    }));
    assert_eq!(tool.start_times(), [0.5, 5.5, 10.5, 15.5, 20.5]);
    assert_eq!(
        (outcome.status, &*outcome.reason),
        (Status::Completed, "the condition holds (2 of 2): status=\"completed\"")
    );
}

#[test]
fn a_drain_holds_for_two_minutes() {
    let state = |state: &str| Ok(ToolResult::shell(json!({"state": state}).to_string(), 0));
    let tool = Scripted::new([
        state("drained"),
        state("drained"),
        state("drained"),
        failure(),
        state("drained"),
    ]);
    let outcome = tool.run(&json!({
        "tool": "bash",
        "args": {"command": "job-status --json"},
        "condition": {"field": "state", "equals": "drained"},
        "intervalSeconds": 30,
        "timeoutSeconds": 21600,
        "consecutiveMatches": 3,
        "stableForSeconds": 120,
        "description": "Wait for drain to hold stable for two minutes",
    }));
    assert_eq!(
        (outcome.status, outcome.progress.attempts, outcome.elapsed.as_secs()),
        (Status::Completed, 9, 240)
    );
}

#[test]
fn failures_back_off_and_a_success_forgives_them() {
    let tool = Scripted::new([failure(), status("running"), failure()]);
    let outcome = tool.run(&until_done(json!({"intervalSeconds": 16, "timeoutSeconds": 600})));
    assert_eq!(tool.start_times(), [0.5, 24.5, 40.5, 64.5, 94.5, 124.5]);
    assert_eq!(
        (outcome.status, &*outcome.reason),
        (Status::Failed, "the query failed 4 times in a row: connection reset")
    );

    let gone =
        Scripted::new([Err(QueryError::Unavailable("gone".into()))]).run(&until_done(json!({})));
    assert_eq!((gone.status, gone.progress.attempts), (Status::Failed, 1));
}

#[test]
fn a_query_that_hangs_is_dropped_and_retried() {
    let tool = Scripted::delayed([(seconds(9999), status("done")), (seconds(0), status("done"))]);
    assert_eq!(tool.run(&until_done(json!({}))).status, Status::Completed);
    assert_eq!(tool.start_times(), [0.5, 68.0]);
}

#[test]
fn a_timeout_says_what_was_seen_and_how_often_it_flapped() {
    let tool = Scripted::new(["done", "busy", "done", "done", "busy"].map(status));
    assert_eq!(
        tool.run(&until_done(json!({"consecutiveMatches": 3}))).reason,
        "no stable match in 2m; last seen: status=\"busy\" (0 of 3); it flapped 2 times"
    );
}

#[test]
fn seven_days() {
    let outcome = Scripted::new([status("busy")])
        .run(&until_done(json!({"timeoutSeconds": 604_800, "intervalSeconds": 30})));
    assert_eq!(
        (outcome.status, outcome.progress.attempts, outcome.elapsed),
        (Status::TimedOut, 20_160, seconds(604_800))
    );
}

#[test]
fn time_asleep_is_not_stable_and_stale_replies_are_ignored() {
    let arguments =
        until_done(json!({"stableForSeconds": 120, "intervalSeconds": 20, "timeoutSeconds": 9000}));
    let mut monitor =
        Monitor::new(Time::ZERO, Spec::from_json(&arguments).unwrap(), &Config::default());
    let mut answered = Vec::new();
    for now in [1, 21, 3621].map(|at| Time::ZERO + seconds(at)) {
        let Step::Query { id, .. } = monitor.step(now) else { panic!("a query is due") };
        answered.iter().for_each(|stale| monitor.answer(now, *stale, status("busy")));
        monitor.answer(now, id, status("done"));
        monitor.answer(now, id, status("busy"));
        answered.push(id);
    }
    assert_eq!(monitor.progress().held, seconds(40));

    // Asleep in the middle of a query.
    let Step::Query { id, .. } = monitor.step(Time::ZERO + seconds(3641)) else {
        panic!("a query is due")
    };
    monitor.answer(Time::ZERO + seconds(7241), id, status("done"));
    assert!(matches!(monitor.step(Time::ZERO + seconds(7241)), Step::Wait(_)));
    assert!(monitor.progress().held.is_zero());
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 500,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_history_keeps_the_rules(
        script in prop::collection::vec((
            prop::sample::select(vec![0_u64, 0, 1, 7, 100]),
            prop::sample::select(vec!["done", "done", "done", "done", "busy", "error"]),
        ), 1..20),
        (interval, needed, stable, retries) in (2..20_u64, 1..5_usize, 0..40_u64, 0..3),
        cancel_at in prop::option::of(0..200_u64),
    ) {
        let reply = |kind| if kind == "error" { failure() } else { status(kind) };
        let tool = Scripted::delayed(script.iter().map(|&(delay, kind)| (seconds(delay), reply(kind))));
        let arguments = until_done(json!({
            "intervalSeconds": interval, "consecutiveMatches": needed, "stableForSeconds": stable,
            "maxRetries": retries, "timeoutSeconds": 300,
        }));
        with_session(&tool, async |agent| {
            let id = agent.start(arguments).await;
            agent.pause(seconds(cancel_at.unwrap_or(0))).await;
            let cancelled = cancel_at.is_some() && agent.session.cancel(&id, "enough").unwrap();
            agent.pause(seconds(1000)).await;

            let outcome = agent.session.records().remove(0).outcome.unwrap();
            let wake_ups = agent.outbox.take().map_or(0, |delivery| delivery.notices.len());
            assert_eq!((outcome.status == Status::Cancelled, wake_ups), (cancelled, usize::from(!cancelled)));
            assert_eq!(agent.session.take_journal().len(), 2, "one start and one ending");

            let calls = tool.calls.lock().unwrap().clone();
            assert!(calls.windows(2).all(|pair| pair[0].1 + seconds(interval) <= pair[1].0), "overlap");
            assert!(calls.iter().all(|(_, end)| *end <= Time::ZERO + outcome.elapsed), "a query after the end");

            let matched = |index: &usize| matches!(script[*index.min(&(script.len() - 1))], (..60, "done"));
            let is_stable_at = |last: usize| {
                let streak = (0..=last).rev().take_while(matched).count();
                streak >= needed && calls[last].0.since(calls[last + 1 - streak].1) >= seconds(stable)
            };
            assert!(!(0..calls.len().saturating_sub(1)).any(is_stable_at), "it missed its moment");
            assert!(outcome.status != Status::Completed || is_stable_at(calls.len() - 1), "too early");
        });
    }
}
