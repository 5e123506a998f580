//! For each rule, a run in which it fires and one that just misses.

use std::sync::Arc;

use observe_core::{Config, Event, Finding, Skill, StopReason, TaskRun};
use serde_json::json;

use crate::support::{TYPE_ERROR, Task, finding_ids};

#[track_caller]
fn assert_rule(id: &str, fires: TaskRun, near_misses: impl IntoIterator<Item = TaskRun>) {
    let finding = fires
        .findings
        .iter()
        .find(|finding| finding.id == id)
        .unwrap_or_else(|| panic!("{id} did not fire"));
    assert!(
        !finding.evidence.is_empty()
            && finding.evidence.iter().all(|&at| at < fires.timeline.len())
    );
    assert!(!finding.advice.is_empty() && !finding.threshold.is_empty());
    for (number, run) in near_misses.into_iter().enumerate() {
        assert!(!finding_ids(&run).contains(&id), "{id} fired on near miss {number}");
    }
}

fn task() -> Task {
    Task::new("Fix the cart")
}

#[test]
fn excessive_exploration() {
    let look = |count| {
        task().times(count, |task, n| {
            if n % 2 == 0 { task.read("a.ts") } else { task.bash("rg cart src", Ok("")) }
        })
    };
    assert_rule(
        "excessive-exploration",
        look(12).edit("a.ts").done(),
        [look(11).edit("a.ts").done(), look(30).done()],
    );
}

#[test]
fn failed_calls() {
    let failing = |count| {
        task()
            .times(count, |task, n| task.bash("deploy", Err(["no route", "bad flag", "denied"][n])))
    };
    let no_matches =
        task().times(5, |task, _| task.bash("grep cart a.ts", Err("Command exited with code 1")));
    assert_rule("failed-calls", failing(3).done(), [failing(2).done(), no_matches.done()]);
}

#[test]
fn repeated_error() {
    let same = |count| {
        task().times(count, |task, n| {
            task.bash("deploy", Err(&format!("error: refused after {n}5 ms")))
        })
    };
    let refiltered = task()
        .times(3, |task, n| task.bash(&format!("npm run check | head -{n}0"), Ok(TYPE_ERROR)));
    assert_rule(
        "repeated-error",
        same(3).done(),
        [same(2).bash("deploy", Err("error: denied")).done(), refiltered.done()],
    );
}

#[test]
fn polling_a_status_that_changes_is_no_finding() {
    let run =
        task().times(6, |task, n| task.bash("gh run view 7", Ok(&format!("step {n} of 6")))).done();
    assert_eq!(finding_ids(&run), [""; 0]);
}

#[test]
fn repair_loops() {
    let rounds =
        |count| task().times(count, |task, _| task.fail().read("a.ts").edit("a.ts")).pass().done();
    assert_rule("repair-loops", rounds(2), [rounds(1), task().fail().fail().fail().pass().done()]);
}

#[test]
fn file_churn() {
    let edits = |count| task().times(count, |task, _| task.edit("a.ts")).edit("b.ts").done();
    let in_one_reply = task().read("a.ts").times(9, |task, n| {
        task.event(Event::call(format!("e{n}"), "edit", json!({ "path": "a.ts" })))
            .event(Event::result(format!("e{n}"), Ok("")))
    });
    assert_rule("file-churn", edits(6), [edits(5), in_one_reply.done()]);
}

#[test]
fn blind_repair() {
    let failed = || task().edit("src/cart.ts").fail();
    let near_misses = [
        failed().read("./src/cart.ts").edit("src/cart.ts").fail().done(),
        failed()
            .bash("cd src && sed -n 1,9p cart.ts", Ok(""))
            .edit("/work/shop/src/cart.ts")
            .fail()
            .done(),
        failed().edit("src/cart.ts").pass().done(),
    ];
    assert_rule("blind-repair", failed().edit("src/cart.ts").fail().done(), near_misses);
}

#[test]
fn unverified_mutation() {
    let near_misses = [
        task().edit("a.ts").pass().done(),
        task().edit("README.md").edit("/tmp/scratch.ts").done(),
        task().edit("a.ts").end(StopReason::Aborted),
        task().edit("a.ts").call("process_start", json!({ "cmd": "npm test" }), Ok("p1")).done(),
    ];
    assert_rule("unverified-mutation", task().edit("a.ts").pass().edit("a.ts").done(), near_misses);
}

#[test]
fn failed_verification() {
    let near_misses = [
        task().edit("a.ts").fail().pass().done(),
        task().fail().done(),
        task().edit("a.ts").fail().end(StopReason::Aborted),
    ];
    assert_rule(
        "failed-verification",
        task().edit("a.ts").fail().bash("npm run lint", Ok("")).done(),
        near_misses,
    );
}

#[test]
fn user_correction() {
    let steered =
        task().read("a.ts").event(Event::Prompt("That's not what I asked for".into())).done();
    let innocent = [
        "No rush on this one",
        "Now add a note",
        "What is wrong with the cart?",
        "Fix this:\n\nyou forgot a semicolon",
    ];
    assert_rule("user-correction", steered, innocent.map(|prompt| Task::new(prompt).done()));
}

#[test]
fn skill_checkpoint_missed() {
    let skill = Skill::new(
        "run-checks",
        "/skills/SKILL.md",
        "",
        r#"{"checkpoints":[{"id":"test","commandPattern":"npm test"}]}"#,
    );
    let with_skill = |prompt| Task::new(prompt).event(Event::SkillLoaded(skill.clone()));
    let near_misses = [with_skill("/skill:run-checks go").pass().done(), with_skill("go").done()];
    assert_rule(
        "skill-checkpoint-missed",
        with_skill("/skill:run-checks go").fail().done(),
        near_misses,
    );
}

#[test]
fn a_host_adds_its_own_rule() {
    let mut config = Config::default();
    config.rules.push(Arc::new(|run: &TaskRun| {
        let at = run.timeline.iter().position(|entry| entry.input.contains("--force"))?;
        Some(Finding::new("Force push!", "History was rewritten.", vec![at]))
    }));
    let run = Task::with("go", "/work/shop", 0, config).bash("git push --force", Ok("")).done();
    assert_eq!((finding_ids(&run), &run.findings[0].evidence[..]), (vec!["Force push!"], &[1][..]));
    assert_eq!(observe_core::Lesson::of(&run, [])[0].name, "avoid-force-push");
}
