//! What conditions are tested on.

use std::borrow::Cow;
use std::time::Duration;

use host_core::millis;
use serde_json::{Value, json};
use text_core::LineSplitter;
use text_core::exact_json;

use crate::condition::{Number, Seen, Subject};
use crate::{Exit, Field, Stream};

/// What one attempt of a poll left.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PollOutput {
    /// How it ended; `None` if it was stopped at its time limit.
    pub exit: Option<Exit>,
    /// Its standard output.
    pub stdout: Vec<u8>,
    /// Its standard error.
    pub stderr: Vec<u8>,
    /// Whether some of the output is missing, which ends the watch as an error.
    pub truncated: bool,
}

impl PollOutput {
    /// The whole output of an attempt.
    pub fn new(exit: Option<Exit>, stdout: impl Into<Vec<u8>>, stderr: impl Into<Vec<u8>>) -> Self {
        Self { exit, stdout: stdout.into(), stderr: stderr.into(), truncated: false }
    }

    pub(super) fn observation(&self, attempt: u64, elapsed: Duration) -> Value {
        let stdout = readable(&self.stdout);
        let mut observation = json!({
            "event": "poll",
            "elapsedMs": millis(elapsed),
            "attempt": attempt,
            "exitCode": self.exit.and_then(Exit::code),
            "stdout": stdout,
            "stderr": readable(&self.stderr),
            "execTimedOut": self.exit.is_none(),
        });
        if let Some(json) = exact_json(&stdout) {
            observation["json"] = json;
        }
        observation
    }
}

impl From<host_core::Output> for PollOutput {
    fn from(output: host_core::Output) -> Self {
        let exit = (!output.timed_out).then_some(output.exit);
        Self { exit, stdout: output.stdout, stderr: output.stderr, truncated: output.truncated }
    }
}

/// Trimmed, and as a terminal would show it. Plain text is left alone, so no long line is clipped.
fn readable(bytes: &[u8]) -> String {
    let mut text: Cow<'_, str> = String::from_utf8_lossy(bytes).replace("\r\n", "\n").into();
    if text.contains(['\x1b', '\r']) {
        let (mut shown, mut splitter) = (String::new(), LineSplitter::new());
        splitter.push(bytes, |line| shown.extend([line, "\n"]));
        splitter.finish(|line| shown.push_str(line));
        text = shown.into();
    }
    text.trim_start_matches('\u{feff}').trim().to_owned()
}

pub(super) struct Line<'a> {
    pub text: &'a str,
    pub stream: Stream,
    pub elapsed: Duration,
}

impl Line<'_> {
    pub fn observation(&self) -> Value {
        let (stream, elapsed) = (self.stream_name(), millis(self.elapsed));
        json!({"event": "line", "elapsedMs": elapsed, "line": self.text, "stream": stream})
    }

    fn stream_name(&self) -> &'static str {
        if self.stream == Stream::Stdout { "stdout" } else { "stderr" }
    }
}

impl Subject for Line<'_> {
    fn get(&self, field: &Field) -> Option<Seen<'_>> {
        Some(match field.first_key() {
            "line" => Seen::Text(self.text),
            "stream" => Seen::Text(self.stream_name()),
            "event" => Seen::Text("line"),
            "elapsedMs" => Seen::Number(Number::Integer(millis(self.elapsed).into())),
            _ => return None,
        })
    }
}

pub(super) fn exit_observation(exit: Exit, elapsed: Duration) -> Value {
    let (code, signal) = (exit.code(), exit.signal_name());
    json!({"event": "exit", "elapsedMs": millis(elapsed), "exitCode": code, "signal": signal})
}
