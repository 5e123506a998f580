//! How many tests ran, and whether the run reached its end.

use std::ops::Add;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexSet};

use super::{Shape, shape, split_label};
use crate::rule::{compile, compile_set, either};
use crate::{Rule, tools};

/// Numbers of tests.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Counts {
    /// Those that passed.
    pub passed: u64,
    /// Those that failed, or met an error.
    pub failed: u64,
    /// Those that were skipped or filtered out.
    pub skipped: u64,
}

impl Counts {
    /// Those that passed or failed.
    pub fn ran(self) -> u64 {
        self.passed.saturating_add(self.failed)
    }
}

impl Add for Counts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            passed: self.passed.saturating_add(other.passed),
            failed: self.failed.saturating_add(other.failed),
            skipped: self.skipped.saturating_add(other.skipped),
        }
    }
}

/// Reads an output line by line, and adds up what its runners say.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// From the totals of runners, and of runners of runners.
    totals: Option<Sum>,
    outer_totals: Option<Sum>,
    /// From the lines about single tests.
    listed: Counts,
    /// Whether the runner has such a line for every test.
    lists_all: bool,
    /// From dots and letters.
    marked: Counts,
    has_passed_group: bool,
    /// The errors that checkers say they have found.
    errors: u64,
    cut_short: bool,
    /// Cargo stops after a target with failures, unless it goes on to count them.
    target_failed: bool,
}

#[derive(Clone, Copy, Debug, Default)]
struct Sum {
    counts: Counts,
    total: u64,
}

impl Tally {
    /// Takes in `line`, which has no label, and gives its shape.
    pub fn read(&mut self, line: &str) -> Shape {
        static LISTS_ALL: Rule =
            Rule::any(&[r"^1\.\.\d+", r"^=== RUN\s", r"^Test Case '.*' started"]);
        static CUT_SHORT: LazyLock<Regex> = LazyLock::new(|| {
            let of_runners = tools::all().flat_map(|tool| tool.prints.cut_short).copied();
            let of_checkers = ["errors prevented further checking", "^compilation terminated"];
            compile(&either(of_runners.chain(of_checkers)))
        });

        let (line, shape) = (line.trim_end(), shape(line));
        match shape {
            Shape::Totals => self.add_totals(line),
            Shape::Summary => self.add_summary(line),
            Shape::Passed => self.listed.passed += 1,
            Shape::Failed => self.listed.failed += 1,
            Shape::Skipped => self.listed.skipped += 1,
            Shape::GroupPassed => self.has_passed_group = true,
            Shape::Noise | Shape::Running | Shape::Other => {
                self.lists_all = self.lists_all || LISTS_ALL.is_match(line);
                self.marked = self.marked + marks(line).unwrap_or_default();
            }
            _ => {}
        }
        let is_about_success = matches!(shape, Shape::Blank | Shape::Passed | Shape::Skipped);
        self.cut_short =
            self.cut_short || (!is_about_success && CUT_SHORT.is_match(line.as_bytes()));
        shape
    }

    /// The tests of the whole output; `None` if it does not say.
    pub fn tests(&self) -> Option<Counts> {
        let listed = self.listed;
        let Some(Sum { mut counts, total }) = self.outer_totals.or(self.totals) else {
            return (self.lists_all && listed != Counts::default()).then_some(listed);
        };
        // Some runners total only their passes, and some only their failures.
        if counts.failed == 0 && listed.failed > 0 && counts.passed > 0 {
            counts.failed = total.saturating_sub(counts.passed).min(listed.failed);
        }
        let unnamed = total.saturating_sub(counts.failed).saturating_sub(counts.skipped);
        counts.passed = counts.passed.max(unnamed);
        if counts.passed == 0 && counts.failed > 0 && total == 0 {
            counts.passed = listed.passed;
        }
        match counts.ran() {
            1.. => Some(counts),
            // Something has run that no total counts.
            0 if self.has_passed_group && !self.lists_all => None,
            0 if counts.skipped > 0 => Some(counts),
            0 if self.lists_all || listed.ran() == 0 => Some(listed),
            0 => None,
        }
    }

    /// How many tests were said to pass each on a line of its own.
    pub fn named_passes(&self) -> u64 {
        self.listed.passed
    }

    /// How many failed tests or errors the totals and summaries count.
    pub fn counted_failures(&self) -> u64 {
        let tests = self.outer_totals.or(self.totals).map_or(0, |sum| sum.counts.failed);
        tests.max(self.errors)
    }

    /// Whether anything says that a test has failed, even if its report has not come yet.
    pub fn has_failed_test(&self) -> bool {
        self.listed.failed > 0
            || self.marked.failed > 0
            || self.tests().is_some_and(|it| it.failed > 0)
    }

    /// Whether a tool has said that it left tests unrun or files unchecked.
    pub fn is_cut_short(&self) -> bool {
        self.cut_short || self.target_failed
    }

    fn add_summary(&mut self, line: &str) {
        static ERRORS: Rule =
            Rule::any(&[r"^Found (\d+) errors?\b", r"\d+ problems? \((\d+) errors?"]);
        static TARGET_FAILED: Rule = Rule::any(&[r"^error: test failed, to rerun pass"]);
        static WENT_ON: Rule = Rule::any(&[r"^error: \d+ targets? failed"]);

        let errors = ERRORS.groups(line).flatten().filter_map(|number| number.parse().ok());
        self.errors = errors.fold(self.errors, u64::saturating_add);
        self.target_failed =
            (self.target_failed || TARGET_FAILED.is_match(line)) && !WENT_ON.is_match(line);
    }

    fn add_totals(&mut self, line: &str) {
        static ROWS: LazyLock<Vec<(&str, bool)>> = LazyLock::new(|| {
            let prints = tools::all().map(|tool| &tool.prints);
            prints
                .flat_map(|it| it.totals.iter().map(|pattern| (*pattern, it.runs_runners)))
                .collect()
        });
        static SET: LazyLock<RegexSet> =
            LazyLock::new(|| compile_set(ROWS.iter().map(|row| row.0)));
        static EACH: LazyLock<Vec<Regex>> =
            LazyLock::new(|| ROWS.iter().map(|row| compile(row.0)).collect());

        let Some(row) = SET.matches(line.as_bytes()).iter().next() else { return };
        let (pattern, runs_runners) = ROWS[row];
        let sum = if runs_runners { &mut self.outer_totals } else { &mut self.totals };
        let sum = sum.get_or_insert_default();
        if !pattern.contains("(?<") {
            return numbers_by_words(line)
                .into_iter()
                .for_each(|(word, number)| sum.add(word, number));
        }
        let Some(found) = EACH[row].captures(line.as_bytes()) else { return };
        for word in EACH[row].capture_names().flatten() {
            if let Some(digits) = found.name(word).and_then(|it| line.get(it.range())) {
                // An empty group marks a line that stands for one test.
                sum.add(word, if digits.is_empty() { "1" } else { digits });
            }
        }
    }
}

impl<'a> FromIterator<&'a str> for Tally {
    fn from_iter<I: IntoIterator<Item = &'a str>>(lines: I) -> Self {
        let mut tally = Self::default();
        lines.into_iter().for_each(|line| _ = tally.read(split_label(line).1));
        tally
    }
}

impl Sum {
    fn add(&mut self, word: &str, digits: &str) {
        let count = match word.to_ascii_lowercase().as_str() {
            "ok" | "pass" | "passed" | "passes" | "passing" | "succeeded" | "success"
            | "successes" | "successful" | "xfailed" | "xpassed" => &mut self.counts.passed,
            "cancelled" | "error" | "errors" | "fail" | "failed" | "failing" | "failure"
            | "failures" => &mut self.counts.failed,
            "aborted" | "deselected" | "excluded" | "filtered" | "ignored" | "incomplete"
            | "invalid" | "omissions" | "pending" | "pendings" | "skip" | "skipped" | "skips"
            | "todo" => &mut self.counts.skipped,
            "completed" | "doctest" | "doctests" | "example" | "examples" | "properties"
            | "property" | "run" | "runs" | "spec" | "specs" | "test" | "tests" | "total" => {
                &mut self.total
            }
            _ => return,
        };
        *count = count.saturating_add(digits.parse().unwrap_or(u64::MAX));
    }
}

/// The words and numbers of `2 tests failed, 3 passed`, or else of `Failures: 2, Skipped: 3`.
fn numbers_by_words(line: &str) -> Vec<(&str, &str)> {
    static NUMBER_FIRST: Rule = Rule::any(&[r"(?:^|[\s(/])(\d+) (?:tests? )?([a-z]+)"]);
    static WORD_FIRST: Rule = Rule::any(&[r"((?:expected )?[A-Za-z]+)[:= ] *(\d+)\b"]);
    let pairs: Vec<_> = NUMBER_FIRST.groups(line).map(|it| (it[1], it[0])).collect();
    if pairs.is_empty() {
        WORD_FIRST.groups(line).map(|it| (it[0], it[1])).collect()
    } else {
        pairs
    }
}

/// The tests of a line of progress such as `tests/test_cart.py ..F.s [ 40%]`.
pub(crate) fn marks(line: &str) -> Option<Counts> {
    static MARKS: Rule = Rule::any(&[
        r"^(?:\S+\.py )?([.EFSsxX*]*(?:[.]|[EF]{2})[.EFSsxX*]*|[EF])(?: +\[ *\d+%\]| +\d+ ?/ ?\d+.*)?$",
    ]);
    let marks = *MARKS.is_match(line).then(|| MARKS.groups(line).next())??.first()?;
    let count = |letters: &[char]| marks.matches(letters).count() as u64;
    Some(Counts {
        passed: count(&['.', 'x', 'X']),
        failed: count(&['E', 'F']),
        skipped: count(&['S', 's', '*']),
    })
}
