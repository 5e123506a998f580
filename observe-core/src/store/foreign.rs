//! Records that another program, or an older one, left in the file. Their format is not published,
//! so likely field names are tried, and what is found goes through the correlator.

use std::time::Duration;

use serde_json::Value;

use crate::import::Moment;
use crate::{Agent, Config, Correlator, Event, RunId, StopReason, TaskRun, Usage};

fn field<'a>(record: &'a Value, names: &[&str]) -> &'a Value {
    names.iter().map(|name| &record[name]).find(|value| !value.is_null()).unwrap_or(&Value::Null)
}

fn text<'a>(record: &'a Value, names: &[&str]) -> Option<&'a str> {
    field(record, names).as_str()
}

/// A run needs a start, and a prompt or calls.
pub(super) fn normalise(record: &Value, config: &Config) -> Option<TaskRun> {
    let moment = |value: &Value, names: &[&str]| Moment::from(field(value, names).clone()).0;
    let started = moment(record, &["startedAt", "startTime", "createdAt", "timestamp"])?;
    let prompt = text(record, &["prompt", "userPrompt", "task", "goal"]);
    let calls = field(record, &["toolCalls", "tools", "calls", "events"]).as_array();
    if prompt.is_none() && calls.is_none() {
        return None;
    }
    let session = text(record, &["sessionId", "session"]).unwrap_or("unknown");
    let mut correlator = Correlator::new(
        session,
        text(record, &["cwd", "project", "workspace"]).unwrap_or_default(),
        config.clone(),
    )
    .of(Agent::Pi);
    correlator.record(started, Event::Prompt(prompt.unwrap_or_default().into()));
    for (number, call) in calls.into_iter().flatten().enumerate() {
        let Some(tool) = text(call, &["toolName", "tool", "name"]) else { continue };
        let at = moment(call, &["startedAt", "timestamp"]).unwrap_or(started);
        let error = text(call, &["error"]);
        let is_error = call["isError"] == true
            || error.is_some()
            || matches!(text(call, &["status"]), Some("error" | "failed"));
        let output =
            error.or(text(call, &["resultPreview", "result", "output"])).unwrap_or_default();
        correlator.record(
            at,
            Event::call(
                number.to_string(),
                tool,
                field(call, &["args", "input", "arguments"]).clone(),
            ),
        );
        correlator.record(
            at + span(call),
            Event::Result { id: number.to_string(), is_error, text: output.into() },
        );
    }
    let cost = field(record, &["costUsd", "cost"]).as_f64();
    correlator.record(started, Event::Reply { stop: StopReason::Done, model: None });
    correlator.record(started, Event::Usage(Usage { cost, ..Usage::default() }));

    let mut run = correlator.settle(
        moment(record, &["endedAt", "completedAt", "finishedAt"]).unwrap_or(started + span(record)),
    )?;
    if let Some(id) = text(record, &["id", "runId", "taskId"]) {
        run.id =
            RunId(id.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '-').take(64).collect());
    }
    Some(run)
}

fn span(value: &Value) -> Duration {
    Duration::from_millis(value["durationMs"].as_u64().unwrap_or(0).min(u32::MAX.into()))
}
