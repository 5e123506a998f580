//! `go test -v` prints a test's messages ahead of its verdict, mixed with those of other tests.

use std::collections::VecDeque;

use text_core::Rule;
use text_core::output::Shape;

use super::block::{Block, Class};
use super::found::{Found, push_capped};
use super::line::{Line, Role};

/// Tests that have printed something and have not ended.
const MAX_RUNNING: usize = 64;

/// What each running test has printed, the current test last.
#[derive(Default)]
pub(super) struct GoTests {
    running: VecDeque<(String, Block)>,
    /// How many of the entries found so far have their package.
    named: usize,
}

impl GoTests {
    pub fn is_running(&self) -> bool {
        !self.running.is_empty()
    }

    /// Notes that a test has begun, gone on or passed.
    pub fn follow(&mut self, shape: Shape, text: &str) {
        let held = self.take(text);
        if let Some(name) = test_name(text).filter(|_| shape == Shape::Running) {
            let block = held.unwrap_or_else(|| Block::new(Class::Test));
            self.running.retain(|(_, block)| !block.lines.is_empty());
            push_capped(&mut self.running, (name.to_owned(), block), MAX_RUNNING);
        } else if text.starts_with("ok") {
            self.running.clear();
        }
    }

    /// Two packages may have tests and files of one name, and are only named after their failures.
    pub fn name_package(&mut self, line: &str, found: &mut Found) {
        let package = line.split_whitespace().next().unwrap_or_default();
        let unnamed = std::mem::replace(&mut self.named, found.entries.len());
        let tests =
            found.entries.iter_mut().skip(unnamed).filter(|it| it.class == Some(Class::Test));
        tests.for_each(|entry| entry.identity.put_in(package));
        found.forget_printed();
    }

    /// What the test that `text` names has printed.
    pub fn take(&mut self, text: &str) -> Option<Block> {
        let name = test_name(text)?;
        let index = self.running.iter().position(|(running, _)| running == name)?;
        self.running.remove(index).map(|(_, block)| block)
    }

    /// Keeps a line of the current test, and gives the role that it got.
    pub fn hold(&mut self, role: Role, line: Line) -> Option<Role> {
        self.running.back_mut().map(|(_, block)| block.read(role, line))
    }
}

fn test_name(text: &str) -> Option<&str> {
    let text = text.trim_start();
    text.strip_prefix("=== ").or(text.strip_prefix("--- "))?.split_whitespace().nth(1)
}

/// Whether `text` is the function's half of a stack frame.
pub(super) fn is_call(text: &str) -> bool {
    static CALL: Rule = Rule::any(&[r"^\s*(created by .*|[\w./*()\[\]-]+\((\{?0x.*|\.\.\.)?\))$"]);
    CALL.is_match(text)
}
