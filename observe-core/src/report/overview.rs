//! A whole history as text: what cost the most, then the findings, then the totals.

use std::collections::BTreeMap;
use std::fmt::Display;

use text_core::clip_end;

use super::{INPUT_CHARS, count, figure, headline, printable, section, spent, time, tokens};
use crate::findings::is_minor;
use crate::{Bottleneck, Finding, History, Insights, Lead, SkillEvidence, Skipped, TaskRun};

const RUNS_SHOWN: usize = 3;
const RUNS_SHOWN_IN_FULL: usize = 10;
const LINES_NAMED: usize = 10;
const NO_RUNS: &str = "No runs found. Sessions are usually in ~/.pi/agent/sessions, ~/.claude/projects and ~/.codex/sessions.";

/// What has cost the most and what to do about it, the findings, and what could not be read. The
/// minor findings take one line.
pub fn overview(history: &History) -> String {
    write(history, false)
}

/// The same, with the minor findings in full.
pub fn full_overview(history: &History) -> String {
    write(history, true)
}

fn write(history: &History, is_full: bool) -> String {
    let insights = Insights::of(history.runs());
    let mut lines = vec![NO_RUNS.to_owned()];
    if insights.totals.runs > 0 {
        let totals = &insights.totals;
        let (runs, sessions) =
            (count(totals.runs, "run"), count(insights.sessions as u64, "session"));
        lines =
            vec![format!("{runs} in {sessions} · {} · {}", time(totals.duration), spent(totals))];
        section(&mut lines, "What cost the most", insights.leads.iter().zip(1..).flat_map(lead));
        section(
            &mut lines,
            "Findings",
            unclear(history).into_iter().flatten().chain(findings(&insights.bottlenecks, is_full)),
        );
        section(&mut lines, "Latest runs with findings", latest(history, is_full));
        section(&mut lines, "Skills", insights.skills.iter().map(skill));
        section(&mut lines, "In all", sums(&insights).into_iter());
    }
    section(&mut lines, "Skipped", history.skipped().iter().map(skipped));
    printable(lines)
}

fn lead((lead, number): (&Lead, usize)) -> [String; 2] {
    let latest = lead.runs.last().map(|run| format!(" (see --run {run})")).unwrap_or_default();
    [
        format!("  {number}. {} · {}", figure(lead), lead.summary),
        format!("     → {}{latest}", lead.action),
    ]
}

fn unclear(history: &History) -> Option<[String; 2]> {
    let runs = history.runs().filter(|run| run.ends_unclear()).count() as u64;
    let advice = "Have the agent run checks without a pipe, or after `set -o pipefail`, so that their exit status shows.";
    (runs > 0).then(|| {
        [
            format!("  {} · The last check gave no verdict", count(runs, "run")),
            format!("     → {advice}"),
        ]
    })
}

fn findings(all: &[Bottleneck], is_full: bool) -> impl Iterator<Item = String> {
    let (folded, mut shown): (Vec<_>, Vec<_>) = all.iter().partition(|it| it.is_minor && !is_full);
    shown.sort_by_key(|it| it.is_minor);
    let rows = shown.into_iter().flat_map(|it| {
        let row = format!("  {} · {} ({})", count(it.runs.len() as u64, "run"), it.title, it.id);
        [row].into_iter().chain((!it.advice.is_empty()).then(|| format!("     → {}", it.advice)))
    });
    let folded: Vec<_> = folded.iter().map(|it| format!("{} {}", it.runs.len(), it.id)).collect();
    rows.chain(
        (!folded.is_empty()).then(|| format!("  Minor, shown by --all: {}", folded.join(", "))),
    )
}

fn latest(history: &History, is_full: bool) -> impl Iterator<Item = String> {
    let is_shown = move |finding: &&Finding| is_full || !is_minor(&finding.id);
    let runs = history.runs().rev().filter(move |run| run.findings.iter().any(|it| is_shown(&it)));
    runs.take(if is_full { RUNS_SHOWN_IN_FULL } else { RUNS_SHOWN }).flat_map(
        move |run: &TaskRun| {
            let (place, all) = history.position(&run.id).unwrap_or_default();
            let head = [
                format!("  {}  Run {place}/{all} · {}", run.id, headline(run)),
                format!("{:12}\"{}\"", "", clip_end(&run.prompt, INPUT_CHARS)),
            ];
            let finding =
                |it: &Finding| format!("{:12}- {}", "", clip_end(&it.summary, 2 * INPUT_CHARS));
            head.into_iter().chain(run.findings.iter().filter(is_shown).map(finding))
        },
    )
}

fn sums(insights: &Insights) -> [String; 8] {
    fn counts<K: Display, V>(groups: &BTreeMap<K, V>, size: impl Fn(&V) -> usize) -> String {
        Vec::from_iter(groups.iter().map(|(name, group)| format!("{} {name}", size(group))))
            .join(", ")
    }
    let (totals, usage) = (&insights.totals, insights.totals.usage);
    let (rate, verifiable) = (100.0 * insights.verification_rate(), insights.verifiable.len());
    let (input, cached) = (tokens(usage.input_tokens), tokens(usage.cached_tokens));
    [
        ("Agents", counts(&insights.agents, |runs| *runs)),
        ("Outcomes", counts(&insights.outcomes, Vec::len)),
        ("Verified", format!("{rate:.0}% of the {verifiable} that changed or checked something")),
        ("Corrected", format!("{:.0}% of runs", 100.0 * insights.correction_rate())),
        (
            "Tool calls",
            format!(
                "{}, {} failed, {} unanswered",
                totals.tool_calls, totals.failed_calls, totals.unanswered_calls
            ),
        ),
        (
            "Average run",
            format!(
                "{}, {:.1} calls",
                time(insights.average_duration()),
                insights.average_tool_calls()
            ),
        ),
        ("Tokens", format!("{input} in, {cached} cached, {} out", tokens(usage.output_tokens))),
        ("Tasks", counts(&insights.categories, Vec::len)),
    ]
    .map(|(name, figures)| format!("  {name:13}{figures}"))
}

fn skill(skill: &SkillEvidence) -> String {
    let SkillEvidence { name, version, verified, checkpoints_met, checkpoints, .. } = skill;
    let runs = count(skill.runs.len() as u64, "run");
    format!(
        "  {name} {version}: {runs}, {verified} verified, {checkpoints_met} of {checkpoints} checkpoints met"
    )
}

fn skipped(file: &Skipped) -> String {
    let numbers: Vec<String> = file.lines.iter().take(LINES_NAMED).map(u64::to_string).collect();
    let place = match numbers.is_empty() {
        true => "cannot be opened".into(),
        false => format!("{}, at line {}", count(file.count, "line"), numbers.join(", ")),
    };
    format!("  {}: {place}", file.path.display())
}
