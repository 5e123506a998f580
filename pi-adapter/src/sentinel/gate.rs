//! Running the gate when the agent stops, and bringing its message to the agent.

use std::time::SystemTime;

use sentinel_core::Decision;
use serde_json::{Value, json};

use super::binding::{NAME, Sentinel};
use crate::protocol::{Action, Delivery, Message, Reaction, from_json, to_json};

const NOTE: &str = "sentinelNote";

impl Sentinel {
    pub async fn run_gate(&self) {
        let message = self.unless_cancelled(self.gate()).await;
        self.pending.replace(message.flatten());
    }

    pub fn hand_over_pending(&self) -> Reaction {
        match self.pending.take() {
            // Print mode gives the agent's answer only if that is the last message.
            Some((note, false)) if !self.context.session.has_ui => {
                self.context.keep(NOTE, to_json(note));
                Reaction::default()
            }
            Some((message, resume)) => {
                Reaction { messages: vec![message], resume, ..Reaction::default() }
            }
            None => Reaction::default(),
        }
    }

    pub fn deliver_kept_note(&self) {
        if let Some(message) = from_json(self.context.keep(NOTE, Value::Null)) {
            self.context.act(Action::Send { message, delivery: Delivery::Show });
        }
    }

    /// Gives the message for the agent, and whether it is to go on.
    async fn gate(&self) -> Option<(Message, bool)> {
        let waiting = self.context.is_waiting_since_prompt();
        let stop = self.session.stopped(waiting).await;
        // What is awaited may yet change files.
        self.deferred.set(waiting || stop.decision == Decision::NotYet);
        stop.outcome.iter().for_each(|outcome| self.announce(outcome, true));

        let attempt =
            if let Decision::SendBack { attempt } = stop.decision { Some(attempt) } else { None };
        let message = stop.message?;
        let details = json!({
            "kind": if attempt.is_some() { "repair" } else { "stopped" },
            "step": message.check,
            "attempt": attempt,
            "at": self.now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_millis() as u64,
        });
        Some((
            Message {
                custom_type: NAME.into(),
                content: self.context.clean(message.text),
                details,
            },
            attempt.is_some(),
        ))
    }

    pub fn drop_pending(&self) {
        match self.pending.take() {
            Some((_, true)) => self.session.undelivered(),
            Some((message, false)) => {
                self.context.act(Action::Send { message, delivery: Delivery::NextPrompt })
            }
            None => {}
        }
    }

    /// A wait that is cancelled wakes nobody, so the gate that it held up has to run by itself.
    pub async fn run_deferred_gates(&self) {
        loop {
            let changed = self.context.waits_changed.notified();
            if !self.deferred.get() || self.busy.get() || self.context.is_waiting_since_prompt() {
                changed.await;
                continue;
            }
            self.deferred.set(false);
            if let Some(Some((message, resume))) = self.unless_cancelled(self.gate()).await {
                let delivery = if resume { Delivery::Wake } else { Delivery::Show };
                self.context.act(Action::Send { message, delivery });
            }
            if !self.busy.get() {
                self.report_background(true);
                self.session.settled().await;
            }
            self.flush();
        }
    }

    /// Once the run is over, only the processes that are awaited still count as its own.
    pub fn report_background(&self, settled: bool) {
        let is_over = settled && !self.context.is_waiting_since_prompt();
        self.session
            .background(self.context.engines().iter().any(|it| it.has_awaited_process(!is_over)));
    }
}
