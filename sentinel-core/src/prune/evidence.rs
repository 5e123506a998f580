//! What an output proves, for comparing it with the accepted failures.

use std::collections::HashSet;

use host_core::Exit;
use text_core::output::Counts;

use super::blame::{self, Kind};
use super::block::Class;
use super::found::Found;
use super::identity::{Fingerprint, Identity, Part};

/// The separate failures in one output.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Failures {
    /// How many tests failed or errors were reported.
    pub count: usize,
    /// One for everything in the output that looks like a failure, sorted. Equal ones repeat.
    pub(crate) fingerprints: Vec<Fingerprint>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Evidence {
    pub tests: Option<Counts>,
    pub seen: Vec<Seen>,
    /// The [`Identity::own_name`] of the tests that were said to pass, and to be skipped.
    pub passed: HashSet<Fingerprint>,
    pub skipped: HashSet<Fingerprint>,
    /// Whether every test that passed was named.
    pub names_all_passes: bool,
    /// Whether a runner has said that it left tests unrun, or died before it could say.
    pub is_cut_short: bool,
    /// How many failures the runner's totals count, and how many of those the output does not show.
    pub counted: u64,
    pub unshown: u64,
    /// Whether a test runner has printed its totals.
    pub has_totals: bool,
    pub has_failed_test: bool,
    /// Whether a compiler or a linter has complained of a place in the source.
    pub has_diagnostic: bool,
}

/// One sign of failure.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Seen {
    pub identity: Identity,
    pub may_be_machines: bool,
    pub standing: Standing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) enum Standing {
    New,
    Known,
}

pub(super) fn weigh(
    found: &Found,
    standings: &[Standing],
    reported: Option<Counts>,
    so_far: Evidence,
) -> Evidence {
    let tests = reported.or(found.tally.tests());
    let counted = reported.map_or(found.tally.counted_failures(), |it| it.failed);
    let has = |class| found.entries.iter().any(|entry| entry.class == Some(class));
    let seen = found.entries.iter().zip(standings).map(|(entry, standing)| Seen {
        identity: entry.identity.clone(),
        may_be_machines: entry.may_be_machines,
        standing: *standing,
    });
    Evidence {
        tests,
        seen: seen.collect(),
        names_all_passes: reported.is_some()
            || tests.is_some_and(|it| it.passed > 0 && found.tally.named_passes() >= it.passed),
        // An exception outside any test has ended the program that it was raised in.
        is_cut_short: found.tally.is_cut_short()
            || (has(Class::Raised) && !has(Class::Test) && counted == 0),
        counted,
        unshown: counted.saturating_sub(found.shown() as u64),
        has_totals: found.last_totals > 0,
        has_failed_test: has(Class::Test) || counted > 0 && tests.is_some(),
        has_diagnostic: found.of_class(Class::Diagnostic).any(|it| it.located) && tests.is_none(),
        ..so_far
    }
}

/// `None` if there is no telling the failures from others that may come.
pub(super) fn split_failures(found: &Found, evidence: &Evidence, exit: Exit) -> Option<Failures> {
    let own =
        || evidence.seen.iter().filter(|it| matches!(it.identity.part, Part::Test | Part::Rule));
    let tests = own().filter(|it| it.identity.part == Part::Test).count();
    let count = match (usize::try_from(evidence.counted).ok()?, tests) {
        (0, 0) => own().count(),
        (0, tests) => tests,
        (counted, _) => counted,
    };
    // After a crash there is no telling what else would have failed. Mocha exits with its count.
    let is_orderly = |code: i32| code < 124 || code == 255 || usize::try_from(code) == Ok(count);
    let could_not_run = tests == 0 && blame::judge(found, exit) != Kind::Code;
    if !exit.code().is_some_and(is_orderly)
        || could_not_run
        || found.overflowed
        || own().next().is_none()
    {
        return None;
    }
    let mut fingerprints: Vec<_> = evidence.seen.iter().map(|it| it.identity.fingerprint).collect();
    fingerprints.sort();
    Some(Failures { count, fingerprints })
}
