//! What the lines so far say about those that follow.

use std::mem::discriminant;

use super::lists::List;
use super::manifest::Manifest;
use super::nested::Nested;
use super::pairs::Pair;
use super::private_key::Key;
use super::programs::Invocation;
use super::tables::Table;
use super::{Span, run_end};

/// A line that something has announced, without the white space at its end.
pub(super) struct Line<'a> {
    /// Everything up to the line's end, so that positions in it are those of a span.
    pub text: &'a [u8],
    pub start: usize,
}

impl Line<'_> {
    pub fn bytes(&self) -> &[u8] {
        &self.text[self.start..]
    }

    pub fn indent(&self) -> usize {
        run_end(self.bytes(), 0, |byte| byte == b' ' || byte == b'\t')
    }

    /// The line without its indent.
    pub fn content(&self) -> Span {
        self.start + self.indent()..self.text.len()
    }
}

/// Something that began on an earlier line, and may hold a secret on a later one.
#[derive(Clone, Copy)]
pub(super) enum Open {
    Key(Key),
    Nested(Nested),
    Pair(Pair),
    List(List),
    Table(Table),
    Manifest(Manifest),
    Command(Invocation),
}

impl Open {
    /// Takes the secrets from the next line, and says what is still open after it.
    fn read(self, line: &Line, spans: &mut Vec<Span>) -> Option<Self> {
        match self {
            Self::Key(key) => key.read(line, spans).map(Self::Key),
            Self::Nested(nested) => nested.read(line, spans).map(Self::Nested),
            Self::Pair(pair) => pair.read(line, spans).map(Self::Pair),
            Self::List(list) => list.read(line, spans).map(Self::List),
            Self::Table(table) => table.read(line, spans).map(Self::Table),
            Self::Manifest(manifest) => manifest.read(line, spans).map(Self::Manifest),
            Self::Command(command) => command.read(line.text, line.start, spans).map(Self::Command),
        }
    }
}

/// All that is open: at most one of each kind.
#[derive(Clone, Default)]
pub(super) struct Carry(Vec<Open>);

impl Carry {
    /// Notes `new`, which applies from the next line on.
    pub fn open(&mut self, new: Open) {
        match self.0.iter_mut().find(|open| discriminant(*open) == discriminant(&new)) {
            // A cell or a field may look like the start of what it is a part of.
            Some(Open::Table(_) | Open::Manifest(_)) => {}
            Some(Open::Nested(nested)) if nested.is_text() => {}
            Some(open) => *open = new,
            None => self.0.push(new),
        }
    }

    /// Reads the lines from the one that starts at `at` to the one that holds `through`. Returns
    /// where the next unread line starts, which is only kept up while something is open.
    pub fn follow(
        &mut self,
        text: &[u8],
        mut at: usize,
        through: usize,
        spans: &mut Vec<Span>,
    ) -> usize {
        while !self.0.is_empty() && at <= through {
            let end = line_end(text, at);
            let line = Line { text: &text[..at + text[at..end].trim_ascii_end().len()], start: at };
            self.0.retain_mut(|open| open.read(&line, spans).map(|next| *open = next).is_some());
            at = end + 1;
        }
        at
    }

    /// Notes output that is passed over unread.
    pub fn skip(&mut self, bytes: &[u8]) {
        match Key::is_open_after(bytes) {
            Some(true) => self.open(Open::Key(Key::default())),
            Some(false) => self.0.retain(|open| !matches!(open, Open::Key(_))),
            None => {}
        }
    }
}

pub(super) fn line_end(text: &[u8], from: usize) -> usize {
    memchr::memchr(b'\n', &text[from..]).map_or(text.len(), |length| from + length)
}
