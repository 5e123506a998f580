//! A check that the agent has run itself need not run again.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Ledger;
use super::queue::Chore;
use crate::driver::Transcript;
use crate::{Check, TreeId};

/// In place of a check's name, which is never empty.
pub(super) const ALL_CHECKS: &str = "";

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct OwnRuns {
    /// The calls that write nothing, or only what a check does.
    harmless: BTreeSet<String>,
    /// By the call that started each.
    runs: BTreeMap<String, OwnRun>,
}

#[derive(Clone, Serialize, Deserialize)]
struct OwnRun {
    check: String,
    /// The files as it began, without those that checks write.
    work: Option<TreeId>,
    transcript: Option<Transcript>,
}

impl OwnRuns {
    /// The call `id` may write.
    pub fn enter(&mut self, id: &str) {
        if !self.harmless.contains(id) {
            self.runs.clear();
        }
    }

    pub fn leave(&mut self, id: &str) {
        self.harmless.remove(id);
    }

    pub fn leave_all(&mut self) {
        self.harmless.clear();
    }

    /// Those that have ended on the files `work`, by check. Each counts once.
    pub fn take(&mut self, work: Option<TreeId>) -> BTreeMap<String, Transcript> {
        let ended = self.runs.extract_if(.., |_, run| run.transcript.is_some()).map(|(_, run)| run);
        ended
            .filter(|run| work.is_some() && run.work == work)
            .filter_map(|run| Some((run.check, run.transcript?)))
            .collect()
    }
}

impl Ledger {
    /// The call `id` is about to run `script` in `folder`, relative to the project at `root`.
    pub fn announce(
        &mut self,
        id: &str,
        script: &str,
        may_write: bool,
        root: &Path,
        folder: &Path,
    ) {
        let mut checks = self.checks().into_iter().flat_map(|checks| &checks.before_done);
        let check = checks
            .find(|check| is_run_by(check, script, root, folder))
            .map(|check| check.name.clone());
        self.expect_own_run(id, check, may_write);
    }

    /// The call `id` is about to run all the checks, as `deckwatch verify` does.
    #[cfg(all(feature = "disk", unix))]
    pub fn announce_all(&mut self, id: &str) {
        self.expect_own_run(id, Some(ALL_CHECKS.to_owned()), false);
    }

    /// The checks that a stop would have to run, since the agent has not.
    #[cfg(all(feature = "disk", unix))]
    pub fn checks_to_run(&self) -> Vec<Check> {
        let exit_of = |name: &str| {
            let run = self.own_runs.runs.values().find(|run| run.check == name)?;
            Some(run.transcript.as_ref()?.exit)
        };
        let is_paused = self.saved.is_off || self.saved.skips_next;
        if !self.is_owed() || is_paused || exit_of(ALL_CHECKS).is_some() {
            return Vec::new();
        }
        let checks = self.checks().into_iter().flat_map(|checks| &checks.before_done);
        checks
            .filter(|check| self.saved.repair.unverified().concerns(check))
            .take_while(|check| {
                exit_of(&check.name).is_none_or(|it| it.success() || check.warn_only)
            })
            .filter(|check| exit_of(&check.name).is_none())
            .cloned()
            .collect()
    }

    fn expect_own_run(&mut self, id: &str, check: Option<String>, may_write: bool) {
        let own = &mut self.own_runs;
        let is_alone = self.saved.span.open_calls().all(|call| own.harmless.contains(call));
        if check.is_some() || !may_write {
            own.harmless.insert(id.to_owned());
        }
        if let Some(check) = check.filter(|_| is_alone) {
            own.runs.retain(|_, run| run.check != check);
            own.runs.insert(id.to_owned(), OwnRun { check, work: None, transcript: None });
        }
    }

    pub fn is_own_run(&self, id: &str) -> bool {
        self.own_runs.runs.contains_key(id)
    }

    /// To follow the scan before the call `id`.
    pub(super) fn note_own_run(&self, id: &str) -> Vec<Chore> {
        let id = Some(id.to_owned()).filter(|id| self.is_own_run(id));
        let note = |id: String| {
            Chore::then(move |it| {
                it.own_runs.runs.entry(id).and_modify(|run| run.work = it.queue.digests.work);
            })
        };
        id.into_iter().flat_map(|id| [Chore::digest_if(|_| true), note(id)]).collect()
    }

    pub fn own_run_ended(&mut self, id: &str, transcript: Transcript) {
        let Some(run) = self.own_runs.runs.get_mut(id) else { return };
        if run.check == ALL_CHECKS {
            // A note or a warning follows that line, and is for the user to see.
            let output = String::from_utf8_lossy(&transcript.output);
            let last_line = output.trim_end().lines().next_back().unwrap_or_default();
            let is_plain_pass =
                last_line.starts_with("Passed: ") && !last_line.contains("No test ran");
            run.transcript = (transcript.exit.success() && is_plain_pass).then_some(transcript);
            return;
        }
        // Failures are accepted by the runner's report, which this run lacks.
        let has_known = !self.memory.known.of(&run.check).is_empty();
        run.transcript = (transcript.exit.success() || !has_known).then_some(transcript);
    }
}

/// Whether `script` is the command of `check` and nothing else, so that its exit status is the check's.
fn is_run_by(check: &Check, script: &str, root: &Path, folder: &Path) -> bool {
    let (folder, script) =
        match script.trim().strip_prefix("cd ").and_then(|rest| rest.split_once("&&")) {
            Some((to, rest)) => (root.join(folder).join(to.trim().trim_matches(['"', '\''])), rest),
            None => (root.join(folder), script),
        };
    let plain = |script: &str| {
        let words = script.split_whitespace().skip_while(|word| ["CI=1", "CI=true"].contains(word));
        let text = words.collect::<Vec<_>>().join(" ");
        text.trim_end_matches(" 2>&1")
            .replace("npm run test", "npm test")
            .replace("yarn run test", "yarn test")
    };
    let is_same_folder = folder == root.join(check.cwd.clone().unwrap_or_default());
    // Doubtful bytecode is removed before the agent's run too, so that variable changes no result.
    let has_own_variables = check.env.keys().any(|name| name != "PYTHONDONTWRITEBYTECODE");
    is_same_folder
        && !has_own_variables
        && !check.cmd.contains('|')
        && plain(script) == plain(&check.cmd)
}
