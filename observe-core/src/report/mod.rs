//! Runs and insights as text for a terminal, and as JSON.

mod json;

use std::time::Duration;

use text_core::clip_end;

#[cfg(feature = "dashboard")]
pub(crate) use json::summary;
pub use json::write_json;

use crate::{Entry, History, Insights, Lesson, Mutation, Status, TaskRun, Totals};

const EVIDENCE_SHOWN: usize = 3;
const FAILURES_SHOWN: usize = 5;
const RUNS_SHOWN: usize = 10;
const INPUT_CHARS: usize = 72;
const BAR_WIDTH: usize = 20;

/// One line: the outcome, the calls, the time, the cost and the number of findings.
pub fn headline(run: &TaskRun) -> String {
    let totals = Totals::of([run]);
    let mut parts = vec![run.outcome.to_string(), count(totals.tool_calls, "call")];
    parts.extend((totals.failed_calls > 0).then(|| format!("{} failed", totals.failed_calls)));
    parts.push(time(run.duration));
    parts.extend((run.usage.cost >= 0.005).then(|| format!("${:.2}", run.usage.cost)));
    parts.extend((!run.findings.is_empty()).then(|| count(run.findings.len() as u64, "finding")));
    parts.join(" · ")
}

/// The timeline, a line for each entry.
pub fn trace(run: &TaskRun) -> String {
    let mut lines = vec![format!("Run {} · {} · {}", run.id, run.task_type, headline(run))];
    for entry in &run.timeline {
        lines.push(format!("{:>8}  {}", time(entry.offset), describe(entry)));
        lines.extend(entry.reason.as_ref().map(|reason| format!("{:12}{reason}", "")));
    }
    printable(lines)
}

/// The findings with their evidence, the failures, and the numbered `lessons`.
pub fn review(run: &TaskRun, lessons: &[Lesson]) -> String {
    let mut lines = vec![format!(
        "Run {} · {} · {}",
        run.id,
        run.task_type,
        clip_end(&run.prompt, INPUT_CHARS)
    )];
    if run.findings.is_empty() {
        lines.push("No findings.".into());
    }
    for finding in &run.findings {
        lines.extend([
            String::new(),
            format!("{} ({})", finding.title, finding.id),
            format!("  {}", finding.summary),
        ]);
        let evidence = finding.evidence.iter().filter_map(|&at| run.timeline.get(at));
        lines.extend(
            evidence
                .take(EVIDENCE_SHOWN)
                .map(|entry| format!("  {:>8}  {}", time(entry.offset), describe(entry))),
        );
        lines.extend((!finding.advice.is_empty()).then(|| format!("  Advice: {}", finding.advice)));
    }
    let failures = run
        .timeline
        .iter()
        .filter_map(|entry| Some(format!("  {}: {}", describe(entry), entry.reason.as_ref()?)));
    section(&mut lines, "Failures", failures.take(FAILURES_SHOWN));
    let lesson = |(lesson, number): (&Lesson, usize)| {
        format!(
            "  {number}. {} ({}, {})",
            lesson.name,
            lesson.standing(),
            count(lesson.runs.len() as u64, "run")
        )
    };
    section(&mut lines, "Skill lessons", lessons.iter().zip(1..).map(lesson));
    printable(lines)
}

/// Each lesson's `SKILL.md`, numbered.
pub fn drafts(lessons: &[Lesson]) -> String {
    let draft = |(lesson, number): (&Lesson, usize)| {
        format!(
            "{number}. .agents/skills/{} ({})\n\n{}",
            lesson.name,
            lesson.standing(),
            lesson.files[0].1
        )
    };
    lessons.iter().zip(1..).map(draft).collect::<Vec<_>>().join("\n")
}

/// The insights of a history, its latest runs with findings, and what could not be read.
pub fn overview(history: &History) -> String {
    let insights = Insights::of(history.runs());
    let totals = &insights.totals;
    let outcomes: Vec<String> = insights
        .outcomes
        .iter()
        .map(|(outcome, runs)| format!("{} {outcome}", runs.len()))
        .collect();
    let categories: Vec<String> =
        insights.categories.iter().map(|(kind, runs)| format!("{} {kind}", runs.len())).collect();
    let unclear = match history.runs().filter(|run| run.ends_unclear()).count() {
        0 => String::new(),
        runs => format!("; in {runs} the last check's exit status was hidden, as by a pipe"),
    };
    let mut lines = vec![
        format!(
            "{} in {} · {} · ${:.2}",
            count(totals.runs, "run"),
            count(insights.sessions as u64, "session"),
            time(totals.duration),
            totals.usage.cost
        ),
        String::new(),
        format!("Outcomes     {}", outcomes.join(", ")),
        format!(
            "Verified     {:.0}% of the {} that changed or checked something{unclear}",
            100.0 * insights.verification_rate(),
            insights.verifiable.len()
        ),
        format!("Corrected    {:.0}% of runs", 100.0 * insights.correction_rate()),
        format!(
            "Tool calls   {}, {} failed, {} unanswered",
            totals.tool_calls, totals.failed_calls, totals.unanswered_calls
        ),
        format!(
            "Average run  {}, {:.1} calls",
            time(insights.average_duration()),
            insights.average_tool_calls()
        ),
        format!("Tasks        {}", categories.join(", ")),
    ];
    if totals.runs == 0 {
        lines = vec!["No runs found. Pi keeps its sessions under ~/.pi/agent/sessions.".into()];
    }
    let most = insights.bottlenecks.first().map_or(1, |first| first.runs.len());
    let bottlenecks = insights.bottlenecks.iter().map(|it| {
        format!(
            "  {:>4} {:<BAR_WIDTH$} {} ({})",
            it.runs.len(),
            "█".repeat((it.runs.len() * BAR_WIDTH).div_ceil(most)),
            it.title,
            it.id
        )
    });
    section(&mut lines, "Bottlenecks, by runs affected", bottlenecks);
    let skills = insights.skills.iter().map(|it| {
        format!(
            "  {} {}: {}, {} verified, {} of {} checkpoints met",
            it.name,
            it.version,
            count(it.runs.len() as u64, "run"),
            it.verified,
            it.checkpoints_met,
            it.checkpoints
        )
    });
    section(&mut lines, "Skills", skills);
    let latest =
        history.runs().rev().filter(|run| !run.findings.is_empty()).take(RUNS_SHOWN).flat_map(
            |run| {
                let (place, all) = history.position(&run.id).unwrap_or_default();
                let head = [
                    format!("  {}  Run {place}/{all} · {}", run.id, headline(run)),
                    format!("{:12}\"{}\"", "", clip_end(&run.prompt, INPUT_CHARS)),
                ];
                head.into_iter().chain(run.findings.iter().map(|finding| {
                    format!("{:12}- {}", "", clip_end(&finding.summary, 2 * INPUT_CHARS))
                }))
            },
        );
    section(&mut lines, "Latest runs with findings", latest);
    let skipped = history.skipped().into_iter().map(|it| {
        let numbers: Vec<String> = it.lines.iter().take(10).map(u64::to_string).collect();
        let place = if numbers.is_empty() {
            "cannot be opened".into()
        } else {
            format!("{}, at line {}", count(it.count, "line"), numbers.join(", "))
        };
        format!("  {}: {place}", it.path.display())
    });
    section(&mut lines, "Skipped", skipped);
    printable(lines)
}

fn describe(entry: &Entry) -> String {
    let mark = match entry.status {
        _ if entry.reason.is_some() => '✗',
        Status::Unanswered => '?',
        _ => '·',
    };
    let note = match (entry.check, entry.mutation) {
        (Some(check), _) => format!(" [{} {}]", check.kind, check.verdict),
        (_, Mutation::Unknown) => " [unknown mutation]".into(),
        (_, Mutation::Certain) if !entry.writes.is_empty() && entry.writes != [&*entry.input] => {
            format!(" [changed {}]", clip_end(&entry.writes.join(", "), INPUT_CHARS))
        }
        _ => String::new(),
    };
    format!("{mark} {} {}{note}", entry.name, clip_end(&entry.input, INPUT_CHARS))
}

fn section(lines: &mut Vec<String>, title: &str, rows: impl Iterator<Item = String>) {
    let rows: Vec<String> = rows.collect();
    if !rows.is_empty() {
        lines.extend([String::new(), title.to_owned()].into_iter().chain(rows));
    }
}

/// A store is a file that anything may have written, so no control character of it reaches a terminal.
fn printable(lines: Vec<String>) -> String {
    lines.iter().map(|line| line.replace(char::is_control, " ")).collect::<Vec<_>>().join("\n")
}

fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

fn time(duration: Duration) -> String {
    match duration.as_secs() {
        0..10 => format!("{:.1}s", duration.as_secs_f64()),
        seconds @ 10..60 => format!("{seconds}s"),
        seconds @ 60..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
    }
}
