//! The gate's bookkeeping, as a pure value.
//!
//! Each request gets a [`Ticket`]. Whoever holds it calls [`Ledger::step`], does the [`Work`] that it is
//! given and reports the result, until the ticket is done.

mod calls;
mod checking;
mod choice;
mod hints;
mod known;
mod last_failures;
mod own_runs;
#[cfg(all(feature = "disk", unix))]
mod parking;
mod pause;
mod queue;
mod saved;
mod staleness;
mod stop;
mod work;

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::SystemTime;

use host_core::Time;

pub(crate) use calls::Target;
#[cfg(all(feature = "disk", unix))]
pub(crate) use parking::Parked;
pub(crate) use work::*;

use crate::memory::Memory;
use crate::{
    CheckResult, Checks, Config, ConfigError, Decision, Event, Level, Message, Moment, Outcome,
    TreeId, VerifyError, tools,
};
use checking::Checking;
use queue::{Chore, Queue};
use saved::Saved;

/// How many warnings are remembered, so as to give each only once.
const MAX_TOLD: usize = 200;
const MAX_PROMPT_CHARS: usize = 50_000;
/// The repair loop has no deadline, so any time will do.
const NOW: Time = Time::ZERO;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Ticket(u64);

impl Ticket {
    /// For the work that nobody has asked to wait for. Any ticket does it when it is in the way.
    pub const UNCLAIMED: Self = Self(0);
}

pub(crate) enum Step {
    Do(Work),
    Done(Answer),
}

#[derive(Default)]
pub(crate) struct Answer {
    pub decision: Option<Decision>,
    pub found: Option<Result<Outcome, VerifyError>>,
    pub message: Option<Message>,
}

/// The configuration, and what it made of the project when it was set.
pub(crate) struct Setup {
    pub config: Arc<Config>,
    pub survey: Survey,
    /// Whether the checks are missing because of the configuration, and not of a manifest.
    pub is_refused: bool,
    pub has_graph: bool,
    pub is_versioned: bool,
}

pub(crate) struct Ledger {
    setup: Setup,
    saved: Saved,
    memory: Memory,
    is_memory_unstored: bool,
    has_relied_on_events: bool,
    /// The results that hold for one state of the tree.
    reusable: Option<(TreeId, Vec<CheckResult>)>,
    /// Whether the agent has changed that state since.
    is_reusable_outdated: bool,
    own_runs: own_runs::OwnRuns,
    queue: Queue,
    /// Runs of checks take turns, and the first is under way.
    checking: VecDeque<Checking>,
    answers: HashMap<Ticket, Answer>,
    last_ticket: u64,
    events: Vec<Event>,
    pub is_closed: bool,
}

impl Ledger {
    pub fn new() -> Self {
        let config = Arc::new(Config::default());
        let survey = Survey { checks: Ok(Checks::default()), config_files: Vec::new() };
        Self {
            saved: Saved::new(&config),
            setup: Setup {
                config,
                survey,
                is_refused: false,
                has_graph: false,
                is_versioned: false,
            },
            memory: Memory::default(),
            is_memory_unstored: false,
            has_relied_on_events: false,
            reusable: None,
            is_reusable_outdated: false,
            own_runs: Default::default(),
            queue: Queue::default(),
            checking: VecDeque::new(),
            answers: HashMap::new(),
            last_ticket: 0,
            events: Vec::new(),
            is_closed: false,
        }
    }

    pub fn configure(&mut self, setup: Setup) {
        let has_unjudged_work =
            self.is_owed() || self.saved.span.is_open || self.saved.standing == tools::INTERRUPTED;
        // Neither an abort nor a restart may let a weakened check slip in unremarked.
        if !has_unjudged_work || self.saved.baseline.is_none() {
            let gate = setup.survey.checks.iter().flat_map(|checks| checks.before_done.clone());
            self.saved.baseline = Some((gate.collect(), setup.survey.config_files.clone()));
            self.saved.checks = None;
        }
        self.setup = setup;
    }

    pub fn prompt(&mut self, text: &str, at: SystemTime) {
        (self.saved.checks, self.saved.ignored_files, self.reusable) = (None, None, None);
        self.saved.hints.call_off();
        let config = self.config();
        if !config.enabled {
            return;
        }
        if let Err(refusal) = self.checks() {
            self.warn_once(tools::no_checks_because(refusal, &config));
        }
        let label = config.redactor.redact(text).into_owned();
        let words = label.clone();
        self.saved.is_agent_at_work = true;
        // A harness may have lost the end of a call, as after a crash of the tool.
        let chores = Self::end_all_calls().into_iter().chain([
            Chore::scan_if(|it| it.saved.background.may_have_written, Moment::Settled),
            Chore::then(move |it| it.note_prompt(&words)),
            Chore::scan(move |it| {
                let (label, config) = (label.clone(), it.config());
                Some(Moment::Prompt {
                    label,
                    at,
                    config,
                    is_verified: !it.saved.repair.has_unverified(),
                })
            }),
            Chore::digest_if(|_| true),
            Chore::then(move |it| {
                it.saved.repair.prompt(NOW, &config, it.queue.digests.tree);
                it.saved.has_begun = true;
                it.check_standing();
            }),
        ]);
        self.queue.push(Ticket::UNCLAIMED, chores);
    }

    fn note_prompt(&mut self, words: &str) {
        let earlier = if self.saved.repair.has_unverified() { &*self.saved.prompts } else { "" };
        self.saved.prompts =
            text_core::clip_start(&format!("{earlier}\n{words}"), MAX_PROMPT_CHARS).into_owned();
    }

    pub fn has_begun(&self) -> bool {
        self.saved.has_begun
    }

    /// Scans, so that the standing shows no pass that later changes have outdated.
    pub fn refresh(&mut self) -> Ticket {
        // While checks run, the changes must be left for their own scan to find.
        let is_worthwhile = |it: &Self| {
            it.saved.passed_tree.is_some() && !it.saved.span.is_open && it.checking.is_empty()
        };
        self.request([
            Chore::scan_if(is_worthwhile, Moment::Settled),
            Chore::digest_if(is_worthwhile),
            Chore::then(move |it| {
                if is_worthwhile(it) {
                    it.check_standing();
                }
            }),
        ])
    }

    /// What the holder of `ticket` is to do next; `None` while it waits for another's work.
    pub fn step(&mut self, ticket: Ticket) -> Option<Step> {
        let is_open = ticket == Ticket::UNCLAIMED
            || self.queue.holds(ticket)
            || self.checking.iter().any(|run| run.ticket == ticket);
        if !is_open {
            return Some(Step::Done(self.answers.remove(&ticket).unwrap_or_default()));
        }
        let work = self
            .claim_chore(ticket)
            .or_else(|| self.checking.front_mut().filter(|run| run.ticket == ticket)?.next.take());
        work.map(Step::Do)
    }

    /// Takes the result of the work that was last given to a ticket.
    pub fn take(&mut self, report: Report) {
        match report {
            Report::Scanned(scanned) => self.scanned(scanned),
            Report::Digested(digests) => self.digested(digests),
            Report::Released => self.queue.claim = None,
            Report::Surveyed(survey) => self.surveyed(survey),
            Report::Admitted(admission) => self.admitted(admission),
            Report::Checked(outcome, dependents) => self.checked(outcome, dependents),
            Report::Declined => self.declined(),
        }
    }

    /// Nobody waits for `ticket` any more, and its work has been dropped.
    pub fn cancel(&mut self, ticket: Ticket) {
        self.abandon_chores(ticket);
        self.abandon_checking(ticket);
        self.answers.remove(&ticket);
    }

    /// Does all that needs no work, and gives the events since the last call.
    pub fn advance(&mut self) -> Vec<Event> {
        while self.take_pure_chore() {}
        std::mem::take(&mut self.events)
    }

    pub fn config(&self) -> Arc<Config> {
        self.setup.config.clone()
    }

    pub fn is_owed(&self) -> bool {
        self.saved.repair.is_owed()
    }

    pub fn guidance(&self) -> Option<String> {
        let Setup { config, has_graph, .. } = &self.setup;
        let checks = self.checks().map_or(&[][..], |checks| &checks.before_done);
        (config.enabled && config.contract && !self.saved.is_off)
            .then(|| tools::guidance(checks, *has_graph))
    }

    pub fn status(&self, reasons: bool) -> String {
        let standing = &self.saved.standing;
        tools::status(&self.setup.config, self.checks(), &self.memory.known, standing, reasons)
    }

    /// As they were at the prompt, so that the run cannot weaken them.
    fn checks(&self) -> Result<&Checks, &ConfigError> {
        let restored = self.saved.checks.as_ref().filter(|_| !self.setup.is_refused);
        restored.map_or(self.setup.survey.checks.as_ref(), Ok)
    }

    fn is_enabled(&self) -> bool {
        self.setup.config.enabled || self.saved.checks.is_some()
    }

    fn new_ticket(&mut self) -> Ticket {
        self.last_ticket += 1;
        Ticket(self.last_ticket)
    }

    fn request(&mut self, chores: impl IntoIterator<Item = Chore>) -> Ticket {
        let ticket = self.new_ticket();
        self.queue.push(ticket, chores);
        ticket
    }

    fn tell(&mut self, level: Level, text: String) {
        self.events.push(Event::Notice(level, text));
    }

    fn warn_once(&mut self, text: String) {
        if self.saved.told.len() >= MAX_TOLD {
            self.saved.told.clear();
        }
        if self.saved.told.insert(text.clone()) {
            self.tell(Level::Warning, text);
        }
    }

    fn set_standing(&mut self, standing: impl Into<String>) {
        (self.saved.standing, self.saved.passed_tree) = (standing.into(), None);
        self.events.push(Event::Standing(self.saved.standing.clone()));
    }

    /// A pass holds only for the tree that it judged, whoever has changed that since.
    fn check_standing(&mut self) {
        if self.saved.passed_tree.is_some_and(|tree| Some(tree) != self.queue.digests.tree) {
            self.set_standing(tools::OUTDATED);
        }
    }
}
