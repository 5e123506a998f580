//! Whether a timeline proves that its changes work.

use crate::{CheckKind, Entry, Mutation, Outcome, Verdict};

/// Whether running `later` repeats what `failed` checked: a passing linter says nothing of a test.
fn covers(later: CheckKind, failed: CheckKind) -> bool {
    use CheckKind::{Build, Check, Gate, Lint, Test};
    later == failed
        || matches!(
            (later, failed),
            (Gate, _) | (Check, Lint | Build | Gate) | (Test, Build | Gate)
        )
}

/// The failed checks that no later one covers; `clears` says which verdicts count as doing so.
pub(crate) fn left_failing(timeline: &[Entry], clears: impl Fn(Verdict) -> bool) -> Vec<usize> {
    let mut failing: Vec<(usize, CheckKind)> = Vec::new();
    for (at, check) in
        timeline.iter().enumerate().filter_map(|(at, entry)| Some((at, entry.check?)))
    {
        if check.verdict == Verdict::Failed {
            failing.push((at, check.kind));
        } else if clears(check.verdict) {
            failing.retain(|&(_, failed)| !covers(check.kind, failed));
        }
    }
    failing.into_iter().map(|(at, _)| at).collect()
}

pub(crate) fn outcome(timeline: &[Entry]) -> Outcome {
    if !left_failing(timeline, |_| true).is_empty() {
        return Outcome::Failed;
    }
    let Some(pass) = timeline.iter().rposition(|entry| entry.verdict() == Some(Verdict::Passed))
    else {
        return Outcome::Completed;
    };
    let untouched = timeline[pass + 1..].iter().all(|entry| entry.mutation == Mutation::None);
    let all_cleared = left_failing(timeline, |verdict| verdict == Verdict::Passed).is_empty();
    if untouched && all_cleared { Outcome::Verified } else { Outcome::Completed }
}
