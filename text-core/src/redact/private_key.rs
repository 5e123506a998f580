//! Private keys in PEM's armour.

use memchr::memmem;

use super::carry::Line;
use super::formats::is_base64;
use super::values::looks_random;
use super::{Span, ahead, run_end, run_start};

const BEGIN: &[u8] = b"-BEGIN ";
const END: &[u8] = b"-----END ";
/// A key that is never closed is given up after this many lines in a row that are no part of it.
const MAX_STRAY_LINES: u8 = 50;
const MIN_KEY_LINE_BYTES: usize = 16;
const MAX_ONE_LINE_KEY_BYTES: usize = 16 * 1024;

/// An open key. Only what looks like its body goes, so other output stays readable.
#[derive(Clone, Copy, Default)]
pub(super) struct Key {
    stray_lines: u8,
    body_column: Option<usize>,
}

impl Key {
    /// Reads on from `-----BEGIN `, which ends at `at`.
    pub fn begin(text: &[u8], at: usize, spans: &mut Vec<Span>) -> Option<Self> {
        let label = ahead(text, at, 64);
        let label_end = memchr::memchr(b'-', label)?;
        memmem::find(&label[..label_end], b"PRIVATE KEY")?;
        let start = at + run_end(label, label_end, |byte| byte == b'-');
        let rest = ahead(text, start, MAX_ONE_LINE_KEY_BYTES);
        let body = &rest[..run_end(rest, 0, |byte| is_base64(byte) || b"=\\ :,".contains(&byte))];
        let closed = memmem::find(rest, END);
        if closed.is_some() || looks_random(body) {
            spans.push(start..start + closed.unwrap_or(body.len()));
        }
        closed.is_none().then(Self::default)
    }

    pub fn read(self, line: &Line, spans: &mut Vec<Span>) -> Option<Self> {
        let closing = memmem::find(line.bytes(), END);
        let body = &line.bytes()[..closing.unwrap_or(line.bytes().len())];
        let in_body = |byte: u8| is_base64(byte) || byte == b'=';
        let mut body_column = None;
        let mut start = 0;
        for word in body.split(|&byte| !in_body(byte)) {
            // The last line of a body is short, and sits where the others did.
            let is_last = self.body_column == Some(start)
                && word.len() % 4 == 0
                && start + word.len() == run_start(body, body.len(), |byte| !in_body(byte));
            let is_full =
                word.len() >= MIN_KEY_LINE_BYTES && (looks_random(word) || word.len() >= 60);
            if is_full || is_last {
                spans.push(line.start + start..line.start + start + word.len());
                body_column = is_full.then_some(start);
            }
            start += word.len() + 1;
        }
        let stray_lines = if body_column.is_some() { 0 } else { self.stray_lines + 1 };
        (closing.is_none() && stray_lines <= MAX_STRAY_LINES)
            .then_some(Self { stray_lines, body_column })
    }

    /// Whether a key may be open after `bytes`, from a quick look; `None` if they change nothing.
    pub fn is_open_after(bytes: &[u8]) -> Option<bool> {
        // A marker can be cut by the edge of `bytes`, so dashes there count as one. That costs
        // little: only lines that look like a key's body are affected.
        if bytes[bytes.len().saturating_sub(BEGIN.len())..].contains(&b'-') {
            return Some(true);
        }
        match memmem::find_iter(bytes, BEGIN).last() {
            Some(begin) => Some(memmem::find(&bytes[begin..], END).is_none()),
            None => memmem::find(bytes, END).map(|_| false),
        }
    }
}
