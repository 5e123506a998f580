//! What conditions are tested on.

use std::time::Duration;

use host_core::millis;
use serde_json::{Value, json};
use text_core::readable;

use crate::condition::{Number, Seen, Subject};
use crate::{Exit, Field, JsonReader, Stream};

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

    pub(crate) fn fields(&self, reader: &JsonReader) -> Value {
        let stdout = readable(&self.stdout);
        let json = reader.under("json").read(&stdout);
        let mut fields = json!({
            "exitCode": self.exit.and_then(Exit::code),
            "stderr": readable(&self.stderr),
            "execTimedOut": self.exit.is_none(),
        });
        fields["stdout"] = stdout.into();
        if let Some(json) = json {
            fields["json"] = json;
        }
        fields
    }
}

/// The `fields` that one attempt gave, with those that every attempt has.
pub(crate) fn attempt_observation(
    event: &str,
    attempt: u64,
    elapsed: Duration,
    mut fields: Value,
) -> Value {
    fields["event"] = event.into();
    fields["attempt"] = attempt.into();
    fields["elapsedMs"] = millis(elapsed).into();
    fields
}

impl From<host_core::Output> for PollOutput {
    fn from(output: host_core::Output) -> Self {
        let exit = (!output.timed_out).then_some(output.exit);
        Self { exit, stdout: output.stdout, stderr: output.stderr, truncated: output.truncated }
    }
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
