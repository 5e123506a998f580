//! Giving events to the supervisor, and doing what it says.

use std::collections::VecDeque;

use host_core::sync::lock;
use text_core::Redacted;

use super::core::Core;
use crate::{Effect, Engine, Event, Kept, Message, Topic, Update};

/// What the effects of one event leave for the host.
#[derive(Default)]
pub(super) struct Reaction {
    pub block: Option<Redacted>,
    pub messages: Vec<Message>,
    pub goes_on: bool,
    pub waits: bool,
}

impl Core {
    /// Does the effects of `event` that take no time, and gives the others.
    pub fn feed(&self, event: Event) -> Vec<Effect> {
        let mut effects = self.state.update(|state| state.supervisor.handle(self.now(), event));
        effects.retain(|effect| {
            match effect {
                Effect::CancelChecks => self.cancel_checks(),
                Effect::TakeBackRound => drop(self.with_sentinel(|session| session.undelivered())),
                Effect::Supersede(check) => {
                    let text = self.clean(sentinel_core::tools::superseded(check));
                    self.harness.update(Update::Superseded { check: check.clone(), text });
                }
                Effect::Warn(text) => self.notify(sentinel_core::Level::Warning, text),
                Effect::Fail(engine) => self.fail(*engine),
                _ => return true,
            }
            false
        });
        self.publish();
        effects
    }

    pub async fn handle(&self, event: Event) -> Reaction {
        self.sync_waits();
        let (mut effects, mut reaction) = (VecDeque::from(self.feed(event)), Reaction::default());
        while let Some(effect) = effects.pop_front() {
            let answer = self.perform(effect, &mut reaction).await;
            effects.extend(answer.into_iter().flat_map(|event| self.feed(event)));
        }
        self.publish();
        reaction
    }

    /// Gives the event that answers `effect`, if any.
    async fn perform(&self, effect: Effect, reaction: &mut Reaction) -> Option<Event> {
        match effect {
            Effect::Block(reason) => reaction.block = Some(reason),
            Effect::Tell(message) => reaction.messages.push(message),
            Effect::Continue => reaction.goes_on = true,
            Effect::Wait => reaction.waits = true,
            Effect::SaveFiles { id, writes } => drop(self.save_files(&id, writes).await),
            Effect::RecordFiles { id, succeeded } => {
                let hint = self.record_files(&id, succeeded).await?;
                let shown = hint.check().map(|check| Event::FailureShown(check.to_owned()));
                reaction.messages.push(hint);
                return shown;
            }
            Effect::RunGate { waiting } => return self.run_gate(waiting).await,
            Effect::CloseRun => drop(self.close_run().await),
            Effect::Deliver { message, wake } => {
                // The next deck would not know of it, and deliver it again.
                let is_ending = self.state.lock().saved.is_frozen;
                if is_ending || !self.harness.deliver(&message, wake).await {
                    return Some(Event::Refused(message));
                }
                // One that starts a turn counts only once the conversation is seen to hold it.
                if let (Topic::Outcomes { delivery, .. }, false) = (message.topic, wake) {
                    return Some(Event::Received(delivery));
                }
            }
            Effect::CancelChecks
            | Effect::TakeBackRound
            | Effect::Supersede(_)
            | Effect::Warn(_)
            | Effect::Fail(_) => {}
        }
        None
    }

    /// Tells the host what it must keep, if that has changed.
    pub fn publish(&self) {
        self.save_changes();
        let mut published = lock(&self.published);
        let mut kept = published.0.clone();
        if let Some((Engine::Sentinel, session)) = &self.files {
            kept.is_gate_owed = session.is_owed();
        }
        {
            let state = self.state.lock();
            let is_of_gate = |note: &&Message| {
                matches!(note.topic, Topic::GaveUp { .. } | Topic::Unverified { .. })
            };
            let note = state.supervisor.notes().iter().rfind(is_of_gate).cloned();
            kept = Kept {
                note,
                is_lookout_off: state.lookout.is_switched_off,
                is_gate_off: state.gate.is_switched_off,
                ..kept
            };
            if state.is_closed {
                return;
            }
        }
        if published.0 != kept {
            self.harness.update(Update::Kept(kept.clone()));
            published.0 = kept;
        }
        // The waits that stop with the deck are not lost.
        if self.state.lock().saved.is_frozen {
            return;
        }
        let updates = [(true, Update::IfLost as fn(_) -> _), (false, Update::IfStopped)];
        for ((is_restarted, update), told) in updates.into_iter().zip(&mut published.1) {
            let message = self.if_lost(is_restarted);
            let text = message.as_ref().map(|message| message.text.clone());
            if std::mem::replace(told, text) != *told {
                self.harness.update(update(message));
            }
        }
    }
}
