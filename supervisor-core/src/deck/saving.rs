//! Keeping each wait's file in step with it, until the conversation holds its outcome.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use host_core::epoch_millis;
use sentinel_core::Level;

use super::core::Core;
use super::state::State;
use crate::store::{Claim, Record, Stage, Store, VERSION};
use crate::{Outcome, WaitId};

const LABEL_CHARS: usize = 200;
/// A host tells of a message just before it stores it.
const UNTIL_STORED: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(super) struct Saved {
    /// Absent if waits do not outlive this deck.
    pub store: Option<Store>,
    pub transcript: Option<String>,
    pub held: Vec<Held>,
    /// The waits that were in the store at the start, until they have been looked at.
    pub found: Vec<WaitId>,
    /// Raising it has the store looked through again.
    pub rescans: u64,
    /// The deck is ending. The waits that end with it stay in the store as they are.
    pub is_frozen: bool,
    has_warned: bool,
}

/// A saved wait that is this deck's to run.
pub(super) struct Held {
    claim: Claim,
    record: Record,
    /// Whether the host has said that its outcome arrived.
    is_delivered: bool,
}

impl Saved {
    /// Whether the next deck would take up `wait` if this process died now.
    pub fn has(&self, wait: &WaitId) -> bool {
        self.found.contains(wait)
            || self.held.iter().any(|held| !held.is_delivered && held.record.wait() == *wait)
    }

    pub fn has_file(&self, path: &std::path::Path) -> bool {
        self.held.iter().any(|held| held.claim.path() == path)
    }

    fn deliveries(&self) -> Vec<String> {
        let delivered = self.held.iter().filter(|held| held.is_delivered);
        delivered.filter_map(|held| held.delivery().cloned()).collect()
    }
}

impl Held {
    fn delivery(&self) -> Option<&String> {
        if let Stage::Ended { delivery, .. } = &self.record.stage {
            delivery.as_ref()
        } else {
            None
        }
    }

    fn outcome_id(&self) -> Option<&String> {
        if let Stage::Ended { outcome_id, .. } = &self.record.stage {
            Some(outcome_id)
        } else {
            None
        }
    }
}

fn ended(outcome: &Outcome, delivery: Option<&String>) -> Stage {
    Stage::Ended {
        outcome_id: outcome.id.clone(),
        summary: outcome.summary.clone(),
        text: outcome.text.clone(),
        details: outcome.details.clone(),
        delivery: delivery.cloned(),
    }
}

impl Core {
    /// Where in the conversation a wait that is created now belongs, if waits are saved.
    pub async fn position(&self) -> Option<String> {
        self.state.lock().saved.store.as_ref()?;
        self.harness.position().await
    }

    /// Saves a wait that has just been created.
    pub fn save_wait(&self, wait: WaitId, label: &str, position: Option<String>, stage: Stage) {
        let (store, transcript) = {
            let saved = &self.state.lock().saved;
            (saved.store.clone().filter(|_| !saved.is_frozen), saved.transcript.clone())
        };
        let Some(store) = store else { return };
        let record = Record {
            version: VERSION,
            engine: wait.0,
            id: wait.1,
            label: self.clean(label).one_line().clip_end(LABEL_CHARS),
            created_at: epoch_millis(self.host.clock().wall()),
            transcript,
            position,
            stage,
        };
        match store.create(&record) {
            Ok(claim) => self.hold_saved(claim, record),
            Err(error) => self.warn_unsaved(&error),
        }
    }

    /// Takes charge of the file of a wait that the engines or the supervisor already have.
    pub fn hold_saved(&self, claim: Claim, record: Record) {
        // The supervisor must know it first, or it would be taken for cancelled.
        self.sync_waits();
        self.state.update(|state| {
            if !state.saved.is_frozen {
                state.saved.held.push(Held { claim, record, is_delivered: false });
            }
        });
        self.publish();
    }

    /// Notes whether the host's rules have refused the last query of `wait`.
    pub fn note_refusal(&self, wait: &WaitId, has_refused: bool) {
        let written = self.state.lock().saved.held.iter_mut().try_for_each(|held| {
            let is_its = held.record.wait() == *wait;
            match &mut held.record.stage {
                Stage::Polling { is_refused, .. } if is_its && *is_refused != has_refused => {
                    *is_refused = has_refused;
                    held.claim.write(&held.record)
                }
                _ => Ok(()),
            }
        });
        written.unwrap_or_else(|error| self.warn_unsaved(&error));
    }

    /// Writes what has changed. It precedes each delivery, so that a later deck can ask after that.
    pub fn save_changes(&self) {
        if self.state.lock().saved.held.is_empty() {
            return;
        }
        self.state.update(update_files).unwrap_or_else(|error| self.warn_unsaved(&error));
    }

    /// Removes the files of the outcomes that the conversation is seen to hold.
    pub async fn forget_delivered(&self) {
        let deliveries = self.state.lock().saved.deliveries();
        for delivery in deliveries {
            if self.harness.has_received(&delivery).await {
                self.state.update(|state| {
                    let done =
                        state.saved.held.extract_if(.., |it| it.delivery() == Some(&delivery));
                    done.for_each(|held| held.claim.remove());
                });
            }
        }
    }

    /// Does so without waiting for the end of the run, since another window cannot ask this one.
    pub async fn keep_forgetting(&self) {
        let mut asked = Vec::new();
        loop {
            self.state
                .when(|state| state.saved.deliveries().iter().any(|it| !asked.contains(it)))
                .await;
            asked = self.state.lock().saved.deliveries();
            self.host.clock().sleep_until(self.host.now() + UNTIL_STORED).await;
            self.forget_delivered().await;
        }
    }

    /// Leaves the saved waits to the next deck.
    pub fn release_saved(&self) {
        self.state.update(|state| {
            state.saved.is_frozen = true;
            state.saved.held.clear();
            state.saved.found.clear();
        });
    }

    /// Removes the saved waits, and saves no more.
    pub fn discard_saved(&self) {
        self.state.update(|state| {
            state.saved.store = None;
            state.saved.held.drain(..).for_each(|held| held.claim.remove());
        });
    }

    fn warn_unsaved(&self, error: &io::Error) {
        if !std::mem::replace(&mut self.state.lock().saved.has_warned, true) {
            let text =
                format!("Deckwatch cannot save its waits, so they end with this session: {error}");
            self.notify(Level::Warning, text);
        }
    }
}

fn update_files(State { supervisor, saved, .. }: &mut State) -> io::Result<()> {
    let mut written = Ok(());
    let mut taken: Vec<_> = saved.held.iter().filter_map(Held::outcome_id).cloned().collect();
    let over = saved.held.extract_if(.., |held| {
        let wait = held.record.wait();
        let is_its = |outcome: &Outcome| match held.outcome_id() {
            Some(id) => outcome.id == *id,
            None => outcome.wait.as_ref() == Some(&wait) && !taken.contains(&outcome.id),
        };
        let Some((outcome, delivery)) = supervisor.letters().find(|(outcome, _)| is_its(outcome))
        else {
            held.is_delivered = held.delivery().is_some();
            let is_running =
                held.outcome_id().is_none() && supervisor.waits().any(|it| *it == wait);
            return !is_running && !held.is_delivered;
        };
        if held.outcome_id().is_none() || held.delivery() != delivery {
            taken.push(outcome.id.clone());
            held.record.stage = ended(outcome, delivery);
            if let Err(error) = held.claim.write(&held.record) {
                written = Err(error);
            }
        }
        false
    });
    over.for_each(|held| held.claim.remove());
    written
}

/// Lives as long as the driver. Without that the waits stop, which must not look like their end.
pub(super) struct ReleaseOnDrop(pub Arc<Core>);

impl Drop for ReleaseOnDrop {
    fn drop(&mut self) {
        self.0.release_saved();
    }
}
