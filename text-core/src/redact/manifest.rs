//! Kubernetes Secrets, in YAML or JSON, whose fields may have any name.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::carry::Line;
use super::context::{in_name, value_at};
use super::quotes::{after_quotes, quoted};
use super::values::is_placeholder;
use super::{Span, ahead, behind, run_end};

const LOOK_BYTES: usize = 4096;
/// The data comes within this many lines of the kind.
const MAX_OTHER_LINES: u8 = 40;
const MIN_ENCODED_BYTES: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Manifest {
    /// `kubectl` prints the data before the kind. Until that is known, only base64 goes.
    is_secret: bool,
    /// The indent of the open `data:`, and of the first field in it.
    data: Option<(usize, Option<usize>)>,
    other_lines: u8,
}

impl Manifest {
    /// Looks at the field whose name holds the position `at`.
    pub fn begin(text: &[u8], at: usize, spans: &mut Vec<Span>) -> Option<Self> {
        let before = behind(text, at, 80);
        let after = ahead(text, at, LOOK_BYTES);
        let line =
            Line { text: &text[..at + after.trim_ascii_end().len()], start: at - before.len() };
        let start = at - before.iter().rev().take_while(|&&byte| in_name(byte)).count();
        let (name, value) = field(line.text, start)?;
        let is_first = text[line.start..start].iter().all(|byte| b" -\"".contains(byte));
        let opened = |is_secret, data| Some(Self { is_secret, data, other_lines: 0 });
        match (name, &line.text[value..]) {
            (b"kind", _) if is_first && is_secret_kind(line.text, value) => opened(true, None),
            (b"data" | b"stringData", b"" | b"{") if is_first => {
                opened(name == b"stringData", Some((line.indent(), None)))
            }
            (b"data" | b"stringData", [b'{', ..]) => {
                let mentions = |it| memchr::memmem::find(it, b"\"Secret").is_some();
                if name == b"stringData" || mentions(after) || mentions(behind(text, at, 512)) {
                    inline_values(line.text, value + 1, spans);
                }
                None
            }
            _ => None,
        }
    }

    pub fn read(self, line: &Line, spans: &mut Vec<Span>) -> Option<Self> {
        let content = line.content();
        if line.text.get(content.start).is_none_or(|&byte| byte == b'#') {
            return Some(self);
        }
        let field =
            field(line.text, run_end(line.text, content.start, |it| b"- \"'".contains(&it)));
        if let Some((outer, inner)) = self.data.filter(|(outer, _)| line.indent() > *outer) {
            let inner = inner.unwrap_or(line.indent());
            let value = match field.filter(|_| line.indent() <= inner) {
                Some((_, value)) => quoted(line.text, value).unwrap_or(value..content.end),
                None => content,
            };
            let bytes = &line.text[value.clone()];
            if if self.is_secret { !is_placeholder(bytes) } else { is_encoded_text(bytes) } {
                spans.push(value);
            }
            return Some(Self { data: Some((outer, Some(inner))), ..self });
        }
        let data = match field {
            _ if !self.is_secret || self.other_lines == MAX_OTHER_LINES => return None,
            _ if line.bytes().starts_with(b"---") => return None,
            Some((b"kind", value)) if !is_secret_kind(line.text, value) => return None,
            Some((b"data" | b"stringData", _)) => Some((line.indent(), None)),
            _ => None,
        };
        Some(Self { data, other_lines: self.other_lines + 1, ..self })
    }
}

/// The name of the field that starts at `at`, and where its value starts.
fn field(line: &[u8], at: usize) -> Option<(&[u8], usize)> {
    let end = run_end(line, at, in_name);
    let colon = after_quotes(line, end);
    (line.get(colon) == Some(&b':'))
        .then(|| (&line[at..end], run_end(line, colon + 1, |byte| byte == b' ')))
}

fn is_secret_kind(line: &[u8], at: usize) -> bool {
    line[value_at(line, at, b"").0] == *b"Secret"
}

/// The values of an object on one line, whose first field is at `at`.
fn inline_values(line: &[u8], mut at: usize, spans: &mut Vec<Span>) {
    while let Some((_, start)) = field(line, run_end(line, at, |it| b" ,\\\"'".contains(&it))) {
        let (value, _) = value_at(line, start, b"");
        at = value.end;
        spans.extend((!is_placeholder(&line[value.clone()])).then_some(value));
    }
}

fn is_encoded_text(value: &[u8]) -> bool {
    let is_text = |byte: &u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    value.len() >= MIN_ENCODED_BYTES
        && BASE64_STANDARD.decode(value).is_ok_and(|decoded| decoded.iter().all(is_text))
}
