use std::borrow::Cow;
use std::fmt;

use super::carry::Carry;
use super::finder::find;
use super::{REDACTED, Redacted, Redactor, Span, run_end};

/// A line is redacted whole up to this size, and in overlapping pieces beyond it.
const MAX_HELD_BYTES: usize = 1024 * 1024;
const OVERLAP_BYTES: usize = 16 * 1024;

/// The redaction of one stream. Give it lines with [`line`](Self::line), or raw bytes with
/// [`push`](Self::push); how the bytes are cut changes nothing.
#[derive(Clone)]
pub struct RedactStream {
    redactor: Redactor,
    carry: Carry,
    held: Vec<u8>,
    /// A secret ran to the end of the last piece of an overlong line, and goes on to the next space.
    inside_secret: bool,
}

impl RedactStream {
    pub(super) fn new(redactor: Redactor) -> Self {
        Self { redactor, carry: Carry::default(), held: Vec::new(), inside_secret: false }
    }

    /// The next whole line, or several, without secrets.
    pub fn line<'a>(&mut self, line: &'a str) -> Cow<'a, str> {
        let spans = find(&self.redactor, line.as_bytes(), &mut self.carry);
        if spans.is_empty() { line.into() } else { replace_in(line, &spans).into() }
    }

    /// Like [`line`](Self::line), as the type that an outlet asks for.
    pub fn clean(&mut self, line: &str) -> Redacted {
        Redacted(self.line(line).into_owned())
    }

    /// Notes output that is passed over unread, so that a private key which begins in it is still
    /// removed from the lines that follow.
    pub fn skip(&mut self, bytes: &[u8]) {
        self.carry.skip(bytes);
    }

    /// Appends to `out` the lines that `bytes` complete, unchanged but for their secrets.
    pub fn push(&mut self, bytes: &[u8], out: &mut Vec<u8>) {
        for piece in bytes.chunks(MAX_HELD_BYTES) {
            let first_end = memchr::memchr(b'\n', piece).map_or(piece.len(), |at| at + 1);
            let last_end = memchr::memrchr(b'\n', piece).map_or(piece.len(), |at| at + 1);
            self.hold(&piece[..first_end], out);
            if piece[..first_end].ends_with(b"\n") {
                self.finish(out);
                self.redact_into(&piece[first_end..last_end], out);
                self.hold(&piece[last_end..], out);
            }
        }
    }

    /// Appends the unfinished last line to `out`.
    pub fn finish(&mut self, out: &mut Vec<u8>) {
        let held = std::mem::take(&mut self.held);
        self.redact_into(&held, out);
    }

    fn redact_into(&mut self, lines: &[u8], out: &mut Vec<u8>) {
        if !lines.is_empty() {
            replace(lines, find(&self.redactor, lines, &mut self.carry), out);
        }
    }

    fn hold(&mut self, mut bytes: &[u8], out: &mut Vec<u8>) {
        while !bytes.is_empty() {
            if self.held.len() == MAX_HELD_BYTES {
                self.release_start(out);
            }
            if self.inside_secret {
                bytes = &bytes[run_end(bytes, 0, |byte| !byte.is_ascii_whitespace())..];
                self.inside_secret = bytes.is_empty();
            }
            let (fits, rest) = bytes.split_at(bytes.len().min(MAX_HELD_BYTES - self.held.len()));
            self.held.extend_from_slice(fits);
            bytes = rest;
        }
    }

    /// Writes out most of an overlong line, cutting where no secret or its name is near.
    fn release_start(&mut self, out: &mut Vec<u8>) {
        const NAME_REACH: usize = 1024;
        let mut spans = find(&self.redactor, &self.held, &mut self.carry);
        let mut cut = MAX_HELD_BYTES - OVERLAP_BYTES;
        let reach = cut + NAME_REACH;
        spans.retain(|span| span.start < reach);
        cut = cut.max(spans.last().map_or(0, |span| span.end));
        self.inside_secret = cut == MAX_HELD_BYTES;
        replace(&self.held[..cut], spans, out);
        self.held.drain(..cut);
    }
}

pub(super) fn replace_in(text: &str, spans: &[Span]) -> String {
    let mut clean = Vec::with_capacity(text.len());
    let whole_chars =
        |span: &Span| text.floor_char_boundary(span.start)..text.ceil_char_boundary(span.end);
    replace(text.as_bytes(), spans.iter().map(whole_chars), &mut clean);
    String::from_utf8_lossy(&clean).into_owned()
}

fn replace(text: &[u8], spans: impl IntoIterator<Item = Span>, out: &mut Vec<u8>) {
    let mut copied = 0;
    for span in spans {
        out.extend_from_slice(&text[copied..span.start.max(copied)]);
        // In UTF-16 or UTF-32, the mark is as wide as the letters that it replaces.
        let padding = run_end(&text[span.clone()], 1, |byte| byte == 0) - 1;
        out.extend(
            REDACTED.as_bytes().chunks(1).collect::<Vec<_>>().join(&[0; 3][..padding.min(3)]),
        );
        copied = span.end;
    }
    out.extend_from_slice(&text[copied..]);
}

impl fmt::Debug for RedactStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RedactStream").finish_non_exhaustive()
    }
}
