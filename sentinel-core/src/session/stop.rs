//! What happens when the agent says that it is done.

use super::verify::Purpose;
use super::{Level, Message, Session};
use crate::{Changed, Decision, Moment, Outcome, RepairStep, Status, Workspace, graph, tools};

/// The result of [`Session::stopped`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stop {
    /// On [`Decision::SendBack`], let the agent go on with `message`.
    pub decision: Decision,
    /// What the gate found, if it ran.
    pub outcome: Option<Outcome>,
    /// For the agent: the failure to mend or, if it is not sent back, a note for its next turn.
    pub message: Option<Message>,
}

impl<W: Workspace> Session<W> {
    /// Runs the gate if it is owed, tells the user, and decides whether the agent goes on.
    ///
    /// `waiting` says that a watch or a monitor which the agent started since the prompt will wake
    /// it. The gate then waits: call this again when the last of them ends, however it ends.
    pub async fn stopped(&self, waiting: bool) -> Stop {
        let (mut outcome, mut changes) = (None, Changed::default());
        let turn = self.scan_turn().await;
        self.close_span(&turn).await;
        if self.is_owed() || self.state().background.may_have_written() {
            self.scan(&turn, Moment::Before { file: None }).await;
        }
        let tree = self.is_owed().then(|| self.tree()).flatten();
        let was_owed = self.is_owed();
        drop(turn);

        self.state().repair.stopped(self.host.now(), tree, waiting);
        let decision = loop {
            let step = self.state().repair.step(self.host.now());
            match step {
                RepairStep::Done(decision) => break decision,
                // The agent is at work again, and will stop again.
                RepairStep::Wait(_) => break Decision::NotYet,
                RepairStep::Verify { id, changed } => {
                    let found = self.gate(&changed).await;
                    let (config, memory) = (self.config(), self.state().memory.clone());
                    let is_work =
                        |path: &_| !config.exclude.matches(path) && !memory.products.contains(path);
                    let work = self.workspace.tree(&is_work);
                    self.state().repair.answer(self.host.now(), id, found.status, work);
                    (outcome, changes) = (Some(found), changed);
                }
            }
        };
        if was_owed && decision == Decision::Unchanged {
            self.set_standing(tools::NOT_RUN.to_owned());
        }
        let message = outcome.as_ref().and_then(|outcome| self.report(decision, outcome, &changes));
        Stop { decision, outcome, message }
    }

    /// Takes back a [`Decision::SendBack`] whose message never reached the agent, as when a wake-up
    /// or an abort came first.
    pub fn undelivered(&self) {
        self.state().repair.undelivered(self.host.now());
        self.set_standing(tools::NOT_YET.to_owned());
    }

    /// Completes the run's checkpoint. A wake-up may still add to it.
    pub async fn settled(&self) {
        if self.config().enabled {
            self.state().hints.reset();
            self.wake.notify(usize::MAX);
            let turn = self.scan_turn().await;
            self.close_span(&turn).await;
            self.scan(&turn, Moment::Settled).await;
        }
    }

    async fn gate(&self, changed: &Changed) -> Outcome {
        let judged = async {
            let (mut checks, caveats) = self.gate_checks()?;
            checks.retain(|check| changed.concerns(check));
            let mut outcome = self.judge(checks, changed, Purpose::Stop).await?;
            outcome.caveats.extend(caveats);
            Ok::<_, super::VerifyError>(outcome)
        };
        judged.await.unwrap_or_else(|error| {
            let caveat = self.config().redactor.redact(&error.to_string()).into_owned();
            Outcome { caveats: vec![caveat], ..Outcome::new(Vec::new()) }
        })
    }

    fn report(&self, decision: Decision, outcome: &Outcome, changed: &Changed) -> Option<Message> {
        let config = self.config();
        let check = outcome.blocking().map(|result| result.check.name.clone());
        let text = match decision {
            Decision::SendBack { attempt } => {
                self.set_standing(tools::repairing(outcome, attempt, &config));
                outcome.caveats.iter().for_each(|caveat| self.warn_once(caveat.clone()));
                let graph = config.mindplace.then(|| self.workspace.read(graph::FILE)).flatten();
                let dependents = graph.map(|json| graph::dependents(&json, changed.paths()));
                tools::send_back(outcome, attempt, &config, &dependents.unwrap_or_default())
            }
            Decision::GaveUp(why) => {
                self.set_standing(tools::gave_up_standing(outcome));
                self.tell(Level::Error, tools::gave_up_notice(outcome, why, &config));
                tools::gave_up_note(outcome, why, &config)
            }
            Decision::Finished(status) => {
                self.conclude(outcome);
                let flawless = outcome.caveats.is_empty()
                    && outcome.results.iter().all(|it| it.failure().is_none());
                match status {
                    // The standing says so, and a project without checks is not nagged.
                    Status::NoChecks if flawless => {}
                    Status::Passed | Status::KnownFailures if flawless => {
                        self.tell(Level::Info, outcome.to_string());
                    }
                    _ => self.tell(Level::Warning, outcome.to_string()),
                }
                return None;
            }
            Decision::Unchanged | Decision::NotYet => return None,
        };
        Some(Message { text, check })
    }
}
