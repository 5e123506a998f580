//! One run of the gate, tied to one state of the tree.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::{Event, Level, Session};
use crate::driver::{Surroundings, drive};
use crate::products::is_source;
use crate::workspace::{inside, outside};
use crate::{
    Changed, Check, CheckResult, Config, ConfigError, Gate, Kind, Log, Outcome, Status, Workspace,
};
use crate::{config, tools};

const TURN_POLL: Duration = Duration::from_millis(200);

/// Why the checks were not run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum VerifyError {
    /// The configuration or a manifest cannot be used.
    #[error("no check was run: {0}")]
    Config(#[from] ConfigError),
    /// The session's [`Permission`](super::Permission) gave this reason.
    #[error("no check was run: {0}")]
    Refused(String),
    /// No check has the name that was asked for.
    #[error("there is no check named `{name}`; expected one of: {}", if known.is_empty() { "(none)".to_owned() } else { known.join(", ") })]
    #[non_exhaustive]
    UnknownCheck {
        /// The name.
        name: String,
        /// The names that there are.
        known: Vec<String>,
    },
    /// The accepted failures could not be stored.
    #[error("the failures could not be recorded: {0}")]
    Remember(#[source] io::Error),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// The agent has stopped. Results for this very tree are reused.
    Stop,
    /// Someone asked. All is run afresh, since the machine may have been mended.
    Request,
    Accept,
}

/// One run of the checks.
struct Attempt {
    outcome: Outcome,
    /// The files that changed meanwhile and are not known to be the checks' products.
    suspects: BTreeSet<PathBuf>,
    /// The files that are new.
    created: BTreeSet<PathBuf>,
}

pub(super) struct Around<'a, W> {
    pub session: &'a Session<W>,
    /// Whether the user sees the progress.
    pub shown: bool,
}

impl<W: Workspace> Surroundings for Around<'_, W> {
    fn folder(&self, relative: &Path) -> io::Result<PathBuf> {
        let workspace = &self.session.workspace;
        inside(workspace.root(), &workspace.locate(relative).ok_or_else(|| outside(relative))?)
    }

    fn log(&self, check: &str) -> Option<Box<dyn Log>> {
        self.session.workspace.log(check)
    }

    fn reports(&self, cwd: &Path, place: &Path, since: SystemTime) -> Vec<String> {
        self.session.workspace.reports(cwd, place, since)
    }

    fn progress(&self, check: &str, elapsed: Duration) {
        if self.shown {
            (self.session.listener)(Event::Running { check: check.to_owned(), elapsed });
        }
    }
}

/// Takes the progress off the screen however the gate ends.
struct Progress<'a, W: Workspace>(&'a Session<W>);

impl<W: Workspace> Drop for Progress<'_, W> {
    fn drop(&mut self) {
        let standing = self.0.state().standing.clone();
        (self.0.listener)(Event::Standing(standing));
    }
}

impl<W: Workspace> Session<W> {
    /// Runs the gate's checks now, or the one called `name`, whichever files have changed.
    pub async fn verify(&self, name: Option<&str>) -> Result<Outcome, VerifyError> {
        self.on_request(name, Purpose::Request).await
    }

    /// Like [`verify`](Self::verify), and records the failures as known. Offer this to the user,
    /// never to the agent.
    pub async fn accept(&self, name: Option<&str>) -> Result<Outcome, VerifyError> {
        self.on_request(name, Purpose::Accept).await
    }

    async fn on_request(
        &self,
        name: Option<&str>,
        purpose: Purpose,
    ) -> Result<Outcome, VerifyError> {
        let (mut checks, caveats) = self.gate_checks()?;
        if let Some(name) = name {
            checks.extend(self.state().checks.iter().flat_map(|it| it.after_edit.clone()));
            let Some(check) = checks.iter().find(|check| check.name == name).cloned() else {
                let known: BTreeSet<_> = checks.into_iter().map(|check| check.name).collect();
                return Err(VerifyError::UnknownCheck {
                    name: name.to_owned(),
                    known: Vec::from_iter(known),
                });
            };
            // Asked for by name, a check that only warns must not be called a pass when it fails.
            checks = vec![Check { warn_only: false, ..check }];
        }
        let mut outcome = self.judge(checks, &Changed::Unknown, purpose).await?;
        outcome.caveats.extend(caveats);
        if name.is_none() {
            self.conclude(&outcome);
            // With a caveat the gate stays owed, so that the user is sure to hear of it.
            if outcome.is_green() && outcome.caveats.is_empty() {
                self.state().repair.verified();
            }
        }
        Ok(outcome)
    }

    /// The gate's checks as of the prompt, with any that have appeared since, and a caveat for
    /// each way in which they have been changed.
    pub(super) fn gate_checks(&self) -> Result<(Vec<Check>, Vec<String>), ConfigError> {
        let state = self.state();
        let mut checks = match &state.checks {
            Err(error) if state.refused => return Err(error.clone()),
            // The run may have mended the manifest.
            Err(_) => return Ok((state.config.checks(self.workspace())?.before_done, Vec::new())),
            Ok(checks) => checks.before_done.clone(),
        };
        let (old_checks, old_texts) = &state.before_changes;
        let files = config::FILES.iter().zip(old_texts);
        let edited = files.filter(|(file, text)| self.workspace.read(file) != **text);
        let mut caveats: Vec<_> = edited.map(|(file, _)| tools::config_changed(file)).collect();
        match state.config.checks(self.workspace()) {
            Ok(present) => {
                for old in old_checks {
                    let new = present.before_done.iter().find(|it| it.name == old.name);
                    if new.is_none_or(|new| (&new.cmd, &new.why) != (&old.cmd, &old.why)) {
                        caveats.push(tools::check_changed(old, new));
                    }
                }
                let is_new = |new: &Check| checks.iter().all(|old| old.name != new.name);
                let added: Vec<_> = present.before_done.into_iter().filter(is_new).collect();
                checks.extend(added);
            }
            Err(error) => caveats.push(tools::manifest_broken(&error)),
        }
        let redact = |caveat: &String| state.config.redactor.redact(caveat).into_owned();
        Ok((checks, caveats.iter().map(redact).collect()))
    }

    /// Runs `checks`, and once more if source files changed meanwhile.
    pub(super) async fn judge(
        &self,
        checks: Vec<Check>,
        changed: &Changed,
        purpose: Purpose,
    ) -> Result<Outcome, VerifyError> {
        if checks.is_empty() {
            return Ok(Outcome::new(Vec::new()));
        }
        self.state().hints.reset();
        self.wake.notify(usize::MAX);
        self.may_run(&checks).await.map_err(VerifyError::Refused)?;
        let _progress = Progress(self);
        let _checking = self.checking.lock().await;
        let _turn = self.project_turn().await;
        self.recall();
        let remembered = self.state().memory.clone();

        // What changes in both runs is a check's own product, unless another process may write it.
        let is_alone = !self.state().background.may_have_written();
        let Attempt { mut outcome, mut suspects, created } =
            self.attempt(&checks, changed, purpose).await;
        if !suspects.is_empty() {
            let caveat = tools::ran_again(&suspects);
            self.tell(Level::Info, caveat.clone());
            let mut again = self.attempt(&checks, changed, purpose).await;
            let products = &mut self.state().memory.products;
            if is_alone {
                products.learn(suspects.intersection(&again.suspects));
                // Some checks give each run's report a new name.
                let kinds: BTreeSet<_> =
                    created.iter().map(|it| (it.parent(), it.extension())).collect();
                let is_renamed = |it: &PathBuf| {
                    again.created.contains(it) && kinds.contains(&(it.parent(), it.extension()))
                };
                again.suspects.retain(|path| is_source(path) || !is_renamed(path));
            }
            again.suspects.retain(|path| !products.contains(path));
            (outcome, suspects) = (again.outcome, again.suspects);
            outcome.caveats.push(if suspects.is_empty() {
                caveat
            } else {
                tools::stale(&suspects)
            });
        }
        if suspects.is_empty() {
            self.take_in(&outcome.results, purpose);
        } else {
            outcome.status = Status::Stale;
        }

        let memory = self.state().memory.clone();
        let store = || self.workspace.remember(&memory.encode()?);
        match (memory != remembered).then(store) {
            Some(Err(error)) if purpose == Purpose::Accept => {
                self.state().memory = remembered;
                Err(VerifyError::Remember(error))
            }
            _ => Ok(outcome),
        }
    }

    async fn project_turn(&self) -> Box<dyn Send + Sync> {
        let mut announced = false;
        loop {
            if let Some(turn) = self.workspace.try_turn() {
                return turn;
            }
            if !std::mem::replace(&mut announced, true) {
                (self.listener)(Event::Queued);
            }
            self.host.clock().sleep_until(self.host.now() + TURN_POLL).await;
        }
    }

    pub(super) fn gate_for(&self, checks: Vec<Check>, config: &Config) -> Gate {
        let gate = Gate::in_project(self.workspace(), checks, config);
        gate.within(self.workspace.root()).reporting_to(self.workspace.report_file())
    }

    async fn attempt(&self, checks: &[Check], changed: &Changed, purpose: Purpose) -> Attempt {
        self.catch_up(&self.scan_turn().await).await;
        let (config, tree) = (self.config(), self.tree());
        self.workspace.before_checks().await;
        let gate = self.gate_for(checks.to_vec(), &config);
        let gate = {
            let mut state = self.state();
            state.reusable.take_if(|(judged, _)| Some(*judged) != tree);
            let reusable = state.reusable.clone().filter(|_| purpose == Purpose::Stop);
            gate.known(state.memory.known.clone())
                .accepting(purpose == Purpose::Accept)
                .reusing(reusable.map(|(_, results)| results).unwrap_or_default())
                .favouring(changed.paths().iter().map(|it| it.display().to_string()).collect())
        };
        let mut outcome = drive(&self.host, gate, &Around { session: self, shown: true }).await;

        let scan = self.scan_after_checks(&self.scan_turn().await).await;
        let is_unscanned = scan.changed == Changed::Unknown;
        let mut suspects = scan.changed.without(&config.exclude).paths().clone();
        let mut products = self.state().memory.products.clone();
        suspects.retain(|path| !products.contains(path));
        let created: BTreeSet<_> = suspects.intersection(&scan.created).cloned().collect();
        let own_work = self.without_peers(&created);
        products.learn(&own_work);
        suspects.retain(|path| !products.contains(path));

        if outcome.is_green() {
            outcome.caveats.extend(is_unscanned.then(|| tools::UNSCANNED.to_owned()));
            outcome
                .caveats
                .extend((!own_work.is_empty()).then(|| tools::taken_for_products(&own_work)));
        }
        let mut state = self.state();
        state.memory.products = products;
        if !suspects.is_empty() {
            state.reusable = None;
        }
        Attempt { outcome, suspects, created }
    }

    /// Those of the `created` files that are not source, and have no older file of their kind beside
    /// them. A file that has, such as one more translation, may well be the user's.
    fn without_peers(&self, created: &BTreeSet<PathBuf>) -> BTreeSet<PathBuf> {
        let products = self.state().memory.products.clone();
        let folders: BTreeSet<_> = created.iter().filter_map(|file| file.parent()).collect();
        let files_in = |folder: &Path| self.workspace.list(&folder.to_string_lossy());
        let all = folders
            .into_iter()
            .flat_map(|folder| files_in(folder).into_iter().map(|name| folder.join(name)));
        let older: Vec<_> =
            all.filter(|file| !created.contains(file) && !products.contains(file)).collect();
        let kinds: BTreeSet<_> =
            older.iter().filter_map(|it| Some((it.parent(), it.extension()?))).collect();
        let has_peer =
            |it: &Path| it.extension().is_some_and(|kind| kinds.contains(&(it.parent(), kind)));
        created.iter().filter(|file| !is_source(file) && !has_peer(file)).cloned().collect()
    }

    /// Draws the consequences of results that hold for the present tree.
    fn take_in(&self, results: &[CheckResult], purpose: Purpose) {
        let tree = self.tree();
        let mut state = self.state();
        let mut reusable = state.reusable.take().map(|(_, earlier)| earlier).unwrap_or_default();
        for result in results {
            if !reusable.contains(result) {
                state.memory.known.forget_fixed(result);
            }
            if purpose == Purpose::Accept {
                state.memory.known.accept(result);
            }
            reusable.retain(|earlier| earlier.check.name != result.check.name);
            if result.failure().is_none_or(|failure| failure.pruned.kind == Kind::Code) {
                reusable.push(result.clone());
            }
        }
        state.reusable = tree.map(|tree| (tree, reusable));
        drop(state);
        for result in results.iter().filter(|result| result.failure().is_none()) {
            (self.listener)(Event::Cleared(result.check.name.clone()));
        }
    }

    /// Makes the outcome of a whole gate the session's standing.
    pub(super) fn conclude(&self, outcome: &Outcome) {
        self.set_standing(tools::standing(outcome));
        if outcome.is_green() {
            let tree = self.tree();
            self.state().vouched = tree;
            // A fast check that is not part of the gate has been overtaken by it.
            let fast =
                self.state().checks.iter().flat_map(|it| it.after_edit.clone()).collect::<Vec<_>>();
            let (gate, _) = self.gate_checks().unwrap_or_default();
            for check in fast.into_iter().filter(|fast| gate.iter().all(|it| it.name != fast.name))
            {
                (self.listener)(Event::Cleared(check.name));
            }
        }
    }
}
