//! What cost the most, and what to do about it.

use observe_core::{Config, Event, History, Lead, StopReason, Store, TaskRun, Usage, report};
use serde_json::json;

use crate::support::Task;

const FAILED: &str = "FAILED tests/test_cart.py::test_total - assert 1 == 2\n1 failed";

fn at(hour: u64) -> Task {
    Task::with("Fix the total", "/work/shop", hour, Config::default())
}

fn run_for(task: Task, seconds: u64, command: &str, result: Result<&str, &str>) -> Task {
    task.slow_call(seconds, "bash", json!({ "command": command }), result)
}

fn lead(runs: &[TaskRun], id: &str) -> Option<Lead> {
    Lead::of(runs).into_iter().find(|lead| lead.id == id)
}

#[test]
fn a_failing_test_is_named_with_its_repairs_and_is_open_until_it_passes() {
    let red = run_for(
        run_for(at(0), 10, "pytest", Err(FAILED)).edit("cart.py"),
        10,
        "pytest",
        Err(FAILED),
    )
    .done();
    let open = lead(std::slice::from_ref(&red), "failing-test").unwrap();
    assert_eq!(open.summary, "tests/test_cart.py::test_total failed twice");
    assert_eq!(open.time.as_secs(), 15 + 11);
    assert!(open.action.contains("Run `pytest`"), "{}", open.action);
    let green = at(1).edit("cart.py").bash("pytest", Ok("1 passed")).done();
    assert!(!lead(&[red, green], "failing-test").unwrap().action.contains("No later run"));
}

#[test]
fn a_suite_that_runs_twice_on_one_tree_is_waste_but_not_after_an_edit() {
    let twice = |between: fn(Task) -> Task| {
        let first = run_for(at(0), 60, "npm test 2>&1 | tail -5", Ok("4 passed"));
        [run_for(between(first), 60, "npm test | grep FAIL", Ok("")).done()]
    };
    let repeated = lead(&twice(|task| task.read("a.js")), "repeated-check").unwrap();
    assert_eq!(
        (&*repeated.summary, repeated.time.as_secs()),
        ("`npm test` ran again on unchanged files once", 61)
    );
    let edited = twice(|task| task.edit("a.js"));
    assert_eq!(lead(&edited, "repeated-check"), None);
    let waiting = lead(&edited, "waiting-on-checks").unwrap();
    assert_eq!(
        (waiting.time.as_secs(), &*waiting.summary),
        (120, "Waiting on checks: `npm test` ran twice, for 1m each")
    );
}

#[test]
fn an_error_recurs_across_sessions() {
    let mut runs = [0, 1].map(|hour| {
        run_for(at(hour), 5, "python x.py", Err("bash: python: command not found")).done()
    });
    assert_eq!(lead(&runs, "recurring-error"), None);
    runs[1].session = "session-2".into();
    let lead = lead(&runs, "recurring-error").unwrap();
    assert_eq!(
        lead.summary,
        "bash met the same error twice in 2 sessions: bash: python: command not found"
    );
}

#[test]
fn the_dearest_comes_first_in_time_or_in_money_and_trifles_are_left_out() {
    let reply = |task: Task, cached_tokens, cost| {
        let mut usage = Usage::default();
        (usage.cached_tokens, usage.cost) = (cached_tokens, Some(cost));
        task.event(Event::Reply { stop: StopReason::Done, model: None }).event(Event::Usage(usage))
    };
    let task = run_for(run_for(at(0), 600, "sleep 600", Ok("")), 300, "./migrate", Ok(""));
    let task = run_for(reply(reply(task, 50_000, 1.0), 150_000, 1.0), 3, "pytest", Ok("1 passed"));
    let leads = Lead::of(&[task.done()]);
    let figures: Vec<_> =
        leads.iter().map(|it| (it.id, it.time.as_secs(), it.usage.cost)).collect();
    assert_eq!(
        figures,
        [("sleeping", 600, None), ("large-context", 0, Some(1.0)), ("slow-command", 300, None)]
    );
}

#[test]
fn the_review_opens_with_them_also_from_a_store_and_folds_the_minor_findings() {
    let folder = tempfile::tempdir().unwrap();
    let search =
        at(0).times(12, |task, number| task.read(&format!("src/{number}.py"))).edit("cart.py");
    let run = run_for(search, 90, "pytest", Err(FAILED)).done();
    Store::new(folder.path()).append(&run).unwrap();
    let history = History::open([folder.path()], Config::default()).unwrap();
    assert_eq!(Lead::of(history.runs()), Lead::of([&run]));
    insta::assert_snapshot!(report::overview(&history));
    assert!(
        report::full_overview(&history).contains("→ Tell the agent where this kind of code lives")
    );
}
