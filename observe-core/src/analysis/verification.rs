//! Whether a timeline proves that its changes work.

use std::cell::LazyCell;

use super::scope::Scope;
use crate::{CheckKind, EngineEvent, Entry, EntryKind, Mutation, Outcome, Verdict};

/// Whether running `later` repeats what `failed` checked: a passing linter says nothing of a test.
fn covers(later: CheckKind, failed: CheckKind) -> bool {
    use CheckKind::{Build, Check, Gate, Lint, Test};
    later == failed
        || matches!(
            (later, failed),
            (Gate, _) | (Check, Lint | Build | Gate) | (Test, Build | Gate)
        )
}

/// The failed checks that no later one clears. With `benefit_of_doubt`, an unclear verdict clears
/// one, and so does a narrower check after a change.
pub(crate) fn left_failing(
    project: &str,
    timeline: &[Entry],
    benefit_of_doubt: bool,
) -> Vec<usize> {
    let mut failing = Vec::new();
    // Whether the gate has found only old failures in the files as they now are.
    let mut is_excused = false;
    for (at, entry) in timeline.iter().enumerate() {
        is_excused &= entry.mutation == Mutation::None;
        let Some(check) = entry.check else { continue };
        let scope = LazyCell::new(move || {
            if entry.kind == EntryKind::Engine {
                Scope::default()
            } else {
                Scope::of(project, &entry.input)
            }
        });
        if check.kind == CheckKind::Gate {
            is_excused = benefit_of_doubt && check.verdict == Verdict::NoNewFailures;
        }
        if is_excused {
            failing.clear();
        } else if check.verdict == Verdict::Failed {
            failing.push((at, check.kind, scope));
        } else if !failing.is_empty() && (benefit_of_doubt || check.verdict == Verdict::Passed) {
            let last_change =
                timeline[..at].iter().rposition(|entry| entry.mutation != Mutation::None);
            failing.retain(|(failed_at, kind, failed)| {
                let may_be_mended = benefit_of_doubt
                    && last_change > Some(*failed_at)
                    && scope.shares_folder(failed);
                let repeats = covers(check.kind, *kind) && scope.shares_runner(failed);
                !(repeats && (scope.includes(failed) || may_be_mended))
            });
        }
    }
    failing.into_iter().map(|(at, ..)| at).collect()
}

/// Whether `timeline` is that of a wake-up.
pub(crate) fn wakes(timeline: &[Entry]) -> bool {
    timeline.first().is_some_and(|it| !it.is_call() && it.name == EngineEvent::Woke.as_str())
}

pub(crate) fn outcome(project: &str, timeline: &[Entry]) -> Outcome {
    if !left_failing(project, timeline, true).is_empty() {
        return Outcome::Failed;
    }
    let Some(pass) = timeline.iter().rposition(|entry| entry.verdict() == Some(Verdict::Passed))
    else {
        return Outcome::Completed;
    };
    let untouched = timeline[pass + 1..].iter().all(|entry| {
        entry.mutation == Mutation::None && entry.verdict() != Some(Verdict::NoNewFailures)
    });
    if untouched && left_failing(project, timeline, false).is_empty() {
        Outcome::Verified
    } else {
        Outcome::Completed
    }
}
