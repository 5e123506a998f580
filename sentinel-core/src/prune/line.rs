//! One line of output, with the part that it plays in a failure.

use std::sync::Arc;

use text_core::{Redacted, clip_middle};

/// Longer lines are shortened.
pub(super) const LINE_CHARS: usize = 400;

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

impl Role {
    /// Whether it says what went wrong.
    pub fn is_message(self) -> bool {
        matches!(self, Self::Assertion | Self::Error | Self::Value | Self::Detail)
    }
}

#[derive(Clone, Debug)]
pub(super) struct Line {
    pub number: u64,
    pub role: Role,
    /// What may be shown. It has no secrets.
    pub text: Arc<str>,
    /// What decisions rest on: as it was printed, without a task runner's label or the project's path.
    pub raw: Arc<str>,
}

impl Line {
    pub fn new(number: u64, raw: &str, redacted: &Redacted) -> Self {
        let (text, raw): (Arc<str>, _) = (redacted.trim_end().into(), raw.trim_end());
        let raw = if *text == *raw { text.clone() } else { raw.into() };
        Self { number, role: Role::Other, text, raw }
    }

    pub fn with_role(self, role: Role) -> Self {
        Self { role, ..self }
    }

    /// Small enough to keep.
    pub fn clipped(&self) -> Self {
        let clip = |text: &Arc<str>| match text.len() {
            ..=LINE_CHARS => text.clone(),
            _ => clip_middle(text, LINE_CHARS).into(),
        };
        Self { text: clip(&self.text), raw: clip(&self.raw), ..*self }
    }
}

/// pytest's closing list, Test::Unit, XCTest and Zig go on from a test's name to its message.
pub(super) fn message_after_name(head: &str) -> Option<&str> {
    if head.starts_with(|it: char| it.is_ascii_digit()) && head.contains("test.") {
        return head.split_once("...").map(|(_, message)| message);
    }
    if head.contains(".swift:") {
        return head.split_once(" : ").map(|(_, message)| message);
    }
    if head.starts_with("error: '") {
        return head.split_once("' failed: ").map(|(_, message)| message);
    }
    let ends = [" - ", "): "].into_iter().filter_map(|joint| Some(head.find(joint)? + joint.len()));
    ends.min().filter(|_| head.starts_with(['F', 'E'])).map(|end| &head[end..])
}

pub(super) fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}
