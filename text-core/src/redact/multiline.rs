//! Secrets that an earlier line announces: private keys and YAML values.

use memchr::memmem;

use super::context::value_at;
use super::formats::is_base64;
use super::values::{is_placeholder, looks_random};
use super::{Span, ahead, run_end, run_start};

const BEGIN: &[u8] = b"-BEGIN ";
const END: &[u8] = b"-----END ";
/// A key that is never closed is given up after this many lines in a row that are no part of it.
const MAX_STRAY_LINES: u8 = 50;
const MIN_KEY_LINE_BYTES: usize = 16;
const MAX_ONE_LINE_KEY_BYTES: usize = 16 * 1024;

/// What the lines so far say about the next one.
#[derive(Clone, Copy, Default)]
pub(super) enum Carry {
    #[default]
    Nothing,
    /// Inside a private key. Only what looks like its body goes, so other output stays readable.
    Key { stray_lines: u8, body_column: Option<usize> },
    /// After `name: API_SECRET`.
    ValueField,
    /// After `password: |`.
    Block { indent: usize },
}

const KEY_OPENED: Carry = Carry::Key { stray_lines: 0, body_column: None };

impl Carry {
    /// Reads on from `-----BEGIN `, which ends at `at`.
    pub fn private_key(text: &[u8], at: usize, spans: &mut Vec<Span>) -> Option<Self> {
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
        closed.is_none().then_some(KEY_OPENED)
    }

    /// The value of a `value` field that comes next on the line, from `at`.
    pub fn value_field(text: &[u8], at: usize) -> Option<Span> {
        let line = ahead(text, at, 256);
        let name = run_end(line, 0, |byte| b" \t\"',".contains(&byte));
        line.get(name..name + 5).filter(|word| word.eq_ignore_ascii_case(b"value"))?;
        let sign = run_end(line, name + 5, |byte| b" \"'".contains(&byte));
        line.get(sign).filter(|byte| b":=".contains(byte))?;
        let (value, _) = value_at(text, at + run_end(line, sign + 1, |byte| byte == b' '), b"");
        (!is_placeholder(&text[value.clone()])).then_some(value)
    }

    /// Takes the announced secrets from the lines that start at `at`, and returns where it stopped.
    pub fn follow(&mut self, text: &[u8], mut at: usize, spans: &mut Vec<Span>) -> usize {
        while !matches!(self, Self::Nothing) {
            let end = memchr::memchr(b'\n', &text[at..]).map_or(text.len(), |length| at + length);
            let line = text[at..end].trim_ascii_end();
            let indent = run_end(line, 0, |byte| byte == b' ');
            match *self {
                Self::Key { stray_lines, body_column } => {
                    *self = key_line(line, at, stray_lines, body_column, spans)
                }
                Self::Block { indent: outer } if indent > outer => {
                    spans.push(at + indent..at + line.len())
                }
                Self::ValueField => {
                    spans.extend(Self::value_field(text, at));
                    *self = Self::Nothing;
                }
                _ => *self = Self::Nothing,
            }
            if matches!(self, Self::Nothing) {
                break;
            }
            at = end + 1;
            if at >= text.len() {
                return text.len();
            }
        }
        at
    }

    pub fn skip(&mut self, bytes: &[u8]) {
        // A marker can be cut by the edge of `bytes`, so dashes there count as one. That costs
        // little: only lines that look like a key's body are affected.
        let edge = &bytes[bytes.len().saturating_sub(BEGIN.len())..];
        let begin = memmem::find_iter(bytes, BEGIN).last();
        if edge.contains(&b'-') || begin.is_some_and(|at| memmem::find(&bytes[at..], END).is_none())
        {
            *self = KEY_OPENED;
        } else if begin.is_some()
            || matches!(self, Self::Key { .. }) && memmem::find(bytes, END).is_some()
        {
            *self = Self::Nothing;
        }
    }
}

fn key_line(
    line: &[u8],
    at: usize,
    stray_lines: u8,
    body_column: Option<usize>,
    spans: &mut Vec<Span>,
) -> Carry {
    let closing = memmem::find(line, END);
    let line = &line[..closing.unwrap_or(line.len())];
    let in_body = |byte: u8| is_base64(byte) || byte == b'=';
    let mut column = None;
    let mut start = 0;
    for word in line.split(|&byte| !in_body(byte)) {
        // The last line of a body is short, and sits where the others did.
        let is_last = body_column == Some(start)
            && word.len() % 4 == 0
            && start + word.len() == run_start(line, line.len(), |byte| !in_body(byte));
        let is_full = word.len() >= MIN_KEY_LINE_BYTES && (looks_random(word) || word.len() >= 60);
        if is_full || is_last {
            spans.push(at + start..at + start + word.len());
            column = is_full.then_some(start);
        }
        start += word.len() + 1;
    }
    let reopened = closing.is_none() && memmem::find(line, BEGIN).is_some();
    match column {
        _ if closing.is_some() => Carry::Nothing,
        _ if reopened => KEY_OPENED,
        Some(_) => Carry::Key { stray_lines: 0, body_column: column },
        None if stray_lines == MAX_STRAY_LINES => Carry::Nothing,
        None => Carry::Key { stray_lines: stray_lines + 1, body_column: None },
    }
}
