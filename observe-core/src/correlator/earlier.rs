//! What a wake-up inherits from the runs before it.

use std::borrow::Cow;
use std::collections::VecDeque;

use crate::analysis::{left_failing, wakes};
use crate::{Entry, Mutation, Outcome, TaskRun, TaskType, Verdict};

const MAX_WAITS: usize = 64;
const MAX_FAILURES: usize = 50;

type Named = (String, TaskType);

#[derive(Clone, Debug, Default)]
pub(super) struct Earlier {
    last: Option<Named>,
    /// Each call that began a wait, with its task. The newest is first.
    waits: VecDeque<(Entry, Named)>,
    expected: Option<Named>,
    /// The entries on which the state of verification rests.
    state: Vec<Entry>,
}

impl Earlier {
    pub fn remember(&mut self, run: &TaskRun) {
        let named = (run.prompt.clone(), run.task_type);
        for wait in run.timeline.iter().filter(|entry| entry.begins_wait) {
            self.waits.push_front((wait.clone(), named.clone()));
        }
        self.waits.truncate(MAX_WAITS);
        (self.last, self.expected) = (Some(named), None);
        // A question in between leaves the state as it was.
        let bears = |entry: &Entry| entry.check.is_some() || entry.mutation != Mutation::None;
        if !run.timeline.iter().any(bears) {
            return;
        }
        let timeline = self.with(&run.timeline);
        let last = |wanted: fn(&Entry) -> bool| timeline.iter().rposition(wanted);
        let mut kept = left_failing(&run.project, &timeline, true);
        kept.drain(..kept.len().saturating_sub(MAX_FAILURES));
        // A pass that did not verify its own run verifies no later one.
        let is_in_doubt = run.outcome != Outcome::Verified
            && timeline.iter().rfind(|it| it.check.is_some()).and_then(Entry::verdict)
                == Some(Verdict::Passed);
        kept.extend(last(|entry| entry.check.is_some()).filter(|_| !is_in_doubt));
        kept.extend(last(|entry| entry.mutation != Mutation::None));
        kept.sort_unstable();
        kept.dedup();
        self.state = kept.into_iter().map(|at| timeline[at].clone()).collect();
    }

    pub fn expect(&mut self, id: Option<&str>) {
        let is_its = |(wait, _): &&(Entry, Named)| {
            let mut words = wait.preview.split(|it: char| !it.is_alphanumeric() && it != '_');
            id.is_some_and(|id| wait.call_id == id || words.any(|word| word == id))
        };
        self.expected = self.waits.iter().find(is_its).map(|(_, named)| named.clone());
    }

    /// The prompt and the type of the task that `timeline` goes on with, if it is a wake-up's.
    pub fn task_of(&self, timeline: &[Entry]) -> Option<Named> {
        let waiting = self.waits.front().map(|(_, named)| named);
        self.expected
            .as_ref()
            .or(waiting)
            .or(self.last.as_ref())
            .filter(|_| wakes(timeline))
            .cloned()
    }

    /// `timeline`, after what it inherits.
    pub fn with<'a>(&self, timeline: &'a [Entry]) -> Cow<'a, [Entry]> {
        if wakes(timeline) { [&self.state, timeline].concat().into() } else { timeline.into() }
    }
}
