//! Running the earlier tests against the new code.

use std::collections::BTreeMap;
use std::path::PathBuf;

use host_core::scan::{Change, State, Tree};

use super::past::{Past, Trial};
use crate::disk::Version;
use crate::outlook::Outlook;
use crate::weakening::files::{self, Part, is_hook, part_of};
use crate::weakening::inline::with_earlier_tests;
use crate::weakening::{Edits, Findings, Runs};
use crate::{Changed, Check, CheckResult, CheckStatus, Files, Kind, tools};

/// Has runners name each test, and go on past a file that they cannot load.
const THOROUGH: &str = "export GOFLAGS=\"$GOFLAGS -v\" PYTEST_ADDOPTS=\"$PYTEST_ADDOPTS --continue-on-collection-errors\"\n";

type Versions = BTreeMap<PathBuf, Version>;

impl Past<'_> {
    /// Adds to `result` what has become of the earlier tests, if the agent has touched any.
    pub async fn examine_tests(&self, check: &Check, result: &mut CheckResult) {
        if check.warn_only || Outlook::of(check, self.disk).runs_no_tests() {
            return;
        }
        let baseline = self.disk.baseline().await;
        let present = self.disk.present();
        let touched = match baseline.as_ref().zip(present.as_ref()) {
            Some((baseline, present)) => self.earlier_tests(baseline, present).await,
            None => None,
        };
        let Some(((edits, earlier), present)) = touched.zip(present) else {
            let paths = self.order.changed.paths();
            if paths.iter().any(|path| part_of(path) == Some(Part::Tests)) {
                result.notes.push(tools::earlier_tests_did_not_run(&[]));
            }
            return;
        };
        if earlier.is_empty() {
            return;
        }

        let redact = |name: &str| self.order.config.redactor.redact(name).into_owned();
        let did_not_run = || {
            let lost: Vec<_> = edits.lost_by_text().iter().map(|name| redact(name)).collect();
            tools::earlier_tests_did_not_run(&lost)
        };
        let Some(mut findings) = self.findings(check, result, &present, &edits, earlier).await
        else {
            return result.notes.push(did_not_run());
        };
        if findings.is_in_doubt && findings.weakened.is_empty() {
            result.notes.push(did_not_run());
        }
        findings.weakened.iter_mut().for_each(|it| it.test = redact(&it.test));
        result.weakened = findings.weakened;
        result.changed_tests = findings.changed.iter().map(|name| redact(name)).collect();
    }

    pub async fn may_have_touched_tests(&self) -> bool {
        let Some((baseline, present)) = self.disk.baseline().await.zip(self.disk.present()) else {
            return true;
        };
        self.earlier_tests(&baseline, &present).await.is_none_or(|(_, earlier)| !earlier.is_empty())
    }

    /// `None` if the `earlier` tests cannot be run.
    async fn findings(
        &self,
        check: &Check,
        result: &CheckResult,
        present: &Tree,
        edits: &Edits,
        earlier: Versions,
    ) -> Option<Findings> {
        let mut then = self.run_tests(check, present, earlier.clone()).await;
        // The new code may need what the manifest has gained.
        let mut tests = earlier.clone();
        tests.retain(|path, _| !matches!(part_of(path), Some(Part::Manifest | Part::Django)));
        let is_mixed = (1..earlier.len()).contains(&tests.len());
        if is_mixed && then.as_ref().is_none_or(|it| !it.is_complete) {
            let second = self.run_tests(check, present, tests).await;
            then = second.filter(could_run).or(then);
        }
        let then = then.filter(could_run)?;
        let Some(failure) = then.failure() else { return Some(Findings::default()) };

        let mut control = None;
        if result.tests.is_none() || edits.has_untouched(&then.evidence) || !then.is_complete {
            control = self.run_tests(check, present, Versions::new()).await;
            // If the present tests do not run in a copy either, the failure says nothing.
            control.as_ref().filter(|it| it.is_complete)?;
        }
        let now = control.as_ref().unwrap_or(result);
        let mut findings = edits.judge(&Runs {
            earlier: &then.evidence,
            output: &failure.pruned.text,
            present: &now.evidence,
            is_green: now.status == CheckStatus::Passed,
        });
        if findings.has_untried() {
            let mut run = None;
            if let Some(files) = edits.with_untried(&findings) {
                let files = files.into_iter().map(|(path, text)| (path, Version::Text(text)));
                run = self.run_tests(check, present, files.collect()).await;
            }
            let run = run.filter(|it| it.is_complete);
            edits.settle_untried(&mut findings, run.as_ref().map(|it| &*it.evidence));
        }
        Some(findings)
    }

    /// The touched tests, and the files that bring the earlier ones back, unless that would show
    /// nothing. `None` if the earlier files cannot be read.
    async fn earlier_tests(&self, baseline: &Tree, present: &Tree) -> Option<(Edits, Versions)> {
        let is_agents = |it: &Change| match &self.order.changed {
            Changed::Paths(paths) => paths.contains(&it.path),
            Changed::Unknown => true,
        };
        let mut changes = present.changes_since(baseline);
        changes.retain(|it| {
            it.is_file()
                && is_agents(it)
                && part_of(&it.path).is_some()
                && !matches!(it.before, State::Unrecorded(_))
        });
        if changes.is_empty() {
            return Some(Default::default());
        }
        let texts = self.disk.texts(changes.iter().map(|it| it.before.clone()).collect()).await?;

        let (mut edits, mut earlier, mut is_worthwhile) =
            (Edits::default(), BTreeMap::new(), false);
        for (Change { path, before, .. }, then) in changes.into_iter().zip(texts) {
            let now = self.disk.read(&path.to_string_lossy());
            edits.add(&path, &then, now.as_deref().unwrap_or_default());
            let (is_new, part) = (before == State::Absent, part_of(&path)?);
            let version = match (part, &now) {
                (Part::Inline, Some(now)) => {
                    with_earlier_tests(&path, now, &then).map(Version::Text)
                }
                // Code that is gone has taken its tests along.
                (Part::Inline, None) => None,
                (Part::Django, now)
                    if !files::has_other_runner(now.as_deref().unwrap_or_default(), &then) =>
                {
                    None
                }
                // It is of a new package.
                (Part::Manifest, Some(now)) if is_new && !files::has_runner_settings(now) => None,
                _ => Some(Version::Saved(before)),
            };
            is_worthwhile |= version.is_some() && (!is_new || is_hook(&path));
            earlier.extend(version.map(|version| (path, version)));
        }
        Some((edits, if is_worthwhile { earlier } else { BTreeMap::new() }))
    }

    async fn run_tests(
        &self,
        check: &Check,
        present: &Tree,
        replaced: Versions,
    ) -> Option<CheckResult> {
        let purpose = if replaced.is_empty() { "in a copy" } else { "with the earlier tests" };
        let replica = self.disk.replica(self.plan(present.clone(), replaced, None)).await?;
        Trial::new(self, &replica, purpose, THOROUGH).run(check).await
    }
}

fn could_run(result: &CheckResult) -> bool {
    result.evidence.has_failed_test
        || result.failure().is_none_or(|it| it.pruned.kind == Kind::Code)
}
