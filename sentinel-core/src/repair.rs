//! When the gate is owed, and whether a failure sends the agent back. A pure machine.

use host_core::Time;
use serde::{Deserialize, Serialize};

use crate::{ActionId, Changed, Config, Status, TreeId};

/// What a [`Repair`] wants of its host.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RepairStep {
    /// Run the gate for these changes, and give its status to [`Repair::answer`].
    #[non_exhaustive]
    Verify {
        /// Names this run in the answer.
        id: ActionId,
        /// What has changed since the checks last passed.
        changed: Changed,
    },
    /// Only an input can help.
    Wait(Time),
    /// What to do about the agent's stop.
    Done(Decision),
}

/// What becomes of an agent that has stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Decision {
    /// No gate is owed.
    Unchanged,
    /// The gate is owed, but the agent is waiting for something. Ask again when that ends.
    NotYet,
    /// The gate ran, and there is nothing that the agent should mend.
    Finished(Status),
    /// The agent gets the failure and goes on.
    SendBack {
        /// From 1; 0 if it is only told something, which costs no round.
        attempt: u32,
    },
    /// The checks fail, and the agent is not sent back.
    GaveUp(GiveUp),
}

/// Why the repair loop ended with the checks failing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GiveUp {
    /// The prompt's attempts are spent, or repair is off.
    OutOfAttempts,
    /// The last round changed nothing.
    NoChange,
    /// The last round came back to a state that had already failed.
    Repeated,
}

/// Follows one agent from prompt to prompt. A tree of `None` is one that could not be scanned.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Repair {
    max_attempts: u32,
    attempts: u32,
    /// The changes since the checks last passed.
    unverified: Changed,
    owed: bool,
    /// The tree before the first of those changes; coming back to it cancels the debt.
    clean: Option<TreeId>,
    /// The trees that have failed since the prompt, the latest last.
    failed: Vec<TreeId>,
    changed_since_failure: bool,
    /// A stale result is tried once more, since files may never stop changing.
    retried_stale: bool,
    /// Whether the unverified changes are those of several prompts, which no one rewind takes back.
    spans_prompts: bool,
    /// Whether a rewind has taken them back, so that another may bring them back.
    is_rewound: bool,
    /// Whether the agent was last sent back at no cost.
    is_reminder: bool,
    issued: u64,
    #[serde(skip)]
    phase: Phase,
}

#[derive(Clone, Copy, Debug, Default)]
enum Phase {
    #[default]
    Working,
    Due,
    Verifying(ActionId),
    Decided(Decision),
}

impl Repair {
    /// A loop that owes nothing.
    pub fn new(_now: Time, config: &Config) -> Self {
        Self {
            max_attempts: config.max_attempts,
            attempts: 0,
            unverified: Changed::default(),
            owed: false,
            clean: None,
            failed: Vec::new(),
            changed_since_failure: true,
            retried_stale: false,
            spans_prompts: false,
            is_rewound: false,
            is_reminder: false,
            issued: 0,
            phase: Phase::Working,
        }
    }

    /// The user has sent a prompt, which renews the attempts. A wake-up is not a prompt.
    pub fn prompt(&mut self, _now: Time, config: &Config, tree: Option<TreeId>) {
        (self.max_attempts, self.attempts) = (config.max_attempts, 0);
        (self.changed_since_failure, self.phase) = (true, Phase::Working);
        self.failed.clear();
        self.spans_prompts = self.owed;
        if !self.owed {
            self.clean = tree;
        }
    }

    /// The agent has changed files that are not excluded.
    pub fn changed(&mut self, _now: Time, changed: Changed) {
        if !changed.is_empty() {
            self.unverified.merge(changed);
            (self.retried_stale, self.is_rewound) = (false, false);
            (self.owed, self.changed_since_failure, self.phase) = (true, true, Phase::Working);
        }
    }

    /// The agent has ended its turn, or the wait that held up the gate is over. `waiting` says
    /// whether something that it started since the prompt will wake it.
    pub fn stopped(&mut self, _now: Time, tree: Option<TreeId>, waiting: bool) {
        self.owed &= tree.is_none() || tree != self.clean;
        self.phase = match (self.owed, waiting) {
            (false, _) => Phase::Decided(Decision::Unchanged),
            (true, true) => Phase::Decided(Decision::NotYet),
            (true, false) => Phase::Due,
        };
    }

    /// Whether the agent has made changes that the gate has yet to settle.
    pub fn is_owed(&self) -> bool {
        self.owed
    }

    /// What to do next.
    pub fn step(&mut self, _now: Time) -> RepairStep {
        match self.phase {
            Phase::Working | Phase::Verifying(_) => RepairStep::Wait(Time::NEVER),
            Phase::Decided(decision) => RepairStep::Done(decision),
            Phase::Due => {
                self.issued += 1;
                self.phase = Phase::Verifying(ActionId(self.issued));
                RepairStep::Verify { id: ActionId(self.issued), changed: self.unverified.clone() }
            }
        }
    }

    /// Gives the gate's status, and the tree that it judged, less the files that checks write.
    /// If the gate is cancelled, give no answer: it stays owed.
    pub fn answer(&mut self, _now: Time, id: ActionId, status: Status, tree: Option<TreeId>) {
        self.decide(id, status, tree);
    }

    /// `None` if the answer comes too late.
    pub(crate) fn decide(
        &mut self,
        id: ActionId,
        status: Status,
        tree: Option<TreeId>,
    ) -> Option<Decision> {
        if !self.awaits(id) {
            return None;
        }
        let decision = match status {
            Status::Failed => self.after_failure(tree),
            _ => Decision::Finished(status),
        };
        (self.clean, self.is_reminder) = (None, false);
        let retries = status == Status::Stale && !std::mem::replace(&mut self.retried_stale, true);
        self.owed = retries || matches!(decision, Decision::SendBack { .. });
        if matches!(status, Status::Passed | Status::KnownFailures | Status::Weakened) {
            self.verified();
        }
        self.phase = Phase::Decided(decision);
        Some(decision)
    }

    /// Turns the decision that the work is finished into one more turn for the agent, at no cost.
    pub(crate) fn remind(&mut self, changed: Changed) -> Decision {
        (self.unverified, self.owed, self.is_reminder) = (changed, true, true);
        self.phase = Phase::Decided(Decision::SendBack { attempt: 0 });
        Decision::SendBack { attempt: 0 }
    }

    /// No gate is owed until the next change, which is then checked together with the earlier ones.
    pub(crate) fn rest(&mut self) {
        (self.owed, self.clean, self.phase) = (false, None, Phase::Working);
    }

    /// The files are as they were before the changes.
    pub(crate) fn taken_back(&mut self) {
        self.is_rewound = false;
        self.unverified = Changed::default();
    }

    /// Makes the gate owed again for changes that it could not judge.
    pub(crate) fn retry(&mut self) {
        if self.has_unverified() {
            (self.owed, self.clean) = (true, None);
        }
    }

    #[cfg(all(feature = "disk", unix))]
    pub(crate) fn unverified(&self) -> &Changed {
        &self.unverified
    }

    pub(crate) fn has_unverified(&self) -> bool {
        !self.unverified.is_empty() && !self.is_rewound
    }

    pub(crate) fn cancelled(&mut self, id: ActionId) {
        if self.awaits(id) {
            self.phase = Phase::Working;
        }
    }

    fn awaits(&self, id: ActionId) -> bool {
        matches!(self.phase, Phase::Verifying(pending) if pending == id)
    }

    /// Like [`changed`](Self::changed), for files that the trees' digests leave out.
    pub(crate) fn changed_unseen(&mut self, changed: Changed) {
        self.changed(Time::ZERO, changed);
        self.clean = None;
        self.failed.clear();
    }

    /// The last [`Decision::SendBack`] never reached the agent, so it costs no attempt.
    pub fn undelivered(&mut self, _now: Time) {
        if self.is_reminder {
            return;
        }
        self.attempts = self.attempts.saturating_sub(1);
        self.failed.pop();
        self.changed_since_failure = true;
    }

    #[cfg(all(feature = "disk", unix))]
    pub(crate) fn rewound(&mut self, paths: &Changed) {
        let Changed::Paths(unverified) = &self.unverified else { return };
        if self.owed {
            self.is_rewound = !self.spans_prompts && unverified.is_subset(paths.paths());
            self.owed = !self.is_rewound;
        } else if self.is_rewound && !unverified.is_disjoint(paths.paths()) {
            (self.owed, self.is_rewound, self.changed_since_failure) = (true, false, true);
        }
    }

    pub(crate) fn is_verifying(&self) -> bool {
        matches!(self.phase, Phase::Verifying(_))
    }

    /// The whole gate has passed on the present tree, perhaps because the user ran it.
    pub(crate) fn verified(&mut self) {
        (self.unverified, self.owed, self.clean) = (Changed::default(), false, None);
        self.spans_prompts = false;
        self.failed.clear();
    }

    fn after_failure(&mut self, tree: Option<TreeId>) -> Decision {
        let changed = std::mem::replace(&mut self.changed_since_failure, false);
        let seen = tree.and_then(|tree| self.failed.iter().rev().position(|it| *it == tree));
        match seen {
            _ if !changed => Decision::GaveUp(GiveUp::NoChange),
            Some(0) => Decision::GaveUp(GiveUp::NoChange),
            Some(_) => Decision::GaveUp(GiveUp::Repeated),
            None if self.attempts >= self.max_attempts => Decision::GaveUp(GiveUp::OutOfAttempts),
            None => {
                self.failed.extend(tree);
                self.attempts += 1;
                Decision::SendBack { attempt: self.attempts }
            }
        }
    }
}
