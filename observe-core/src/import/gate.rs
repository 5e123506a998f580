//! The gate, where a session file has only what it told the agent.

use std::time::{Duration, SystemTime};

use crate::{Agent, Correlator, EngineEvent, Event, Mutation, Verdict};

const MARK: &str = "[sentinel] ";

/// A hook starts within this time of the reply that ends the turn.
const HOOK_DELAY: Duration = Duration::from_secs(10);

/// What the gate found at a stop at which it sent nobody back.
#[derive(Clone, Debug, PartialEq)]
pub struct GateVerdict {
    /// When the user sent the prompt.
    pub prompted: SystemTime,
    /// When the agent stopped.
    pub stopped: SystemTime,
    /// One of the gate's.
    pub deed: EngineEvent,
    /// The outcome in words.
    pub text: String,
}

/// The verdicts that have been kept beside the session files.
pub trait Verdicts: Send + Sync {
    /// Those of one `session` of `agent`, oldest first.
    fn of(&self, agent: Agent, session: &str) -> Vec<GateVerdict>;
}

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
    if let Some((now, GateVerdict { deed, text, .. })) =
        correlator.active().zip(last_verdict(correlator))
    {
        return correlator.record(now, Event::Engine(deed, text));
    }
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

/// That of the stop which has ended the present run, unless the run has it already.
fn last_verdict(correlator: &Correlator) -> Option<GateVerdict> {
    let ended = correlator.active().filter(|_| correlator.has_stopped())?;
    let last = correlator.timeline().last()?;
    let is_told = !last.is_call() && last.check.is_some();
    let since = correlator.started().filter(|_| !is_told)?;
    let is_its_own = |it: &GateVerdict| {
        it.prompted <= ended && (since..ended + HOOK_DELAY).contains(&it.stopped)
    };
    correlator.verdicts().into_iter().rfind(is_its_own)
}
