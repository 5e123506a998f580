//! Adding up what parts of runs have cost.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use crate::{RunId, TaskRun, Usage};

#[derive(Clone, Debug, Default)]
pub(super) struct Spent {
    /// How often it happened.
    pub count: u64,
    pub time: Duration,
    pub usage: Usage,
    pub runs: Vec<RunId>,
    /// The replies of the last run that are counted already.
    counted: usize,
}

impl Spent {
    /// One more occurrence in `run`, which took `time` and these of its replies.
    pub fn add(&mut self, run: &TaskRun, time: Duration, replies: Range<usize>) {
        if self.runs.last() != Some(&run.id) {
            self.runs.push(run.id.clone());
            self.counted = 0;
        }
        self.count += 1;
        self.time = self.time.saturating_add(time);
        let new = replies.start.max(self.counted)..replies.end.min(run.replies.len());
        for reply in run.replies.get(new).unwrap_or_default() {
            let share =
                || Some(run.usage.cost? * reply.usage.weight() / run.usage.weight().max(1.0));
            self.usage += Usage { cost: reply.usage.cost.or_else(share), ..reply.usage };
        }
        self.counted = self.counted.max(replies.end);
    }
}

/// The entries of `groups` that took the longest.
pub(super) fn longest<K, V>(groups: BTreeMap<K, (Spent, V)>, count: usize) -> Vec<(K, (Spent, V))> {
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(_, (spent, _))| std::cmp::Reverse(spent.time));
    groups.truncate(count);
    groups
}

/// How long the entry at `at` took, without the time that it shared with the call before it.
pub(super) fn own_time(run: &TaskRun, at: usize) -> Duration {
    let entry = &run.timeline[at];
    let beside =
        run.timeline[..at].last().filter(|it| it.turn == entry.turn && it.kind == entry.kind);
    let shared = beside.map_or(Duration::ZERO, |it| {
        it.offset.saturating_add(it.duration).saturating_sub(entry.offset)
    });
    entry.duration.saturating_sub(shared)
}

/// The reply that read the result of the entry at `at`, and the time of both.
pub(super) fn with_answer(run: &TaskRun, at: usize) -> (Duration, Range<usize>) {
    let turn = run.timeline[at].turn as usize;
    let answer = run.replies.get(turn).map_or(Duration::ZERO, |reply| reply.duration);
    (own_time(run, at).saturating_add(answer), turn..turn + 1)
}
