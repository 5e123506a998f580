//! A history as JSON.

use std::io::{self, Write};
use std::thread;

use serde_json::{Value, json};

use crate::store::{Record, milliseconds};
use crate::{Bottleneck, History, Insights, Lead, RunId, SkillEvidence, Skipped};

/// Writes one JSON object: `runs` as in the store, each with its `position`, then `insights`,
/// `skipped` and `totals`.
pub fn write_json(history: &History, out: &mut impl Write) -> io::Result<()> {
    thread::scope(|scope| {
        // Summing up takes about as long as writing the runs, so a helper does it meanwhile.
        let helper = thread::Builder::new().spawn_scoped(scope, || summary(history));
        write_runs(history, out)?;
        let by_helper = helper.ok().and_then(|helper| helper.join().ok());
        let rest = by_helper.unwrap_or_else(|| summary(history)).to_string();
        writeln!(out, ",{}", &rest[1..])
    })
}

/// The object's opening brace and its first field.
fn write_runs(history: &History, out: &mut impl Write) -> io::Result<()> {
    #[derive(serde::Serialize)]
    struct Placed<'a> {
        #[serde(flatten)]
        record: Record<'a, &'a str>,
        position: Option<(usize, usize)>,
    }
    out.write_all(br#"{"runs":["#)?;
    // `out` may be unbuffered.
    let mut json = Vec::new();
    for (at, run) in history.runs().enumerate() {
        json.clear();
        json.extend((at > 0).then_some(b','));
        let placed = Placed { record: Record::to_show(run), position: history.position(&run.id) };
        serde_json::to_writer(&mut json, &placed)?;
        out.write_all(&json)?;
    }
    out.write_all(b"]")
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
