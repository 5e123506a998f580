//! What a tool's output says went wrong, or right.

use std::cell::OnceCell;

use serde_json::Value;
use text_core::Rule;
use text_core::output::{self, Shape, Tally};

use super::text::{Project, short_hash};

const REASON_CHARS: usize = 240;
const MAX_BLOCKERS: usize = 3;

/// How well a line explains a failure, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    /// A failed test, or a tool's complaint.
    Named,
    /// An exception, which a passing test may have logged as well.
    Raised,
    /// Only that something has failed.
    Unexplained,
}

fn fault(line: &str, shape: Shape) -> Option<Fault> {
    // `grep -n` and logs also begin with a file and a line, but give no column.
    static COLUMN: Rule = Rule::any(&[r"^\s*\S+:\d+:\d+:"]);
    let says_so = || output::tone(line).failure;
    let (fault, holds) = match shape {
        Shape::Assertion | Shape::Complaint => (Fault::Named, true),
        Shape::Failed if line.starts_with('_') => (Fault::Unexplained, says_so()),
        Shape::Failed => (Fault::Named, output::failed_tests(line).is_some() || says_so()),
        Shape::Diagnostic | Shape::Listed => (Fault::Named, COLUMN.is_match(line) || says_so()),
        Shape::Raised => (Fault::Raised, true),
        Shape::Traceback => (Fault::Unexplained, true),
        Shape::Summary | Shape::Section => (Fault::Unexplained, says_so()),
        Shape::Totals | Shape::Other => (Fault::Unexplained, output::counts_failures(line)),
        _ => return None,
    };
    holds.then_some(fault)
}

/// A tool's output. Searching it is costly, so that is done once at most.
pub(crate) struct Printed<'a> {
    pub text: &'a str,
    diagnostic: OnceCell<Option<&'a str>>,
}

impl<'a> Printed<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, diagnostic: OnceCell::new() }
    }

    /// The line in which a compiler, a linter or a test runner best reports a fault.
    pub fn diagnostic(&self) -> Option<&'a str> {
        *self.diagnostic.get_or_init(|| diagnostic(self.text))
    }
}

fn diagnostic(text: &str) -> Option<&str> {
    let mut best = None;
    // What tests have printed, and the list of pending ones, may look like failures.
    let mut is_aside = false;
    for line in text.lines() {
        let bare = output::split_label(line).1;
        let shape = output::shape(bare);
        let is_numbered = bare.trim_start().starts_with(|c: char| c.is_ascii_digit());
        is_aside = match shape {
            Shape::Captured => true,
            Shape::Section | Shape::Summary | Shape::Totals => false,
            Shape::Failed if !is_numbered => false,
            _ => is_aside,
        };
        match fault(bare, shape).filter(|_| !is_aside) {
            Some(Fault::Named) => return Some(line),
            Some(fault) if best.is_none_or(|(earlier, _)| fault < earlier) => {
                best = Some((fault, line))
            }
            _ => {}
        }
    }
    best.map(|(_, line)| line)
}

/// How many tests the totals count as run, as far as it takes to find one; `None` without totals.
fn tests_run(text: &str) -> Option<u64> {
    let mut tally = Tally::default();
    // Totals come last.
    for line in text.lines().rev() {
        let is_total = tally.read(output::split_label(line).1) == Shape::Totals;
        if is_total && tally.tests().is_some_and(|tests| tests.ran() > 0) {
            break;
        }
    }
    tally.tests().map(|tests| tests.ran())
}

pub(super) fn reports_success(text: &str) -> bool {
    tests_run(text).is_some_and(|count| count > 0) || text.lines().any(output::is_all_clear)
}

/// A filter that matches no test still exits with 0, and so does a run that skips them all.
pub(super) fn ran_nothing(text: &str) -> bool {
    tests_run(text) == Some(0)
}

/// The shell tool's own last line, which says nothing about the cause.
fn is_trailer(line: &str) -> bool {
    line.starts_with("Command exited with code") || line == "(no output)"
}

pub(super) fn was_aborted(text: &str) -> bool {
    static ABORTED: Rule =
        Rule::any(&[r"(?im)^(command|(this )?operation( was)?) aborted\.?\s*\z"]);
    ABORTED.is_match(text)
}

/// It ended, or was handed back, before it could give a verdict.
pub(super) fn was_cut_short(text: &str) -> bool {
    static CUT_SHORT: Rule = Rule::any(&[
        r"(?im)^command timed out",
        r"(?i)\bstill running\b",
        r"exited with code 12[67]\s*\z",
    ]);
    was_aborted(text) || CUT_SHORT.is_match(text)
}

pub(super) fn exited_with_one(text: &str) -> bool {
    text.trim_end().ends_with("exited with code 1")
}

/// The concrete problems in a JSON result, which say more than its first characters would.
pub(super) fn blockers(text: &str) -> Option<String> {
    static LISTS_PROBLEMS: Rule =
        Rule::any(&[r"(?i)(blockers|diagnostics|errors?|failures|problems)$"]);
    fn gather(value: &Value, inside: bool, found: &mut Vec<String>) {
        match value {
            Value::String(text) if inside && !text.is_empty() => found.push(text.clone()),
            Value::Array(items) => items.iter().for_each(|item| gather(item, inside, found)),
            Value::Object(fields) => {
                let field =
                    |names: &[&str]| names.iter().find_map(|name| fields.get(*name)?.as_str());
                match field(&["message", "reason", "summary", "text"]).filter(|_| inside) {
                    Some(message) => found.push(
                        field(&["file", "path"])
                            .map_or(message.into(), |file| format!("{file}: {message}")),
                    ),
                    None => {
                        fields.iter().for_each(|(name, field)| {
                            gather(field, LISTS_PROBLEMS.is_match(name), found)
                        });
                    }
                }
            }
            _ => {}
        }
    }
    let mut found = Vec::new();
    let json = text.trim_start();
    let value = json
        .starts_with('{')
        .then(|| serde_json::Deserializer::from_str(json).into_iter().next())??
        .ok()?;
    gather(&value, false, &mut found);
    let more = found.len().saturating_sub(MAX_BLOCKERS);
    found.truncate(MAX_BLOCKERS);
    found.extend((more > 0).then(|| format!("and {more} more")));
    (!found.is_empty()).then(|| found.join("; "))
}

/// Why a call failed, on one line.
pub(super) fn reason(project: &Project, printed: &Printed<'_>) -> text_core::Redacted {
    if let Some(blockers) = blockers(printed.text) {
        return project.line(&blockers, REASON_CHARS);
    }
    // A line picked from the middle is redacted with those before it, which may open a private key.
    let text = project.redactor.redact(printed.text);
    let fault = if text == printed.text { printed.diagnostic() } else { diagnostic(&text) };
    static INTERRUPTED: Rule = Rule::any(&[r"(?i)\blookout "]);
    let complains = |line: &&str| output::is_alarming(line) || INTERRUPTED.is_match(line);
    let mut lines =
        text.lines().map(str::trim).filter(|line| !line.is_empty() && !is_trailer(line));
    let line = fault.or_else(|| lines.clone().find(complains)).or_else(|| lines.next_back());
    project.line(line.or(text.lines().next_back()).unwrap_or("no reason given"), REASON_CHARS)
}

/// A bare exit status says nothing, so the command is part of the failure then.
pub(super) fn fingerprint(tool: &str, input: &str, reason: &str) -> String {
    let input = if is_trailer(reason) { input } else { "" };
    short_hash(&format!("{tool} {input} {}", output::timeless(&output::steady(reason))), 12)
}
