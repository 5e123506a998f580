use std::time::Duration;

use observe_core::{
    CheckKind, EngineEvent, Event, Insights, Mutation, Outcome, Status, StopReason, TaskType,
    Totals, Verdict, report,
};
use serde_json::json;

use crate::support::{TYPE_ERROR, Task, eventful, finding_ids};

#[test]
fn parallel_early_and_missing_results_are_paired() {
    let read = |id| Event::call(id, "read", json!({ "path": id }));
    let run = Task::new("look")
        .event(Event::result("early", Ok("")))
        .event(read("a"))
        .event(read("b"))
        .event(read("lost"))
        .event(read("early"))
        .event(Event::result("b", Err("ENOENT")))
        .event(Event::result("a", Ok("")))
        .end(StopReason::Aborted);
    let calls: Vec<_> = run.calls().map(|call| (call.status, call.duration.as_secs())).collect();
    assert_eq!(
        calls,
        [(Status::Ok, 5), (Status::Failed, 3), (Status::Unanswered, 0), (Status::Ok, 0)]
    );
    let totals = Totals::of([&run]);
    assert_eq!(
        (totals.failed_calls, totals.unanswered_calls, run.outcome),
        (1, 1, Outcome::Aborted)
    );
}

#[test]
fn checks_are_recognised_through_folders_wrappers_and_pipes() {
    use {CheckKind::*, Verdict::*};
    for (command, result, expected) in [
        ("cd web && CI=1 timeout 60 npm test", Ok(""), Some((Test, Passed))),
        ("uv run python -m pytest -q", Err("1 failed"), Some((Test, Failed))),
        ("bash -c 'pnpm --filter web run lint'", Ok(""), Some((Lint, Passed))),
        ("npx tsc --noEmit", Ok(""), Some((Build, Passed))),
        ("cargo +nightly clippy && cargo test", Ok(""), Some((Test, Passed))),
        ("./scripts/run-tests.sh", Ok(""), Some((Test, Passed))),
        ("npm run check 2>&1 | tail -3", Ok(TYPE_ERROR), Some((Check, Failed))),
        ("npm run check 2>&1 | tail -3", Ok(""), Some((Check, Unclear))),
        ("pytest | tail -1", Ok("5 passed in 0.1s"), Some((Test, Passed))),
        ("pytest | tail -1", Ok("1 failed, 5 passed in 0.1s"), Some((Test, Failed))),
        ("make test || true", Ok("\x1b[31mFAILED\x1b[0m test_a"), Some((Test, Failed))),
        (
            "go test ./... && git push",
            Err("rejected\nCommand exited with code 1"),
            Some((Test, Unclear)),
        ),
        ("npm test", Err("Command aborted"), Some((Test, Unclear))),
        ("grep -rn 'npm test' docs", Ok(""), None),
        ("npm install jest", Ok(""), None),
        ("cat > run.sh <<'EOF'\npytest\nEOF", Ok(""), None),
        ("tsc --version", Ok(""), None),
    ] {
        let check = Task::new("go").bash(command, result).done().timeline[1].check;
        assert_eq!(check.map(|check| (check.kind, check.verdict)), expected, "{command}");
    }
}

#[test]
fn only_a_pass_on_the_final_state_verifies() {
    let edited = || Task::new("Fix it").edit("a.ts");
    let gate = |event| Event::Engine(event, "test".into());
    for (task, outcome) in [
        (edited().pass(), Outcome::Verified),
        (edited().fail().edit("a.ts").pass().bash("git commit -am fix", Ok("")), Outcome::Verified),
        (edited().fail().event(gate(EngineEvent::GatePassed)), Outcome::Verified),
        (
            edited()
                .bash("pytest tests/a.py", Err("1 failed"))
                .bash("cd /work/shop && pytest -q", Ok("")),
            Outcome::Verified,
        ),
        (edited(), Outcome::Completed),
        (
            edited().bash("git stash && npm test && git stash pop", Ok("4 passed")),
            Outcome::Completed,
        ),
        (edited().bash("cargo test nomatch", Ok("test result: ok. 0 passed")), Outcome::Completed),
        (edited().bash("make -n test", Ok("")), Outcome::Completed),
        (edited().bash("go test ./... | tail -1", Ok("ok  shop/tax 0.1s")), Outcome::Completed),
        (edited().pass().event(Event::result("lost", Ok("edited"))), Outcome::Completed),
        (
            edited().bash("pytest", Err("2 failed")).edit("a.py").bash("pytest -k one", Ok("")),
            Outcome::Completed,
        ),
        (
            edited().bash("pytest", Err("2 failed")).bash("pytest tests/a.py", Ok("")),
            Outcome::Failed,
        ),
        (
            edited().bash("cd a && npm test", Err("1 failed")).bash("cd b && npm test", Ok("")),
            Outcome::Failed,
        ),
        (edited().pass().edit("a.ts"), Outcome::Completed),
        (edited().pass().bash("python generate.py", Ok("")), Outcome::Completed),
        (edited().pass().event(gate(EngineEvent::Rewound)), Outcome::Completed),
        (edited().bash("npm test && sed -i s/a/b/ a.ts", Ok("")), Outcome::Completed),
        (edited().bash("npm run check 2>&1 | tail -3", Ok(TYPE_ERROR)), Outcome::Failed),
        (edited().fail().bash("npm run lint", Ok("")), Outcome::Failed),
        (edited().pass().event(gate(EngineEvent::GateFailed)), Outcome::Failed),
    ] {
        let run = task.done();
        assert_eq!(run.outcome, outcome, "{}", report::trace(&run));
    }
}

#[test]
fn shell_mutations_are_read_from_the_command_until_a_scan_knows_better() {
    for (command, mutation) in [
        ("ls -la | grep '>' && git status", Mutation::None),
        ("echo hi > /tmp/note; cp a.ts ~/backup/", Mutation::None),
        ("node generate.js", Mutation::Unknown),
        ("sed -i s/a/b/ src/a.ts", Mutation::Certain),
        ("cat > src/a.ts <<EOF\nx\nEOF", Mutation::Certain),
    ] {
        assert_eq!(
            Task::new("go").bash(command, Ok("")).done().timeline[1].mutation,
            mutation,
            "{command}"
        );
    }
    let scanned = |files: &[&str]| {
        let changed = Event::Changed {
            id: "1".into(),
            files: files.iter().map(|&file| file.into()).collect(),
        };
        Task::new("go").bash("node generate.js", Ok("")).event(changed).done().timeline.remove(1)
    };
    assert_eq!(scanned(&[]).mutation, Mutation::None);
    assert_eq!(
        (scanned(&["a.ts"]).mutation, scanned(&["a.ts"]).writes),
        (Mutation::Certain, vec!["a.ts".to_owned()])
    );
}

#[cfg(feature = "scan")]
#[test]
fn a_workspace_names_what_changed_between_its_scans() {
    let project = tempfile::tempdir().unwrap();
    let mut tracker = observe_core::ChangeTracker::new(project.path());
    tracker.before("1");
    std::fs::write(project.path().join("made.txt"), "x").unwrap();
    assert_eq!(
        tracker.after("1"),
        Some(Event::Changed { id: "1".into(), files: vec!["made.txt".into()] })
    );

    let mut unscannable = observe_core::ChangeTracker::new(&project.path().join("missing"));
    unscannable.before("2");
    assert_eq!(unscannable.after("2"), None);
}

#[test]
fn structured_blockers_outrank_a_json_preview() {
    let padding = "x".repeat(500);
    let result = json!({ "about": padding, "ok": false, "scope": { "blockers": [{ "file": "a.ts", "message": "missing export" }, "no tests"] } });
    let entry = Task::new("go")
        .call("validate_changes", json!({}), Ok(&result.to_string()))
        .done()
        .timeline
        .remove(1);
    assert_eq!(entry.reason.as_deref(), Some("a.ts: missing export; no tests"));
    assert_eq!(entry.check.unwrap().verdict, Verdict::Failed);
}

#[test]
fn a_run_holds_no_secret_and_no_file_content() {
    let token = format!("gh{}_{}", "p", "a1B2c3".repeat(6));
    let straddling = format!("{} {token}", "x".repeat(225));
    let run = Task::new(&format!("use {token}"))
        .read("a.ts")
        .edit("a.ts")
        .bash(&straddling, Err(&format!("error: {straddling}")))
        .bash("cat > b.ts <<EOF\nthe file's content\nEOF", Ok(""))
        .call("fetch", json!({ "headers": { "Cookie": "hunter2", "x": format!("Bearer {token}") }, "apiKey": "hunter2" }), Ok(&token))
        .end(StopReason::Error(format!("401 for {token}")));
    let stored = run.to_json().to_string();
    for leak in [&token[..8], "hunter2", "file's content"] {
        assert!(!stored.contains(leak), "{leak} in {stored}");
    }
}

#[test]
fn prompts_are_classified() {
    for (prompt, expected) in [
        ("Fix the crash on login", TaskType::BugFix),
        ("Add CSV export", TaskType::Feature),
        ("rename total to sum", TaskType::Refactor),
        ("write tests for tax", TaskType::Testing),
        ("update the README", TaskType::Docs),
        ("release 1.2", TaskType::Operations),
        ("why does the build fail?", TaskType::Question),
        ("ありがとう", TaskType::Other),
    ] {
        assert_eq!(Task::new(prompt).done().task_type, expected, "{prompt}");
    }
}

#[test]
fn an_endless_run_is_capped_but_counted_and_never_verified() {
    let run = Task::new("go")
        .pass()
        .times(5100, |task, _| task.call("tool", json!({}), Err("no")))
        .done();
    let totals = Totals::of([&run]);
    assert_eq!(
        (run.timeline.len(), totals.tool_calls, totals.failed_calls, totals.unanswered_calls),
        (4602, 5101, 5100, 0)
    );
    assert_ne!(run.outcome, Outcome::Verified);
}

#[test]
fn insights_name_their_runs() {
    let runs = [
        eventful("/a", 0),
        eventful("/a", 1),
        eventful("/b", 2),
        Task::with("No, the other one", "/a", 3, Default::default()).edit("a").pass().done(),
    ];
    let insights = Insights::of(&runs);
    assert_eq!((insights.verification_rate(), insights.correction_rate()), (0.25, 0.25));
    assert_eq!(
        (insights.average_tool_calls(), insights.average_duration()),
        (6.5, Duration::from_millis(21_500))
    );
    let top = &insights.bottlenecks[0];
    assert_eq!(
        (top.id.as_str(), top.runs.len(), top.standing.as_str()),
        ("unverified-mutation", 3, "provisional")
    );
    assert_eq!(insights.corrected, [runs[3].id.clone()]);
    assert_eq!((insights.tools["read"].0, insights.categories[&TaskType::BugFix].len()), (6, 3));
}

#[test]
fn a_review_shows_a_single_failure_too() {
    let run = eventful("/work/shop", 0);
    assert_eq!(finding_ids(&run), ["unverified-mutation"]);
    assert_eq!(run.to_json()["validationRetries"], 1);
    let lessons = observe_core::Lesson::of(&run, []);
    insta::assert_snapshot!(format!(
        "{}\n\n{}",
        report::trace(&run),
        report::review(&run, &lessons)
    ));
}
