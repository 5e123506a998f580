//! The runs of all files, with each call and token once.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::SystemTime;

use super::source::{Origin, Source};
use crate::analysis::{self, short_hash};
use crate::{Config, Outcome, RunId, TaskRun, findings};

/// Oldest first. A run that is unfinished, and has been silent since before `stale`, was cut off.
pub(super) fn merge(sources: &[&Source], stale: SystemTime, config: &Config) -> Vec<Arc<TaskRun>> {
    let mut candidates = Vec::new();
    for source in sources {
        let mut repeats = HashMap::<&RunId, u32>::new();
        let open =
            source.open_runs.iter().map(|(run, origin, active)| (run, *origin, *active < stale));
        for (run, origin, is_stale) in
            source.runs.iter().map(|(run, origin)| (run, *origin, true)).chain(open)
        {
            // Runs of one session that began in the same millisecond are still two runs.
            let repeat = repeats.entry(&run.id).and_modify(|count| *count += 1).or_default();
            let mut run = run.clone();
            if *repeat > 0 && origin != Origin::Stored {
                Arc::make_mut(&mut run).id = derived(&run.id, (*repeat).into());
            }
            if run.outcome == Outcome::Running && is_stale {
                Arc::make_mut(&mut run).outcome = Outcome::Aborted;
            }
            candidates.push((run, origin, source.created));
        }
    }
    // Of two copies the fuller one counts, or else the one in the older file.
    candidates.sort_by_cached_key(|(run, origin, created)| {
        let size = (*origin != Origin::Stored).then(|| (run.replies.len(), run.timeline.len()));
        (*origin, run.is_subagent, run.started, Reverse(size), *created)
    });

    let mut ids = HashSet::with_capacity(candidates.len());
    let mut tasks = HashSet::new();
    let mut replies = HashSet::with_capacity(candidates.iter().map(|it| it.0.replies.len()).sum());
    let mut runs = Vec::new();
    let has_forks = candidates.last().is_some_and(|(_, origin, _)| *origin == Origin::Inherited);
    for (mut run, origin, _) in candidates {
        if has_forks
            && !tasks.insert((run.started, run.prompt.clone()))
            && origin == Origin::Inherited
        {
            continue;
        }
        let is_copied =
            |reply: &crate::run::Reply| reply.key.is_some_and(|key| replies.contains(&key));
        if let Some(last) = run.replies.iter().rposition(is_copied) {
            let Some(rest) = after_copy(&run, last + 1, config) else { continue };
            run = rest.into();
        }
        if ids.insert(run.id.clone()) {
            replies.extend(run.replies.iter().filter_map(|reply| reply.key));
            runs.push(run);
        }
    }
    runs.sort_by_cached_key(|run| run.started);
    name_wake_ups(&mut runs);
    runs
}

/// A wake-up that was recorded after a restart, or by an earlier release, did not know its task.
fn name_wake_ups(runs: &mut [Arc<TaskRun>]) {
    for at in 0..runs.len() {
        let (before, rest) = runs.split_at_mut(at);
        let run = &mut rest[0];
        if analysis::wakes(&run.timeline)
            && run.prompt == run.timeline[0].input
            && let Some(task) =
                before.iter().rfind(|it| it.session == run.session && !it.is_subagent)
        {
            let run = Arc::make_mut(run);
            (run.prompt, run.task_type) = (task.prompt.clone(), task.task_type);
        }
    }
}

fn derived(id: &RunId, number: u128) -> RunId {
    RunId(short_hash(&format!("{} {number}", id.as_str()), 16))
}

/// What `run` has done after its first replies, which another run has too.
fn after_copy(run: &TaskRun, copied: usize, config: &Config) -> Option<TaskRun> {
    let own = run.replies[copied..].iter().find(|reply| reply.key.is_some())?;
    let (from, mut rest) = (own.offset, run.clone());
    rest.started = run.started.checked_add(from)?;
    rest.id = derived(&run.id, (from + own.duration).as_millis());
    rest.duration = run.duration.saturating_sub(from);
    rest.replies.drain(..copied).for_each(|reply| rest.usage.take_back(reply.usage));
    rest.replies.iter_mut().for_each(|reply| reply.offset = reply.offset.saturating_sub(from));
    rest.timeline.retain(|entry| entry.turn as usize > copied);
    for entry in &mut rest.timeline {
        (entry.turn, entry.offset) =
            (entry.turn - copied as u32, entry.offset.saturating_sub(from));
    }
    if rest.outcome == Outcome::Verified {
        rest.outcome = analysis::outcome(&rest.project, &rest.timeline);
    }
    (rest.overflow, rest.skills) = Default::default();
    findings::review(&mut rest, config);
    Some(rest)
}
