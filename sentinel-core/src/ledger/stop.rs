//! What happens when the agent says that it is done.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::calls::BEFORE_WRITING;
use super::checking::{Checking, Purpose};
use super::queue::Chore;
use super::{Answer, Ledger, NOW, Ticket};
use crate::{
    ActionId, Changed, Decision, Level, Message, Outcome, RepairStep, Status, VerifyError, tools,
};

/// A check that fails this quickly is worth trying at each stop.
const QUICK: Duration = Duration::from_secs(5);
const MAX_REMINDERS: usize = 2000;

/// What has kept the last gate from judging the agent's changes.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Fault {
    standing: String,
    /// Whether it costs little to look, or the agent has run a command since.
    pub may_be_mended: bool,
}

impl Ledger {
    /// With `waiting`, something that the agent has started since the prompt will wake it.
    pub fn stop(&mut self, waiting: bool) -> Ticket {
        let ticket = self.new_ticket();
        let has_verdict = |it: &Self| it.saved.ignored_files.is_some();
        let may_be_owed = |it: &Self| it.is_owed() || it.saved.background.may_have_written;
        let chores = Self::end_all_calls().into_iter().chain([
            Chore::then(|it| {
                it.saved.is_agent_at_work = false;
                if it.saved.fault.as_ref().is_some_and(|fault| fault.may_be_mended) {
                    it.saved.repair.retry();
                }
            }),
            Chore::scan_if(may_be_owed, BEFORE_WRITING),
            Chore::Digest { when: has_verdict, with_ignored: true },
            Chore::then(|it| {
                // A check may read an ignored file, so its result does not outlast a change to one.
                if it
                    .saved
                    .ignored_files
                    .take_if(|then| Some(*then) != it.queue.digests.ignored)
                    .is_some()
                {
                    it.owe_unseen(Changed::Unknown);
                }
            }),
            Chore::digest_if(Self::is_owed),
            Chore::then(move |it| it.decide(ticket, waiting)),
        ]);
        self.queue.push(ticket, chores);
        ticket
    }

    pub fn undelivered(&mut self) {
        self.saved.repair.undelivered(NOW);
        self.saved.last_reminders.drain(..).for_each(|it| _ = self.saved.reminders.remove(&it));
        self.set_standing(tools::NOT_YET);
    }

    fn decide(&mut self, ticket: Ticket, waiting: bool) {
        self.heed_user(waiting);
        let was_owed = self.is_owed();
        self.saved.repair.stopped(NOW, self.queue.digests.tree, waiting);
        let decision = match self.saved.repair.step(NOW) {
            RepairStep::Verify { id, changed } => {
                self.begin_checking(Checking::new(ticket, Purpose::Stop(id), changed));
                return;
            }
            RepairStep::Done(decision) => Some(decision),
            RepairStep::Wait(_) => None,
        };
        if was_owed && !self.is_owed() {
            self.saved.repair.taken_back();
            self.set_standing(tools::NOT_RUN);
        }
        self.answers.insert(ticket, Answer { decision, ..Answer::default() });
    }

    pub(super) fn decide_after_gate(
        &mut self,
        id: ActionId,
        run: &Checking,
        found: Result<Outcome, VerifyError>,
    ) -> Answer {
        let outcome = found.unwrap_or_else(|error| {
            let caveat = self.setup.config.redactor.redact(&error.to_string()).into_owned();
            Outcome { caveats: vec![caveat], ..Outcome::new(Vec::new()) }
        });
        // Without a decision, the agent is at work again and will stop again.
        let decision = self.saved.repair.decide(id, outcome.status, self.queue.digests.work);
        let check = outcome.blocking().map(|result| result.check.name.clone());
        let (decision, text) = match decision {
            Some(Decision::Finished(_)) if self.has_news(&outcome) => {
                self.set_standing(tools::NOT_YET);
                (
                    Some(self.saved.repair.remind(run.changed.clone())),
                    Some(tools::reminder(&outcome)),
                )
            }
            _ => (decision, self.report(decision, run, &outcome)),
        };
        self.saved.is_agent_at_work = matches!(decision, Some(Decision::SendBack { .. }));
        Answer {
            decision,
            found: Some(Ok(outcome)),
            message: text.map(|text| Message { text, check }),
        }
    }

    /// Whether the agent has yet to hear of some old failure or weakened test. It is then taken to have.
    fn has_news(&mut self, outcome: &Outcome) -> bool {
        let may_send_back = self.setup.config.max_attempts > 0 && outcome.blocking().is_none();
        let weakened = outcome.weakened().map(|it| format!("weakened {}", it.test));
        let all = outcome.old().map(|name| format!("old {name}")).chain(weakened);
        let saved = &mut self.saved;
        saved.last_reminders = all
            .filter(|it| {
                saved.reminders.len() < MAX_REMINDERS && saved.reminders.insert(it.clone())
            })
            .collect();
        may_send_back && outcome.status != Status::Stale && !saved.last_reminders.is_empty()
    }

    /// Tells the user, and gives the text for the agent.
    fn report(
        &mut self,
        decision: Option<Decision>,
        run: &Checking,
        outcome: &Outcome,
    ) -> Option<String> {
        let config = self.config();
        match decision {
            Some(Decision::SendBack { attempt }) => {
                self.set_standing(tools::repairing(outcome, attempt, &config));
                outcome.caveats.iter().for_each(|caveat| self.warn_once(caveat.clone()));
                self.saved.last_reminders.clear();
                // If nothing changes, the check runs once more before the gate gives up: it may be flaky.
                self.reusable.iter_mut().for_each(|(_, results)| results.retain(|it| !it.blocks()));
                return Some(tools::send_back(outcome, attempt, &config, &run.dependents));
            }
            Some(Decision::GaveUp(why)) => {
                self.set_standing(tools::gave_up_standing(outcome));
                self.tell(Level::Error, tools::gave_up_notice(outcome, why, &config));
                return Some(tools::gave_up_note(outcome, why, &config));
            }
            Some(Decision::Finished(status)) => {
                self.conclude(run, outcome);
                let earlier = self.saved.fault.take();
                if let Some(result) = outcome.blocking().filter(|_| status == Status::Environment) {
                    let standing = self.saved.standing.clone();
                    let is_repeat = earlier.is_some_and(|it| it.standing == standing);
                    self.saved.fault =
                        Some(Fault { standing, may_be_mended: result.elapsed < QUICK });
                    if is_repeat {
                        return None;
                    }
                    self.tell(Level::Warning, outcome.to_string());
                    return Some(tools::fault_note(outcome));
                }
                let is_flawless = !outcome.has_note()
                    && outcome.old().next().is_none()
                    && outcome.results.iter().all(|it| it.failure().is_none());
                match status {
                    // The standing says so, and a project without checks is not nagged.
                    Status::NoChecks if is_flawless => {}
                    _ if is_flawless && outcome.is_green() => {
                        self.tell(Level::Info, outcome.to_string())
                    }
                    _ => self.tell(Level::Warning, outcome.to_string()),
                }
            }
            _ => self.set_standing(tools::NOT_YET),
        }
        None
    }
}
