//! No secret gets into a run, the store or a Skill, whichever way it comes.

use std::fs;
use std::sync::Arc;

use observe_core::{Config, Finding, History, Lesson, Redactor, Store, TaskRun};

use crate::support::Task;

fn knowing(variable: &str, value: &str) -> Config {
    let mut config = Config::default();
    config.redactor = Redactor::new().with_variables([(variable, value)]);
    config
}

fn failing_thrice(command: &str, error: &str) -> TaskRun {
    Task::new("Back up the shop").times(3, |task, _| task.bash(command, Err(error))).done()
}

fn skill_texts(run: &TaskRun) -> String {
    let files = Lesson::of(run, []).into_iter().flat_map(|lesson| lesson.files);
    files.map(|(_, text)| text).collect()
}

#[test]
fn a_password_in_nested_quotes_goes_from_the_command_and_from_its_result() {
    let run = failing_thrice(r"ssh db 'dump --password '\''blueheron'\'''", "denied: blueheron");
    let call = run.calls().next().unwrap();
    assert_eq!(call.input, r"ssh db 'dump --password '\''[REDACTED]'\'''");
    assert_eq!(call.reason.as_deref(), Some("denied: [REDACTED]"));
}

#[test]
fn what_a_rule_of_the_host_quotes_is_redacted() {
    let mut config = knowing("SHOP_PASSWORD", "blueheron");
    let rule = |_: &TaskRun| Some(Finding::new("login", "It tried blueheron.", Vec::new()));
    config.rules.push(Arc::new(rule));
    let run = Task::with("Log in", "/work/shop", 0, config).done();
    assert_eq!(run.findings[0].summary, "It tried [REDACTED].");
}

#[test]
fn what_a_host_writes_into_a_run_is_redacted_in_the_store_and_in_a_skill() {
    let mut run = failing_thrice("dump", "denied");
    run.timeline.iter_mut().for_each(|entry| entry.input = "dump --password=\"blue heron\"".into());
    let folder = tempfile::tempdir().unwrap();
    let store = Store::new(folder.path());
    store.append(&run).unwrap();
    for text in [fs::read_to_string(store.path()).unwrap(), skill_texts(&run)] {
        assert!(text.contains("[REDACTED]") && !text.contains("heron"), "{text}");
    }
}

#[test]
fn a_secret_that_was_unknown_when_a_run_was_stored_reaches_no_skill() {
    let folder = tempfile::tempdir().unwrap();
    Store::new(folder.path()).append(&failing_thrice("dump", "denied: blueheron")).unwrap();
    let history = History::open([folder.path()], knowing("SHOP_PASSWORD", "blueheron")).unwrap();
    let run = history.runs().next().unwrap();
    for text in [run.to_json().to_string(), skill_texts(run)] {
        assert!(text.contains("denied: [REDACTED]") && !text.contains("heron"), "{text}");
    }
}
