//! An outcome claims no more, and no less, than the record shows.

use std::time::SystemTime;

use observe_core::{Config, EngineEvent, Event, History, Outcome, Store, Totals};
use serde_json::{Value, json};

use crate::import::{
    START, counts, folder_of, header, import, lines, message, reply, result, user,
};
use crate::support::Task;

fn edited() -> Task {
    Task::new("Fix the sum").edit("a.js")
}

fn gate(deed: EngineEvent, text: &str) -> Event {
    Event::Engine(deed, text.into())
}

fn calls(second: u64, tool: &str, arguments: Value, output: &str) -> [Value; 2] {
    let id = second.to_string();
    let call = json!({"type": "toolCall", "id": id, "name": tool, "arguments": arguments});
    [
        message(second, json!({"role": "assistant", "content": [call]})),
        message(second + 1, json!({"role": "toolResult", "toolCallId": id, "content": output})),
    ]
}

#[test]
fn a_filter_may_have_taken_the_failures_out() {
    for (pipe, outcome) in [
        ("tail -3", Outcome::Verified),
        ("head -8", Outcome::Completed),
        ("grep ok | tail", Outcome::Completed),
    ] {
        let run = edited()
            .bash(&format!("cargo test 2>&1 | {pipe}"), Ok("test result: ok. 3 passed; 0 failed"));
        assert_eq!(run.done().outcome, outcome, "{pipe}");
    }
}

#[test]
fn a_pass_clears_only_what_it_repeats() {
    for (failed, passed, clears) in [
        ("pytest", "uv run python -m pytest", true),
        ("pytest", "make test", true),
        ("npx vitest run", "npm test", true),
        ("cargo build", "cargo test", true),
        ("go test ./api/...", "go test ./...", true),
        ("pytest tests/a.py::test_one", "pytest tests/a.py", true),
        ("pytest", "cargo test", false),
        ("pytest", "npm test", false),
        ("npm test", "go test ./...", false),
        ("ruff check", "npx eslint", false),
        ("cd webhooks && npm test", "cd web && npm test", false),
        ("pytest tests/webhooks", "pytest tests/web", false),
    ] {
        let run = edited().bash(failed, Err("1 failed")).bash(passed, Ok("5 passed")).done();
        let expected = if clears { Outcome::Verified } else { Outcome::Failed };
        assert_eq!(run.outcome, expected, "{failed}, then {passed}");
    }
}

#[test]
fn old_failures_fail_no_run_and_a_gate_is_a_check() {
    let known = || gate(EngineEvent::GateKnown, "Checked: no new failures; 2 known.");
    for run in [edited().fail().event(known()).done(), edited().event(known()).fail().done()] {
        assert_eq!((run.outcome, run.findings), (Outcome::Completed, Vec::new()));
    }
    assert_eq!(edited().event(known()).edit("b.js").fail().done().outcome, Outcome::Failed);
    let unclear =
        edited().event(gate(EngineEvent::GateUnclear, "Not verified: `test` timed out.")).done();
    assert_eq!(
        unclear.findings[0].summary,
        "a.js was changed, and the gate said: Not verified: `test` timed out."
    );
}

#[test]
fn a_wake_up_has_the_prompt_of_its_task_and_the_state_that_was_left() {
    let wake = json!({"type": "custom_message", "customType": "pi-watch", "details": {"results": [{"watchId": "w1"}]}});
    for (is_red, outcome) in [(false, Outcome::Verified), (true, Outcome::Failed)] {
        let session = [
            &[header("s"), user(1, "Fix the sum")][..],
            &calls(2, "watch_create", json!({}), "Watch w1 is active."),
            &[
                reply(4, "toolUse", &["a"]),
                result(5, "a", is_red),
                reply(6, "stop", &[]),
                user(7, "What is the time?"),
            ],
            &calls(8, "watch_create", json!({}), "Watch w2 is active."),
            &[reply(10, "stop", &[]), wake.clone(), reply(20, "stop", &[])],
        ];
        let history = import(&lines(&session.concat()).replace("1 failed", "1 ran"));
        let woken = history.runs().nth(2).unwrap();
        assert_eq!((&*woken.prompt, woken.outcome), ("Fix the sum", outcome));
    }
}

#[test]
fn an_unfinished_run_is_running_until_it_has_long_been_silent() {
    let now = (observe_core::host_core::epoch_millis(SystemTime::now()) - START) / 1000;
    for (second, outcome) in [(now, Outcome::Running), (1, Outcome::Aborted)] {
        for ending in [vec![], vec![reply(second, "toolUse", &["a"])]] {
            let history =
                import(&lines(&[vec![header("s"), user(second, "Fix it")], ending].concat()));
            assert_eq!(history.runs().next().unwrap().outcome, outcome);
        }
    }
    let history = import(&lines(&[header("s"), user(now, "Fix it"), user(now + 1, "Hello?")]));
    assert_eq!(
        history.runs().map(|run| run.outcome).collect::<Vec<_>>(),
        [Outcome::Aborted, Outcome::Running]
    );
}

#[test]
fn idle_hours_are_nobodys_time_but_a_long_command_is() {
    const NIGHT: u64 = 9 * 3600;
    let start = [header("s"), user(0, "Fix it"), reply(1, "toolUse", &["a"])];
    for (rest, seconds) in [
        (vec![result(2, "a", false), user(NIGHT, "Go on"), reply(NIGHT + 1, "stop", &[])], 3),
        (vec![result(2, "a", false), reply(NIGHT, "stop", &[])], 2),
        (vec![result(NIGHT, "a", false), reply(NIGHT + 1, "stop", &[])], NIGHT + 1),
    ] {
        let history = import(&lines(&[&start[..], &rest].concat()));
        assert_eq!(Totals::of(history.runs()).duration.as_secs(), seconds);
    }
}

#[test]
fn a_fork_inside_a_run_counts_each_reply_once() {
    let copied = [user(1, "Fix it"), reply(2, "toolUse", &["a"]), result(3, "a", false)];
    let parent = lines(&[&[header("s1")][..], &copied, &[reply(4, "stop", &[])]].concat());
    for link in ["parentSession", "branchedFrom"] {
        let mut head = header("s2");
        (head[link], head["timestamp"]) = ("a.jsonl".into(), (START + 60_000).into());
        let fork =
            lines(&[&[head][..], &copied, &[user(61, "Try b"), reply(62, "stop", &[])]].concat());
        let folder = folder_of(&[("a.jsonl", &parent), ("b.jsonl", &fork)]);
        assert_eq!(
            counts(&History::open([folder.path()], Config::default()).unwrap()),
            (2, 1, 0, 0, 0.75)
        );
    }
}

#[test]
fn what_a_tool_reports_of_its_own_calls_and_subagents_counts() {
    let mut script = result(5, "b", false);
    script["message"]["nestedCalls"] =
        json!({"calls": [{"id": "b/1", "name": "bash", "status": "ok", "argumentsBytes": 9000}]});
    script["message"]["details"] = json!({"results": [{"usage": {"input": 9000, "cost": 7}}]});
    let session = [
        header("s"),
        user(1, "Fix it"),
        reply(4, "toolUse", &["b"]),
        script,
        reply(6, "stop", &[]),
    ];
    let history = import(&lines(&session));
    let run = history.runs().next().unwrap();
    assert_eq!((run.outcome, run.usage.cost), (Outcome::Completed, Some(7.5)));
}

#[test]
fn a_very_long_run_keeps_its_end() {
    let long = || edited().times(5100, |task, _| task.read("a.js"));
    let run = long().fail().done();
    assert_eq!((run.outcome, Totals::of([&run]).tool_calls), (Outcome::Failed, 5102));
    assert_eq!(long().pass().done().outcome, Outcome::Completed);
}

#[test]
fn a_failure_names_its_test_and_file() {
    for (command, output, test, file) in [
        (
            "cargo build",
            "error[E0425]: cannot find value `x` in this scope\n --> src/lib.rs:2:5\n",
            None,
            "src/lib.rs",
        ),
        (
            "cargo test",
            "test sums::adds ... FAILED\n\nfailures:\n\n---- sums::adds stdout ----\nthread 'sums::adds' panicked at src/sums.rs:9:5:\n",
            Some("sums::adds"),
            "src/sums.rs",
        ),
        (
            "npx eslint .",
            "\n/work/shop/src/cart.js\n  3:7  error  'x' is assigned a value but never used  no-unused-vars\n",
            None,
            "src/cart.js",
        ),
        (
            "go test ./...",
            "--- FAIL: TestAdd (0.00s)\n    add_test.go:9: got 1\nFAIL\n",
            Some("TestAdd"),
            "add_test.go",
        ),
    ] {
        let run = edited().bash(command, Err(output)).done();
        let entry = &run.timeline[2];
        assert_eq!((entry.test.as_deref(), entry.file.as_deref()), (test, Some(file)), "{command}");
        assert!(entry.reason.as_ref().unwrap().contains(file), "{:?}", entry.reason);
    }
}

#[test]
fn a_store_in_a_project_is_ignored_by_git() {
    let folder = tempfile::tempdir().unwrap();
    Store::in_project(folder.path()).append(&edited().done()).unwrap();
    assert_eq!(std::fs::read_to_string(folder.path().join(".gitignore")).unwrap(), "*\n");
}

#[test]
fn a_wake_up_that_was_stored_after_a_restart_has_the_last_prompt() {
    let folder = tempfile::tempdir().unwrap();
    let mut restarted = observe_core::Correlator::new("session-1", "/work/shop", Config::default());
    restarted.record(SystemTime::now(), Event::Engine(EngineEvent::Woke, "w1 has ended".into()));
    for run in [edited().done(), restarted.settle(SystemTime::now()).unwrap()] {
        Store::new(folder.path()).append(&run).unwrap();
    }
    let history = History::open([folder.path()], Config::default()).unwrap();
    assert_eq!(history.runs().map(|run| &run.prompt).collect::<Vec<_>>(), ["Fix the sum"; 2]);
}

#[test]
fn a_gate_that_left_only_its_message_has_still_run() {
    let text = "[sentinel] Not done (repair 1 of 3): `test` failed.";
    let sent_back = json!({"type": "custom_message", "customType": "sentinel", "content": text});
    let edit = |second| calls(second, "edit", json!({"path": "a.js"}), "");
    let session = [
        &[header("s"), user(1, "Fix it")][..],
        &edit(2),
        &[reply(4, "stop", &[]), sent_back],
        &edit(5),
        &[reply(7, "stop", &[])],
    ];
    let history = import(&lines(&session.concat()));
    let run = history.runs().next().unwrap();
    assert_eq!((run.outcome, &run.findings[..]), (Outcome::Completed, &[][..]));
}
