//! Bringing the one outbox of watches and monitors to the agent.
//!
//! Escape empties Pi's own queue without a word, so nothing is ever put there. While the agent is
//! busy, notices stay in the outbox, and join the run just before it would settle.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::{Duration, UNIX_EPOCH};

use serde_json::{Value, json};
use tokio::sync::Notify;
use watch_core::{Delivery, Notice, Outbox};

use crate::context::Context;
use crate::protocol::{Event, Level, Message, Reaction, wire};

pub const WATCH_CARD: &str = "pi-watch";
pub const MONITOR_CARD: &str = "pi-monitor:notification";
const WATCH: &str = watch_core::tools::NOTICE_KIND;
const MONITOR: &str = monitor_core::tools::NOTICE_KIND;
/// Pi can be busy without a run, as when it compacts.
const TRY_AGAIN_AFTER: Duration = Duration::from_secs(1);
const DOUBT_BUSY_AFTER: Duration = Duration::from_secs(10);

wire! {
    #[serde(tag = "type")]
    pub enum CourierAction {
        /// The reply is false if Pi is busy, and then nothing was sent.
        Deliver {
            custom_type: String,
            #[cfg_attr(test, ts(type = "string"))]
            content: text_core::Redacted,
            details: Value,
            wake: bool,
        },
        /// The reply is whether the transcript has the message with this `details.delivery`.
        Confirm { delivery: String },
        IsIdle,
    }
}

pub struct Courier {
    pub outbox: Outbox,
    context: Rc<Context>,
    /// Keeps this sidecar's deliveries apart from earlier ones in the same transcript.
    origin: u128,
    /// The engine and id of each wait whose outcome has not reached the agent.
    waits: RefCell<BTreeSet<(&'static str, String)>>,
    /// Deliveries that are not yet known to be in the transcript, and whether each began a run.
    unconfirmed: RefCell<Vec<(Delivery, bool)>>,
    busy: Cell<bool>,
    settled: Notify,
}

impl Courier {
    pub fn of(context: &Rc<Context>) -> Rc<Self> {
        context.shared(|| {
            let (outbox, waits, unconfirmed, busy, settled) = Default::default();
            let now = context.host.clock().wall();
            let origin = now.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis();
            Self { outbox, context: context.clone(), origin, waits, unconfirmed, busy, settled }
        })
    }

    pub fn begin_wait(&self, engine: &'static str, id: &str) {
        let content = format!(
            "The {engine} {id} was lost, because Deckwatch had to restart. Its outcome is unknown and \
             its background commands were stopped. Check the state yourself, and start again if need be."
        );
        let custom_type = if engine == MONITOR { MONITOR_CARD } else { WATCH_CARD }.into();
        let content = self.context.clean(content);
        self.waits.borrow_mut().insert((engine, id.into()));
        self.context.begin_wait(engine, id, Message { custom_type, content, details: json!({}) });
    }

    /// Ends the wait `id` of `engine`, or all of that engine's.
    pub fn end_wait(&self, engine: &str, id: Option<&str>) {
        let is_meant = |wait: &(&str, String)| wait.0 == engine && id.is_none_or(|id| wait.1 == id);
        for (engine, id) in self.waits.borrow_mut().extract_if(.., is_meant) {
            self.context.end_wait(engine, &id);
        }
    }

    /// Wakes an idle agent. Both engines run this, and whichever is first takes the delivery.
    pub async fn run(&self) {
        let host = &self.context.host;
        loop {
            self.outbox.due(host).await;
            if self.busy.get() {
                // A run that fails to start never settles.
                let settled =
                    host.until(host.now() + DOUBT_BUSY_AFTER, self.settled.notified()).await;
                if settled.is_none() && self.ask(CourierAction::IsIdle).await {
                    self.busy.set(false);
                }
            } else if !self.deliver(true).await {
                host.clock().sleep_until(host.now() + TRY_AGAIN_AFTER).await;
            }
        }
    }

    /// Both engines pass every event on; the first of them that is running speaks for both.
    pub async fn event(&self, engine: &str, event: &Event) -> Reaction {
        let mut reaction = Reaction::default();
        match event {
            _ if engine == MONITOR && self.is_running(WATCH) => {}
            Event::Prompt { .. } | Event::AgentStart => self.busy.set(true),
            Event::Message { message } => {
                let is_it = |(delivery, _): &mut (Delivery, _)| {
                    message["details"]["delivery"] == self.key(delivery)
                };
                for (delivery, _) in self.unconfirmed.borrow_mut().extract_if(.., is_it) {
                    self.outbox.acknowledge(delivery.id);
                    self.arrived(&delivery);
                }
            }
            Event::BeforeSettle { outcome } if outcome == "completed" => {
                let was_lost = self.confirm().await;
                if !self.context.session.has_ui {
                    self.hold_the_run().await;
                }
                let is_due = !was_lost && self.outbox.due_at() <= self.context.host.now();
                if let Some(delivery) = is_due.then(|| self.outbox.take()).flatten() {
                    (reaction.messages, reaction.resume) = (vec![self.message(&delivery)], true);
                    self.arrived(&delivery);
                    self.unconfirmed.borrow_mut().push((delivery, false));
                }
            }
            Event::Settled { aborted } => {
                // A wake-up that did not take is shown instead, or it might be tried for ever.
                let failed_to_wake =
                    self.unconfirmed.borrow().iter().any(|(_, began_run)| *began_run);
                self.confirm().await;
                if *aborted || failed_to_wake {
                    self.deliver(false).await;
                }
                self.busy.set(false);
                self.settled.notify_waiters();
            }
            _ => {}
        }
        reaction
    }

    /// Without an interface, Pi exits when the run settles, and a later wake-up would be lost.
    async fn hold_the_run(&self) {
        let open = |(engine, id): &(&str, String)| {
            self.is_running(engine).then(|| format!("{engine} {id}"))
        };
        let open: Vec<_> = self.waits.borrow().iter().filter_map(open).collect();
        if !open.is_empty() {
            self.context
                .notify(Level::Info, format!("Deckwatch: waiting for {}.", open.join(", ")));
            self.outbox.due(&self.context.host).await;
        }
    }

    /// False if Pi was busy.
    async fn deliver(&self, wake: bool) -> bool {
        let Some(delivery) = self.outbox.take() else { return true };
        let Message { custom_type, content, details } = self.message(&delivery);
        self.unconfirmed.borrow_mut().push((delivery.clone(), wake));
        let sent = self.ask(CourierAction::Deliver { custom_type, content, details, wake }).await;
        if !(sent && wake) {
            self.unconfirmed.borrow_mut().retain(|(other, _)| other.id != delivery.id);
        }
        if !sent {
            self.outbox.retry(delivery.id);
        } else if !wake {
            self.outbox.acknowledge(delivery.id);
            self.arrived(&delivery);
        }
        sent
    }

    /// Looks for the unconfirmed deliveries in the transcript. True if one is missing.
    async fn confirm(&self) -> bool {
        let mut missing = false;
        for (delivery, _) in self.unconfirmed.take() {
            if self.ask(CourierAction::Confirm { delivery: self.key(&delivery) }).await {
                self.outbox.acknowledge(delivery.id);
                self.arrived(&delivery);
            } else {
                self.outbox.retry(delivery.id);
                missing = true;
            }
        }
        missing
    }

    fn arrived(&self, delivery: &Delivery) {
        for Notice { kind, details, .. } in &delivery.notices {
            if let Some(id) = details["watchId"].as_str().or(details["monitorId"].as_str()) {
                self.end_wait(kind, Some(id));
            }
        }
    }

    fn message(&self, delivery: &Delivery) -> Message {
        let of_kind = |kind: &str| {
            let notices = delivery.notices.iter().filter(|notice| notice.kind == kind);
            notices.map(|notice| notice.details.clone()).collect::<Vec<_>>()
        };
        let monitors = of_kind(MONITOR);
        let (card, mut details) = if monitors.len() == delivery.notices.len() {
            (MONITOR_CARD, monitors[0].clone())
        } else {
            (WATCH_CARD, json!({"results": of_kind(WATCH)}))
        };
        let summaries: Vec<_> =
            delivery.notices.iter().map(|notice| notice.summary.as_str()).collect();
        details["summary"] = summaries.join("\n").into();
        (details["monitors"], details["delivery"]) = (monitors.into(), self.key(delivery).into());
        Message { custom_type: card.into(), content: self.context.clean(delivery.text()), details }
    }

    fn key(&self, delivery: &Delivery) -> String {
        format!("{}-{}", self.origin, u64::from(delivery.id))
    }

    fn is_running(&self, engine: &str) -> bool {
        self.context.bindings.borrow().iter().any(|(name, _)| name == engine)
    }

    async fn ask(&self, action: CourierAction) -> bool {
        self.context.ask(Context::for_engine(WATCH, action)).await == true
    }
}

#[test]
fn typescript_is_current() {
    crate::typescript::check("watch-protocol.ts", declarations());
}
