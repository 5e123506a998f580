//! What is made of each command of a list, and of each recorded output of a test runner or a checker.

use std::fs;
use std::path::{Path, PathBuf};

use observe_core::Entry;
use serde_json::Value;

use crate::support::Task;

fn entry(command: &str, result: Result<&str, &str>) -> Entry {
    Task::new("go").bash(command, result).done().timeline.remove(1)
}

fn recordings() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../sentinel-core/tests/corpus")
}

/// With the exit status hidden, the output alone decides.
fn verdict_on(output: &str) -> String {
    let entry = entry("make check 2>&1 | cat", Ok(output));
    let reason = entry.reason.map(|reason| format!(": {reason}")).unwrap_or_default();
    format!("{:?}{reason}", entry.check.unwrap().verdict)
}

#[test]
fn commands() {
    let mut table = String::new();
    for command in include_str!("../fixtures/commands.txt").lines() {
        let entry = entry(&command.replace('⏎', "\n"), Ok(""));
        let facts = [
            entry.check.map(|check| format!("{:?} {:?}", check.kind, check.verdict)),
            Some(format!("changes {:?}", entry.mutation)),
            entry.explores.then(|| "explores".into()),
            (!entry.reads.is_empty()).then(|| format!("reads {}", entry.reads.join(" "))),
            (!entry.writes.is_empty()).then(|| format!("writes {}", entry.writes.join(" "))),
        ];
        let facts: Vec<String> = facts.into_iter().flatten().collect();
        table += &format!("{command}  => {}\n", facts.join(", "));
    }
    insta::assert_snapshot!(table);
}

#[test]
fn outputs_of_runners() {
    let files = fs::read_dir(recordings().join("runners")).unwrap();
    let mut files: Vec<PathBuf> = files.map(|file| file.unwrap().path()).collect();
    files.sort();
    let mut table = String::new();
    for file in files {
        let runner = file.file_stem().unwrap().display();
        for run in fs::read_to_string(&file).unwrap().split("@@@ ").skip(1) {
            let (head, output) = run.split_once('\n').unwrap();
            let state = head.split(' ').next().unwrap();
            if ["passing", "failing", "all-skipped", "load-error"].contains(&state) {
                table += &format!("{runner}, {state}: {}\n", verdict_on(output));
            }
        }
    }
    insta::assert_snapshot!(table);
}

#[test]
fn outputs_of_failed_checks() {
    let mut table = String::new();
    for set in ["first", "second"].map(|set| recordings().join(set)) {
        let cases = fs::read(set.join("cases.json")).unwrap();
        for case in serde_json::from_slice::<Vec<Value>>(&cases).unwrap() {
            let name = case["name"].as_str().unwrap();
            let output = fs::read_to_string(set.join(format!("{name}.log"))).unwrap();
            table += &format!("{name}: {}\n", verdict_on(&output));
        }
    }
    insta::assert_snapshot!(table);
}
