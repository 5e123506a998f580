//! Wake-ups on their way to the agent.

use std::sync::Arc;
use std::time::Duration;

use host_core::sync::Shared;
use serde_json::Value;

use crate::{Host, Time};

/// How long the first notice waits for others to travel with.
const WINDOW: Duration = Duration::from_secs(2);
const FULL_AT: usize = 100;

/// Holds notices until the host confirms that the agent has them. Clones share it, so watches,
/// monitors and the host itself can post to one.
///
/// Only [`due`](Self::due) needs a clock; the rest is a pure state machine.
///
/// ```
/// use std::time::Duration;
/// use watch_core::{Notice, Outbox, Time};
///
/// let outbox = Outbox::new();
/// outbox.post(Time::ZERO, Notice::new("build", "done", "The build is done."));
/// assert_eq!(outbox.due_at(), Time::ZERO + Duration::from_secs(2));
///
/// let lost = outbox.take().unwrap();
/// outbox.retry(lost.id);
/// let delivered = outbox.take().unwrap();
/// outbox.acknowledge(delivered.id);
/// assert!(outbox.is_empty());
/// ```
#[derive(Clone, Debug, Default)]
pub struct Outbox(Arc<Shared<State>>);

/// One thing that the agent must be told.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Notice {
    /// Who posted it, such as `watch` or `monitor`.
    pub kind: &'static str,
    /// The id of the watch or the monitor that has ended, if one has.
    pub ended: Option<String>,
    /// One line, for a person.
    pub summary: String,
    /// What the model reads.
    pub text: String,
    /// The same facts, for a program.
    pub details: Value,
}

/// Notices that travel in one message.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Delivery {
    /// To be given to [`Outbox::acknowledge`] or [`Outbox::retry`].
    pub id: DeliveryId,
    /// Oldest first; never empty.
    pub notices: Vec<Notice>,
}

/// Names a [`Delivery`]. It converts to and from a number, for a host in another process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DeliveryId(u64);

#[derive(Debug, Default)]
struct State {
    held: Vec<Held>,
    deliveries: u64,
}

#[derive(Debug)]
struct Held {
    notice: Notice,
    posted: Time,
    sent_in: Option<DeliveryId>,
}

impl Notice {
    /// A notice with no details.
    pub fn new(kind: &'static str, summary: impl Into<String>, text: impl Into<String>) -> Self {
        Self { kind, ended: None, summary: summary.into(), text: text.into(), details: Value::Null }
    }

    /// Sets what has ended.
    #[must_use]
    pub fn ending(mut self, id: impl ToString) -> Self {
        self.ended = Some(id.to_string());
        self
    }

    /// Sets the details.
    #[must_use]
    pub fn details(mut self, details: Value) -> Self {
        self.details = details;
        self
    }
}

impl Delivery {
    /// The message for the model.
    pub fn text(&self) -> String {
        self.notices.iter().map(|notice| notice.text.as_str()).collect::<Vec<_>>().join("\n\n")
    }
}

impl Outbox {
    /// An empty outbox.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a notice. None is ever refused: new work is, while the outbox [is full](Self::is_full).
    pub fn post(&self, now: Time, notice: Notice) {
        self.0.update(|state| state.held.push(Held { notice, posted: now, sent_in: None }));
    }

    /// When to [`take`](Self::take): 2 s after the oldest unsent notice, or never.
    pub fn due_at(&self) -> Time {
        self.0.lock().due_at()
    }

    /// Resolves at [`due_at`](Self::due_at), whenever that comes to be.
    pub async fn due(&self, host: &Host) {
        loop {
            let due = self.due_at();
            if host.until(due, self.0.when(|state| state.due_at() != due)).await.is_none() {
                return;
            }
        }
    }

    /// All unsent notices, due or not. They are kept until the delivery is acknowledged.
    pub fn take(&self) -> Option<Delivery> {
        self.0.update(|state| {
            state.deliveries += 1;
            let (id, mut notices) = (DeliveryId(state.deliveries), Vec::new());
            for held in state.held.iter_mut().filter(|held| held.sent_in.is_none()) {
                held.sent_in = Some(id);
                notices.push(held.notice.clone());
            }
            (!notices.is_empty()).then_some(Delivery { id, notices })
        })
    }

    /// The agent has this delivery.
    pub fn acknowledge(&self, id: DeliveryId) {
        self.0.update(|state| state.held.retain(|held| held.sent_in != Some(id)));
    }

    /// This delivery was lost, so its notices are unsent again.
    pub fn retry(&self, id: DeliveryId) {
        self.0.update(|state| {
            for held in &mut state.held {
                held.sent_in.take_if(|sent_in| *sent_in == id);
            }
        });
    }

    /// Drops the unsent notices of one kind, which no longer concern the agent.
    pub fn withdraw(&self, kind: &str) {
        self.0.update(|state| {
            state.held.retain(|held| held.notice.kind != kind || held.sent_in.is_some())
        });
    }

    /// Whether every notice has been acknowledged.
    pub fn is_empty(&self) -> bool {
        self.0.lock().held.is_empty()
    }

    /// Whether it holds 100 notices or more.
    pub fn is_full(&self) -> bool {
        self.0.lock().held.len() >= FULL_AT
    }
}

impl State {
    fn due_at(&self) -> Time {
        let oldest = self.held.iter().find(|held| held.sent_in.is_none());
        oldest.map_or(Time::NEVER, |held| held.posted + WINDOW)
    }
}

impl From<u64> for DeliveryId {
    fn from(number: u64) -> Self {
        Self(number)
    }
}

impl From<DeliveryId> for u64 {
    fn from(id: DeliveryId) -> Self {
        id.0
    }
}
