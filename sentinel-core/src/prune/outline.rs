//! The suites that a test is in, for the runners that name them only in headings.

use text_core::output;

use super::line::{Line, indent};

const MAX_DEPTH: usize = 32;

#[derive(Default)]
pub(super) struct Outline {
    /// The open headings, outermost first.
    headings: Vec<Heading>,
    /// The comment by which some TAP producers name the test of the assertions that follow.
    comment: Option<Line>,
}

struct Heading {
    depth: usize,
    name: String,
    /// Without secrets.
    shown: String,
}

impl Outline {
    pub fn heading(&mut self, line: &Line) {
        let depth = indent(&line.raw);
        self.leave(depth);
        self.comment = None;
        if self.headings.len() < MAX_DEPTH {
            let [name, shown] = [&line.raw, &line.text].map(|it| output::test_name(it));
            self.headings.push(Heading { depth, name, shown });
        }
    }

    pub fn comment(&mut self, line: &Line) {
        self.comment = line.raw.starts_with('#').then(|| line.clone());
    }

    /// The test, without secrets, if `line` tells only of one of its assertions. A test of its own
    /// would have had a heading at its own depth.
    pub fn test_of_assertion(&self, line: &str) -> Option<String> {
        if !line.trim_start().starts_with("not ok") {
            return None;
        }
        match (self.headings.last(), &self.comment) {
            (Some(heading), _) => (heading.depth < indent(line)).then(|| heading.shown.clone()),
            (None, comment) => Some(comment.as_ref()?.text.trim_start_matches(['#', ' ']).into()),
        }
    }

    /// The suites around the test that `line` tells of.
    pub fn around(&mut self, line: &str) -> String {
        self.leave(indent(line));
        let comment = self.comment.as_ref().map_or("", |it| &it.raw);
        let comment = line.starts_with("not ok").then_some(comment);
        let names = self.headings.iter().map(|it| it.name.as_str()).chain(comment);
        names.collect::<Vec<_>>().join(" > ")
    }

    fn leave(&mut self, depth: usize) {
        self.headings.retain(|heading| heading.depth < depth);
    }
}
