//! The tests and the errors that keep costing.

use std::collections::{BTreeMap, BTreeSet};

use text_core::clip_end;
use text_core::phrase::count;

use super::spent::{Spent, longest, with_answer};
use super::{Lead, command_of, instructions, quoted, times};
use crate::analysis::left_failing;
use crate::{Entry, Mutation, TaskRun, Verdict};

const OF_A_KIND: usize = 2;
const QUOTED_CHARS: usize = 140;
/// Within one session, an error recurs if this many runs have met it.
const RECURS_IN_RUNS: usize = 3;

/// The number of a run, and a position in its timeline.
type Place = (usize, usize);
/// The sessions that have met an error, and where it last came.
type Sightings<'a> = (BTreeSet<&'a str>, Place);

/// A failed check costs its own time, and that of the repair until the next check.
pub(super) fn failing_tests(runs: &[&TaskRun]) -> Vec<Lead> {
    let mut found = BTreeMap::<_, (Spent, Place)>::new();
    for (number, run) in runs.iter().enumerate() {
        for (at, entry) in run.timeline.iter().enumerate() {
            if entry.verdict() != Some(Verdict::Failed)
                || (entry.test.is_none() && entry.file.is_none())
            {
                continue;
            }
            let later = &run.timeline[at + 1..];
            let next = later.iter().position(|it| it.check.is_some());
            let repaired =
                next.filter(|&next| later[..=next].iter().any(|it| it.mutation != Mutation::None));
            let (time, replies) = match repaired.map(|next| &later[next]) {
                Some(next) => (
                    next.offset.saturating_sub(entry.offset),
                    entry.turn as usize..next.turn as usize,
                ),
                None => with_answer(run, at),
            };
            let (spent, last) = found.entry((&run.project, &entry.test, &entry.file)).or_default();
            spent.add(run, time, replies);
            *last = (number, at);
        }
    }
    // The latest failure of all may be cheap so far, and is the one most likely to be still there.
    let latest = found.iter().max_by_key(|(_, (_, last))| *last).map(|(key, _)| *key);
    let latest = latest.and_then(|key| found.remove_entry(&key));
    let lead = |(_, (spent, (number, at))): (_, (Spent, Place))| {
        let (run, entry) = (runs[number], &runs[number].timeline[at]);
        let is_open = still_fails(run, at, &runs[number + 1..]);
        let how_often = match spent.runs.len() {
            1 => times(spent.count),
            runs => format!("{} in {runs} runs", times(spent.count)),
        };
        let reason = clip_end(entry.reason.as_deref().unwrap_or_default(), QUOTED_CHARS);
        let (id, summary) = match (&entry.test, &entry.file) {
            (Some(test), Some(file)) if !test.contains(file) => {
                ("failing-test", format!("{test} in {file} failed {how_often}"))
            }
            (Some(test), _) => ("failing-test", format!("{test} failed {how_often}")),
            (None, file) => (
                "failing-check",
                format!(
                    "Checks failed on {} {how_often}, last with: {reason}",
                    file.as_deref().unwrap_or_default()
                ),
            ),
        };
        let action = match (is_open, entry.is_command(), &entry.test) {
            (true, true, _) => format!("No later run shows it mended. Run {}, and mend it before the next task.", quoted(command_of(run, entry))),
            (true, false, _) => "No later run shows it mended. Run `deckwatch verify`, and mend it before the next task.".into(),
            (false, _, Some(_)) => "Have the agent read this test before it changes what the test covers, and run it alone while it repairs.".into(),
            (false, _, None) => "Have this check run after each edit (`deckwatch init`), so that a fault is seen while it is small.".into(),
        };
        Lead { is_open, ..Lead::new(id, summary, action, spent) }
    };
    let mut leads: Vec<Lead> =
        latest.into_iter().chain(longest(found, OF_A_KIND)).map(lead).collect();
    leads.sort_by_key(|lead| (!lead.is_open, std::cmp::Reverse(lead.time)));
    leads.truncate(OF_A_KIND);
    leads
}

fn still_fails(run: &TaskRun, at: usize, later: &[&TaskRun]) -> bool {
    let mut since: Vec<Entry> = run.timeline[at..].to_vec();
    let entries = later.iter().filter(|it| it.project == run.project).flat_map(|it| &it.timeline);
    // Another failure of the same check would have named this one too, or comes after it.
    let bears = |it: &&Entry| {
        it.mutation != Mutation::None || it.verdict().is_some_and(|it| it != Verdict::Failed)
    };
    since.extend(entries.filter(bears).take(1000).cloned());
    left_failing(&run.project, &since, true).first() == Some(&0)
}

/// A failed call costs its own time, and the reply that had to read it.
pub(super) fn recurring_errors(runs: &[&TaskRun]) -> Vec<Lead> {
    let mut found = BTreeMap::<&str, (Spent, Sightings)>::new();
    for (number, run) in runs.iter().enumerate() {
        for (at, entry) in run.timeline.iter().enumerate() {
            let is_of_a_test = entry.test.is_some() || entry.file.is_some();
            let Some(fingerprint) = entry.fingerprint.as_ref().filter(|_| !is_of_a_test) else {
                continue;
            };
            let (time, replies) = with_answer(run, at);
            let (spent, (sessions, last)) = found.entry(fingerprint).or_default();
            spent.add(run, time, replies);
            sessions.insert(&run.session);
            *last = (number, at);
        }
    }
    found.retain(|_, (spent, (sessions, _))| {
        sessions.len() > 1 || spent.runs.len() >= RECURS_IN_RUNS
    });
    let lead = |(_, (spent, (sessions, (number, at)))): (_, (Spent, Sightings))| {
        let (run, entry) = (runs[number], &runs[number].timeline[at]);
        let spread = match sessions.len() as u64 {
            1 => count(spent.runs.len() as u64, "run", "runs"),
            sessions => count(sessions, "session", "sessions"),
        };
        let reason = clip_end(entry.reason.as_deref().unwrap_or_default(), QUOTED_CHARS);
        let summary = format!(
            "{} met the same error {} in {spread}: {reason}",
            entry.name,
            times(spent.count)
        );
        let action = match entry.is_command() {
            true => format!(
                "Make {} work, or say in {} what to run instead.",
                quoted(command_of(run, entry)),
                instructions(run)
            ),
            false => {
                format!("Quote this error in {}, with how to avoid it.", instructions(run))
            }
        };
        Lead::new("recurring-error", summary, action, spent)
    };
    longest(found, OF_A_KIND).into_iter().map(lead).collect()
}
