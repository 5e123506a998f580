//! Where the copy of its parent ends, with which the file of a Codex fork or sub-agent may begin.

use std::time::{Duration, SystemTime};

/// A copy is written at once, and no model answers this fast.
const BURST: Duration = Duration::from_millis(250);

#[derive(Clone, Debug)]
pub(super) struct ParentCopy {
    /// The first record that is the thread's own, in versions that say so.
    first_own: Option<u64>,
    thread_created: Option<u64>,
    /// When the last record was written.
    written: SystemTime,
    /// Whether turns have ids that tell their age.
    has_dated_turns: bool,
}

impl ParentCopy {
    pub fn new(thread: &str, first_own: Option<u64>, now: SystemTime) -> Self {
        Self { first_own, thread_created: created(thread), written: now, has_dated_turns: false }
    }

    /// Whether a record is still part of it. `turn` is the id of the one that it begins, if any.
    pub fn includes(&mut self, now: SystemTime, ordinal: Option<u64>, turn: Option<&str>) -> bool {
        if let Some((ordinal, first_own)) = ordinal.zip(self.first_own) {
            return ordinal < first_own;
        }
        if let Some((turn, thread)) = turn.and_then(created).zip(self.thread_created) {
            self.has_dated_turns = true;
            return turn < thread;
        }
        let is_in_burst = now <= self.written + BURST;
        self.written = self.written.max(now);
        self.has_dated_turns || is_in_burst
    }
}

/// The milliseconds in a UUID of version 7.
fn created(id: &str) -> Option<u64> {
    let mut parts = id.split('-');
    let (high, low, version) = (parts.next()?, parts.next()?, parts.next()?);
    u64::from_str_radix(&format!("{high}{low}"), 16).ok().filter(|_| version.starts_with('7'))
}
