//! Reading a runner's report in JUnit's XML.

use roxmltree::{Document, Node};

/// One test.
pub(super) struct Case {
    /// With its class or suite.
    pub name: String,
    pub ending: Ending,
}

pub(super) enum Ending {
    Passed,
    Skipped,
    /// `message` says what was asserted, and `details` also where.
    Failed {
        message: String,
        details: String,
    },
}

/// `None` if `xml` is not such a report.
pub(super) fn cases(xml: &str) -> Option<Vec<Case>> {
    let document = Document::parse(xml.trim_start_matches('\u{feff}')).ok()?;
    let is_report = document.root_element().tag_name().name().starts_with("testsuite");
    let tests = document.descendants().filter(|node| node.has_tag_name("testcase"));
    is_report.then(|| tests.map(case).collect())
}

fn case(test: Node<'_, '_>) -> Case {
    let suite = test.attribute("classname").filter(|suite| !suite.is_empty());
    let name: Vec<_> = suite.into_iter().chain(test.attribute("name")).collect();
    let is_failure =
        |node: &Node<'_, '_>| node.has_tag_name("failure") || node.has_tag_name("error");
    let (mut message, mut details) = (String::new(), String::new());
    for failure in test.children().filter(is_failure) {
        let text = failure.text().unwrap_or_default();
        let said = failure.attribute("message").filter(|it| !it.is_empty());
        let said = said.or(text.lines().next()).unwrap_or_default();
        message.extend([failure.attribute("type").unwrap_or_default(), " ", said, "\n"]);
        details.extend([if text.is_empty() { said } else { text }, "\n"]);
    }
    let ending = if !message.is_empty() {
        Ending::Failed { message, details }
    } else if test.children().any(|node| node.has_tag_name("skipped")) {
        Ending::Skipped
    } else {
        Ending::Passed
    };
    Case { name: name.join("::"), ending }
}
