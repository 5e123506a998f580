//! Ways of working that cost time or tokens without any failure.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use text_core::phrase::{count, span};

use super::spent::{Spent, longest, own_time, with_answer};
use super::{Lead, command_of, instructions, quoted, times};
use crate::{CheckKind, Entry, Mutation, Status, TaskRun};

/// A shorter wait is the price of any call.
const SLOW: Duration = Duration::from_secs(2);
const SLOW_COMMAND: Duration = Duration::from_secs(30);
const LARGE_CONTEXT: u64 = 100_000;
const FILES_NAMED: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Wait {
    Check,
    Sleep,
    Command,
}

/// The time in checks, in sleeps, and in other slow commands.
pub(super) fn waiting(runs: &[&TaskRun]) -> Vec<Lead> {
    let mut kinds = BTreeMap::<Wait, (Spent, BTreeMap<&str, (Spent, Option<CheckKind>)>)>::new();
    for run in runs {
        for (at, entry) in
            run.timeline.iter().enumerate().filter(|(_, it)| it.duration >= SLOW && it.is_command())
        {
            let time = own_time(run, at);
            let kind = match entry.check {
                Some(_) => Wait::Check,
                None if sleeps(entry) => Wait::Sleep,
                None if time >= SLOW_COMMAND && !entry.explores => Wait::Command,
                None => continue,
            };
            let (all, commands) = kinds.entry(kind).or_default();
            let (its, check) = commands.entry(command_of(run, entry)).or_default();
            [all, its].into_iter().for_each(|spent| spent.add(run, time, 0..0));
            *check = entry.check.map(|check| check.kind);
        }
    }
    let lead = |(kind, (all, commands)): (Wait, (Spent, _))| {
        let (command, (its, check)) = longest(commands, 1).pop()?;
        let command = quoted(command);
        let each = span(Duration::from_secs(its.time.as_secs() / its.count));
        let slowest = format!(
            "{command} ran {}, for {each}{}",
            times(its.count),
            if its.count > 1 { " each" } else { "" }
        );
        let of_all = if all.count > its.count {
            format!(", {} in all", times(all.count))
        } else {
            String::new()
        };
        Some(match kind {
            Wait::Check => {
                let part = if check == Some(CheckKind::Test) { "the tests of" } else { "it on" };
                let action = format!(
                    "Tell the agent how to run {part} one file or package, and to check everything only at the end."
                );
                Lead::new(
                    "waiting-on-checks",
                    format!("Waiting on checks{of_all}: {slowest}"),
                    action,
                    all,
                )
            }
            Wait::Sleep => {
                let action = "Have the agent use `deckwatch wait` or a watch, which ends as soon as the thing is ready.";
                Lead::new("sleeping", format!("Sleeping{of_all}: {slowest}"), action.into(), all)
            }
            Wait::Command => {
                let action = "Have the agent run it in the background; or, if it waited for your approval, allow it for good.";
                Lead::new("slow-command", slowest, action.into(), its)
            }
        })
    };
    kinds.into_iter().filter_map(lead).collect()
}

fn sleeps(entry: &Entry) -> bool {
    // Parsing every slow command again would cost more than all the other leads together.
    let commands = entry.input.contains("sleep").then(|| text_core::shell::commands(&entry.input));
    commands
        .into_iter()
        .flatten()
        .flatten()
        .any(|command| command.program() == "sleep" && !command.background)
}

/// Between two runs the user may have edited, so only a repeat within a run counts.
pub(super) fn repeated_checks(runs: &[&TaskRun]) -> Option<Lead> {
    let (mut all, mut commands) = (Spent::default(), BTreeMap::<&str, (Spent, bool)>::new());
    for run in runs {
        let mut on_this_tree = BTreeMap::new();
        for (at, entry) in run.timeline.iter().enumerate() {
            if entry.mutation != Mutation::None {
                on_this_tree.clear();
            }
            let has_run =
                entry.check.is_some() && entry.status != Status::Unanswered && !entry.begins_wait;
            if has_run
                && entry.is_command()
                && !entry.input.ends_with('…')
                && let Some(earlier) = on_this_tree.insert(command_of(run, entry), &entry.input)
            {
                let (time, replies) = with_answer(run, at);
                let (its, is_filtered) = commands.entry(command_of(run, entry)).or_default();
                [&mut all, its].into_iter().for_each(|spent| spent.add(run, time, replies.clone()));
                *is_filtered |= *earlier != entry.input;
            }
        }
    }
    let (command, (its, is_filtered)) = longest(commands, 1).pop()?;
    let command = quoted(command);
    let summary = match all.count - its.count {
        0 => format!("{command} ran again on unchanged files {}", times(its.count)),
        _ => format!(
            "A check ran again on unchanged files {}, {command} {}",
            times(all.count),
            times(its.count)
        ),
    };
    let action = match is_filtered {
        true => {
            "Tell the agent to save a check's output to a file and search that, instead of running it again with another filter."
        }
        false => {
            "Tell the agent that a result stands until a file changes. If this check is flaky, mend that."
        }
    };
    Some(Lead::new("repeated-check", summary, action.into(), all))
}

pub(super) fn long_searches(runs: &[&TaskRun]) -> Option<Lead> {
    let (mut spent, mut last) = (Spent::default(), None);
    let mut changed = BTreeMap::<&str, usize>::new();
    for run in
        runs.iter().filter(|run| run.findings.iter().any(|it| it.id == "excessive-exploration"))
    {
        let Some(change) = run.timeline.iter().find(|it| it.mutation == Mutation::Certain) else {
            continue;
        };
        // The reply that makes the change is not part of the search.
        let before = (change.turn as usize).saturating_sub(1);
        spent.add(
            run,
            run.replies.get(before).map_or(change.offset, |reply| reply.offset),
            0..before,
        );
        let files: BTreeSet<&String> =
            run.timeline.iter().flat_map(|entry| &entry.writes).collect();
        files.into_iter().for_each(|file| *changed.entry(file).or_default() += 1);
        last = Some(run);
    }
    let mut files = Vec::from_iter(changed);
    files.sort_by_key(|&(_, runs)| std::cmp::Reverse(runs));
    let files: Vec<&str> = files.into_iter().take(FILES_NAMED).map(|(file, _)| file).collect();
    let example =
        if files.is_empty() { String::new() } else { format!(", such as {}", files.join(", ")) };
    let action = format!("Say in {} what is where{example}.", instructions(last?));
    let summary =
        format!("Searching before the first change, in {}", count(spent.count, "run", "runs"));
    Some(Lead::new("long-search", summary, action, spent))
}

pub(super) fn large_contexts(runs: &[&TaskRun]) -> Option<Lead> {
    let (mut spent, mut largest) = (Spent::default(), 0);
    for run in runs {
        for (at, reply) in run.replies.iter().enumerate() {
            let context = reply.usage.input_tokens.saturating_add(reply.usage.cached_tokens);
            if context > LARGE_CONTEXT {
                spent.add(run, Duration::ZERO, at..at + 1);
                largest = largest.max(context);
            }
        }
    }
    let summary = format!(
        "{} read over {}k tokens of conversation, up to {}k",
        count(spent.count, "reply", "replies each"),
        LARGE_CONTEXT / 1000,
        largest / 1000
    );
    let action = "Start a new session, or compact, when the task changes: every reply pays for all that came before.";
    (spent.count > 0).then(|| Lead::new("large-context", summary, action.into(), spent))
}
