//! The suites that a test is in, for the runners that name them only in headings.

use text_core::output;

use super::line::indent;

const MAX_DEPTH: usize = 32;

/// The open headings with their indentation, outermost first.
#[derive(Default)]
pub(super) struct Outline {
    headings: Vec<(usize, String)>,
    /// The comment by which some TAP producers name the test of the assertions that follow.
    comment: String,
}

impl Outline {
    pub fn heading(&mut self, line: &str) {
        self.leave(indent(line));
        self.comment.clear();
        if self.headings.len() < MAX_DEPTH {
            self.headings.push((indent(line), output::test_name(line)));
        }
    }

    pub fn comment(&mut self, line: &str) {
        line.clone_into(&mut self.comment);
    }

    /// The suites around the test that `line` tells of.
    pub fn around(&mut self, line: &str) -> String {
        self.leave(indent(line));
        let comment = line.starts_with("not ok").then_some(self.comment.as_str());
        let names = self.headings.iter().map(|(_, name)| name.as_str()).chain(comment);
        names.collect::<Vec<_>>().join(" > ")
    }

    fn leave(&mut self, depth: usize) {
        self.headings.retain(|(heading, _)| *heading < depth);
    }
}
