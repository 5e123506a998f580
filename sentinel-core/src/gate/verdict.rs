//! From how a check ended to its result. Green needs evidence.

use std::time::Duration;

use host_core::Exit;
use text_core::output::{self, Cause, Counts};

use crate::known::Accepted;
use crate::outlook::Outlook;
use crate::prune::{Evidence, Part, Standing};
use crate::{Check, CheckResult, CheckStatus, Failure, Kind, Pruned};

/// A check that has ended.
pub(super) struct Ended<'a> {
    /// Without its secrets.
    pub check: Check,
    pub elapsed: Duration,
    /// `None` if it was stopped at its time limit.
    pub exit: Option<Exit>,
    pub pruned: Pruned,
    pub evidence: Evidence,
    pub outlook: &'a Outlook,
    pub accepted: &'a Accepted,
}

impl Ended<'_> {
    /// With `accepting`, the failures that can be accepted count as known.
    pub fn result(mut self, accepting: bool) -> CheckResult {
        if self.lacks_dependencies() {
            (self.pruned.kind, self.pruned.failures) = (Kind::Environment, None);
        }
        let has_passed = self.has_passed();
        let gap = if has_passed { None } else { self.gap() };
        let is_complete = gap.is_none();
        let still_accepted = is_complete.then(|| self.accepted.after(&self.evidence));
        let if_accepted =
            still_accepted.clone().filter(|_| !has_passed).map(|it| it.with(&self.evidence));
        let tests = self.evidence.tests.or_else(|| {
            (self.outlook.runs_no_tests() || (has_passed && self.has_nothing_to_test()))
                .then(Counts::default)
        });
        let (check, elapsed) = (self.check.clone(), self.elapsed);
        let evidence = self.evidence.clone().into();
        let status = if has_passed { CheckStatus::Passed } else { self.red(gap, accepting) };
        CheckResult {
            elapsed,
            tests,
            is_complete,
            evidence,
            still_accepted,
            if_accepted,
            ..CheckResult::new(check, status)
        }
    }

    fn has_passed(&self) -> bool {
        match self.exit {
            Some(exit) if exit.success() => !self.has_hidden_failure(),
            Some(_) => self.has_nothing_to_test(),
            None => false,
        }
    }

    /// Whether the output shows a failure whose status a pipe has swallowed.
    fn has_hidden_failure(&self) -> bool {
        let run = &self.evidence;
        let names_a_test =
            !run.has_totals && run.seen.iter().any(|it| it.identity.part == Part::Test);
        // Not every shell has `pipefail`, and it does not reach into scripts.
        let looks_failed = names_a_test || (run.has_diagnostic && !self.outlook.takes_pipefail);
        self.outlook.has_piped_step && (run.counted > 0 || looks_failed)
    }

    /// Whether it missed a module in a project whose dependencies have not been installed.
    fn lacks_dependencies(&self) -> bool {
        self.pruned.kind == Kind::Code
            && self.outlook.install.as_ref().is_some_and(|install| install.is_evidently_needed)
            && self.speaks_of(Cause::Dependency)
    }

    fn speaks_of(&self, cause: Cause) -> bool {
        self.pruned.text.lines().flat_map(output::causes).any(|sign| sign.cause == cause)
    }

    fn install_advice(&self) -> Option<String> {
        let install = self.outlook.install.as_ref().filter(|_| self.pruned.kind != Kind::Code)?;
        if install.is_evidently_needed {
            Some(format!(
                "The dependencies are not installed. To install them: {}",
                install.command
            ))
        } else {
            (self.pruned.kind == Kind::MissingCommand || self.speaks_of(Cause::Dependency)).then(
                || {
                    format!(
                        "If the dependencies are not installed, this installs them: {}",
                        install.command
                    )
                },
            )
        }
    }

    /// Some runners fail when they find no test, also in a project that has none.
    fn has_nothing_to_test(&self) -> bool {
        self.outlook.lacks_test_files
            && self.pruned.kind == Kind::Environment
            && self.speaks_of(Cause::NoTests)
    }

    /// Why the output may not show all that is wrong.
    fn gap(&self) -> Option<String> {
        let run = &self.evidence;
        if self.pruned.failures.is_none() {
            Some("the output cannot be split into failures".to_owned())
        } else if run.is_cut_short {
            Some("the run stopped before its end, or a file could not be loaded".to_owned())
        } else if run.unshown > 0 {
            Some(format!(
                "the output counts {} failures and leaves {} of them out",
                run.counted, run.unshown
            ))
        } else if self.outlook.has_piped_step && run.has_failed_test && !run.has_totals {
            Some("the output passes through a pipe, and has no totals".to_owned())
        } else {
            self.outlook.left_unrun(run.has_failed_test)
        }
    }

    fn red(self, gap: Option<String>, accepting: bool) -> CheckStatus {
        let install = self.install_advice();
        let Self { exit, mut pruned, evidence, accepted, .. } = self;
        let is_machines = evidence.seen.iter().any(|it| it.may_be_machines);
        let is_known = !accepted.is_empty() && accepted.covers(&evidence);
        let advice = match (&pruned.failures, gap) {
            (Some(failures), None) if !is_machines && (accepting || is_known) => {
                return CheckStatus::Known(failures.clone());
            }
            (Some(_), Some(gap)) if is_known && evidence.unshown == 0 && !accepting => {
                pruned.kind = Kind::Incomplete;
                Some(format!("These failures are known, but {gap}."))
            }
            (_, Some(gap)) if accepting && pruned.kind == Kind::Code => {
                Some(format!("Not accepted: {gap}."))
            }
            _ if accepting => {
                let all_others_known = evidence
                    .seen
                    .iter()
                    .all(|it| it.may_be_machines || it.standing != Standing::New);
                let others = if all_others_known || pruned.failures.is_none() {
                    ""
                } else {
                    " The others are."
                };
                Some(format!("A fault of the machine is not accepted.{others}"))
            }
            _ => None,
        };
        CheckStatus::Failed(Failure { exit, pruned, log: None, advice: install.or(advice) })
    }
}
