//! What happens when the agent says that it is done.

use super::calls::BEFORE_WRITING;
use super::checking::{Checking, Purpose};
use super::queue::Chore;
use super::{Answer, Ledger, NOW, Ticket};
use crate::{
    ActionId, Changed, Decision, Level, Message, Outcome, RepairStep, Status, VerifyError, tools,
};

impl Ledger {
    /// With `waiting`, something that the agent has started since the prompt will wake it.
    pub fn stop(&mut self, waiting: bool) -> Ticket {
        let ticket = self.new_ticket();
        let has_verdict = |it: &Self| it.saved.ignored_files.is_some();
        let may_be_owed = |it: &Self| it.is_owed() || it.saved.background.may_have_written;
        let chores = Self::end_all_calls().into_iter().chain([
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
        self.set_standing(tools::NOT_YET);
    }

    fn decide(&mut self, ticket: Ticket, waiting: bool) {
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
        let message = self.report(decision, run, &outcome).map(|text| Message { text, check });
        Answer { decision, found: Some(Ok(outcome)), message }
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
                return Some(tools::send_back(outcome, attempt, &config, &run.dependents));
            }
            Some(Decision::GaveUp(why)) => {
                self.set_standing(tools::gave_up_standing(outcome));
                self.tell(Level::Error, tools::gave_up_notice(outcome, why, &config));
                return Some(tools::gave_up_note(outcome, why, &config));
            }
            Some(Decision::Finished(status)) => {
                self.conclude(run, outcome);
                let is_flawless = outcome.caveats.is_empty()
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
