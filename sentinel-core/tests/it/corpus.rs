//! The recorded outputs in `tests/corpus`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use sentinel_core::{Config, Exit, Pruner};
use serde_json::Value;
use text_core::tools::{self, Role};
use text_core::{output, shell};

#[derive(Clone)]
pub struct Recording {
    pub command: String,
    pub status: i32,
    pub output: String,
}

pub fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/corpus")
}

/// Failing checks of many kinds, each with its labels, which are model-labelled.
pub fn labelled() -> Vec<(Value, Recording)> {
    let mut all = Vec::new();
    for set in ["first", "second", "third"].map(|set| folder().join(set)) {
        let cases: Vec<Value> =
            serde_json::from_slice(&fs::read(set.join("cases.json")).unwrap()).unwrap();
        for case in cases {
            let recording = Recording {
                command: case["command"].as_str().unwrap().to_owned(),
                status: case["exit_code"].as_i64().unwrap() as i32,
                output: fs::read_to_string(
                    set.join(format!("{}.log", case["name"].as_str().unwrap())),
                )
                .unwrap(),
            };
            all.push((case, recording));
        }
    }
    all
}

/// For each test runner, its runs on one little project in several states.
pub fn runners() -> BTreeMap<String, BTreeMap<String, Recording>> {
    let run = |text: &str| {
        let (head, output) = text.split_once('\n').unwrap();
        let [state, status, command] = head.splitn(3, " | ").collect::<Vec<_>>()[..] else {
            panic!("{head}")
        };
        (
            state.to_owned(),
            Recording {
                command: command.into(),
                status: status.parse().unwrap(),
                output: output.into(),
            },
        )
    };
    let runner = |file: PathBuf| {
        let text = fs::read_to_string(&file).unwrap();
        (
            file.file_stem().unwrap().to_str().unwrap().to_owned(),
            text.split("@@@ ").skip(1).map(run).collect(),
        )
    };
    fs::read_dir(folder().join("runners"))
        .unwrap()
        .map(|entry| runner(entry.unwrap().path()))
        .collect()
}

#[test]
fn what_is_kept_of_each_labelled_check_is_pinned() {
    let mut table = String::new();
    for (case, run) in labelled() {
        let mut pruner = Pruner::new(&Config::default());
        pruner.push(run.output.as_bytes());
        let pruned = pruner.finish(&run.command, Exit::Code(run.status));
        let name = case["name"].as_str().unwrap();
        table += &format!("@@@ {name}: {:?}\n{}\n", pruned.kind, pruned.text);
    }
    insta::assert_snapshot!("labelled_checks", table);
}

/// The other engines know a runner by no more than this.
#[test]
fn the_table_knows_each_recorded_runner_and_its_passes() {
    for (runner, runs) in runners() {
        let Recording { command, output, .. } = &runs["passing"];
        let call = shell::commands(command).unwrap().remove(0);
        // Some runners are libraries, which a program of any name is built on.
        if call.words[0].starts_with("./") || call.program() == "bash" {
            continue;
        }
        let tool = tools::of(&call).filter(|tool| tool.role == Role::TestRunner).expect(&runner);
        let shows_a_pass = |line| output::has_pass_mark(line) || output::counts_successes(line);
        assert!(!tool.shows_successes || output.lines().any(shows_a_pass), "{runner}");
    }
}
