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
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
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

    /// Each failure's check and name. Those that the first release stored have none until they are seen again.
    pub fn failures(&self) -> Vec<(&str, &str)> {
        let mut all = Vec::new();
        for (check, accepted) in &self.0 {
            all.extend(accepted.named().map(|it| (check.as_str(), it.name.as_str())));
            all.extend(
                accepted
                    .first_format
                    .first()
                    .map(|_| (check.as_str(), "(unnamed until the check has run)")),
            );
        }
        all
    }

    /// Lets the `old` failures of `check` through as well.
    #[cfg(all(feature = "disk", unix))]
    pub(crate) fn add_old(&mut self, check: &str, mut old: Accepted) {
        let mut all = self.of(check);
        old.failures.retain(|it| !all.has(it));
        if all.first_format.is_empty() && !old.is_empty() {
            all.failures.extend(old.failures);
            self.0.insert(check.to_owned(), Accepted { tests: all.tests.or(old.tests), ..all });
        }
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

/// A failure without a place may have its file in its name.
#[cfg(all(feature = "disk", unix))]
fn files_in_name(failure: &Identity) -> impl Iterator<Item = &str> {
    let words = failure.name.split_whitespace();
    words
        .map(|word| word.trim_matches(|it: char| !it.is_alphanumeric()))
        .filter(|it| it.contains('.'))
}

impl Accepted {
    pub fn is_empty(&self) -> bool {
        self.failures.is_empty() && self.first_format.is_empty()
    }

    /// The tests and complaints, without the lines that only repeat them.
    pub fn named(&self) -> impl Iterator<Item = &Identity> {
        self.failures.iter().filter(|it| matches!(it.part, Part::Test | Part::Rule))
    }

    #[cfg(all(feature = "disk", unix))]
    pub fn has(&self, failure: &Identity) -> bool {
        self.failures.iter().any(|it| it.fingerprint == failure.fingerprint)
    }

    #[cfg(all(feature = "disk", unix))]
    pub fn is_shown_by(&self, run: &Evidence) -> bool {
        run.seen.iter().any(|seen| self.has(&seen.identity))
    }

    /// Without those whose test or file `prompts` name, since mending them is the task.
    #[cfg(all(feature = "disk", unix))]
    pub fn unless_named_in(self, prompts: &str) -> Self {
        let prompts = prompts.to_lowercase();
        let is_word = |it: char| it.is_alphanumeric() || it == '_';
        let has = |phrase: &str| {
            let phrase = phrase.trim().to_lowercase();
            let is_whole = |at: usize| {
                !prompts[..at].ends_with(is_word)
                    && !prompts[at + phrase.len()..].starts_with(is_word)
            };
            phrase.len() > 2 && prompts.match_indices(&phrase).any(|(at, _)| is_whole(at))
        };
        let is_named = |it: &Identity| {
            let own = text_core::output::own_name(&it.name);
            let plain = text_core::output::own_name(it.plain_name());
            let file = it.file.rsplit('/').next().unwrap_or_default();
            // Modules, classes and functions, such as `test_money` or `MoneyTest`.
            let parts = it.name.split(|it| !is_word(it)).chain(file.split('.').next());
            let mut names =
                parts.filter(|part| part.len() > 5 && part.to_lowercase().contains("test"));
            let stem =
                file.rsplit_once('.').map(|(stem, _)| stem).filter(|stem| stem.contains('.'));
            [own, own.split('[').next().unwrap_or(own), plain, file]
                .into_iter()
                .chain(stem)
                .any(has)
                || names.any(has)
                || files_in_name(it).any(has)
        };
        self.without(is_named)
    }

    /// Without those that speak of a file which was `created` later. They failed for want of it.
    #[cfg(all(feature = "disk", unix))]
    pub fn unless_about(self, created: &[std::path::PathBuf]) -> Self {
        self.without(|it| {
            files_in_name(it).any(|file| created.iter().any(|new| new.ends_with(file)))
        })
    }

    #[cfg(all(feature = "disk", unix))]
    pub fn without(mut self, is_dropped: impl Fn(&Identity) -> bool) -> Self {
        let dropped: HashSet<_> =
            self.named().filter(|it| is_dropped(it)).map(|it| it.own_name).collect();
        self.failures.retain(|it| !dropped.contains(&it.own_name));
        if self.named().next().is_none() { Self::default() } else { self }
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
        let is_any_skipped = self.failures.iter().any(|it| run.skipped.contains(&it.own_name));
        move |it| match it.part {
            Part::Test => tests_passed(it),
            // A suite passes when its tests are skipped.
            Part::Mention if run.passed.contains(&it.own_name) && !is_any_skipped => true,
            _ => is_clean && all_tests_passed && counts_show_it,
        }
    }
}
