//! What becomes of the tests that failed the last time a check ran.

use super::Ledger;
use crate::known::Accepted;
use crate::prune::{Identity, Part};
use crate::{CheckStatus, Outcome, tools};

/// More are no longer a few tests that someone is trying to mend.
const MAX_REMEMBERED: usize = 200;

impl Ledger {
    /// Adds a note for those that pass on the same files, or no longer run, and remembers the present ones.
    pub(super) fn follow_last_failures(&mut self, outcome: &mut Outcome) {
        let (tree, last) = (self.queue.digests.work, &mut self.memory.last_failures);
        let reused = self.reusable.as_ref().map_or(&[][..], |(_, results)| results);
        for result in outcome.results.iter_mut().filter(|it| it.is_complete && !reused.contains(it))
        {
            let (check, evidence) = (&result.check.name, &result.evidence);
            let (failed_on, earlier) = last.remove(check).unwrap_or_default();
            let unproven = earlier.after(evidence);
            let is_failing = |it: &&Identity| {
                evidence.seen.iter().any(|seen| seen.identity.own_name == it.own_name)
            };
            let tests =
                earlier.failures.iter().filter(|it| it.part == Part::Test && !is_failing(it));
            let (lost, mended): (Vec<_>, Vec<_>) =
                tests.partition(|it| unproven.failures.contains(it));

            if tree.is_some() && tree == failed_on {
                let is_whole_check = result.status == CheckStatus::Passed
                    && earlier.failures.iter().all(|it| it.part != Part::Test);
                let names = mended.iter().map(|it| &it.name).chain(is_whole_check.then_some(check));
                result.notes.extend(tools::flaky(&names.collect::<Vec<_>>()));
            }
            match &result.status {
                CheckStatus::Failed(_) => {
                    let mut now = Accepted::default().with(evidence);
                    now.failures.extend(lost.into_iter().cloned());
                    now.failures.truncate(MAX_REMEMBERED);
                    last.insert(check.clone(), (tree, now));
                }
                _ => {
                    let is_untold = |test: &&&Identity| {
                        result.weakened.iter().all(|it| it.test != test.plain_name())
                    };
                    let names: Vec<_> = lost.iter().filter(is_untold).map(|it| &it.name).collect();
                    result.notes.extend(tools::no_longer_run(&names));
                }
            }
        }
    }
}
