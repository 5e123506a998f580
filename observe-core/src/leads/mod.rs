//! What has cost the most time or money, and one thing to do about each.

mod failures;
mod habits;
mod spent;

use std::time::Duration;

use text_core::clip_end;

use crate::{Entry, RunId, TaskRun, Totals, Usage};
use spent::Spent;

const MAX_LEADS: usize = 5;
/// Less is not worth anyone's attention.
const MIN_SHARE: f64 = 0.01;
const MIN_TIME: Duration = Duration::from_secs(5);
const MIN_COST: f64 = 0.01;
const COMMAND_CHARS: usize = 80;

/// One thing that has cost time or money. Two leads may share some of it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Lead {
    /// Its kind, such as `failing-test`.
    pub id: &'static str,
    /// What has happened.
    pub summary: String,
    /// What to do about it.
    pub action: String,
    /// The time that went into it.
    pub time: Duration,
    /// The tokens and the money.
    pub usage: Usage,
    /// The runs, oldest first.
    pub runs: Vec<RunId>,
    /// It is still so, and worth telling whatever it has cost.
    is_open: bool,
}

impl Lead {
    /// The few that matter in `runs`, which are oldest first. The dearest comes first.
    pub fn of<'a>(runs: impl IntoIterator<Item = &'a TaskRun>) -> Vec<Self> {
        let runs: Vec<&TaskRun> = runs.into_iter().collect();
        let totals = Totals::of(runs.iter().copied());
        let mut leads = failures::failing_tests(&runs);
        leads.extend(failures::recurring_errors(&runs));
        leads.extend(habits::waiting(&runs));
        leads.extend(
            [habits::repeated_checks, habits::long_searches, habits::large_contexts]
                .iter()
                .filter_map(|find| find(&runs)),
        );
        leads.retain(|lead| {
            let is_felt = lead.time >= MIN_TIME
                || lead
                    .usage
                    .cost
                    .map_or(!lead.usage.is_empty() && lead.time.is_zero(), |cost| cost >= MIN_COST);
            lead.is_open || (is_felt && lead.share(&totals) >= MIN_SHARE)
        });
        leads.sort_by(|a, b| b.share(&totals).total_cmp(&a.share(&totals)));
        // A test that still fails keeps its place, however cheap it has been.
        while leads.len() > MAX_LEADS {
            leads.remove(leads.iter().rposition(|lead| !lead.is_open).unwrap_or(MAX_LEADS));
        }
        leads
    }

    fn new(id: &'static str, summary: String, action: String, spent: Spent) -> Self {
        let Spent { time, usage, runs, .. } = spent;
        Self { id, summary, action, time, usage, runs, is_open: false }
    }

    /// The larger of its shares of the time and of the money. Tokens stand in for unknown money.
    fn share(&self, totals: &Totals) -> f64 {
        let spending = match (self.usage.cost, totals.usage.cost) {
            (Some(cost), Some(all)) if totals.unpriced_runs == 0 && all > 0.0 => cost / all,
            _ => self.usage.weight() / totals.usage.weight().max(1.0),
        };
        spending.max(self.time.as_secs_f64() / totals.duration.as_secs_f64().max(1.0))
    }
}

/// The file in which the agent of `run` looks for a project's instructions.
fn instructions(run: &TaskRun) -> &'static str {
    if run.agent == crate::Agent::Claude { "CLAUDE.md" } else { "AGENTS.md" }
}

/// The command of `entry`, without what filters its output, and without a `cd` to where it is anyway.
fn command_of<'a>(run: &TaskRun, entry: &'a Entry) -> &'a str {
    let command = entry.bare_command();
    let after_cd = || command.strip_prefix("cd ")?.strip_prefix(&run.project)?.strip_prefix(" && ");
    after_cd().unwrap_or(command)
}

fn quoted(command: &str) -> String {
    format!("`{}`", clip_end(command, COMMAND_CHARS))
}

fn times(count: u64) -> String {
    match count {
        1 => "once".into(),
        2 => "twice".into(),
        _ => format!("{count} times"),
    }
}
