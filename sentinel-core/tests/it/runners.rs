//! Every promise of the gate, on the recordings of every test runner.

use std::collections::BTreeMap;

use sentinel_core::{Check, Config, Exit, Gate, Known, Outcome, Status, Step, Time};

use crate::corpus::{self, Recording};

type Runs = BTreeMap<String, Recording>;

/// Gradle's output has no values and no messages. They are in its reports.
const TERSE: &str = "gradle";

fn judge(runs: &Runs, state: &str, known: &Known) -> Outcome {
    let Recording { command, status, output } = &runs[state];
    let root = if state == "moved" { "/home/dev/store" } else { "/home/dev/shop" };
    let gate = Gate::new(Time::ZERO, vec![Check::new("test", command)], &Config::default());
    let mut gate = gate.within(root.as_ref()).known(known.clone());
    loop {
        match gate.step(Time::ZERO) {
            Step::Run { id, .. } => {
                gate.output(Time::ZERO, id, output.as_bytes(), &mut |_| {});
                gate.answer(Time::ZERO, id, Ok(Exit::Code(*status)), &mut |_| {});
            }
            Step::Done(outcome) => return outcome,
            step => panic!("unexpected {step:?}"),
        }
    }
}

fn accepting(runs: &Runs, state: &str) -> Known {
    let mut known = Known::default();
    known.accept(&judge(runs, state, &known).results[0]);
    known
}

/// The runners that have a run in this `state`, and for which `holds` does not.
fn exceptions(state: &str, holds: impl Fn(&Runs) -> bool) -> Vec<String> {
    let runners = corpus::runners().into_iter().filter(|(_, runs)| runs.contains_key(state));
    runners.filter(|(_, runs)| !holds(runs)).map(|(name, _)| name).collect()
}

fn status_after_accepting(runs: &Runs, state: &str) -> Status {
    judge(runs, state, &accepting(runs, "failing")).status
}

#[test]
fn the_verdicts_and_counts_are_pinned() {
    let mut table = String::new();
    for (runner, runs) in corpus::runners() {
        for state in
            ["passing", "failing", "all-skipped"].into_iter().filter(|it| runs.contains_key(*it))
        {
            let outcome = judge(&runs, state, &Known::default());
            let counts = outcome.tests().map(|it| {
                format!("{} passed, {} failed, {} skipped", it.passed, it.failed, it.skipped)
            });
            table += &format!(
                "{runner}, {state}: {}; {}\n",
                outcome.status,
                counts.as_deref().unwrap_or("no counts")
            );
        }
    }
    insta::assert_snapshot!(table);
}

#[test]
fn a_runner_that_gives_no_reasons_is_asked_for_them() {
    let launched = |cmd: &str| {
        let mut gate = Gate::new(Time::ZERO, vec![Check::new("test", cmd)], &Config::default());
        let Step::Run { command, .. } = gate.step(Time::ZERO) else { panic!("{cmd} did not run") };
        command.to_string()
    };
    assert_eq!(launched("ctest"), "ctest --output-on-failure");
    assert_eq!(launched("bazel test //..."), "bazel test //... --test_output=errors");
    assert_eq!(launched("bazel test --test_output=all :a"), "bazel test --test_output=all :a");
}

#[test]
fn a_report_has_the_names_the_values_and_the_place() {
    let lacking = exceptions("failing", |runs| {
        let text = judge(runs, "failing", &Known::default()).to_string();
        let letters = text.to_lowercase().replace([' ', '_'], "");
        let facts = ["977", "41", "unknownskux9", "roundsthetotal", "findsarow"];
        facts.iter().all(|fact| letters.contains(fact))
            && text.lines().any(|it| text_core::output::place_in(it).is_some())
    });
    assert_eq!(lacking, [TERSE]);
}

#[test]
fn a_failure_is_the_same_on_other_lines_and_in_another_folder() {
    let holds = |runs: &Runs| status_after_accepting(runs, "moved") == Status::KnownFailures;
    assert_eq!(exceptions("moved", holds), [""; 0]);
}

#[test]
fn another_value_is_another_failure() {
    let holds = |runs: &Runs| status_after_accepting(runs, "other-value") == Status::Failed;
    assert_eq!(exceptions("other-value", holds), [TERSE]);
}

#[test]
fn the_same_name_in_another_suite_is_another_failure_and_the_known_one_is_not_shown() {
    let holds = |runs: &Runs| status_after_accepting(runs, "other-suite") == Status::Failed;
    assert_eq!(exceptions("other-suite", holds), [""; 0]);
    let hides = |runs: &Runs| {
        !judge(runs, "other-suite", &accepting(runs, "failing")).to_string().contains("X9")
    };
    assert_eq!(exceptions("other-suite", hides), [""; 0]);
}

#[test]
fn a_failure_is_forgotten_once_its_test_has_passed_and_only_then() {
    let after = |runs: &Runs, state| {
        let mut known = accepting(runs, "failing");
        known.forget_fixed(&judge(runs, state, &known).results[0]);
        judge(runs, "failing", &known).status
    };
    for state in ["one-fixed", "passing"] {
        assert_eq!(
            exceptions(state, |runs| after(runs, state) == Status::Failed),
            [""; 0],
            "{state}"
        );
    }
    assert_eq!(
        exceptions("load-error", |runs| after(runs, "load-error") == Status::KnownFailures),
        [""; 0]
    );
    // These say nothing of skipped tests.
    let silent =
        exceptions("all-skipped", |runs| after(runs, "all-skipped") == Status::KnownFailures);
    assert_eq!(silent, ["go", TERSE]);
}

#[test]
fn a_run_that_stopped_early_or_met_an_outage_cannot_be_accepted() {
    for state in ["load-error", "stops-early", "outage"] {
        let holds = |runs: &Runs| {
            judge(runs, state, &accepting(runs, state)).status != Status::KnownFailures
        };
        assert_eq!(exceptions(state, holds), [""; 0], "{state}");
    }
}

#[test]
fn an_outage_is_the_machines_and_an_error_with_its_words_is_the_codes() {
    for (state, expected) in [("outage", Status::Environment), ("own-error", Status::Failed)] {
        let holds = |runs: &Runs| judge(runs, state, &Known::default()).status == expected;
        assert_eq!(exceptions(state, holds), [""; 0], "{state}");
    }
}
