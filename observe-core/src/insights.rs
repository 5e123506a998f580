//! Figures across runs. Each names the runs that it comes from.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use crate::{
    Activation, Agent, Entry, Lead, Mutation, Outcome, RunId, Standing, Status, TaskRun, TaskType,
    Usage,
};

/// Sums over runs.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Totals {
    /// Runs.
    pub runs: u64,
    /// Calls that the model made.
    pub tool_calls: u64,
    /// Those that ended with an error.
    pub failed_calls: u64,
    /// Those that got no result.
    pub unanswered_calls: u64,
    /// Time from prompts to their ends.
    pub duration: Duration,
    /// Tokens, and the money that is on record.
    pub usage: Usage,
    /// The runs whose cost is not.
    pub unpriced_runs: u64,
}

impl Totals {
    /// The sums of `runs`.
    pub fn of<'a>(runs: impl IntoIterator<Item = &'a TaskRun>) -> Self {
        let mut totals = Self::default();
        for run in runs {
            let count = |status| run.calls().filter(|call| call.status == status).count() as u64;
            totals.runs += 1;
            totals.tool_calls += run.calls().count() as u64 + run.overflow[0];
            totals.failed_calls += count(Status::Failed) + run.overflow[1];
            totals.unanswered_calls += count(Status::Unanswered) + run.overflow[2];
            totals.duration = totals.duration.saturating_add(run.duration);
            totals.usage += run.usage;
            totals.unpriced_runs += u64::from(run.usage.cost.is_none());
        }
        totals
    }
}

/// A finding and the runs that have it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Bottleneck {
    /// The finding's id.
    pub id: String,
    /// Its title.
    pub title: String,
    /// Its advice.
    pub advice: String,
    /// Whether it tells only of wasted effort, and leaves no doubt about the result.
    pub is_minor: bool,
    /// The runs, oldest first.
    pub runs: Vec<RunId>,
    /// That of its lesson, in the project with the most of these runs.
    pub standing: Standing,
}

/// How the runs went in which one version of a Skill was active.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SkillEvidence {
    /// The Skill's name.
    pub name: String,
    /// The hash of its files.
    pub version: String,
    /// The runs.
    pub runs: Vec<RunId>,
    /// How many of them were verified.
    pub verified: usize,
    /// Checkpoints with evidence, over those runs.
    pub checkpoints_met: usize,
    /// All checkpoints, over those runs.
    pub checkpoints: usize,
}

/// What many runs say together.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Insights {
    /// The sums.
    pub totals: Totals,
    /// How many sessions the runs are from.
    pub sessions: usize,
    /// How many runs each agent has.
    pub agents: BTreeMap<Agent, usize>,
    /// The runs by outcome.
    pub outcomes: BTreeMap<Outcome, Vec<RunId>>,
    /// The runs that changed the project or ran a check, which are those that could be verified.
    pub verifiable: Vec<RunId>,
    /// The runs with a correction.
    pub corrected: Vec<RunId>,
    /// The runs by what they were asked to do.
    pub categories: BTreeMap<TaskType, Vec<RunId>>,
    /// For each tool, how often it was called, and in which runs.
    pub tools: BTreeMap<String, (u64, Vec<RunId>)>,
    /// What has cost the most.
    pub leads: Vec<Lead>,
    /// The findings, most widespread first.
    pub bottlenecks: Vec<Bottleneck>,
    /// The Skill versions that were active.
    pub skills: Vec<SkillEvidence>,
}

impl Insights {
    /// The insights of `runs`.
    pub fn of<'a>(runs: impl IntoIterator<Item = &'a TaskRun>) -> Self {
        let runs: Vec<&TaskRun> = runs.into_iter().collect();
        let ids = |wanted: fn(&TaskRun) -> bool| {
            runs.iter().filter(|run| wanted(run)).map(|run| run.id.clone()).collect()
        };
        let mut insights = Self {
            totals: Totals::of(runs.iter().copied()),
            sessions: runs.iter().map(|run| &run.session).collect::<HashSet<_>>().len(),
            verifiable: ids(|run| {
                let bears = |it: &Entry| it.check.is_some() || it.mutation == Mutation::Certain;
                run.outcome == Outcome::Verified || run.timeline.iter().any(bears)
            }),
            corrected: ids(TaskRun::was_corrected),
            leads: Lead::of(runs.iter().copied()),
            bottlenecks: bottlenecks(&runs),
            skills: skill_evidence(&runs),
            ..Self::default()
        };
        for run in runs {
            *insights.agents.entry(run.agent).or_default() += 1;
            insights.outcomes.entry(run.outcome).or_default().push(run.id.clone());
            insights.categories.entry(run.task_type).or_default().push(run.id.clone());
            for call in run.calls() {
                let (count, runs) = insights.tools.entry(call.name.clone()).or_default();
                *count += 1;
                if runs.last() != Some(&run.id) {
                    runs.push(run.id.clone());
                }
            }
        }
        insights
    }

    /// The share of the verifiable runs that were verified.
    pub fn verification_rate(&self) -> f64 {
        self.outcomes.get(&Outcome::Verified).map_or(0, Vec::len) as f64
            / self.verifiable.len().max(1) as f64
    }

    /// The share of all runs that had a correction.
    pub fn correction_rate(&self) -> f64 {
        self.corrected.len() as f64 / self.totals.runs.max(1) as f64
    }

    /// The mean length of a run.
    pub fn average_duration(&self) -> Duration {
        self.totals.duration / self.totals.runs.clamp(1, u32::MAX.into()) as u32
    }

    /// The mean number of calls in a run.
    pub fn average_tool_calls(&self) -> f64 {
        self.totals.tool_calls as f64 / self.totals.runs.max(1) as f64
    }
}

fn bottlenecks(runs: &[&TaskRun]) -> Vec<Bottleneck> {
    let mut found = BTreeMap::<&str, (Bottleneck, BTreeMap<&str, usize>)>::new();
    for (run, finding) in
        runs.iter().flat_map(|run| run.findings.iter().map(move |finding| (run, finding)))
    {
        let (bottleneck, projects) = found.entry(&finding.id).or_insert_with(|| {
            let crate::Finding { id, title, advice, .. } = finding.clone();
            (
                Bottleneck {
                    is_minor: crate::findings::is_minor(&id),
                    id,
                    title,
                    advice,
                    runs: Vec::new(),
                    standing: Standing::Provisional,
                },
                BTreeMap::new(),
            )
        });
        bottleneck.runs.push(run.id.clone());
        *projects.entry(&run.project).or_default() += 1;
    }
    let with_standing = |(bottleneck, projects): (Bottleneck, BTreeMap<&str, usize>)| Bottleneck {
        standing: Standing::of(projects.into_values().max().unwrap_or(0)),
        ..bottleneck
    };
    let mut bottlenecks: Vec<Bottleneck> = found.into_values().map(with_standing).collect();
    bottlenecks.sort_by_key(|bottleneck| std::cmp::Reverse(bottleneck.runs.len()));
    bottlenecks
}

fn skill_evidence(runs: &[&TaskRun]) -> Vec<SkillEvidence> {
    let mut versions = BTreeMap::<(&str, &str), SkillEvidence>::new();
    for run in runs {
        for skill in run.skills.iter().filter(|skill| skill.activation != Activation::Loaded) {
            let evidence = versions.entry((&skill.name, &skill.version)).or_default();
            (evidence.name, evidence.version) = (skill.name.clone(), skill.version.clone());
            evidence.runs.push(run.id.clone());
            evidence.verified += usize::from(run.outcome == Outcome::Verified);
            evidence.checkpoints += skill.checkpoints.len();
            evidence.checkpoints_met +=
                skill.checkpoints.iter().filter(|(_, met)| met.is_some()).count();
        }
    }
    versions.into_values().collect()
}
