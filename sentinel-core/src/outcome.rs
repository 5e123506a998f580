//! What a run of the checks found.

use std::fmt;
use std::time::Duration;

use host_core::Exit;

use crate::{Check, Failures, Kind, Pruned};

/// How the gate ended. Only [`Passed`](Self::Passed) is a pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// Every blocking check passed.
    Passed,
    /// The only failures are ones that the user has accepted.
    KnownFailures,
    /// A check failed because of the code.
    Failed,
    /// A check could not do its job: it timed out, is not installed, or the machine is at fault.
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
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CheckResult {
    /// The check, without secrets in its command.
    pub check: Check,
    /// How it ended.
    pub status: CheckStatus,
    /// How long it ran.
    pub elapsed: Duration,
}

/// Whether a check passed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CheckStatus {
    /// Its exit status was 0.
    Passed,
    /// It failed, but only in ways that the user has accepted.
    Known(Failures),
    /// It failed.
    Failed(Failure),
}

/// A check's failure.
#[derive(Clone, Debug, PartialEq, Eq)]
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

    pub(crate) fn failures(&self) -> Option<&Failures> {
        match &self.status {
            CheckStatus::Passed => None,
            CheckStatus::Known(failures) => Some(failures),
            CheckStatus::Failed(failure) => failure.pruned.failures.as_ref(),
        }
    }

    /// A warning if an accepted failure may have kept the rest of the check from running.
    fn cut_short(&self) -> Option<String> {
        let Check { name, cmd, why, .. } = &self.check;
        // A detected check's reason quotes its scripts.
        let mut scripts = why.split('`').skip(1).step_by(2).chain([cmd.as_str()]);
        (matches!(self.status, CheckStatus::Known(_)) && scripts.any(is_chain)).then(|| {
            format!(
                "`{name}` joins commands with `&&`, so those after the known failure may not have run. \
                 Make each a step of its own."
            )
        })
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
            None if outcome.results.is_empty() => Status::NoChecks,
            None if outcome.results.iter().all(could_not_run) => Status::Environment,
            None if outcome.results.iter().all(proves_nothing) => Status::NoChecks,
            None if outcome.known() > 0 => Status::KnownFailures,
            None => Status::Passed,
        };
        outcome.caveats = outcome.results.iter().filter_map(CheckResult::cut_short).collect();
        outcome
    }

    /// The check that stopped the gate.
    pub fn blocking(&self) -> Option<&CheckResult> {
        self.results.iter().find(|result| result.blocks())
    }

    /// How many accepted failures of blocking checks were seen again.
    pub fn known(&self) -> usize {
        let count = |result: &CheckResult| match &result.status {
            CheckStatus::Known(failures) if !result.check.warn_only => failures.count,
            _ => 0,
        };
        self.results.iter().map(count).sum()
    }

    /// Whether nothing stands in the way of calling the work done.
    pub(crate) fn is_green(&self) -> bool {
        matches!(self.status, Status::Passed | Status::KnownFailures)
    }
}

/// Whether `script` joins two commands with `&&`, besides those that only prepare the shell.
fn is_chain(script: &str) -> bool {
    const PREPARATIONS: [&str; 5] = ["cd", "export", "source", ".", "set"];
    let programs = script.split("&&").filter_map(|command| command.split_whitespace().next());
    programs.filter(|program| !PREPARATIONS.contains(program)).count() > 1
}
