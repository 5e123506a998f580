//! An outcome belongs to one state of the tree, so the files that change during the checks matter.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::Ledger;
use super::calls::BEFORE_WRITING;
use super::checking::{Checking, Purpose};
use super::queue::Chore;
use crate::memory::Memory;
use crate::products::is_source;
use crate::{Changed, Event, Kind, Level, Outcome, Status, VerifyError, tools};

pub(super) struct Attempt {
    /// The files that changed meanwhile and are not known to be the checks' products.
    suspects: BTreeSet<PathBuf>,
    created: BTreeSet<PathBuf>,
}

impl Attempt {
    /// Some checks give each run's report a new name.
    fn pass_over_renamed(&mut self, first: &Self) {
        let kinds: BTreeSet<_> =
            first.created.iter().map(|it| (it.parent(), it.extension())).collect();
        let is_renamed = |it: &PathBuf| {
            self.created.contains(it) && kinds.contains(&(it.parent(), it.extension()))
        };
        self.suspects.retain(|path| is_source(path) || !is_renamed(path));
    }
}

impl Ledger {
    /// Decides whether `outcome` describes one state of the tree.
    pub(super) fn weigh(&mut self, mut outcome: Outcome) {
        let remembered = self.memory.clone();
        let mut attempt = self.sort_changes(&mut outcome);
        let Some(run) = self.checking.front_mut() else { return };
        let ticket = run.ticket;
        match run.first_attempt.take() {
            None if attempt.suspects.is_empty() => {}
            None => {
                self.events.push(Event::Notice(Level::Info, tools::ran_again(&attempt.suspects)));
                run.first_attempt = Some(attempt);
                self.is_memory_unstored |= self.memory != remembered;
                return self.attempt();
            }
            Some(first) => {
                // What changes in both runs is a check's own product, unless another process may write it.
                if run.is_alone {
                    self.memory.products.learn(first.suspects.intersection(&attempt.suspects));
                    attempt.pass_over_renamed(&first);
                }
                attempt.suspects.retain(|path| !self.memory.products.contains(path));
                if attempt.suspects.is_empty() {
                    outcome.caveats.push(tools::ran_again(&first.suspects));
                } else {
                    outcome.caveats.push(tools::stale(&attempt.suspects));
                    outcome.status = Status::Stale;
                }
            }
        }

        let reused = self.reusable.as_ref().map_or(&[][..], |(_, results)| results);
        for result in outcome.results.iter().filter(|_| outcome.status != Status::Stale) {
            if !reused.contains(result) {
                self.memory.known.forget_fixed(result);
            }
            if run.accepts() {
                self.memory.known.accept(result);
            }
        }
        if outcome.status != Status::Stale && !run.accepts() {
            self.follow_last_failures(&mut outcome);
        }
        self.is_memory_unstored |= self.memory != remembered;
        let Some(run) = self.checking.front() else { return };
        let with_ignored = matches!(run.purpose, Purpose::Request { .. });
        let chores = [
            Chore::Digest { when: |_| true, with_ignored },
            Chore::then(move |it| it.record(outcome, remembered)),
            Chore::scan_if(|it| it.saved.span.is_open, BEFORE_WRITING),
        ];
        self.queue.push_front(ticket, chores);
    }

    /// Learns which of the files that changed during the checks are theirs, and gives the others.
    fn sort_changes(&mut self, outcome: &mut Outcome) -> Attempt {
        let super::Scanned { scan, peerless, .. } = std::mem::take(&mut self.queue.scanned);
        let is_unscanned = scan.changed == Changed::Unknown;
        let products = &mut self.memory.products;
        let mut suspects = scan.changed.without(&self.setup.config.exclude).paths().clone();
        suspects.retain(|path| !products.contains(path));
        let created = &suspects & &scan.created;
        let own_work = &created & &peerless;
        products.learn(own_work.iter().chain(&scan.ignored));
        suspects.retain(|path| !products.contains(path));

        if outcome.is_green() {
            outcome.caveats.extend(is_unscanned.then(|| tools::UNSCANNED.to_owned()));
            outcome
                .caveats
                .extend((!own_work.is_empty()).then(|| tools::taken_for_products(&own_work)));
        }
        if !suspects.is_empty() {
            self.reusable = None;
        }
        Attempt { suspects, created }
    }

    /// Draws the consequences of `outcome`, now that the memory has been stored.
    fn record(&mut self, outcome: Outcome, remembered: Memory) {
        let accepts = self.checking.front().is_some_and(Checking::accepts);
        if let Some(Err(error)) = self.queue.digests.stored.take().filter(|_| accepts) {
            self.memory = remembered;
            return self.end_first_checking(Err(VerifyError::Remember(error)));
        }
        if outcome.status != Status::Stale {
            let mut reusable = self.reusable.take().map(|(_, earlier)| earlier).unwrap_or_default();
            for result in &outcome.results {
                reusable.retain(|earlier| earlier.check.name != result.check.name);
                if result.failure().is_none_or(|failure| failure.pruned.kind == Kind::Code) {
                    reusable.push(result.clone());
                }
                if result.failure().is_none() {
                    self.events.push(Event::Cleared(result.check.name.clone()));
                }
            }
            self.reusable = self.queue.digests.tree.map(|tree| (tree, reusable));
            self.is_reusable_outdated = false;
            self.saved.ignored_files = self.queue.digests.ignored;
        }
        self.end_first_checking(Ok(outcome));
    }
}
