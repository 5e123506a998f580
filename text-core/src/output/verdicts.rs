//! What a line says of how a test or a check went, even before its run has ended.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::tally::marks;
use super::{Counts, Shape, Tally, shape};
use crate::rule::{compile, either};
use crate::{Rule, tools};

/// The failed tests that one line stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FailedTests {
    /// How many. A row of marks has one for each.
    pub count: u64,
    /// Whether they failed before the tests themselves began.
    pub in_setup: bool,
}

/// The tests that `line` shows failing as they run, in the form of a runner that shows its passes
/// too. The title of a report on a failure does not count.
pub fn failed_tests(line: &str) -> Option<FailedTests> {
    static FAILING: LazyLock<Regex> = LazyLock::new(|| compile(&tools::printed(|it| it.failing)));
    static FAILED: LazyLock<Regex> = LazyLock::new(|| {
        let rows = tools::all().filter(|tool| tool.shows_successes);
        compile(&either(rows.flat_map(|tool| tool.prints.failed).copied()))
    });
    static IN_SETUP: LazyLock<Regex> =
        LazyLock::new(|| compile(&tools::printed(|it| it.failed_in_setup)));
    static TITLE: Rule = Rule::any(&[r"^(\w+:( |$)|___|----|\s*(●|#)|\d+\) )"]);

    let line = line.trim_end();
    let is_one = || {
        FAILING.is_match(line.as_bytes())
            || FAILED.is_match(line.as_bytes())
                && !TITLE.is_match(line)
                && shape(line) == Shape::Failed
    };
    let count = marks(line).map_or_else(|| is_one().into(), |marks| marks.failed);
    (count > 0).then(|| FailedTests { count, in_setup: IN_SETUP.is_match(line.as_bytes()) })
}

/// Whether anything in `line` may be the mark of a test that passed, or failed as expected.
///
/// This asks less than [`shape`], since a mark may be glued to what the test has logged.
pub fn has_pass_mark(line: &str) -> bool {
    static MARK: Rule = Rule::any(&[
        r"(?u:[✓✔√✅])|\b(PASS|PASSED|XFAIL|XPASS)\b|\[ *OK *\]|\sok$|(?i:# *todo)",
        r"\.\.\. *(ok|OK|Passed|passed|expected failure)\b",
        r"\d s = \.$|^\.+[^./ ]|^\.{1,2} ",
    ]);
    MARK.is_match(line)
        || marks(line.trim_end()).is_some_and(|marks| marks.passed > 0)
        || matches!(shape(line), Shape::Passed | Shape::GroupPassed)
}

/// Whether `line` sums up some work, of which a part went well.
pub fn counts_successes(line: &str) -> bool {
    static COUNT: Rule = Rule::any(&[
        r"(?i)\b[1-9]\d* (passed|ok|succeeded|successful)\b",
        r"(?i)\b(passed|ok|succeeded)[:=] ?[1-9]",
    ]);
    static NO_FAILURES: Rule = Rule::any(&[r"(?i)\b(failures?|failed): 0\b"]);
    static ERRORS: Rule = Rule::any(&[r"(?i)errors?: [1-9]"]);
    COUNT.is_match(line)
        || NO_FAILURES.is_match(line) && !ERRORS.is_match(line)
        || totals(line).is_some_and(|tests| tests.passed > 0)
}

/// Whether `line` sums up some work, of which a part failed.
pub fn counts_failures(line: &str) -> bool {
    static COUNT: Rule = Rule::any(&[r"(?i)\b[1-9]\d* (failed|failing|failures?|errors?)\b"]);
    COUNT.is_match(line) || totals(line).is_some_and(|tests| tests.failed > 0)
}

fn totals(line: &str) -> Option<Counts> {
    let mut tally = Tally::default();
    let is_total = line.contains(|c: char| c.is_ascii_digit()) && tally.read(line) == Shape::Totals;
    tally.tests().filter(|_| is_total)
}

/// Whether a checker or a builder says in `line` that it has found nothing wrong.
pub fn is_all_clear(line: &str) -> bool {
    static ALL_CLEAR: LazyLock<Regex> =
        LazyLock::new(|| compile(&tools::printed(|it| it.all_clear)));
    ALL_CLEAR.is_match(line.as_bytes())
}
