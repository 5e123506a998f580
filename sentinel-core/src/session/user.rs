//! What only the user may do. Offer none of it to the agent.

use std::io;

use super::{Session, VerifyError};
use crate::ledger::Ledger;
use crate::{Known, Outcome, tools};

impl<W: ?Sized> Session<W> {
    /// Like [`accept`](Self::accept), but first gives `confirm` a text that names the failures, and
    /// marks those that are not known to be older than this session.
    pub async fn accept_if<Confirmed: Future<Output = bool>>(
        &self,
        name: Option<&str>,
        confirm: impl Fn(String) -> Confirmed,
    ) -> Result<Outcome, VerifyError> {
        let ask = |outcome: Outcome| {
            let (known, has_session) =
                self.worker.update(|ledger| (ledger.known(), ledger.has_begun()));
            let question = tools::acceptance(&outcome, &known, has_session).map(&confirm);
            async { if let Some(answer) = question { answer.await } else { true } }
        };
        let request = |ledger: &mut Ledger| ledger.verify(name, true);
        let answer = self.worker.ask_holding(request, std::future::ready(()), ask).await;
        answer.found.unwrap_or_else(|| Ok(Outcome::new(Vec::new())))
    }

    /// The failures that have been accepted in this project.
    pub fn known(&self) -> Known {
        let stored = self.worker.workspace.recall();
        self.worker.update(|ledger| {
            ledger.recalled(stored, false);
            ledger.known()
        })
    }

    /// Forgets them, so that they fail the gate again.
    pub fn forget_known(&self) -> io::Result<()> {
        self.known();
        self.worker.workspace.remember(&self.worker.update(Ledger::forget_known)?)
    }

    /// Lets the agent's changes go unchecked once: those that await the gate, or else those of the
    /// present or the next run. Drop the future of a running gate too.
    pub fn skip(&self) {
        self.worker.update(Ledger::skip);
    }

    /// Turns the gate and the hints off, or on again. Checkpoints go on.
    pub fn switch(&self, is_on: bool) {
        self.worker.update(|ledger| ledger.switch(is_on));
    }

    /// The user has interrupted the gate, so it waits for the agent's next change.
    pub fn interrupted(&self) {
        self.worker.update(|ledger| ledger.rest(tools::INTERRUPTED));
    }
}
