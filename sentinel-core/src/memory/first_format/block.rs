//! The lines of a failure that version 1 hashed.

use super::patterns::{
    ABOUT_DATA, ALARMING, BY_SYSTEM, BY_TOOL, COMPARES, DECORATION, QUOTED, indent,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Test,
    Diagnostic,
    Raised,
    Warning,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Head,
    File,
    Assertion,
    Error,
    Value,
    Detail,
    Place,
    ForeignPlace,
    Marked,
    Note,
    Other,
}

#[derive(Clone)]
pub(super) struct Line {
    pub number: u64,
    pub role: Role,
    pub text: String,
}

pub(super) struct Block {
    pub class: Class,
    pub lines: Vec<Line>,
    pub located: bool,
    pub innermost_last: bool,
}

impl Block {
    pub fn new(class: Class) -> Self {
        Self { class, lines: Vec::new(), located: false, innermost_last: false }
    }

    /// Keeps the first twelve and the last four lines of each role.
    pub fn add(&mut self, line: Line) {
        if self.with(line.role).all(|known| known.text.trim() != line.text.trim()) {
            let surplus =
                self.with(line.role).nth(15).and(self.with(line.role).nth(12)).map(|it| it.number);
            self.lines.retain(|it| Some(it.number) != surplus);
            self.lines.push(line);
        }
    }

    pub fn read(&mut self, mut role: Role, text: &str, line: Line) -> Role {
        let compares = COMPARES.is_match(text);
        self.located |= role == Role::Place && self.class == Class::Diagnostic;
        let may_be_an_error = role == Role::Note
            || (role == Role::Other && !compares && indent(text) > 0 && !self.located);
        if self.class == Class::Test && role == Role::Error && compares {
            role = Role::Assertion;
        } else if may_be_an_error && self.blames_the_machine(text) {
            role = Role::Error;
        }
        self.add(Line { role, ..line });
        role
    }

    pub fn blames_the_machine(&self, text: &str) -> bool {
        let evident = match self.class {
            Class::Test => BY_SYSTEM.is_match(text),
            _ if self.located => {
                BY_SYSTEM.is_match(text) && BY_SYSTEM.is_match(&QUOTED.replace_all(text, ""))
            }
            _ => BY_SYSTEM.is_match(text) || BY_TOOL.is_match(text),
        };
        evident && !ABOUT_DATA.is_match(text)
    }

    pub fn with(&self, role: Role) -> impl DoubleEndedIterator<Item = &Line> {
        self.lines.iter().filter(move |line| line.role == role)
    }

    pub fn has(&self, role: Role) -> bool {
        self.with(role).next().is_some()
    }

    pub fn is_mention(&self) -> bool {
        self.class == Class::Test
            && self.lines.iter().all(|it| matches!(it.role, Role::Head | Role::File | Role::Other))
    }

    pub fn name(&self) -> String {
        let name =
            DECORATION.replace_all(self.with(Role::Head).next().map_or("", |it| &it.text), "");
        let last = ["::", " > ", " › "]
            .iter()
            .fold(&*name, |name, joint| name.rsplit(joint).next().unwrap_or(name));
        last.trim().to_owned()
    }

    /// What failed, with which values, and where.
    pub fn core(&self) -> impl Iterator<Item = &Line> {
        let is_among_first = |line: &Line, count| {
            self.with(line.role).take(count).any(|it| it.number == line.number)
        };
        let explained = self.has(Role::Assertion) || self.has(Role::Error) || self.has(Role::Value);
        let gist = self.lines.iter().filter(move |line| match line.role {
            Role::Head | Role::File => true,
            Role::Assertion => is_among_first(line, 1),
            Role::Error if self.has(Role::Assertion) => false,
            Role::Error if self.innermost_last => {
                self.with(Role::Error).all(|it| it.number <= line.number)
            }
            Role::Error => is_among_first(line, 1),
            Role::Value => is_among_first(line, 2),
            Role::Detail => is_among_first(line, 1) && !self.has(Role::Value),
            Role::Other => is_among_first(line, 1) && !explained && !self.is_mention(),
            _ => false,
        });
        gist.chain(self.with(Role::Place).take(1))
    }

    pub fn complaints(&self) -> impl Iterator<Item = &Line> {
        self.lines.iter().filter(|line| match line.role {
            Role::Assertion | Role::Error => true,
            Role::Detail | Role::Other => ALARMING.is_match(&line.text),
            _ => false,
        })
    }
}
