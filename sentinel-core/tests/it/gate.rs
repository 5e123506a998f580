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
fn failures_that_only_the_runners_total_shows_are_new() {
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
        assert_eq!(outcome("5", "5"), Status::KnownFailures, "{summary}");
        assert_eq!(outcome("5", "2"), Status::KnownFailures, "{summary}");
    }
}

#[test]
fn a_known_failure_in_a_chain_says_that_the_rest_may_not_have_run() {
    let warns = |cmd, why: &str| {
        let mut check = Check::new("test", cmd);
        check.why = why.to_owned();
        after_accepting(&check, ONE_FAILURE, ONE_FAILURE).to_string().contains("may not have run")
    };
    assert!(warns("lint && pytest", ""));
    assert!(warns("npm test", "package.json has the script test: `eslint . && jest`"));
    assert!(!warns("cd api && pytest", ""));
}
