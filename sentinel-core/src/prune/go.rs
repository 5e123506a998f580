//! `go test -v` prints a test's messages ahead of its verdict, mixed with those of other tests.

use std::collections::VecDeque;
use std::sync::LazyLock;

use regex::Regex;

use super::block::{Block, Class, Line, Role};
use super::found::push_capped;
use super::regex;
use super::shape::Shape;

/// Tests that have printed something and have not ended.
const MAX_RUNNING: usize = 64;

/// What each running test has printed, the current test last.
#[derive(Default)]
pub(super) struct GoTests(VecDeque<(String, Block)>);

impl GoTests {
    pub fn is_running(&self) -> bool {
        !self.0.is_empty()
    }

    /// Notes that a test has begun, gone on or passed.
    pub fn follow(&mut self, shape: Shape, text: &str) {
        let held = self.take(text);
        if let Some(name) = test_name(text).filter(|_| shape == Shape::Running) {
            let block = held.unwrap_or_else(|| Block::new(Class::Test));
            self.0.retain(|(_, block)| !block.lines.is_empty());
            push_capped(&mut self.0, (name.to_owned(), block), MAX_RUNNING);
        } else if text.starts_with("ok") {
            self.0.clear();
        }
    }

    /// What the test that `text` names has printed.
    pub fn take(&mut self, text: &str) -> Option<Block> {
        let name = test_name(text)?;
        let index = self.0.iter().position(|(running, _)| running == name)?;
        self.0.remove(index).map(|(_, block)| block)
    }

    /// Keeps a line of the current test, and gives the role that it got.
    pub fn hold(&mut self, role: Role, text: &str, line: Line) -> Option<Role> {
        self.0.back_mut().map(|(_, block)| block.read(role, text, line))
    }
}

fn test_name(text: &str) -> Option<&str> {
    let text = text.trim_start();
    text.strip_prefix("=== ").or(text.strip_prefix("--- "))?.split_whitespace().nth(1)
}

/// Whether `text` is the function's half of a stack frame.
pub(super) fn is_call(text: &str) -> bool {
    static CALL: LazyLock<Regex> =
        LazyLock::new(|| regex(&[r"^\s*(created by .*|[\w./*()\[\]-]+\((\{?0x.*|\.\.\.)?\))$"]));
    CALL.is_match(text)
}
