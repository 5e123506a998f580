//! A process's output as the agent may read it, in `process_logs` or in the file.

use text_core::{RedactStream, Redactor};

use crate::Stream;
use crate::watch::Lines;

/// The newest lines, redacted as they came. Raw text has no way in.
#[derive(Clone, Debug)]
pub struct Transcript {
    lines: Lines,
    /// Each stream has its own, so that the other cannot land in the middle of a private key.
    stdout: RedactStream,
    stderr: RedactStream,
}

impl Transcript {
    pub fn new(capacity: usize, redactor: &Redactor) -> Self {
        let lines = Lines::new(capacity, redactor);
        Self { lines, stdout: redactor.stream(), stderr: redactor.stream() }
    }

    pub fn push(&mut self, stream: Stream, raw: &str) {
        let redaction = if stream == Stream::Stderr { &mut self.stderr } else { &mut self.stdout };
        self.lines.push(stream, &redaction.line(raw));
    }

    pub fn lines(&self) -> &Lines {
        &self.lines
    }
}
