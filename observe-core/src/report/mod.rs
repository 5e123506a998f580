//! Runs and insights as text for a terminal, and as JSON.

mod json;
mod overview;

use std::time::Duration;

use text_core::clip_end;

#[cfg(feature = "dashboard")]
pub(crate) use json::summary;
pub use json::write_json;
pub use overview::{full_overview, overview};

use crate::{Entry, Lead, Lesson, Mutation, Status, TaskRun, Totals};

const EVIDENCE_SHOWN: usize = 3;
const FAILURES_SHOWN: usize = 5;
const INPUT_CHARS: usize = 72;

/// One line: the outcome, the calls, the time, the cost and the number of findings.
pub fn headline(run: &TaskRun) -> String {
    let totals = Totals::of([run]);
    let mut parts = vec![run.outcome.to_string(), count(totals.tool_calls, "call")];
    parts.extend((totals.failed_calls > 0).then(|| format!("{} failed", totals.failed_calls)));
    parts.push(time(run.duration));
    parts.extend(run.usage.cost.is_none_or(|cost| cost >= 0.005).then(|| spent(&totals)));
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

fn spent(totals: &Totals) -> String {
    match (totals.usage.cost, totals.unpriced_runs) {
        (None, _) => "cost unknown".into(),
        (Some(cost), 0) => money(cost),
        (Some(cost), runs) => {
            format!("{}, and {} of unknown cost", money(cost), count(runs, "run"))
        }
    }
}

/// What a lead has cost: its time, and its money or else its tokens.
fn figure(lead: &Lead) -> String {
    let usage = lead.usage;
    let all =
        usage.input_tokens.saturating_add(usage.cached_tokens).saturating_add(usage.output_tokens);
    let spending = match usage.cost.filter(|cost| *cost > 0.0) {
        Some(cost) => Some(money(cost)),
        None => (all > 0).then(|| format!("{} tokens", tokens(all))),
    };
    let time = (!lead.time.is_zero() || spending.is_none()).then(|| time(lead.time));
    Vec::from_iter(time.into_iter().chain(spending)).join(", ")
}

fn tokens(number: u64) -> String {
    match number {
        0..10_000 => number.to_string(),
        10_000..1_000_000 => format!("{}k", number / 1000),
        _ => format!("{:.1}M", number as f64 / 1e6),
    }
}

fn money(dollars: f64) -> String {
    if dollars > 0.0 && dollars < 0.005 { "under $0.01".into() } else { format!("${dollars:.2}") }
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
