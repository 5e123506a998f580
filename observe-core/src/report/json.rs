//! A history as JSON.

use std::io::{self, Write};

use serde_json::{Value, json};

use crate::store::{Record, milliseconds};
use crate::{Bottleneck, History, Insights, RunId, SkillEvidence, Skipped};

/// Writes one JSON object: `totals`, `insights`, `skipped`, and `runs` as in the store, each with its `position`.
pub fn write_json(history: &History, out: &mut impl Write) -> io::Result<()> {
    #[derive(serde::Serialize)]
    struct Placed<'a> {
        #[serde(flatten)]
        record: Record<'a>,
        position: Option<(usize, usize)>,
    }
    let mut head = summary(history).to_string();
    head.pop();
    write!(out, "{head},\"runs\":[")?;
    for (at, run) in history.runs().enumerate() {
        out.write_all(if at == 0 { b"" } else { b"," })?;
        serde_json::to_writer(
            &mut *out,
            &Placed { record: run.into(), position: history.position(&run.id) },
        )?;
    }
    writeln!(out, "]}}")
}

/// The object of [`write_json`] without its runs.
pub(crate) fn summary(history: &History) -> Value {
    let (insights, skipped) = (Insights::of(history.runs()), history.skipped());
    let totals = &insights.totals;
    let outcomes = insights.outcomes.iter().map(|(outcome, runs)| (outcome.as_str(), runs.len()));
    let categories = insights.categories.iter().map(|(kind, runs)| (kind.as_str(), runs.len()));
    let tools = insights.tools.iter().map(|(name, (calls, _))| (name.as_str(), *calls));
    json!({
        "totals": {
            "runs": totals.runs,
            "toolCalls": totals.tool_calls,
            "failedCalls": totals.failed_calls,
            "unansweredCalls": totals.unanswered_calls,
            "skippedLines": skipped.iter().map(|file| file.count).sum::<u64>(),
            "costUsd": totals.usage.cost,
            "sessions": insights.sessions,
            "durationMs": milliseconds(totals.duration),
        },
        "insights": {
            "verifiableRuns": insights.verifiable.len(),
            "verificationRate": insights.verification_rate(),
            "correctionRate": insights.correction_rate(),
            "outcomes": outcomes.collect::<Value>(),
            "categories": categories.collect::<Value>(),
            "tools": tools.collect::<Value>(),
            "bottlenecks": insights.bottlenecks.iter().map(bottleneck).collect::<Value>(),
            "skills": insights.skills.iter().map(skill).collect::<Value>(),
        },
        "skipped": skipped.iter().map(skipped_lines).collect::<Value>(),
    })
}

fn bottleneck(bottleneck: &Bottleneck) -> Value {
    json!({
        "id": bottleneck.id,
        "title": bottleneck.title,
        "advice": bottleneck.advice,
        "standing": bottleneck.standing.as_str(),
        "runs": bottleneck.runs.iter().map(RunId::as_str).collect::<Value>(),
    })
}

fn skill(skill: &SkillEvidence) -> Value {
    json!({
        "name": skill.name,
        "version": skill.version,
        "runs": skill.runs.len(),
        "verified": skill.verified,
        "checkpointsMet": skill.checkpoints_met,
        "checkpoints": skill.checkpoints,
    })
}

fn skipped_lines(file: &Skipped) -> Value {
    json!({ "path": file.path.to_string_lossy(), "count": file.count, "lines": file.lines })
}
