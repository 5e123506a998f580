//! The fast checks that follow an edit.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use futures_lite::future;

use super::verify::Around;
use super::{Message, Session, State};
use crate::driver::drive;
use crate::{Changed, Check, Failures, Kind, Outcome, Workspace, tools};

/// How long an edit's result waits for the checks.
const PATIENCE: Duration = Duration::from_secs(10);
const MAX_LINES: usize = 12;

#[derive(Default)]
pub(super) struct Hints {
    /// Files edited since the last run began.
    pub edited: BTreeSet<PathBuf>,
    running: bool,
    /// Raised to call off the run in progress.
    epoch: u64,
    /// The newest failure, until a tool's result takes it along.
    waiting: Option<(Message, Gist)>,
    /// The failure that the agent has last been told of.
    told: Option<Gist>,
}

/// What makes two failures the same to the agent.
#[derive(Clone, PartialEq)]
enum Gist {
    Split(String, Failures),
    Text(String, String),
}

impl Hints {
    /// Calls off what is pending: the gate or a new prompt has overtaken it.
    pub fn reset(&mut self) {
        *self = Self { epoch: self.epoch + 1, ..Self::default() };
    }
}

impl State {
    fn fast_checks(&self) -> Vec<Check> {
        let edited = Changed::Paths(self.hints.edited.clone());
        let checks = self.checks.iter().flat_map(|checks| &checks.after_edit);
        checks.filter(|check| edited.concerns(check)).cloned().collect()
    }
}

impl<W: Workspace> Session<W> {
    pub(super) async fn hint(&self, edited: bool) -> Option<Message> {
        // Of parallel edits, only the last waits, for the one run that they share.
        let should_wait = {
            let state = self.state();
            edited
                && !state.spans.is_editing()
                && (state.hints.running || !state.fast_checks().is_empty())
        };
        if should_wait {
            let done =
                self.wait_until(|state| !state.hints.running && state.hints.edited.is_empty());
            self.host.until(self.host.now() + PATIENCE, done).await;
        }
        let hints = &mut self.state().hints;
        let (message, gist) = hints.waiting.take()?;
        hints.told = Some(gist);
        Some(message)
    }

    pub(super) async fn run_hints(&self) {
        loop {
            self.wait_until(|state| !state.hints.edited.is_empty() && !state.spans.is_editing())
                .await;
            let (checks, edited, epoch) = {
                let mut state = self.state();
                let checks = state.fast_checks();
                state.hints.running = !checks.is_empty();
                (checks, std::mem::take(&mut state.hints.edited), state.hints.epoch)
            };
            if !checks.is_empty() {
                let called_off = self.wait_until(|state| state.hints.epoch != epoch);
                future::or(called_off, self.run_fast_checks(checks, &edited)).await;
                self.state().hints.running = false;
            }
            self.wake.notify(usize::MAX);
        }
    }

    async fn run_fast_checks(&self, checks: Vec<Check>, edited: &BTreeSet<PathBuf>) {
        // The gate tells the user of a refusal.
        if self.may_run(&checks).await.is_err() {
            return;
        }
        let _checking = self.checking.lock().await;
        let mut config = (*self.config()).clone();
        config.max_trace_lines = config.max_trace_lines.min(MAX_LINES);
        let known = self.state().memory.known.clone();
        let gate = self.gate_for(checks, &config).known(known);
        let gate = gate.favouring(edited.iter().map(|it| it.display().to_string()).collect());
        let outcome = drive(&self.host, gate, &Around { session: self, shown: false }).await;

        let turn = self.scan_turn().await;
        if !self.state().spans.is_open() {
            self.scan_after_checks(&turn).await;
        }
        self.offer(&outcome);
    }

    fn offer(&self, outcome: &Outcome) {
        let mut newest = None;
        for result in &outcome.results {
            let name = result.check.name.clone();
            let Some(failure) = result.failure() else { continue };
            if failure.pruned.kind != Kind::Code {
                self.warn_once(tools::hint_could_not_run(result));
                continue;
            }
            let gist = match failure.pruned.failures.clone() {
                Some(failures) => Gist::Split(name.clone(), failures),
                None => Gist::Text(name.clone(), failure.pruned.text.clone()),
            };
            let overtaken = !self.state().hints.edited.is_empty();
            let message = Message { text: tools::hint(result, overtaken), check: Some(name) };
            newest = Some((message, gist));
        }
        let hints = &mut self.state().hints;
        hints.told.take_if(|_| newest.is_none());
        hints.waiting = newest.filter(|(_, gist)| hints.told.as_ref() != Some(gist));
    }
}
