//! Sharing Claude Code's running totals of cost among the runs that they cover.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::source::Source;
use crate::import::{Bill, ClaudeSession, Session};
use crate::{Agent, RunId, TaskRun};

/// `runs` are oldest first. One that no total follows keeps its cost unknown.
pub(super) fn share(sources: &[&Source], runs: &mut [Arc<TaskRun>]) {
    let mut files: Vec<(&Source, &ClaudeSession)> = Vec::new();
    for source in sources {
        if let Some(Session::Claude(session)) = &source.session {
            files.extend((!session.bills.is_empty()).then_some((*source, &**session)));
        }
    }
    if files.is_empty() {
        return;
    }
    files.sort_by_key(|(source, _)| source.created);
    let places: HashMap<RunId, usize> =
        runs.iter().zip(0..).map(|(run, at)| (run.id.clone(), at)).collect();
    let mut of_session = HashMap::<String, Vec<usize>>::new();
    for (at, run) in runs.iter().enumerate().filter(|(_, run)| run.agent == Agent::Claude) {
        of_session.entry(run.session.clone()).or_default().push(at);
    }
    let all: Vec<Bill> = files.iter().flat_map(|(_, it)| it.bills.iter().copied()).collect();
    let (mut costs, mut booked) = (HashMap::<usize, (usize, f64)>::new(), HashSet::new());
    for (file, (source, session)) in files.iter().enumerate() {
        // Its own runs, those of its sub-agents, and those that it has copied.
        let mut covered: Vec<usize> =
            source.all_runs().filter_map(|run| places.get(&run.id)).copied().collect();
        covered.extend(of_session.get(&session.session).into_iter().flatten());
        covered.sort_unstable();
        covered.dedup();
        let inherited =
            all.iter().filter(|bill| session.holds(bill.after) && !session.bills.contains(bill));
        let mut bills: Vec<&Bill> = inherited.chain(&session.bills).collect();
        bills.sort_by_key(|bill| bill.at);

        let (mut paid, mut rest) = (0.0, &covered[..]);
        let mut payers = &covered[..0];
        for bill in bills {
            let (since, later) =
                rest.split_at(rest.partition_point(|&at| runs[at].started <= bill.at));
            // With no run since, it was spent on a summary of the earlier ones.
            (payers, rest) = (if since.is_empty() { payers } else { since }, later);
            // A lower total has been counted from nothing again.
            let amount = if bill.total >= paid { bill.total - paid } else { bill.total };
            paid = bill.total;
            if !session.bills.contains(bill) || !booked.insert((bill.after, bill.total.to_bits())) {
                continue;
            }
            let weight = |at: usize| runs[at].usage.weight().max(f64::MIN_POSITIVE);
            let whole: f64 = payers.iter().map(|&at| weight(at)).sum();
            for &at in payers {
                let (by, cost) = costs.entry(at).or_insert((file, 0.0));
                *cost += if *by == file { amount * (weight(at) / whole) } else { 0.0 };
            }
        }
    }
    for (at, (_, cost)) in costs {
        Arc::make_mut(&mut runs[at]).usage.cost.get_or_insert(cost);
    }
}
