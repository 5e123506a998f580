//! Pairs of fields, of which one holds a secret's name and the other its value:
//! `ParameterKey=DbPassword,ParameterValue=…` or `- name: API_TOKEN` above `value: …`.

use super::carry::Line;
use super::context::{in_name, value_at};
use super::names::{self, Kind};
use super::quotes::after_quotes;
use super::values::{is_code, is_generated, is_placeholder};
use super::{Span, ahead, behind, run_end, run_start};

const LOOK_BYTES: usize = 512;
/// How many other fields, or lines, may come between the two.
const MAX_BETWEEN: u8 = 4;

fn ends_with(word: &[u8], ending: &str) -> bool {
    word[word.len().saturating_sub(ending.len())..].eq_ignore_ascii_case(ending.as_bytes())
}

/// Whether a field called `field` holds the name of a pair.
pub(super) fn holds_name(field: &[u8]) -> bool {
    ends_with(field, "name") || ends_with(field, "key")
}

/// Whether a field called `field` holds the value of a pair.
pub(super) fn holds_value(field: &[u8]) -> bool {
    ends_with(field, "value") || field.eq_ignore_ascii_case(b"default")
}

/// A pair whose name has been seen.
#[derive(Clone, Copy)]
pub(super) struct Pair {
    kind: Kind,
    between: u8,
    /// If the value is nested under the name, as in `DbPassword:` above `Default: …`, its indent.
    under: Option<usize>,
}

impl Pair {
    /// The pair that `name` names, if the text before it says so.
    pub fn named_by(text: &[u8], name: &Span, kind: Kind) -> Option<Self> {
        let before = behind(text, name.start, LOOK_BYTES);
        // The name may end a path, as in `/shop/db/password`.
        let path = run_start(before, before.len(), |byte| in_name(byte) || byte == b'/');
        let sign = run_start(before, path, |byte| b" \t\\\"':=>".contains(&byte));
        let field = &before[run_start(before, sign, in_name)..sign];
        let is_linked =
            field.starts_with(b"--") || before[sign..path].iter().any(|it| b":=>".contains(it));
        let is_declared = field == b"variable" && before.ends_with(b"\"");
        let is_input = field == b"type" && &text[name.clone()] == b"password";
        ((holds_name(field) || is_input) && is_linked || is_declared).then_some(Self {
            kind,
            between: 0,
            under: None,
        })
    }

    /// The fields under a name that is at `indent`.
    pub fn under(indent: usize, kind: Kind) -> Self {
        Self { kind, between: 0, under: Some(indent) }
    }

    /// Looks for the value on the rest of the name's line, and in the object before the name.
    pub fn begin(self, text: &[u8], name: &Span, spans: &mut Vec<Span>) -> Option<Self> {
        let before = behind(text, name.start, LOOK_BYTES);
        if let Some(brace) = memchr::memrchr(b'{', before) {
            self.fields(&text[..name.start], name.start - before.len() + brace, spans);
        }
        let from = after_quotes(text, name.end);
        // The value is the text of the element: `<entry key="db.password">…</entry>`.
        if text.get(from) == Some(&b'>') {
            let (value, _) = value_at(text, from + 1, b"");
            if text[value.end..].starts_with(b"</") && !text[value.clone()].starts_with(b"<") {
                spans.extend(self.is_secret(text, &value, true).then_some(value));
                return None;
            }
        }
        let closes_tag = text[from..].starts_with(b"</");
        let from = if closes_tag { run_end(text, from + 2, in_name) } else { from };
        self.fields(text, from, spans)
    }

    pub fn read(self, line: &Line, spans: &mut Vec<Span>) -> Option<Self> {
        let is_next_item = line.text[line.content()].starts_with(b"-")
            && !line.text[line.content()].starts_with(b"--value");
        if is_next_item || self.under.is_some_and(|indent| line.indent() <= indent) {
            return None;
        }
        let pair = self.fields(line.text, line.start, spans)?;
        (self.between < MAX_BETWEEN).then_some(Self { between: self.between + 1, ..pair })
    }

    /// Reads the fields from `at` to the end of the line. Gives `None` once the pair is over.
    fn fields(self, text: &[u8], mut at: usize, spans: &mut Vec<Span>) -> Option<Self> {
        let line = &text[..at + ahead(text, at, LOOK_BYTES).len()];
        for _ in 0..=MAX_BETWEEN {
            let start = run_end(line, at, |byte| b" \t\\\"',{<>".contains(&byte));
            if line.get(start).is_none_or(|&byte| byte == b'#') {
                return Some(self);
            }
            let end = run_end(line, start, in_name);
            let field = &line[start..end];
            let sign = run_end(line, end, |byte| b" \\\"'".contains(&byte));
            let signs = run_end(line, sign, |byte| b":=>".contains(&byte));
            let value_start = match signs > sign {
                _ if field.is_empty() || holds_name(field) => return None,
                true => run_end(line, signs, |byte| byte == b' '),
                false if field.starts_with(b"--") => run_end(line, end, |byte| byte == b' '),
                false => return None,
            };
            if holds_value(field) {
                let (value, is_quoted) = value_at(text, value_start, b"");
                spans.extend(self.is_secret(text, &value, is_quoted).then_some(value));
                return None;
            }
            at = match value_at(line, value_start, b"") {
                (value, true) => value.end,
                // Words without quotes, such as a description's, run to the end of the line.
                (_, false) if line[sign..].starts_with(b": ") => {
                    run_end(line, value_start, |byte| !b",}".contains(&byte))
                }
                (value, false) if line[value.end..].starts_with(b"</") => {
                    run_end(line, value.end + 2, in_name)
                }
                (value, false) => value.end,
            };
        }
        None
    }

    fn is_secret(self, text: &[u8], span: &Span, is_quoted: bool) -> bool {
        let value = &text[span.clone()];
        // A YAML tag such as `!Ref`, a variable in an object, or code that fetches the secret.
        let is_reference = || {
            let is_word = value.iter().all(|&byte| byte.is_ascii_alphabetic() || byte == b'_');
            let in_object = matches!(ahead(text, span.end, 2).trim_ascii(), [b',' | b'}', ..]);
            matches!(value, [b'!', tag @ ..] if tag.iter().all(u8::is_ascii_alphabetic))
                || is_word && in_object && names::classify(value).is_some()
                || is_code(value)
        };
        // Under a name, a default may be the words that a form shows for it.
        let is_caption = self.under.is_some()
            && (value.contains(&b' ') || matches!(text[span.end..], [b' ', b'A'..=b'z', ..]));
        !is_placeholder(value)
            && !is_caption
            && (is_quoted || !is_reference())
            && (self.kind.is_certain() || is_generated(value))
    }
}
