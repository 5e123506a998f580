//! Which checks a gate runs. A run cannot weaken its checks quietly.

use std::collections::BTreeSet;

use text_core::Rule;

use super::checking::{Checking, Purpose};
use super::{Ledger, Survey};
use crate::{Check, VerifyError, config, tools};

impl Ledger {
    /// The gate's checks as of the prompt, with any that have appeared since.
    pub(super) fn choose_checks(
        &self,
        run: &mut Checking,
        present: Survey,
    ) -> Result<(), VerifyError> {
        let mut fast = Vec::new();
        match self.checks() {
            Err(error) if self.setup.is_refused => return Err(error.clone().into()),
            // The run may have mended the manifest.
            Err(_) => run.checks = present.checks?.before_done,
            Ok(checks) => {
                run.caveats = self.changes_to_checks(&present);
                let is_new =
                    |new: &Check| checks.before_done.iter().all(|old| old.name != new.name);
                let added = present.checks.into_iter().flat_map(|it| it.before_done).filter(is_new);
                run.checks = checks.before_done.iter().cloned().chain(added).collect();
                fast.clone_from(&checks.after_edit);
            }
        }
        let Purpose::Request { name: Some(name), .. } = &run.purpose else {
            let names = fast.into_iter().map(|check| check.name);
            run.overtaken =
                names.filter(|it| run.checks.iter().all(|own| own.name != *it)).collect();
            run.checks.retain(|check| run.changed.concerns(check));
            self.put_last_failure_first(&mut run.checks);
            return Ok(());
        };
        let all = || run.checks.iter().chain(&fast);
        let Some(check) = all().find(|check| check.name == *name).cloned() else {
            let known: BTreeSet<_> = all().map(|check| check.name.clone()).collect();
            return Err(VerifyError::UnknownCheck {
                name: name.clone(),
                known: Vec::from_iter(known),
            });
        };
        // Asked for by name, a check that only warns must not be called a pass when it fails.
        run.checks = vec![Check { warn_only: false, ..check }];
        Ok(())
    }

    /// It stays behind any check that may make what it needs.
    fn put_last_failure_first(&self, checks: &mut [Check]) {
        static PREPARES: Rule = Rule::any(&[
            r"(?i)build|compil|bundl|\bgen|codegen|install|set-?up|prepar|migrat|cmake|\b(configure|make|tsc|cc|gcc|javac|cp|mkdir|up|start)\b",
        ]);
        let is_last = |check: &Check| Some(&check.name) == self.saved.last_blocking.as_ref();
        let Some(at) = checks.iter().position(is_last) else { return };
        let prepares = |check: &Check| {
            PREPARES.is_match(&format!("{} {} {}", check.name, check.cmd, check.why))
        };
        let from = checks[..at].iter().rposition(prepares).map_or(0, |last| last + 1);
        checks[from..=at].rotate_right(1);
    }

    fn changes_to_checks(&self, present: &Survey) -> Vec<String> {
        let Some((old_checks, old_files)) = &self.saved.baseline else { return Vec::new() };
        let files = config::FILES.iter().zip(old_files.iter().zip(&present.config_files));
        let edited = files.filter(|(_, (then, now))| then != now);
        let mut caveats: Vec<_> = edited.map(|(file, _)| tools::config_changed(file)).collect();
        match &present.checks {
            Ok(present) => caveats.extend(old_checks.iter().filter_map(|old| {
                let new = present.before_done.iter().find(|it| it.name == old.name);
                let is_same = new.is_some_and(|new| (&new.cmd, &new.why) == (&old.cmd, &old.why));
                (!is_same).then(|| tools::check_changed(old, new))
            })),
            Err(error) => caveats.push(tools::manifest_broken(error)),
        }
        caveats
            .iter()
            .map(|caveat| self.setup.config.redactor.redact(caveat).into_owned())
            .collect()
    }
}
