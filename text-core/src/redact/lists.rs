//! Several secrets under one name: `api_keys = ["…", "…"]`, or the items below `passwords:`.

use super::carry::Line;
use super::context::value_at;
use super::names::{self, Kind};
use super::quotes::{after_quotes, quoted};
use super::values::{is_code, is_generated, is_placeholder, looks_chosen};
use super::{Span, ahead, behind, run_end};

const LOOK_BYTES: usize = 4096;
const MIN_TOKEN_BYTES: usize = 12;

/// A list or a mapping that goes on below its name.
#[derive(Clone, Copy)]
pub(super) struct List {
    kind: Kind,
    indent: usize,
}

impl List {
    /// Looks at what follows `name`, if that is the plural of a secret's name.
    pub fn begin(text: &[u8], name: &Span, spans: &mut Vec<Span>) -> Option<Self> {
        let [singular @ .., b's' | b'S'] = &text[name.clone()] else { return None };
        let after = after_quotes(text, name.end);
        let line = &text[..after + ahead(text, after, LOOK_BYTES).len()];
        let sign = run_end(line, after, |byte| byte == b' ');
        line.get(sign).filter(|byte| b":=".contains(byte))?;
        let kind =
            names::classify(singular).filter(|it| matches!(it, Kind::Password | Kind::Token))?;
        let before = behind(text, name.start, LOOK_BYTES);
        let list = Self { kind, indent: run_end(before, 0, |byte| byte == b' ' || byte == b'\t') };
        let start = run_end(line, sign + 1, |byte| byte == b' ');
        match line[start..] {
            [] | [b'['] => return Some(list),
            [b'[', ..] => list.strings(line, start + 1, spans),
            _ => {}
        }
        None
    }

    pub fn read(self, line: &Line, spans: &mut Vec<Span>) -> Option<Self> {
        let content = line.content();
        let is_item = line.text[content.clone()].starts_with(b"- ");
        // YAML lets items stand at the indent of their name.
        if line.indent() + usize::from(is_item) <= self.indent {
            return None;
        }
        let mut start = content.start + if is_item { 2 } else { 0 };
        if let Some(colon) = memchr::memmem::find(&line.text[start..], b": ") {
            // The fields of an item describe a secret, as `- name: …` does, more often than hold it.
            if is_item || line.indent() > self.indent + 4 {
                return None;
            }
            start += colon + 2;
        } else if !is_item {
            self.strings(line.text, start, spans);
            return Some(self);
        }
        let (value, is_quoted) = value_at(line.text, start, b"");
        let is_alone = is_quoted || value.end == line.text.len();
        spans.extend(Some(value).filter(|it| is_alone && self.is_secret(&line.text[it.clone()])));
        Some(self)
    }

    /// Reads the quoted items from `at` on.
    fn strings(self, line: &[u8], mut at: usize, spans: &mut Vec<Span>) {
        while let Some(inside) = quoted(line, run_end(line, at, |byte| b", ".contains(&byte))) {
            at = after_quotes(line, inside.end).min(line.len());
            spans.extend(Some(inside).filter(|it| self.is_secret(&line[it.clone()])));
        }
    }

    /// Such lists also hold the names of secrets and the tokens of a parser, so a word stays.
    fn is_secret(self, value: &[u8]) -> bool {
        let is_made = match self.kind {
            Kind::Password => looks_chosen(value) && !value.contains(&b' '),
            _ => value.len() >= MIN_TOKEN_BYTES && is_generated(value),
        };
        is_made && !is_placeholder(value) && !is_code(value)
    }
}
