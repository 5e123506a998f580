//! The gate, where a session file has only what it told the agent.

use std::time::SystemTime;

use crate::{Correlator, EngineEvent, Event, Mutation, Verdict};

const MARK: &str = "[sentinel] ";

pub(super) fn finds_nothing_new(outcome: &str) -> bool {
    outcome.starts_with("Checked: no new failures")
}

/// Records the `reason` of a Stop hook, if it is the gate's.
pub(super) fn sent_back(correlator: &mut Correlator, now: SystemTime, reason: &str) {
    let Some((_, text)) = reason.split_once(MARK).filter(|_| correlator.active().is_some()) else {
        return;
    };
    let (deed, outcome) = if text.starts_with("Not done") {
        (EngineEvent::GateFailed, text.split_once("): ").map_or(text, |it| it.1))
    } else if text.starts_with("Gave up") {
        (EngineEvent::GateFailed, text)
    } else if finds_nothing_new(text) {
        (EngineEvent::GateKnown, text)
    } else {
        (EngineEvent::GateUnclear, text)
    };
    correlator.record(now, Event::Engine(deed, outcome.to_owned()));
}

/// Records what a hook has shown the user, if it says that the gate has given up.
pub(super) fn told_user(correlator: &mut Correlator, now: SystemTime, notice: &str) {
    if let Some(at) = notice.find("Gave up, since ") {
        sent_back(correlator, now, &format!("{MARK}{}", &notice[at..]));
    }
}

/// The agent has stopped for good. If that followed a repair, the gate has run again in silence.
pub(super) fn let_go(correlator: &mut Correlator) {
    let timeline = correlator.timeline();
    let Some(gate) = timeline.iter().rposition(|it| !it.is_call() && it.check.is_some()) else {
        return;
    };
    let since = &timeline[gate + 1..];
    let last_check = since.iter().rev().find_map(|entry| entry.verdict());
    let was_repaired = timeline[gate].verdict() == Some(Verdict::Failed)
        && since.iter().any(|entry| entry.mutation != Mutation::None)
        && last_check != Some(Verdict::Failed);
    if let Some(now) = correlator.active().filter(|_| was_repaired && correlator.has_stopped()) {
        let text = "The gate sent the agent back no more; its verdict is not in the session file.";
        correlator.record(now, Event::Engine(EngineEvent::GateLetGo, text.into()));
    }
}
