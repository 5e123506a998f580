//! The supervisor's values as entries of a Pi session. Sessions of every release hold these shapes.

use std::time::{Duration, SystemTime};

use host_core::epoch_millis;
use serde_json::{Value, json};
use supervisor_core::{Engine, Kept, Outcome, Topic};

use crate::protocol::{Message, to_json};

pub const WATCH_CARD: &str = "pi-watch";
pub const MONITOR_CARD: &str = "pi-monitor:notification";
pub const MONITOR_ENTRY: &str = "pi-monitor-state";
pub const SENTINEL_CARD: &str = "sentinel";
const KEPT_KEYS: [&str; 4] = ["sentinelOwed", "lookoutOff", "sentinelNote", "sentinelOff"];

pub fn message(message: &supervisor_core::Message) -> Message {
    let of_gate = |kind, attempt: Option<u32>| json!({"kind": kind, "step": message.check(), "attempt": attempt, "at": epoch_millis(message.at)});
    let (card, details) = match &message.topic {
        Topic::Outcomes { delivery, outcomes } => of_outcomes(delivery, outcomes),
        Topic::Repair { attempt, .. } => (SENTINEL_CARD, of_gate("repair", Some(*attempt))),
        Topic::GaveUp { .. } => (SENTINEL_CARD, of_gate("stopped", None)),
        Topic::Unverified { .. } => (SENTINEL_CARD, of_gate("unverified", None)),
        Topic::Rewound => (SENTINEL_CARD, json!({"kind": "rewound"})),
        _ => (SENTINEL_CARD, json!({"step": message.check()})),
    };
    Message { custom_type: card.into(), content: message.text.clone(), details }
}

fn of_outcomes(delivery: &str, outcomes: &[Outcome]) -> (&'static str, Value) {
    let of = |engine| {
        let own =
            outcomes.iter().filter(move |it| it.wait.as_ref().is_some_and(|wait| wait.0 == engine));
        own.map(|outcome| outcome.details.clone()).collect::<Vec<_>>()
    };
    let monitors = of(Engine::Monitor);
    let (card, mut details) = match monitors.first() {
        Some(first) if monitors.len() == outcomes.len() => (MONITOR_CARD, first.clone()),
        _ => (WATCH_CARD, json!({"results": of(Engine::Watch)})),
    };
    let summaries: Vec<_> = outcomes.iter().map(|outcome| outcome.summary.as_str()).collect();
    details["summary"] = summaries.join("\n").into();
    (details["monitors"], details["delivery"]) = (monitors.into(), delivery.into());
    (card, details)
}

pub fn kept_entries(kept: &Kept) -> impl Iterator<Item = (&'static str, Value)> {
    let note = to_json(kept.note.as_ref().map(message));
    KEPT_KEYS.into_iter().zip([
        kept.is_gate_owed.then_some(true).into(),
        kept.is_lookout_off.into(),
        note,
        kept.is_gate_off.then_some(true).into(),
    ])
}

pub fn kept(entries: &[(String, Value)]) -> Kept {
    let value = |key| {
        entries.iter().find(|(name, _)| name == key).map_or(Value::Null, |(_, it)| it.clone())
    };
    let ([owed, lookout_off, note, gate_off], mut kept) = (KEPT_KEYS.map(value), Kept::default());
    (kept.is_gate_owed, kept.is_lookout_off) = (owed == true, lookout_off == true);
    kept.is_gate_off = gate_off == true;
    kept.note = serde_json::from_value(note).ok().map(|Message { content, details, .. }| {
        let check = details["step"].as_str().map(Into::into);
        supervisor_core::Message {
            text: content,
            topic: if details["kind"] == "unverified" {
                Topic::Unverified { check }
            } else {
                Topic::GaveUp { check }
            },
            at: SystemTime::UNIX_EPOCH
                + Duration::from_millis(details["at"].as_u64().unwrap_or_default()),
        }
    });
    kept
}
