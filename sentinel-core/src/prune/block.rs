//! One failure's lines.

use std::sync::Arc;

use text_core::output::{self, Sign, Wording};

use super::blame;
use super::identity::Hasher;
use super::line::{Line, Role, indent, message_after_name};

/// A block keeps this many lines of each role from its start, and this many from its end.
const KEPT_FIRST: usize = 12;
const KEPT_LAST: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Test,
    /// A compiler's, linter's or tool's own message.
    Diagnostic,
    /// An exception outside any test's report.
    Raised,
    Warning,
}

#[derive(Clone, Debug)]
pub(super) struct Block {
    pub class: Class,
    /// In their original order.
    pub lines: Vec<Line>,
    /// The package and the suites that it is in, as far as its head does not say.
    pub scope: String,
    /// The test, if its head names only an assertion.
    pub within: Option<String>,
    /// Whether it points at a place in the source.
    pub located: bool,
    /// Whether an expectation failed, so that any talk of the environment is only data.
    pub asserts: bool,
    /// Whether the innermost frame and the final error come last, as in Python.
    pub innermost_last: bool,
    /// What its errors say about the environment.
    pub signs: Vec<Sign>,
    /// The quoted source lines that raise an error.
    pub raising_source: Vec<Arc<str>>,
    /// The lines of its message that are not kept, and the other such lines.
    pub dropped_message: Hasher,
    pub dropped_other: Hasher,
}

impl Block {
    pub fn new(class: Class) -> Self {
        Self {
            class,
            lines: Vec::new(),
            scope: String::new(),
            within: None,
            located: false,
            asserts: false,
            innermost_last: false,
            signs: Vec::new(),
            raising_source: Vec::new(),
            dropped_message: Hasher::default(),
            dropped_other: Hasher::default(),
        }
    }

    pub fn add(&mut self, line: Line) {
        if self.with(line.role).any(|known| known.raw.trim() == line.raw.trim()) {
            return self.note_dropped(&line);
        }
        let same_role = self.lines.iter().enumerate().filter(|(_, it)| it.role == line.role);
        let recent: Vec<_> = same_role.map(|(index, _)| index).skip(KEPT_FIRST).collect();
        if recent.len() == KEPT_LAST {
            let dropped = self.lines.remove(recent[0]);
            self.note_dropped(&dropped);
        }
        self.lines.push(line);
    }

    fn note_dropped(&mut self, line: &Line) {
        match line.role {
            Role::Other => self.dropped_other.add_loosely(&line.raw),
            role if role.is_message() => self.dropped_message.add_steadily(&line.raw),
            _ => {}
        }
    }

    /// Adds a line, notes what it shows, and returns the role that it got.
    pub fn read(&mut self, role: Role, line: Line) -> Role {
        let text = &*line.raw;
        let compares = self.class == Class::Test && output::compares(text);
        let role = if compares && role == Role::Error { Role::Assertion } else { role };
        self.located |= role == Role::Place && self.class == Class::Diagnostic;
        // RSpec begins the report of an error as it does that of an assertion, with the source.
        let is_source = role == Role::Marked || text.trim_start().starts_with("Failure/Error:");
        self.asserts |=
            (role == Role::Assertion && !is_source) || (role == Role::Value && compares);

        let mut role = role;
        if is_source {
            self.note_source(&line);
        } else if let Some(message) = self.message_in(role, text) {
            let signs = blame::signs(message, self.located);
            let counts = |sign: &Sign| self.class != Class::Test || sign.wording != Wording::Tool;
            if signs.iter().any(counts) && matches!(role, Role::Other | Role::Note) {
                role = Role::Error;
            }
            let room = KEPT_FIRST.saturating_sub(self.signs.len());
            self.signs.extend(signs.into_iter().take(room));
        }
        self.add(line.with_role(role));
        role
    }

    /// Makes this the report of a test that is named only after it.
    pub fn become_a_test(&mut self) {
        (self.class, self.located) = (Class::Test, false);
        for line in self.lines.iter_mut().filter(|line| line.role == Role::Head) {
            line.role = Role::Error;
        }
    }

    pub fn note_source(&mut self, line: &Line) {
        let raises = ["raise", "throw", "panic"].iter().any(|word| line.raw.contains(word));
        if raises && self.raising_source.len() < KEPT_FIRST {
            self.raising_source.push(line.clipped().raw);
        }
    }

    /// The part of `text` that may be an error's own words.
    fn message_in<'a>(&self, role: Role, text: &'a str) -> Option<&'a str> {
        match role {
            // A test's name is not an error, but the message after it on a summary line is.
            Role::Head if self.class == Class::Test => {
                message_after_name(text).filter(|it| !output::compares(it))
            }
            Role::Head | Role::Error | Role::Detail | Role::Note => Some(text),
            Role::Other if !output::compares(text) && !self.located => {
                (indent(text) > 0 || !self.has_message()).then_some(text)
            }
            _ => None,
        }
    }

    pub fn with(&self, role: Role) -> impl DoubleEndedIterator<Item = &Line> {
        self.lines.iter().filter(move |line| line.role == role)
    }

    pub fn has(&self, role: Role) -> bool {
        self.with(role).next().is_some()
    }

    pub fn has_message(&self) -> bool {
        self.lines.iter().any(|line| line.role.is_message())
    }

    /// Whether it only names a failed test, as the progress and summary lines of most runners do.
    pub fn is_mention(&self) -> bool {
        let says_why = |line: &Line| !matches!(line.role, Role::Head | Role::File | Role::Other);
        self.class == Class::Test && !self.lines.iter().any(says_why)
    }

    pub fn mentions(&self, text: &str) -> bool {
        self.lines.iter().any(|line| line.text.contains(text))
    }

    /// The number of its first line.
    pub fn start(&self) -> u64 {
        self.lines.first().map_or(0, |line| line.number)
    }
}
