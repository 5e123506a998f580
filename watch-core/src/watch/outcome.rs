//! How a watch ends.

use std::fmt;
use std::time::Duration;

use serde_json::Value;
use text_core::{Redactor, clip_start};

use crate::Explanation;

const TAIL_LINES: usize = 50;
const TAIL_CHARS: usize = 4096;
const KEPT_STREAM_CHARS: usize = 65_536;
const KEPT_JSON_BYTES: usize = 256 * 1024;

/// The end of a watch. All of it is redacted.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    /// The watch's goal.
    pub goal: String,
    /// Which ending it is.
    pub status: Status,
    /// Why, in a sentence that includes the explanation.
    pub reason: String,
    /// What decided it or, for a timeout, what was seen last.
    pub observation: Value,
    /// For a timeout or an exit that did not match: the clauses of the success condition that failed.
    pub explanation: Explanation,
    /// The end of the output: at most 50 lines and 4,096 characters.
    pub tail: String,
    /// How long the watch took.
    pub elapsed: Duration,
}

/// The ways that a watch can end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// The success condition matched.
    Success,
    /// The failure condition matched, or the process ended without a match.
    Failure,
    /// The deadline came first.
    Timeout,
    /// The poll cannot run, or prints too much to be judged.
    Error,
    /// It was cancelled, which wakes nobody.
    Cancelled,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Success => "success",
            Self::Failure => "failure",
            Self::Timeout => "timeout",
            Self::Error => "error",
            Self::Cancelled => "cancelled",
        })
    }
}

/// The end of text that is already redacted.
pub(crate) fn tail_of(text: &str) -> String {
    let text = text.trim_end_matches('\n');
    let start = text.rmatch_indices('\n').nth(TAIL_LINES - 1).map_or(0, |(at, _)| at + 1);
    clip_start(&text[start..], TAIL_CHARS).into_owned()
}

/// Redacts the fields that hold the command's output. The rest are ours.
pub(super) fn redacted(observation: &Value, redactor: &Redactor) -> Value {
    let mut clean = observation.clone();
    for name in ["stdout", "stderr", "json"] {
        if let Some(value) = clean.get_mut(name) {
            *value = redactor.redact_json(value);
        }
    }
    // A secret that only its field's name gives away must not stay in the text beside it.
    if let Some(json) = clean.get("json").filter(|json| **json != observation["json"]) {
        clean["stdout"] = json.to_string().into();
    }
    clean
}

/// Bounds what an outcome keeps of a poll's output.
pub(super) fn shrink(observation: &mut Value) {
    let Some(fields) = observation.as_object_mut() else { return };
    if fields.get("stdout").and_then(Value::as_str).is_some_and(|text| text.len() > KEPT_JSON_BYTES)
    {
        fields.remove("json");
    }
    for name in ["stdout", "stderr"] {
        if let Some(Value::String(text)) = fields.get_mut(name) {
            *text = clip_start(text, KEPT_STREAM_CHARS).into_owned();
        }
    }
}
