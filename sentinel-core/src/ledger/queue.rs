//! Scans take turns, since each tells what has changed since the one before.

use std::collections::{BTreeSet, VecDeque};
use std::path::PathBuf;

use super::{Digests, Ledger, Scanned, Ticket, Work};
use crate::{Changed, Moment};

type ChooseMoment = dyn Fn(&Ledger) -> Option<Moment> + Send;

/// One step of a request. Whether it is needed is decided when its turn comes.
pub(super) enum Chore {
    Scan(Box<ChooseMoment>),
    Digest {
        when: fn(&Ledger) -> bool,
        with_ignored: bool,
    },
    #[cfg_attr(not(all(feature = "disk", unix)), expect(dead_code, reason = "only a rewind holds"))]
    Hold,
    Then(Box<dyn FnOnce(&mut Ledger) + Send>),
}

impl Chore {
    pub fn scan(moment: impl Fn(&Ledger) -> Option<Moment> + Send + 'static) -> Self {
        Self::Scan(Box::new(moment))
    }

    pub fn scan_if(when: fn(&Ledger) -> bool, moment: Moment) -> Self {
        Self::scan(move |ledger| when(ledger).then(|| moment.clone()))
    }

    pub fn digest_if(when: fn(&Ledger) -> bool) -> Self {
        Self::Digest { when, with_ignored: false }
    }

    pub fn then(next: impl FnOnce(&mut Ledger) + Send + 'static) -> Self {
        Self::Then(Box::new(next))
    }
}

#[derive(Default)]
pub(super) struct Queue {
    chores: VecDeque<(Ticket, Chore)>,
    pub claim: Option<Claim>,
    /// The latest results, for the chores that follow them.
    pub scanned: Scanned,
    pub digests: Digests,
}

/// The work that is being done.
pub(super) struct Claim {
    ticket: Ticket,
    scan: Option<Scanning>,
}

/// Whose work the changes are that a scan will find.
pub(super) struct Scanning {
    /// Set if they are the open calls': the files that those can have written, or `None` for any.
    pub of_calls: Option<Option<BTreeSet<PathBuf>>>,
    pub closes_span: bool,
    pub of_background: bool,
    pub of_checks: bool,
    pub is_recheck: bool,
}

impl Queue {
    pub fn push(&mut self, ticket: Ticket, chores: impl IntoIterator<Item = Chore>) {
        self.chores.extend(chores.into_iter().map(|chore| (ticket, chore)));
    }

    /// Puts `chores` ahead of all others, so that nothing comes between them and the latest scan.
    pub fn push_front<const N: usize>(&mut self, ticket: Ticket, chores: [Chore; N]) {
        chores.into_iter().rev().for_each(|chore| self.chores.push_front((ticket, chore)));
    }

    pub fn holds(&self, ticket: Ticket) -> bool {
        self.chores.iter().any(|(owner, _)| *owner == ticket)
    }
}

impl Ledger {
    /// Takes the next chore if it needs no work.
    pub(super) fn take_pure_chore(&mut self) -> bool {
        let is_pure = self.queue.chores.front().is_some_and(|(_, chore)| match chore {
            Chore::Scan(moment) => moment(self).is_none(),
            Chore::Digest { when, .. } => !when(self),
            Chore::Hold => false,
            Chore::Then(_) => true,
        });
        let is_due = is_pure && self.queue.claim.is_none();
        if let Some((_, Chore::Then(next))) = self.queue.chores.pop_front_if(|_| is_due) {
            next(self);
        }
        is_due
    }

    pub(super) fn claim_chore(&mut self, ticket: Ticket) -> Option<Work> {
        let is_free = self.queue.claim.is_none();
        let may_claim =
            |it: &mut (Ticket, _)| is_free && [ticket, Ticket::UNCLAIMED].contains(&it.0);
        let (_, chore) = self.queue.chores.pop_front_if(may_claim)?;
        let products = self.memory.products.clone();
        let (work, scan) = match chore {
            Chore::Scan(moment) => {
                let moment = moment(self)?;
                let scan = self.begin_scan(&moment);
                (Work::Scan { moment, background: scan.of_background, products }, Some(scan))
            }
            Chore::Digest { with_ignored, .. } => {
                let is_unstored = std::mem::take(&mut self.is_memory_unstored);
                let memory = is_unstored.then(|| self.memory.encode());
                (Work::Digest { memory, products, with_ignored }, None)
            }
            Chore::Hold | Chore::Then(_) => (Work::Hold, None),
        };
        self.queue.claim = Some(Claim { ticket, scan });
        Some(work)
    }

    pub(super) fn scanned(&mut self, mut scanned: Scanned) {
        let Some(scanning) = self.queue.claim.take().and_then(|claim| claim.scan) else { return };
        if let Some(text) = scanned.memory.take() {
            self.recalled(text, scanning.of_background);
        }
        self.credit(scanning, &scanned.scan);
        if let Some(warning) = scanned.scan.warning.take() {
            self.warn_once(warning);
        }
        self.queue.scanned = scanned;
    }

    pub(super) fn digested(&mut self, digests: Digests) {
        if let Some(Ok(text)) = &digests.stored {
            self.saved.memory = Some(text.clone());
        }
        (self.queue.claim, self.queue.digests) = (None, digests);
    }

    pub(super) fn abandon_chores(&mut self, ticket: Ticket) {
        self.queue.chores.retain(|(owner, _)| *owner != ticket);
        match self.queue.claim.as_ref().filter(|claim| claim.ticket == ticket) {
            // The workspace may move on, with nobody having seen the changes.
            Some(Claim { scan: Some(_), .. }) => {
                self.scanned(Scanned { scan: Changed::Unknown.into(), ..Scanned::default() })
            }
            Some(_) => self.digested(Digests::default()),
            None => {}
        }
    }
}
