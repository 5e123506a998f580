//! How a watch ends.

use std::fmt;
use std::time::Duration;

use serde_json::Value;
use text_core::{REDACTED, Redactor, clip_start};

use crate::{Explanation, JsonReader};

const TAIL_LINES: usize = 50;
const TAIL_CHARS: usize = 4096;
const BRIEF_LINES: usize = 5;
const BRIEF_CHARS: usize = 500;
/// The fields with the text that `json` is read from.
const TEXTS: [&str; 3] = ["stdout", "body", "text"];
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
    /// The end of the output: at most 50 lines and 4,096 characters. Of a command that has failed
    /// it is what [`Config::prune`](crate::Config::prune) has left.
    pub tail: String,
    /// Whether the tail was pruned.
    pub is_pruned: bool,
    /// The lines and the values of a poll or a probe that the condition has found.
    pub matched: Vec<String>,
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
    /// The poll or the probe cannot run, or prints too much to be judged.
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

impl Outcome {
    /// As much of the tail as is worth reading, which after a success is five lines.
    pub fn brief_tail(&self) -> String {
        match self.status {
            Status::Success if !self.is_pruned => end_of(&self.tail, BRIEF_LINES, BRIEF_CHARS),
            _ => self.tail.clone(),
        }
    }
}

/// The end of text that is already redacted.
pub(crate) fn tail_of(text: &str) -> String {
    end_of(text, TAIL_LINES, TAIL_CHARS)
}

fn end_of(text: &str, lines: usize, chars: usize) -> String {
    let text = text.trim_end_matches('\n');
    let start = text.rmatch_indices('\n').nth(lines - 1).map_or(0, |(at, _)| at + 1);
    clip_start(&text[start..], chars).into_owned()
}

/// What an attempt has printed, served or read, if `observation` is of one.
pub(crate) fn output_of(observation: &Value) -> Option<String> {
    let texts = TEXTS.into_iter().chain(["stderr"]).filter_map(|name| observation[name].as_str());
    let texts: Vec<_> = texts.collect();
    (!texts.is_empty()).then(|| texts.join("\n").trim().to_owned())
}

/// Redacts the fields that came from outside. The rest are ours.
pub(crate) fn redacted(observation: &Value, redactor: &Redactor) -> Value {
    let json = observation.get("json").map(|json| redactor.redact_json(json));
    // A secret that only its field's name gives away must not stay in the text beside it.
    let as_text = json
        .as_ref()
        .filter(|json| **json != observation["json"] || JsonReader::is_excerpt(json))
        .map(Value::to_string);
    let clean = |(name, value): (&String, &Value)| {
        let value = match (name.as_str(), &as_text) {
            ("json", _) => json.clone().into(),
            (name, Some(text)) if TEXTS.contains(&name) => text.as_str().into(),
            ("stdout" | "stderr" | "body" | "text" | "error", _) => redactor.redact_json(value),
            ("headers", _) => without_cookies(redactor.redact_json(value)),
            _ => value.clone(),
        };
        (name.clone(), value)
    };
    Value::Object(observation.as_object().into_iter().flatten().map(clean).collect())
}

fn without_cookies(mut headers: Value) -> Value {
    if let Some(cookies) = headers.get_mut("set-cookie") {
        *cookies = REDACTED.into();
    }
    headers
}

/// Bounds what an outcome keeps of an attempt's output.
pub(crate) fn shrink(observation: &mut Value) {
    let Some(fields) = observation.as_object_mut() else { return };
    for name in TEXTS.into_iter().chain(["stderr"]) {
        let Some(Value::String(text)) = fields.get_mut(name) else { continue };
        let is_large_json = name != "stderr" && text.len() > KEPT_JSON_BYTES;
        *text = clip_start(text, KEPT_STREAM_CHARS).into_owned();
        if is_large_json {
            fields.remove("json");
        }
    }
}
