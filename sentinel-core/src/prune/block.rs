//! One failure's lines, and how much each of them matters.

use std::sync::LazyLock;

use regex::Regex;
use text_core::clip_middle;

use super::kind::{self, Setting};
use super::regex;
use super::shape::{COMPARES, indent};

/// Longer lines lose their middle.
pub(super) const LINE_CHARS: usize = 400;
/// A block keeps this many lines of each role from its start, and this many from its end.
const KEPT_FIRST: usize = 12;
const KEPT_LAST: usize = 4;

/// How much a line matters; the lowest ranks are shown first.
pub(super) mod rank {
    pub const HEAD: u8 = 0;
    /// What failed, where and with which values: a failure is shown with all of these or none.
    pub const CORE: u8 = 1;
    pub const USEFUL: u8 = 2;
    pub const CONTEXT: u8 = 3;
    pub const FILLER: u8 = 4;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Test,
    /// A compiler's, linter's or tool's own message.
    Diagnostic,
    /// An exception outside any test's report.
    Raised,
    Warning,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// The first line, or the rest of a name.
    Head,
    /// The name of the file that the head is about.
    File,
    Assertion,
    Error,
    Value,
    /// A line that carries on from a message.
    Detail,
    Place,
    ForeignPlace,
    Marked,
    Note,
    Other,
}

#[derive(Clone, Debug)]
pub(super) struct Line {
    pub number: u64,
    pub role: Role,
    /// Redacted and clipped.
    pub text: String,
}

impl Line {
    pub fn new(number: u64, role: Role, redacted: &text_core::Redacted) -> Self {
        Self { number, role, text: clip_middle(redacted.trim_end(), LINE_CHARS).into_owned() }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Block {
    pub class: Class,
    /// In their original order.
    pub lines: Vec<Line>,
    /// Whether it points at a place in the source.
    pub located: bool,
    /// Whether an expectation failed, so that any talk of the environment is only data.
    pub asserts: bool,
    /// Whether one of its errors is about the environment.
    pub environmental: bool,
    /// Whether the innermost frame and the final error come last, as in Python.
    pub innermost_last: bool,
}

impl Block {
    pub fn new(class: Class) -> Self {
        Self {
            class,
            lines: Vec::new(),
            located: false,
            asserts: false,
            environmental: false,
            innermost_last: false,
        }
    }

    pub fn add(&mut self, line: Line) {
        if self.with(line.role).any(|known| known.text.trim() == line.text.trim()) {
            return;
        }
        let same_role = self.lines.iter().enumerate().filter(|(_, it)| it.role == line.role);
        let recent: Vec<_> = same_role.map(|(index, _)| index).skip(KEPT_FIRST).collect();
        if recent.len() == KEPT_LAST {
            self.lines.remove(recent[0]);
        }
        self.lines.push(line);
    }

    /// Adds a line, notes what it shows, and returns the role that it got.
    pub fn read(&mut self, role: Role, text: &str, line: Line) -> Role {
        let in_test = self.class == Class::Test;
        let compares = in_test && role == Role::Error && COMPARES.is_match(text);
        let role = if compares { Role::Assertion } else { role };
        self.located |= role == Role::Place && self.class == Class::Diagnostic;
        self.asserts |=
            role == Role::Assertion || (in_test && role == Role::Value && COMPARES.is_match(text));

        // A test's name is not an error, but the message after it on a summary line is.
        let message = match role {
            Role::Head if in_test => text
                .split_once(" - ")
                .map(|(_, it)| it)
                .filter(|it| text.starts_with(['F', 'E']) && !COMPARES.is_match(it)),
            Role::Head | Role::Error | Role::Detail | Role::Note => Some(text),
            Role::Other if !COMPARES.is_match(text) && indent(text) > 0 && !self.located => {
                Some(text)
            }
            _ => None,
        };
        let setting = match self.class {
            Class::Test => Setting::Test,
            _ if self.located => Setting::Source,
            _ => Setting::Tool,
        };
        let environmental = message.is_some_and(|message| kind::is_environmental(message, setting));
        self.environmental |= environmental;
        let role = if environmental && matches!(role, Role::Other | Role::Note) {
            Role::Error
        } else {
            role
        };
        self.add(Line { role, ..line });
        role
    }

    pub fn with(&self, role: Role) -> impl DoubleEndedIterator<Item = &Line> {
        self.lines.iter().filter(move |line| line.role == role)
    }

    pub fn has(&self, role: Role) -> bool {
        self.with(role).next().is_some()
    }

    /// Whether it only names a failed test, as the progress and summary lines of most runners do.
    pub fn is_mention(&self) -> bool {
        let says_why = |line: &Line| !matches!(line.role, Role::Head | Role::File | Role::Other);
        self.class == Class::Test && !self.lines.iter().any(says_why)
    }

    pub fn mentions(&self, text: &str) -> bool {
        self.lines.iter().any(|line| line.text.contains(text))
    }

    /// The test's own name, without marks, suites and times.
    pub fn name(&self) -> String {
        static DECORATION: LazyLock<Regex> = LazyLock::new(|| {
            regex(&[
                r"^\W*((not ok|FAIL(ED)?|ERROR|test)\b|fail[\])]|\d+\))?\W*([\d.]+s\]\s*(\(.*?\))?|\d+ -)?\s*",
                r"\s+(\.\.\.|---|- |FAILED|ERROR|\(|\[\s*[\d.]+ ?m?s|[\d.]+ ?m?s$).*",
            ])
        });
        let head = self.with(Role::Head).next().map_or("", |line| &line.text);
        let name = DECORATION.replace_all(head, "");
        let last = ["::", " > ", " › "]
            .iter()
            .fold(&*name, |name, joint| name.rsplit(joint).next().unwrap_or(name));
        last.trim().to_owned()
    }

    /// Each line with its rank, best first.
    pub fn ranked(&self) -> Vec<(u8, &Line)> {
        let mut ranked: Vec<_> =
            self.lines.iter().filter_map(|it| Some((self.rank(it)?, it))).collect();
        ranked.sort_by_key(|(rank, line)| (*rank, line.number));
        ranked
    }

    /// The lines that say what went wrong, as opposed to where.
    pub fn gist(&self) -> impl Iterator<Item = &Line> {
        let says_what = |line: &&Line| !matches!(line.role, Role::Place | Role::ForeignPlace);
        self.lines
            .iter()
            .filter(says_what)
            .filter(|it| self.rank(it).is_some_and(|it| it <= rank::CORE))
    }

    fn rank(&self, line: &Line) -> Option<u8> {
        use rank::{CONTEXT, CORE, FILLER, HEAD, USEFUL};
        let ahead = self.with(line.role).filter(|it| it.number < line.number).count();
        let behind = self.with(line.role).filter(|it| it.number > line.number).count();
        let (nearest, farthest) =
            if self.innermost_last { (behind, ahead) } else { (ahead, behind) };
        let explained = self.has(Role::Assertion) || self.has(Role::Error) || self.has(Role::Value);
        Some(match line.role {
            Role::Head | Role::File => HEAD,
            Role::Assertion if ahead == 0 => CORE,
            Role::Error if nearest == 0 && !self.has(Role::Assertion) => CORE,
            Role::Error if self.has(Role::Assertion) && (ahead == 0 || behind == 0) => CONTEXT,
            Role::Error if self.has(Role::Assertion) => return None,
            Role::Assertion | Role::Error if ahead <= 1 || behind == 0 => USEFUL,
            Role::Assertion | Role::Error if ahead < 6 => CONTEXT,
            Role::Value if ahead < 2 => CORE,
            Role::Value if ahead < 8 => USEFUL,
            Role::Value => CONTEXT,
            Role::Detail if ahead == 0 && !self.has(Role::Value) => CORE,
            Role::Detail if ahead < 3 => USEFUL,
            Role::Detail if ahead < 8 => CONTEXT,
            Role::Place if nearest == 0 => CORE,
            Role::Place if nearest == 1 || farthest == 0 => USEFUL,
            Role::Place if nearest < 5 => CONTEXT,
            Role::ForeignPlace if nearest == 0 && !self.has(Role::Place) => CONTEXT,
            Role::Marked if ahead == 0 || behind == 0 => CONTEXT,
            Role::Note if ahead < 2 => CONTEXT,
            Role::Other if !explained && !self.is_mention() && ahead == 0 => CORE,
            Role::Other if !explained && (ahead < 3 || behind < 2) => USEFUL,
            Role::Other if !self.has(Role::Value) && (ahead < 4 || behind < 2) => FILLER,
            _ => return None,
        })
    }
}
