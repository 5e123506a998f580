//! What a gate makes of failures that do not block.

use host_core::Time;
use sentinel_core::{Check, Config, Exit, Gate, Known, Outcome, Status, Step};

const ONE_FAILURE: &str = "FAILED tests/a.py::test_x - assert 1 == 2\n";

fn failing(check: &Check, output: &str, known: Known) -> Outcome {
    let mut gate = Gate::new(Time::ZERO, vec![check.clone()], &Config::default()).known(known);
    loop {
        match gate.step(Time::ZERO) {
            Step::Run { id, .. } => {
                gate.output(Time::ZERO, id, output.as_bytes(), &mut |_| {});
                gate.answer(Time::ZERO, id, Ok(Exit::Code(1)), &mut |_| {});
            }
            Step::Done(outcome) => return outcome,
            step => panic!("unexpected {step:?}"),
        }
    }
}

fn after_accepting(check: &Check, accepted: &str, output: &str) -> Outcome {
    let mut known = Known::default();
    known.accept(&failing(check, accepted, Known::default()).results[0]);
    failing(check, output, known)
}

#[test]
fn failing_checks_that_only_warn_are_no_pass() {
    let mut check = Check::new("lint", "lint");
    check.warn_only = true;
    assert_eq!(failing(&check, ONE_FAILURE, Known::default()).status, Status::NoChecks);
    assert_eq!(after_accepting(&check, ONE_FAILURE, ONE_FAILURE).status, Status::NoChecks);
}

#[test]
fn failures_that_only_the_runners_total_shows_are_new_and_cannot_be_accepted() {
    let check = Check::new("test", "test");
    for summary in [
        "N failed, 9 passed in 0.1s",
        "Tests: N failed, 9 total",
        "# fail N",
        "FAILED (failures=N)",
    ] {
        let output = |total| format!("{ONE_FAILURE}{}\n", summary.replace('N', total));
        let outcome = |then, now| after_accepting(&check, &output(then), &output(now)).status;
        assert_eq!(outcome("1", "5"), Status::Failed, "{summary}");
        assert_eq!(outcome("5", "5"), Status::Failed, "{summary}");
        assert_eq!(outcome("1", "1"), Status::KnownFailures, "{summary}");
    }
}

#[test]
fn a_failure_that_keeps_other_work_from_running_cannot_be_accepted() {
    let status = |cmd| after_accepting(&Check::new("test", cmd), ONE_FAILURE, ONE_FAILURE).status;
    for cmd in [
        "pytest && mypy .",
        "pytest a && pytest b",
        "./lint && ./test",
        "mocha --bail",
        "set -e; jest; tsc",
    ] {
        assert_eq!(status(cmd), Status::Failed, "{cmd}");
    }
    for cmd in ["cd api && pytest", "ruff check && pytest", "pytest && echo done", "tsc; jest"] {
        assert_eq!(status(cmd), Status::KnownFailures, "{cmd}");
    }
}
