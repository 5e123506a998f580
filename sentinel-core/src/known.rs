//! The failures that the user has accepted.

use std::collections::{BTreeMap, HashSet};

use text_core::output::Counts;

use crate::CheckResult;
use crate::prune::Fingerprint;
use crate::prune::{Evidence, Identity, Part, Standing};

/// The failures that the user has accepted, by check.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Known(pub(crate) BTreeMap<String, Accepted>);

/// Those of one check.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Accepted {
    pub failures: Vec<Identity>,
    /// The tests of the latest run that showed them all.
    pub tests: Option<Counts>,
    /// Those stored in the first format, until a run shows no others. Then there are no `failures`.
    pub first_format: Vec<Fingerprint>,
}

impl Known {
    /// The names of the checks that have any.
    pub fn checks(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// Accepts the failures of `result`, but for those of the machine. It accepts none if the run
    /// stopped early, or if its output does not show each failure.
    pub fn accept(&mut self, result: &CheckResult) {
        self.update(result, result.if_accepted.as_ref());
    }

    /// Forgets the failures whose tests `result` has seen to pass. The result must come from a gate
    /// that was given these known failures.
    pub fn forget_fixed(&mut self, result: &CheckResult) {
        self.update(result, result.still_accepted.as_ref());
    }

    /// The checks for which these hold a failure that `earlier` does not.
    pub(crate) fn added_to(&self, earlier: &Self) -> Vec<String> {
        let has_more = |(check, now): &(&String, &Accepted)| {
            let then = earlier.of(check);
            // Failures in the first format become identities when any run shows them.
            let is_migrated = now.failures.len() <= then.first_format.len();
            let known: HashSet<_> = then.failures.iter().map(|it| it.fingerprint).collect();
            now.first_format.iter().any(|it| !then.first_format.contains(it))
                || !(is_migrated || now.failures.iter().all(|it| known.contains(&it.fingerprint)))
        };
        self.0.iter().filter(has_more).map(|(check, _)| check.clone()).collect()
    }

    pub(crate) fn of(&self, check: &str) -> Accepted {
        self.0.get(check).cloned().unwrap_or_default()
    }

    fn update(&mut self, result: &CheckResult, accepted: Option<&Accepted>) {
        match accepted {
            Some(accepted) if accepted.is_empty() => _ = self.0.remove(&result.check.name),
            Some(accepted) => _ = self.0.insert(result.check.name.clone(), accepted.clone()),
            None => {}
        }
    }
}

impl Accepted {
    pub fn is_empty(&self) -> bool {
        self.failures.is_empty() && self.first_format.is_empty()
    }

    /// Whether `run` has no failure but these.
    pub fn covers(&self, run: &Evidence) -> bool {
        // Two failures that look just alike are one to a reader, and two in the totals.
        let own = self.failures.iter().filter(|it| matches!(it.part, Part::Test | Part::Rule));
        let most = self.tests.map(|tests| tests.failed.max(own.count() as u64));
        run.seen.iter().all(|it| it.standing != Standing::New)
            && most.is_none_or(|most| run.tests.is_none_or(|tests| tests.failed <= most))
    }

    /// What stays accepted after `run`, which was complete.
    pub fn after(&self, run: &Evidence) -> Self {
        if !self.first_format.is_empty() {
            let is_proof = self.covers(run) && run.tests.is_none_or(|tests| tests.ran() > 0);
            return if is_proof { Self::default().with(run) } else { self.clone() };
        }
        let failing: HashSet<_> = run.seen.iter().map(|it| it.identity.test).collect();
        let mut showing: Vec<_> = run.seen.iter().map(|it| it.identity.fingerprint).collect();
        showing.sort();
        let (mut failures, absent): (Vec<_>, Vec<_>) =
            self.failures.iter().cloned().partition(|it| {
                showing.binary_search(&it.fingerprint).map(|at| showing.remove(at)).is_ok()
            });

        let has_passed = self.has_passed(run, &absent);
        let unproven: Vec<_> = absent
            .iter()
            .filter(|it| (it.part == Part::Test && failing.contains(&it.test)) || !has_passed(it))
            .collect();
        let tests = if unproven.is_empty() && self.covers(run) { run.tests } else { self.tests };
        failures.extend(unproven.into_iter().cloned());

        if !failures.iter().any(|it| matches!(it.part, Part::Test | Part::Rule)) {
            failures.clear();
        }
        Self { failures, tests, first_format: Vec::new() }
    }

    /// These, with the failures of `run` in place of any earlier ones of the same tests.
    pub fn with(mut self, run: &Evidence) -> Self {
        let failing: HashSet<_> = run.seen.iter().map(|it| it.identity.test).collect();
        self.failures.retain(|it| !failing.contains(&it.test));
        let of_the_code = run.seen.iter().filter(|it| !it.may_be_machines);
        self.failures.extend(of_the_code.map(|it| it.identity.clone()));
        if !self.failures.iter().any(|it| matches!(it.part, Part::Test | Part::Rule)) {
            self.failures.clear();
        }
        Self { failures: self.failures, tests: run.tests, first_format: Vec::new() }
    }

    /// Tells whether one of the `absent` failures was seen to be mended.
    fn has_passed(&self, run: &Evidence, absent: &[Identity]) -> impl Fn(&Identity) -> bool {
        // A test that is deleted or skipped adds nothing to the passes.
        let tests = absent.iter().filter(|it| it.part == Part::Test).count() as u64;
        let counts_show_it = self.tests.zip(run.tests).is_none_or(|(then, now)| {
            now.ran() >= then.ran()
                && now.passed >= then.passed + tests.min(1)
                && now.skipped <= then.skipped
        });
        // A new failure, such as a syntax error, may keep a checker from reporting the others.
        let is_clean = self.covers(run);
        let tests_passed = move |it: &Identity| match run.names_all_passes {
            _ if run.skipped.contains(&it.own_name) => false,
            true => run.passed.contains(&it.own_name) || (counts_show_it && is_clean),
            false => {
                run.passed.contains(&it.own_name)
                    || (counts_show_it && (is_clean || run.tests.is_some()))
            }
        };
        let all_tests_passed = absent.iter().filter(|it| it.part == Part::Test).all(tests_passed);
        move |it| match it.part {
            Part::Test => tests_passed(it),
            // A suite passes when its tests are skipped.
            Part::Mention if run.passed.contains(&it.own_name) && run.skipped.is_empty() => true,
            _ => is_clean && all_tests_passed && counts_show_it,
        }
    }
}
