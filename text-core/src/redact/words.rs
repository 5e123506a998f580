//! The words of a command, as a shell or a printed list of arguments has them.
//!
//! This is no parser: it starts in the middle of a log line, under quotes that it never saw open.

use super::context::value_at;
use super::quotes::{after_quotes, quoted};
use super::{Span, ahead, run_end};

/// Bounded looks keep the scan linear.
const LOOK_BYTES: usize = 1024;

/// The inside of each word up to the end of the command or of the line.
pub(super) struct Words<'a> {
    text: &'a [u8],
    at: usize,
    limit: usize,
}

impl<'a> Words<'a> {
    pub fn new(text: &'a [u8], at: usize) -> Self {
        Self { text, at, limit: at + ahead(text, at, LOOK_BYTES).len() }
    }

    /// What comes after the words read so far, such as `| sort`.
    pub fn rest(&self) -> &'a [u8] {
        self.text[self.at.min(self.limit)..self.limit].trim_ascii()
    }
}

impl Iterator for Words<'_> {
    type Item = Span;

    fn next(&mut self) -> Option<Span> {
        let line = &self.text[..self.limit];
        let start = run_end(line, self.at.min(self.limit), |byte| b" \t,".contains(&byte));
        if matches!(
            line[start..].trim_ascii_end(),
            [] | [b'\\'] | [b'|' | b';' | b'&' | b']' | b')', ..]
        ) {
            return None;
        }
        let word = quoted(self.text, start).unwrap_or_else(|| {
            // A value may be glued to its flag, in quotes of its own: `-p'…'`.
            let plain = run_end(self.text, start, |it| {
                !it.is_ascii_whitespace() && !b"\"'`|".contains(&it)
            });
            let is_glued = matches!(self.text[start..plain], [b'-', _] | [.., b'=' | b':']);
            match quoted(self.text, plain).filter(|_| is_glued) {
                Some(inside) => start..inside.end,
                None => start..value_end(self.text, start, plain),
            }
        });
        self.at = after_quotes(self.text, word.end).max(start + 1);
        Some(word)
    }
}

/// Where a bare word ends: before a `;`, or the punctuation of the sentence around it.
fn value_end(text: &[u8], start: usize, plain: usize) -> usize {
    let end = value_at(&text[..plain], start, b"").0.end;
    let is_punctuation = text[end..plain].iter().all(|byte| b";&.,:)]}\\".contains(byte));
    if is_punctuation || text[end] == b'\\' { end } else { plain }
}
