//! The records of `monitor_status`, and the entries stored with a conversation.

use std::time::Duration;

use host_core::{epoch_millis, millis};
use serde_json::{Value, json};

use crate::{DisplayField, Record, Status, Time, ToolResult};

const JOURNAL_VERSION: u64 = 1;
const RUNNING: &str = "running";

pub fn record(record: &Record) -> Value {
    let (progress, outcome) = (&record.progress, record.outcome.as_ref());
    let at = |time: Option<Time>| time.map(|time| after(record, record.age(time)));
    let last_error_at = progress.last_error.as_ref().map(|(at, _)| *at);
    let shown =
        progress.display.iter().map(|shown| json!({"label": shown.label, "value": shown.value}));
    without_nulls(json!({
        "id": record.id.to_string(),
        "sessionId": record.session_id,
        "generation": record.generation,
        "tool": record.tool,
        "args": record.args,
        "condition": record.condition,
        "options": record.options.to_json(),
        "description": record.description,
        "display": Value::from_iter(record.display.iter().map(DisplayField::to_json).map(without_nulls)),
        "status": status(record),
        "createdAt": epoch_millis(record.created_at),
        "startedAt": epoch_millis(record.created_at),
        "deadline": after(record, record.options.timeout),
        "attempts": progress.attempts,
        "consecutiveErrors": progress.consecutive_errors,
        "consecutiveMatches": progress.consecutive_matches,
        "stability": progress.stability(&record.options),
        "flaps": progress.flaps,
        "notified": outcome.is_some_and(|outcome| outcome.status.wakes()),
        "lastCheckedAt": at(progress.last_success_at.max(last_error_at)),
        "lastAttemptAt": at(progress.last_attempt_at),
        "lastSuccessAt": at(progress.last_success_at),
        "lastErrorAt": at(last_error_at),
        "lastErrorText": progress.last_error.as_ref().map(|(_, text)| text),
        "nextCheckAt": at(progress.next_check_at),
        "firstMatchAt": at(progress.first_match_at),
        "completedAt": ended_at(record),
        "terminalReason": outcome.map(|outcome| &outcome.reason),
        "interruptedBy": interrupted_by(record),
        "lastObservedValue": progress.observed.as_ref().map(|seen| json!({"field": seen.field, "value": seen.value, "matched": seen.matched})),
        "displayValues": (!progress.display.is_empty()).then(|| Value::from_iter(shown)),
        "lastResult": progress.last_result.as_ref().map(|result| last_result(&record.tool, result)),
    }))
}

fn last_result(tool: &str, result: &ToolResult) -> Value {
    without_nulls(json!({
        "toolName": tool,
        "isError": result.is_error,
        "content": [{"type": "text", "text": result.text}],
        "structuredContent": result.structured,
        "errorText": result.is_error.then_some(&result.text),
    }))
}

pub(crate) fn journal_entry(record: &Record) -> Value {
    without_nulls(json!({
        "version": JOURNAL_VERSION,
        "monitorId": record.id.to_string(),
        "event": if record.outcome.is_some() { status(record) } else { "started".to_owned() },
        "tool": record.tool,
        "argsHash": record.args_hash,
        "condition": record.condition,
        "options": record.options.to_json(),
        "status": status(record),
        "createdAt": epoch_millis(record.created_at),
        "terminalAt": ended_at(record),
        // Any other reason quotes the tool's output, which may repeat its arguments.
        "reason": record.outcome.as_ref().map(|it| if it.status.wakes() { status(record) } else { it.reason.clone() }),
        "attempts": record.progress.attempts,
        "interruptedBy": interrupted_by(record),
    }))
}

/// The last entry of each of the last `most` monitors in a journal, newest first.
pub(crate) fn last_entries(entries: &[Value], most: usize) -> Vec<Value> {
    let mut last: Vec<Value> = Vec::new();
    for entry in entries.iter().rev().filter(|entry| entry["version"] == JOURNAL_VERSION) {
        let id = &entry["monitorId"];
        if last.len() < most && id.is_string() && last.iter().all(|later| later["monitorId"] != *id)
        {
            last.push(entry.clone());
        }
    }
    last
}

/// Turns the entry of a monitor that never ended into that of an interrupted one.
pub(crate) fn mark_lost(entry: &mut Value) -> bool {
    let lost = entry["status"] == RUNNING;
    if lost {
        entry["status"] = Status::Interrupted.to_string().into();
        entry["event"] = entry["status"].clone();
        entry["interruptedBy"] = "restart".into();
    }
    lost
}

pub(crate) fn record_from_entry(entry: &Value) -> Value {
    let mut record = json!({"id": entry["monitorId"], "completedAt": entry["terminalAt"], "terminalReason": entry["reason"]});
    for name in ["tool", "condition", "options", "status", "createdAt", "attempts", "interruptedBy"]
    {
        record[name] = entry[name].clone();
    }
    without_nulls(record)
}

pub fn status(record: &Record) -> String {
    record.outcome.as_ref().map_or_else(|| RUNNING.to_owned(), |outcome| outcome.status.to_string())
}

fn after(record: &Record, age: Duration) -> u64 {
    epoch_millis(record.created_at).saturating_add(millis(age))
}

fn ended_at(record: &Record) -> Option<u64> {
    record.outcome.as_ref().map(|outcome| after(record, outcome.elapsed))
}

fn interrupted_by(record: &Record) -> Option<&String> {
    record
        .outcome
        .as_ref()
        .filter(|outcome| outcome.status == Status::Interrupted)
        .map(|outcome| &outcome.reason)
}

fn without_nulls(mut json: Value) -> Value {
    if let Some(fields) = json.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    json
}
