//! A history as JSON.

use std::io::{self, Write};
use std::sync::mpsc;
use std::thread;

use serde_json::{Value, json};

use crate::store::{Record, milliseconds};
use crate::{Bottleneck, History, Insights, Lead, RunId, SkillEvidence, Skipped, TaskRun};

/// How many runs a thread encodes at a time.
const BATCH_RUNS: usize = 500;

/// Writes one JSON object: `totals`, `insights`, `skipped`, and `runs` as in the store, each with its `position`.
pub fn write_json(history: &History, out: &mut impl Write) -> io::Result<()> {
    let runs: Vec<&TaskRun> = history.runs().collect();
    let batches = || runs.chunks(BATCH_RUNS);
    thread::scope(|scope| {
        // A helper encodes every other batch. Without one, the channel is closed and we do it all.
        let (sender, encoded) = mpsc::sync_channel(4);
        let _ = thread::Builder::new().spawn_scoped(scope, move || {
            batches().step_by(2).try_for_each(|batch| sender.send(encode(history, batch)))
        });
        let mut head = summary(history).to_string();
        head.pop();
        write!(out, "{head},\"runs\":[")?;
        for (at, batch) in batches().enumerate() {
            let by_helper = (at % 2 == 0).then(|| encoded.recv().ok()).flatten();
            let json = by_helper.unwrap_or_else(|| encode(history, batch))?;
            out.write_all(&json[usize::from(at == 0)..])?;
        }
        writeln!(out, "]}}")
    })
}

/// Each run, after a comma.
fn encode(history: &History, runs: &[&TaskRun]) -> serde_json::Result<Vec<u8>> {
    #[derive(serde::Serialize)]
    struct Placed<'a> {
        #[serde(flatten)]
        record: Record<'a, &'a str>,
        position: Option<(usize, usize)>,
    }
    let mut json = Vec::new();
    for &run in runs {
        json.push(b',');
        serde_json::to_writer(
            &mut json,
            &Placed { record: Record::to_show(run), position: history.position(&run.id) },
        )?;
    }
    Ok(json)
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
            "costUsd": totals.usage.cost.or((totals.runs == 0).then_some(0.0)),
            "runsWithoutCost": totals.unpriced_runs,
            "inputTokens": totals.usage.input_tokens,
            "outputTokens": totals.usage.output_tokens,
            "cachedTokens": totals.usage.cached_tokens,
            "sessions": insights.sessions,
            "durationMs": milliseconds(totals.duration),
        },
        "insights": {
            "verifiableRuns": insights.verifiable.len(),
            "verificationRate": insights.verification_rate(),
            "correctionRate": insights.correction_rate(),
            "agents": insights.agents.iter().map(|(agent, runs)| (agent.as_str(), *runs)).collect::<Value>(),
            "outcomes": outcomes.collect::<Value>(),
            "categories": categories.collect::<Value>(),
            "tools": tools.collect::<Value>(),
            "leads": insights.leads.iter().map(lead).collect::<Value>(),
            "bottlenecks": insights.bottlenecks.iter().map(bottleneck).collect::<Value>(),
            "skills": insights.skills.iter().map(skill).collect::<Value>(),
        },
        "skipped": skipped.iter().map(skipped_lines).collect::<Value>(),
    })
}

fn lead(lead: &Lead) -> Value {
    json!({
        "id": lead.id,
        "summary": lead.summary,
        "figure": super::figure(lead),
        "action": lead.action,
        "durationMs": milliseconds(lead.time),
        "costUsd": lead.usage.cost,
        "runs": lead.runs.iter().map(RunId::as_str).collect::<Value>(),
    })
}

fn bottleneck(bottleneck: &Bottleneck) -> Value {
    json!({
        "id": bottleneck.id,
        "title": bottleneck.title,
        "advice": bottleneck.advice,
        "minor": bottleneck.is_minor,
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
