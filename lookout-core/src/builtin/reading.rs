//! What one line says about the work.

use std::borrow::Cow;

use text_core::Rule;
use text_core::output::{self, Cause, Shape, Skeleton};

use super::cause;
use crate::review::Line;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Success,
    /// The verdict on this many tests, from a runner that also shows each test that passes.
    FailedTests {
        count: usize,
        in_setup: bool,
    },
    Failure,
    /// A stack frame, quoted source or advice on a flag.
    Detail,
    Other,
}

pub(super) struct Reading<'a> {
    pub line: &'a Line,
    /// In lower case, and without a progress bar in front.
    pub text: String,
    pub kind: Kind,
    pub cause: Option<Cause>,
    /// Items done and in all, from a progress bar or a counter.
    pub progress: Option<(u64, u64)>,
    pub skeleton: Skeleton,
}

impl<'a> Reading<'a> {
    /// Unless they may come `from_tests`, lines in the form of a failed test are plain failures.
    pub fn all(lines: &'a [Line], from_tests: bool) -> Vec<Self> {
        static BAR: Rule = Rule::any(&[r"^.*\d%\|[^|]*\|[^\]]*\]"]);
        static ADVICE: Rule = Rule::any(&[r"\b(re-?run|retry|run) (it |again )?with (the )?--\w"]);

        let mut follows_python_frame = false;
        let read = |line: &'a Line| {
            let raw = BAR.replace_all(&line.text, "");
            let text = raw.to_lowercase();
            let shape = output::shape(&raw);
            let is_quoted = follows_python_frame && text.starts_with("    ");
            follows_python_frame = text.trim_start().starts_with("file \"");
            let (kind, cause) = if is_quoted || is_detail(&raw, shape) || ADVICE.is_match(&text) {
                (Kind::Detail, None)
            } else {
                kind_and_cause(&raw, shape, from_tests)
            };
            let progress = progress(&line.text);
            Self { line, kind, cause, progress, skeleton: Skeleton::of(&text), text }
        };
        lines.iter().map(read).collect()
    }

    pub fn failed_tests(&self) -> usize {
        if let Kind::FailedTests { count, .. } = self.kind { count } else { 0 }
    }

    /// The numbers in it, but for those of dates and times.
    pub fn numbers(&self) -> Vec<u64> {
        static FRACTION: Rule = Rule::any(&[r"\d+\.\d+"]);
        let timeless = output::timeless(&self.text);
        let text = FRACTION.replace_all(&timeless, " ");
        text.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
    }

    /// The name of what is missing. Two different missing things are two failures.
    pub fn missing(&self) -> Option<&str> {
        static NAME: Rule = Rule::any(&[
            r#"(named|module|package) ['"][^'"]+"#,
            r"[\w/+-]+\.(h|hpp|pm)\b",
            r"\S+: (command )?not found",
        ]);
        NAME.find(&self.text).filter(|_| self.is_failure())
    }

    pub fn is_failure(&self) -> bool {
        matches!(self.kind, Kind::Failure | Kind::FailedTests { .. })
    }
}

fn progress(line: &str) -> Option<(u64, u64)> {
    static COUNTER: Rule =
        Rule::any(&[r"(?:^|[ \[(|])(\d+)(?: ?/ ?| (?i:of) )(\d+)(?:$|[ \]):,])"]);
    let numbers = COUNTER.groups(line).next()?;
    Some((numbers[0].parse().ok()?, numbers[1].parse().ok()?)).filter(|(done, all)| done <= all)
}

fn is_detail(line: &str, shape: Shape) -> bool {
    let underlines = line.contains('^') && line.chars().all(|c| " ~^|".contains(c));
    let quotes =
        matches!(shape, Shape::Arrow | Shape::Frame | Shape::Label | Shape::Marked | Shape::Source);
    // Some runners draw a gutter with no line numbers beside an error.
    let is_message = line.trim_start().starts_with('│');
    underlines || quotes && !is_message && !output::has_pass_mark(line)
}

fn kind_and_cause(line: &str, shape: Shape, from_tests: bool) -> (Kind, Option<Cause>) {
    if output::has_pass_mark(line) {
        return (Kind::Success, None);
    }
    // A test may be named after the error that it expects, so its name is no cause.
    if let Some(failed) = output::failed_tests(line) {
        let kind = Kind::FailedTests { count: failed.count as usize, in_setup: failed.in_setup };
        let kind = if from_tests { kind } else { Kind::Failure };
        return (kind, cause::of(&line.replace(&output::test_name(line), "")));
    }
    let is_title = matches!(shape, Shape::Heading | Shape::Running);
    let cause = cause::of(&without_test_names(line)).filter(|_| !is_title);
    let tone = output::tone(line);
    let kind = match shape {
        Shape::Skipped => return (Kind::Other, None),
        // A compiler's warning may quote anything.
        Shape::Warning | Shape::Note if cause.is_none() && output::place_in(line).is_some() => {
            Kind::Other
        }
        _ if output::counts_successes(line) => Kind::Success,
        _ if cause.is_some() || tone.failure => Kind::Failure,
        _ if tone.success => Kind::Success,
        _ => Kind::Other,
    };
    (kind, cause)
}

fn without_test_names(line: &str) -> Cow<'_, str> {
    static NAME: Rule = Rule::any(&[
        r"(?i)^\s*(start |scenario:|●).*",
        r".* \.\.\. *$",
        r"(?i)\btest(_\w+|[a-z]{3,}\w*)",
        r"(?i)\S+::\S*test\S*|\S*test\S*::\S+",
    ]);
    NAME.replace_all(line, " ")
}
