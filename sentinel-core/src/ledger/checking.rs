//! One run of checks, from its request to its answer.

use std::sync::Arc;

use super::calls::BEFORE_WRITING;
use super::own_runs::ALL_CHECKS;
use super::queue::Chore;
use super::staleness::Attempt;
use super::{Answer, Dependents, Ledger, Order, Survey, Ticket, Work};
use crate::{ActionId, Changed, Check, Event, Moment, Outcome, VerifyError, tools};

const MAX_HINT_LINES: usize = 12;

#[derive(Clone, PartialEq)]
pub(super) enum Purpose {
    /// The agent has stopped. Results for this very tree are reused.
    Stop(ActionId),
    /// Someone asked, perhaps for one check only. All is run afresh, since the machine may have been mended.
    Request {
        name: Option<String>,
        accepts: bool,
    },
    Hint,
}

pub(super) struct Checking {
    pub ticket: Ticket,
    pub purpose: Purpose,
    pub changed: Changed,
    pub checks: Vec<Check>,
    /// The work that its ticket is to do next.
    pub next: Option<Work>,
    pub dependents: Dependents,
    /// A sentence for each way in which the checks have been changed.
    pub caveats: Vec<String>,
    /// The fast checks that are no part of the gate, and that its pass overtakes.
    pub overtaken: Vec<String>,
    /// Whether no background process of the agent's can write meanwhile.
    pub is_alone: bool,
    /// Set once files have changed during the checks, which then run once more.
    pub first_attempt: Option<Attempt>,
}

impl Checking {
    pub fn new(ticket: Ticket, purpose: Purpose, changed: Changed) -> Self {
        Self {
            ticket,
            purpose,
            changed,
            checks: Vec::new(),
            next: Some(Work::Survey),
            dependents: Vec::new(),
            caveats: Vec::new(),
            overtaken: Vec::new(),
            is_alone: false,
            first_attempt: None,
        }
    }

    pub fn accepts(&self) -> bool {
        matches!(self.purpose, Purpose::Request { accepts: true, .. })
    }
}

impl Ledger {
    pub fn verify(&mut self, name: Option<&str>, accepts: bool) -> Ticket {
        let purpose = Purpose::Request { name: name.map(str::to_owned), accepts };
        let run = Checking::new(self.new_ticket(), purpose, Changed::Unknown);
        self.begin_checking(run)
    }

    pub(super) fn begin_checking(&mut self, run: Checking) -> Ticket {
        if run.purpose != Purpose::Hint {
            self.saved.hints.call_off();
        }
        let ticket = run.ticket;
        self.checking.push_back(run);
        ticket
    }

    pub(super) fn abandon_checking(&mut self, ticket: Ticket) {
        let at = self.checking.iter().position(|run| run.ticket == ticket);
        match at.and_then(|at| self.checking.remove(at)).map(|run| run.purpose) {
            None => {}
            Some(Purpose::Hint) => self.offer_hint(None),
            Some(purpose) => {
                if let Purpose::Stop(id) = purpose {
                    self.saved.repair.cancelled(id);
                }
                self.events.push(Event::Standing(self.saved.standing.clone()));
            }
        }
    }

    pub(super) fn surveyed(&mut self, present: Survey) {
        let Some(mut run) = self.checking.pop_front() else { return };
        match self.choose_checks(&mut run, present) {
            Ok(()) if !run.checks.is_empty() => {
                run.next = Some(Work::Admit { checks: run.checks.clone(), is_gate: true });
                self.checking.push_front(run);
            }
            chosen => self.end_checking(run, chosen.map(|()| Outcome::new(Vec::new()))),
        }
    }

    pub(super) fn admitted(&mut self, admission: Result<(), String>) {
        let is_alone = !self.saved.background.may_have_written;
        match (admission, self.checking.front_mut()) {
            (Err(reason), _) => self.end_first_checking(Err(VerifyError::Refused(reason))),
            (Ok(()), Some(run)) if run.purpose == Purpose::Hint => self.start_checks(),
            (Ok(()), Some(run)) => {
                run.is_alone = is_alone;
                self.attempt();
            }
            (Ok(()), None) => {}
        }
    }

    /// If calls are running, what has changed so far is theirs.
    pub(super) fn attempt(&mut self) {
        let Some(run) = self.checking.front() else { return };
        let chores = [
            Chore::scan(|it| it.saved.span.after_tools()),
            Self::recheck(),
            Chore::scan_if(|_| true, BEFORE_WRITING),
            Chore::digest_if(|_| true),
            Chore::then(Self::start_checks),
        ];
        self.queue.push(run.ticket, chores);
    }

    fn start_checks(&mut self) {
        let mut config = self.config();
        let Some(run) = self.checking.front_mut() else { return };
        let is_gate = run.purpose != Purpose::Hint;
        if is_gate {
            self.reusable.take_if(|(judged, _)| Some(*judged) != self.queue.digests.tree);
        } else {
            Arc::make_mut(&mut config).max_trace_lines = config.max_trace_lines.min(MAX_HINT_LINES);
        }
        let reusable = self.reusable.clone().filter(|_| matches!(run.purpose, Purpose::Stop(_)));
        let takes_own = matches!(run.purpose, Purpose::Stop(_));
        let mut own_runs = if is_gate {
            self.own_runs.take(self.queue.digests.work.filter(|_| takes_own))
        } else {
            Default::default()
        };
        run.next = Some(Work::Check(Box::new(Order {
            checks: run.checks.clone(),
            config,
            changed: run.changed.clone(),
            known: self.memory.known.clone(),
            reusable: reusable.map(|(_, results)| results).unwrap_or_default(),
            // With a caveat, the agent's command may have run other checks than these.
            has_passed_for_agent: own_runs.remove(ALL_CHECKS).is_some() && run.caveats.is_empty(),
            own_runs,
            prompts: self.saved.prompts.clone(),
            products: self.memory.products.clone(),
            accepts: run.accepts(),
            is_gate,
        })));
    }

    pub(super) fn checked(&mut self, outcome: Outcome, dependents: Dependents) {
        let Some(run) = self.checking.front_mut() else { return };
        run.dependents = dependents;
        let chores = if run.purpose == Purpose::Hint {
            [
                Chore::scan_if(|it| !it.saved.span.is_open, Moment::AfterChecks),
                Chore::then(|it| it.end_first_checking(Ok(outcome))),
            ]
        } else {
            // If tools ran beside the checks, the changes may be those tools'.
            [
                Chore::scan(|it| it.saved.span.after_tools().or(Some(Moment::AfterChecks))),
                Chore::then(|it| it.weigh(outcome)),
            ]
        };
        self.queue.push(run.ticket, chores);
    }

    pub(super) fn declined(&mut self) {
        let Some(run) = self.checking.front() else { return };
        let chores = [
            Chore::scan_if(|it| !it.saved.span.is_open, Moment::AfterChecks),
            Chore::then(|it| it.end_first_checking(Err(VerifyError::Declined))),
        ];
        self.queue.push(run.ticket, chores);
    }

    pub(super) fn end_first_checking(&mut self, found: Result<Outcome, VerifyError>) {
        if let Some(run) = self.checking.pop_front() {
            self.end_checking(run, found);
        }
    }

    fn end_checking(&mut self, run: Checking, mut found: Result<Outcome, VerifyError>) {
        found.iter_mut().for_each(|outcome| outcome.caveats.extend(run.caveats.clone()));
        let answer = match &run.purpose {
            Purpose::Hint => return self.offer_hint(found.ok()),
            Purpose::Stop(id) => self.decide_after_gate(*id, &run, found),
            Purpose::Request { name, .. } => {
                match &found {
                    Ok(outcome) if name.is_none() => {
                        self.conclude(&run, outcome);
                        // With a caveat the gate stays owed, so that the user is sure to hear of it.
                        if outcome.is_green()
                            && !outcome.has_note()
                            && outcome.old().next().is_none()
                        {
                            self.saved.repair.verified();
                        }
                    }
                    _ => self.events.push(Event::Standing(self.saved.standing.clone())),
                }
                Answer { found: Some(found), ..Answer::default() }
            }
        };
        if let Some(Ok(outcome)) = &answer.found {
            self.saved.last_blocking = outcome.blocking().map(|it| it.check.name.clone());
            let is_whole = !matches!(run.purpose, Purpose::Request { name: Some(_), .. });
            self.events.push(Event::Judged { outcome: outcome.clone(), is_whole });
        }
        self.answers.insert(run.ticket, answer);
    }

    /// Makes the outcome of a whole gate the session's standing.
    pub(super) fn conclude(&mut self, run: &Checking, outcome: &Outcome) {
        self.set_standing(tools::standing(outcome));
        if outcome.is_green() {
            self.saved.passed_tree = self.queue.digests.tree;
            self.events.extend(run.overtaken.iter().cloned().map(Event::Cleared));
        }
    }
}
