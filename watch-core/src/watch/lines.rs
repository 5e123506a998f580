//! The newest lines of a process's output.

use text_core::{RedactStream, Redactor};

use crate::Stream;

/// Raw lines, each with its newline, in a bounded number of bytes.
#[derive(Clone, Debug)]
pub struct Lines {
    text: String,
    streams: Vec<Stream>,
    capacity: usize,
    /// Has seen the dropped text, so it knows of a private key that began there.
    redaction: RedactStream,
    pub dropped_lines: u64,
    pub dropped_bytes: u64,
}

impl Lines {
    pub fn new(capacity: usize, redactor: &Redactor) -> Self {
        let (text, streams, redaction) = (String::new(), Vec::new(), redactor.stream());
        Self { text, streams, capacity, redaction, dropped_lines: 0, dropped_bytes: 0 }
    }

    pub fn push(&mut self, stream: Stream, line: &str) {
        if self.text.len() + line.len() >= self.capacity {
            self.drop_older_half(line.len());
        }
        self.text.push_str(line);
        self.text.push('\n');
        self.streams.push(stream);
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn iter(&self) -> impl Iterator<Item = (Stream, &str)> {
        self.streams.iter().copied().zip(self.text.split_terminator('\n'))
    }

    pub fn last(&self) -> Option<(Stream, &str)> {
        Some((*self.streams.last()?, self.text.split_terminator('\n').next_back()?))
    }

    /// All the lines, without secrets.
    pub fn redacted(&self) -> String {
        self.redaction.clone().line(&self.text).into_owned()
    }

    /// Takes over what `log` knows of the text before its first line.
    pub fn continue_redaction_of(&mut self, log: &Self) {
        self.redaction = log.redaction.clone();
    }

    /// Halving keeps the cost of a flood linear.
    fn drop_older_half(&mut self, incoming: usize) {
        let bytes = self.text.as_bytes();
        let kept = (self.capacity / 2).min(self.capacity.saturating_sub(incoming + 1));
        let Some(from) = bytes.len().checked_sub(kept + 1) else { return };
        let cut = memchr::memchr(b'\n', &bytes[from..]).map_or(bytes.len(), |end| from + end + 1);
        let lines = memchr::memchr_iter(b'\n', &bytes[..cut]).count();
        self.redaction.skip(&bytes[..cut]);
        self.text.drain(..cut);
        self.streams.drain(..lines.min(self.streams.len()));
        self.dropped_lines += lines as u64;
        self.dropped_bytes += cut as u64;
    }
}
