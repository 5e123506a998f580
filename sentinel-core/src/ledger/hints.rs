//! The fast checks that follow an edit.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::checking::{Checking, Purpose};
use super::{Ledger, Ticket, Work};
use crate::known::Accepted;
use crate::prune::hash_words;
use crate::{Changed, Check, Kind, Message, Outcome, tools};

/// After so many, edits no longer wait for checks that never end in time.
const MAX_OVERRUNS: u32 = 2;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Hints {
    /// Files edited since the last run began.
    edited: BTreeSet<PathBuf>,
    /// Whether a run is under way and still wanted.
    #[serde(skip)]
    is_running: bool,
    /// The files of that run.
    #[serde(skip)]
    checked: BTreeSet<PathBuf>,
    /// Whether runs are left to a later process.
    #[serde(skip)]
    is_put_off: bool,
    /// How many runs in a row have outlasted their process.
    #[serde(default)]
    overruns: u32,
    /// The newest failure and its parts, until a tool's result takes it along.
    waiting: Option<(Message, Vec<String>)>,
    /// The parts of the failure that the agent has last been told of.
    told: Vec<String>,
}

impl Hints {
    /// The gate or a new prompt has overtaken what is pending.
    pub fn call_off(&mut self) {
        *self = Self { is_put_off: self.is_put_off, ..Self::default() };
    }

    /// Leaves what is pending, and any run that is under way, to the next process.
    #[cfg(all(feature = "disk", unix))]
    pub fn put_off(&mut self) {
        self.is_put_off = true;
        if std::mem::take(&mut self.is_running) {
            self.edited.append(&mut self.checked);
        }
    }

    /// The process is about to end, and any run with it.
    #[cfg(all(feature = "disk", unix))]
    pub fn give_up(&mut self) {
        self.overruns += u32::from(std::mem::take(&mut self.is_running));
        self.is_put_off = true;
    }
}

impl Ledger {
    pub(super) fn want_hint(&mut self, file: PathBuf) {
        let is_wanted = !self.saved.is_off && self.saved.hints.overruns < MAX_OVERRUNS;
        if is_wanted && !self.fast_checks(&Changed::from_iter([&file])).is_empty() {
            self.saved.hints.edited.insert(file);
        }
    }

    /// Parallel edits share one run, which begins after the last of them.
    pub fn is_hint_due(&self) -> bool {
        let hints = &self.saved.hints;
        !hints.edited.is_empty() && !hints.is_put_off && !self.saved.span.is_editing()
    }

    pub fn is_hint_running(&self) -> bool {
        self.saved.hints.is_running
    }

    pub fn is_hint_coming(&self) -> bool {
        self.is_hint_due() || (self.is_hint_running() && !self.saved.span.is_editing())
    }

    pub fn run_hint(&mut self) -> Ticket {
        self.saved.hints.checked = std::mem::take(&mut self.saved.hints.edited);
        let edited = Changed::Paths(self.saved.hints.checked.clone());
        let mut run = Checking::new(self.new_ticket(), Purpose::Hint, edited);
        run.checks = self.fast_checks(&run.changed);
        run.next = Some(Work::Admit { checks: run.checks.clone(), is_gate: false });
        self.saved.hints.is_running = true;
        self.begin_checking(run)
    }

    pub fn take_hint(&mut self) -> Option<Message> {
        let (message, gist) = self.saved.hints.waiting.take()?;
        self.saved.hints.told = gist;
        Some(message)
    }

    fn fast_checks(&self, edited: &Changed) -> Vec<Check> {
        let checks = self.checks().into_iter().flat_map(|checks| &checks.after_edit);
        checks.filter(|check| edited.concerns(check)).cloned().collect()
    }

    /// `None` if the checks were refused, of which the gate tells the user.
    pub(super) fn offer_hint(&mut self, outcome: Option<Outcome>) {
        let is_wanted = std::mem::take(&mut self.saved.hints.is_running);
        let Some(outcome) = outcome.filter(|_| is_wanted) else { return };
        self.saved.hints.overruns = 0;
        let mut newest = None;
        for result in &outcome.results {
            let Some(failure) = result.failure() else { continue };
            if failure.pruned.kind != Kind::Code {
                self.warn_once(tools::hint_could_not_run(result, &self.setup.config));
                continue;
            }
            let name = &result.check.name;
            let parts = Accepted::default().with(&result.evidence);
            let mut gist: Vec<_> =
                parts.named().map(|it| format!("{name} {}", it.fingerprint)).collect();
            if failure.pruned.failures.is_none() {
                gist = failure
                    .pruned
                    .text
                    .lines()
                    .map(|line| format!("{name} {}", hash_words([line])))
                    .collect();
            }
            let text = tools::hint(result, !self.saved.hints.edited.is_empty());
            newest = Some((Message { text, check: Some(name.clone()) }, gist));
        }
        let hints = &mut self.saved.hints;
        // A list that has only shrunk is no news.
        let is_news = |gist: &[String]| gist.iter().any(|part| !hints.told.contains(part));
        match newest {
            Some((_, gist)) if !is_news(&gist) => (hints.waiting, hints.told) = (None, gist),
            None => (hints.waiting, hints.told) = (None, Vec::new()),
            newest => hints.waiting = newest,
        }
    }
}
