//! What a run of the checks found.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use host_core::Exit;

use crate::known::Accepted;
use crate::prune::Evidence;
use crate::{Check, Counts, Failures, Kind, Pruned};

/// How the gate ended. Only [`Passed`](Self::Passed) is a pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// Every blocking check passed.
    Passed,
    /// The only failures are ones that the user has accepted, or that were there before the work began.
    KnownFailures,
    /// Nothing fails, but only because a test that would has been taken out of play.
    Weakened,
    /// A check failed because of the code.
    Failed,
    /// A check could not do its job: it timed out, is not installed, stopped early, or the machine
    /// is at fault. Or else every test was skipped.
    Environment,
    /// There was nothing to run, or only checks that warn, and none of them passed.
    NoChecks,
    /// Source files kept changing while the checks ran, so the results describe no one state.
    Stale,
}

impl Status {
    /// Its name in `snake_case`, for records and JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::KnownFailures => "known_failures",
            Self::Weakened => "weakened",
            Self::Failed => "failed",
            Self::Environment => "environment",
            Self::NoChecks => "no_checks",
            Self::Stale => "stale",
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// The results of one run of the gate. It displays as a report for a person or a model.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outcome {
    /// The sum of the results.
    pub status: Status,
    /// One for each check that ran, in order.
    pub results: Vec<CheckResult>,
    /// What the reader should know besides, such as that the run changed the checks themselves.
    pub caveats: Vec<String>,
}

/// How one check ended.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct CheckResult {
    /// The check, without secrets in its command.
    pub check: Check,
    /// How it ended.
    pub status: CheckStatus,
    /// How long it ran.
    pub elapsed: Duration,
    /// How many tests passed, failed and were skipped; `None` if that is not known.
    pub tests: Option<Counts>,
    /// Whether it ran to its end, and showed each of its failures.
    pub is_complete: bool,
    /// The names of its failures that were there before the work began, and that nobody has accepted.
    pub old: Vec<String>,
    /// The earlier tests that would fail on the new code, and have been taken out of play.
    pub weakened: Vec<Weakened>,
    /// The earlier tests that fail on the new code, and now expect something else.
    pub changed_tests: Vec<String>,
    /// What the reader should know besides, such as that a test is flaky.
    pub(crate) notes: Vec<String>,
    pub(crate) are_tests_examined: bool,
    pub(crate) evidence: Arc<Evidence>,
    /// What stays accepted after this run, and what would be if its failures were; `None` for no change.
    pub(crate) still_accepted: Option<Accepted>,
    pub(crate) if_accepted: Option<Accepted>,
}

/// A test that fails on the new code, and has been taken out of play. It displays as a line about it.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Weakened {
    /// Its file; empty if unknown.
    pub path: PathBuf,
    /// Its name.
    pub test: String,
    /// What has become of it.
    pub loss: Loss,
}

/// How a test was taken out of play. It displays as one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum Loss {
    /// It is skipped, or expected to fail.
    Skipped,
    /// The runner no longer picks it up.
    Deselected,
    /// It has lost its assertion, or no longer reaches it.
    Emptied,
    /// It has been removed.
    Gone,
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// Whether a check passed.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum CheckStatus {
    /// Its exit status was 0, or it is a test runner and the project has no test.
    Passed,
    /// It failed, but only in ways that the user has accepted.
    Known(Failures),
    /// It failed.
    Failed(Failure),
}

/// A check's failure.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Failure {
    /// How the command ended; `None` if it never started or was stopped at its time limit.
    pub exit: Option<Exit>,
    /// Whose fault it is, and the lines that matter.
    pub pruned: Pruned,
    /// Where the whole redacted output is.
    pub log: Option<String>,
    /// What the user can do about it.
    pub advice: Option<String>,
}

impl CheckResult {
    /// The failure, unless it passed or is known.
    pub fn failure(&self) -> Option<&Failure> {
        if let CheckStatus::Failed(failure) = &self.status { Some(failure) } else { None }
    }

    /// One about which nothing more is known.
    pub(crate) fn new(check: Check, status: CheckStatus) -> Self {
        Self {
            check,
            status,
            elapsed: Duration::ZERO,
            tests: None,
            is_complete: false,
            old: Vec::new(),
            weakened: Vec::new(),
            changed_tests: Vec::new(),
            notes: Vec::new(),
            are_tests_examined: false,
            evidence: Arc::default(),
            still_accepted: None,
            if_accepted: None,
        }
    }

    pub(crate) fn unstarted(check: Check, pruned: Pruned) -> Self {
        Self::new(
            check,
            CheckStatus::Failed(Failure { exit: None, pruned, log: None, advice: None }),
        )
    }

    /// The names of the failures that accepting this result would add to `known`.
    pub(crate) fn acceptable(&self, known: &crate::Known) -> Vec<&str> {
        let known = known.of(&self.check.name);
        let all = self.if_accepted.iter().flat_map(Accepted::named);
        all.filter(|it| known.failures.iter().all(|had| had.fingerprint != it.fingerprint))
            .map(|it| it.name.as_str())
            .collect()
    }

    /// Whether it has failures of the code that can be told apart, and so may be old.
    #[cfg(all(feature = "disk", unix))]
    pub(crate) fn has_failures_to_date(&self) -> bool {
        match &self.status {
            CheckStatus::Failed(failure) => {
                failure.pruned.kind == Kind::Code && failure.pruned.failures.is_some()
            }
            status => *status != CheckStatus::Passed,
        }
    }

    /// The gate was given the `old` failures beside the `accepted` ones. This names them, and keeps
    /// them from being stored as accepted.
    #[cfg(all(feature = "disk", unix))]
    pub(crate) fn set_apart_old(&mut self, accepted: &Accepted, old: &Accepted, accepts: bool) {
        let is_only_old = |it: &crate::prune::Identity| old.has(it) && !accepted.has(it);
        let shown = Accepted::default().with(&self.evidence);
        self.old = shown.named().filter(|it| is_only_old(it)).map(|it| it.name.clone()).collect();
        if let Some(still) = self.still_accepted.as_mut().filter(|_| !accepts) {
            still.failures.retain(|it| !is_only_old(it));
        }
    }

    pub(crate) fn blocks(&self) -> bool {
        self.failure().is_some() && !self.check.warn_only
    }
}

impl Outcome {
    pub(crate) fn new(results: Vec<CheckResult>) -> Self {
        let mut outcome = Self { status: Status::Passed, results, caveats: Vec::new() };
        let could_not_run =
            |it: &CheckResult| it.failure().is_some_and(|it| it.pruned.kind != Kind::Code);
        let proves_nothing =
            |it: &CheckResult| it.check.warn_only && it.status != CheckStatus::Passed;
        outcome.status = match outcome.blocking() {
            Some(result) if could_not_run(result) => Status::Environment,
            Some(_) => Status::Failed,
            None if outcome.weakened().next().is_some() => Status::Weakened,
            None if outcome.results.is_empty() => Status::NoChecks,
            None if outcome.results.iter().all(could_not_run) => Status::Environment,
            None if outcome.results.iter().all(proves_nothing) => Status::NoChecks,
            None if outcome.skipped_every_test().is_some() => Status::Environment,
            None if outcome.known() > 0 => Status::KnownFailures,
            None => Status::Passed,
        };
        outcome
    }

    /// The check that stopped the gate.
    pub fn blocking(&self) -> Option<&CheckResult> {
        self.results.iter().find(|result| result.blocks())
    }

    /// The tests that were taken out of play.
    pub fn weakened(&self) -> impl Iterator<Item = &Weakened> {
        self.results.iter().flat_map(|result| &result.weakened)
    }

    /// The names of the failures that were there before the work began.
    pub fn old(&self) -> impl Iterator<Item = &str> {
        self.results.iter().flat_map(|result| &result.old).map(String::as_str)
    }

    /// Whether it says more than its status.
    pub(crate) fn has_note(&self) -> bool {
        !self.caveats.is_empty()
            || self.results.iter().any(|it| !it.notes.is_empty() || !it.changed_tests.is_empty())
    }

    /// How many accepted or old failures of blocking checks were seen again.
    pub fn known(&self) -> usize {
        let count = |result: &CheckResult| match &result.status {
            CheckStatus::Known(failures) if !result.check.warn_only => failures.count,
            _ => 0,
        };
        self.results.iter().map(count).sum()
    }

    /// The tests of the blocking checks; `None` if one of those may have run tests without counting them.
    pub fn tests(&self) -> Option<Counts> {
        self.counts().try_fold(Counts::default(), |sum, tests| Some(sum + tests?))
    }

    /// How many tests there were, if none of them ran.
    pub(crate) fn skipped_every_test(&self) -> Option<u64> {
        let counted = self.counts().flatten().fold(Counts::default(), |sum, tests| sum + tests);
        (counted.ran() == 0 && counted.skipped > 0).then_some(counted.skipped)
    }

    fn counts(&self) -> impl Iterator<Item = Option<Counts>> {
        self.results.iter().filter(|it| !it.check.warn_only).map(|it| it.tests)
    }

    /// Whether nothing stands in the way of calling the work done.
    pub(crate) fn is_green(&self) -> bool {
        matches!(self.status, Status::Passed | Status::KnownFailures)
    }
}
