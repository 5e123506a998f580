//! The part of the ledger that outlasts its process.

use std::collections::BTreeSet;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::calls::{BEFORE_WRITING, Background, Span};
use super::hints::Hints;
use super::queue::{Chore, Scanning};
use super::stop::Fault;
use super::{Ledger, NOW, Ticket};
use crate::memory::Memory;
use crate::{Changed, Check, Checks, Config, Event, Moment, Repair, TreeId, tools};

const VERSION: u32 = 1;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Saved {
    version: u32,
    pub has_begun: bool,
    pub repair: Repair,
    /// The checks as they were at the prompt, if that was in an earlier process.
    pub checks: Option<Checks>,
    /// The gate's checks and the configuration files before the changes that are still unverified.
    pub baseline: Option<(Vec<Check>, Vec<Option<TreeId>>)>,
    pub span: Span,
    pub background: Background,
    pub hints: Hints,
    /// The last result, in a few words.
    pub standing: String,
    /// The state of the files when the checks last passed.
    pub passed_tree: Option<TreeId>,
    /// The state of the ignored files when checks last ran on request, in this run.
    pub ignored_files: Option<TreeId>,
    /// The state of the files at the latest scan before saving.
    last_tree: Option<TreeId>,
    pub told: BTreeSet<String>,
    /// The project's memory, as it was last read or stored.
    pub memory: Option<String>,
    pub has_recalled: bool,
    /// The user's words since the last pass. The failures that they name are the task.
    pub prompts: String,
    pub is_agent_at_work: bool,
    pub is_off: bool,
    pub skips_next: bool,
    /// The check that failed last, which runs first.
    pub last_blocking: Option<String>,
    pub fault: Option<Fault>,
    /// What the agent has been told at no cost, and is not told again.
    pub reminders: BTreeSet<String>,
    /// The last of them, in case it does not arrive.
    pub last_reminders: Vec<String>,
}

impl Saved {
    pub fn new(config: &Config) -> Self {
        Self {
            version: VERSION,
            has_begun: false,
            repair: Repair::new(NOW, config),
            checks: None,
            baseline: None,
            span: Span::default(),
            background: Background::default(),
            hints: Hints::default(),
            standing: tools::NOT_RUN.to_owned(),
            passed_tree: None,
            ignored_files: None,
            last_tree: None,
            told: BTreeSet::new(),
            memory: None,
            has_recalled: false,
            prompts: String::new(),
            is_agent_at_work: false,
            is_off: false,
            skips_next: false,
            last_blocking: None,
            fault: None,
            reminders: BTreeSet::new(),
            last_reminders: Vec::new(),
        }
    }
}

impl Ledger {
    /// Ends once the work that has been asked for so far is done.
    pub fn catch_up(&mut self) -> Ticket {
        self.request([Chore::then(|_| {})])
    }

    pub fn save(&self, last_tree: Option<TreeId>) -> Value {
        let checks = self.checks().ok().filter(|_| self.is_enabled()).cloned();
        // A scan that is under way may have found changes that nobody has been credited with.
        let last_tree = last_tree.filter(|_| self.queue.claim.is_none());
        serde_json::to_value(Saved { checks, last_tree, ..self.saved.clone() }).unwrap_or_default()
    }

    /// What cannot be read makes the gate owed.
    pub fn restore(&mut self, saved: &Value) {
        let saved = Saved::deserialize(saved).ok().filter(|saved| saved.version == VERSION);
        let Some(saved) = saved else { return self.owe(Changed::Unknown) };
        self.saved = saved;
        self.memory = self.saved.memory.as_deref().map(Memory::decode).unwrap_or_default();
        self.events.push(Event::Standing(self.saved.standing.clone()));
    }

    /// Goes on with the run that was restored, under a new checkpoint and with the rounds that are left.
    pub fn resume(&mut self, at: SystemTime) {
        let (label, config) = (tools::RESUMED.to_owned(), self.config());
        let is_verified = !self.saved.repair.has_unverified() && !self.saved.span.is_open;
        let of_background = self.saved.background.may_have_written;
        let chores = [
            Chore::scan_if(|_| true, Moment::Prompt { label, at, config, is_verified }),
            Chore::digest_if(|_| true),
            Chore::then(move |it| it.credit_the_gap(of_background)),
            Chore::scan_if(|it| it.saved.span.is_open, BEFORE_WRITING),
        ];
        if self.saved.has_begun && self.is_enabled() {
            self.queue.push(Ticket::UNCLAIMED, chores);
        }
    }

    /// A new workspace cannot tell which files have changed since the old one's last scan.
    fn credit_the_gap(&mut self, of_background: bool) {
        if self.saved.last_tree.is_some() && self.saved.last_tree == self.queue.digests.tree {
            return;
        }
        if of_background {
            self.owe(Changed::Unknown);
        }
        let of_calls = self.saved.span.is_open.then(|| self.saved.span.only());
        let scanning = Scanning {
            of_calls,
            closes_span: false,
            of_background,
            of_checks: false,
            is_recheck: false,
        };
        self.credit(scanning, &Changed::Unknown.into());
    }
}
