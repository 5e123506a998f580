//! What one line says about the work.

use text_core::Rule;
use text_core::output::{self, Cause, Level, Shape, Skeleton};

use super::cause;
use crate::review::Line;
use crate::window::LINE_CHARS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A runner's mark or count, which leaves no doubt.
    Passed,
    /// Words of success.
    Success,
    /// The verdict on this many tests, from a runner that also shows each test that passes.
    FailedTests {
        count: usize,
        in_setup: bool,
    },
    Failure,
    /// A stack frame, quoted source or a skipped test.
    Detail,
    Other,
}

#[derive(Debug, PartialEq)]
pub(super) struct Reading {
    pub line: Line,
    /// Its place among all the lines that were read.
    pub number: u64,
    pub kind: Kind,
    pub shape: Shape,
    pub cause: Option<Cause>,
    pub is_warning: bool,
    /// The same for the lines that one statement of a program prints.
    pub template: u64,
    /// Its text in lower case with no number, other than in the name of a file.
    pub words: String,
    /// Those that may count something.
    pub numbers: Vec<u64>,
    /// So many of so many, be they items or attempts.
    pub counter: Option<(u64, u64)>,
    /// Its own timestamp, in seconds since midnight.
    pub time_of_day: Option<u64>,
    pub is_clipped: bool,
    pub retries: bool,
    pub undoes: bool,
    /// It says that the work goes on regardless, or is about something beside the work.
    pub is_survivable: bool,
}

/// What two lines of one template have in common.
#[derive(Debug)]
pub(super) struct Form {
    kind: std::mem::Discriminant<Kind>,
    cause: Option<Cause>,
    /// Two different missing things are two failures.
    missing: Option<String>,
    skeleton: Skeleton,
    /// All but the last word of a very short line, which may be only a mark and a name.
    lead: Option<String>,
}

impl Form {
    pub fn resembles(&self, other: &Self) -> bool {
        (self.kind, self.cause, &self.missing) == (other.kind, other.cause, &other.missing)
            && (self.skeleton.resembles(&other.skeleton)
                || self.lead.is_some() && self.lead == other.lead)
    }
}

/// Of time, as a number and its unit.
pub(super) static LENGTH: Rule = Rule::any(&[r"\b(\d{1,3}) ?(s|[sS]e[cgk]\w*|m|min\w*)\b"]);
static RETRIES: Rule = Rule::any(&[
    r"\b(attempt|re-?tr(y|ie)|tr(y|ies|ying)\b|reconnect|backoff|versuch|tentativ|essai|(re)?intent)",
]);
static UNDOES: Rule = Rule::any(&[
    r"\b(roll(ing|ed)?.?back|revert|undo|unwind|compensat)",
    r"\b(clean(ing)?.?up|tear(ing)?.?down|shutting down)",
]);
static SURVIVABLE: Rule = Rule::any(&[
    r"\b(fall(ing|s)?.?back|fell back|instead|anyway|ignor(ed|ing)|skipping|continuing|optional|non.?fatal)\b",
    r"\b(telemetry|analytics|metrics|statsd|sentry|otlp|spans|cached?|chown|ownership)\b",
    r"\balready (exists|applied|present)|unique constraint|duplicate (key|entry)|(as |\()expected",
]);

impl Reading {
    pub fn of(line: &Line, previous: Option<&Self>) -> (Self, Form) {
        static BAR: Rule = Rule::any(&[r"^.*\d%\|[^|]*\|[^\]]*\]"]);
        static MISSING: Rule = Rule::any(&[
            r#"(named|module|package) ['"][^'"]+"#,
            r"[\w/+-]+\.(h|hpp|pm)\b",
            r"\S+: (command )?not found",
        ]);

        let text = BAR.replace_all(&line.text, "");
        let shape = output::shape(&text);
        let nameless = output::nameless(&text);
        let level = output::level(&nameless);
        let follows_python_frame =
            previous.is_some_and(|it| it.line.text.trim_start().starts_with("File \""));
        let (kind, cause) = if follows_python_frame && text.starts_with("    ") {
            (Kind::Detail, None)
        } else {
            kind_and_cause(&text, &nameless, shape, level)
        };

        let lower = text.to_lowercase();
        let is_prose = matches!(kind, Kind::Failure | Kind::Success | Kind::Other);
        let prose = if is_prose { nameless.to_lowercase() } else { String::new() };
        let reading = Self {
            line: line.clone(),
            kind,
            shape,
            cause,
            is_warning: level == Some(Level::Warning) || shape == Shape::Warning,
            number: 0,
            template: 0,
            words: words(&lower),
            numbers: numbers(&lower),
            counter: counter(&line.text),
            time_of_day: time_of_day(&text),
            is_clipped: line.text.chars().count() >= LINE_CHARS,
            retries: RETRIES.is_match(&prose.replace("attempt to ", "")),
            undoes: UNDOES.is_match(&prose),
            is_survivable: SURVIVABLE.is_match(&prose),
        };
        let missing = MISSING.find(&lower).filter(|_| reading.is_failure()).map(str::to_owned);
        let lead = reading.words.rsplit_once(' ').map(|(lead, _)| lead.to_owned());
        let lead = lead.filter(|lead| kind == Kind::Other && !lead.contains(' '));
        let kind = std::mem::discriminant(&kind);
        (reading, Form { kind, cause, missing, skeleton: Skeleton::of(&lower), lead })
    }

    pub fn failed_tests(&self) -> usize {
        if let Kind::FailedTests { count, .. } = self.kind { count } else { 0 }
    }

    pub fn is_failure(&self) -> bool {
        matches!(self.kind, Kind::Failure | Kind::FailedTests { .. })
    }

    pub fn is_success(&self) -> bool {
        matches!(self.kind, Kind::Passed | Kind::Success)
    }

    pub fn is_a_crash(&self) -> bool {
        matches!(self.shape, Shape::Raised | Shape::Traceback) || self.words.starts_with("fatal")
    }

    /// Whether it speaks of trying again, and names a length of time.
    pub fn announces_a_retry(&self) -> bool {
        self.retries && self.kind == Kind::Other && LENGTH.is_match(&self.line.text)
    }

    /// Whether what is wrong may be this one item.
    pub fn blames_its_item(&self) -> bool {
        static ABOUT_THE_ITEM: Rule = Rule::any(&[r"no such|not found|not a |exists|invalid"]);
        ABOUT_THE_ITEM.is_match(&self.words)
    }

    pub fn is_indented(&self) -> bool {
        self.line.text.starts_with(char::is_whitespace)
    }
}

fn kind_and_cause(
    text: &str,
    nameless: &str,
    shape: Shape,
    level: Option<Level>,
) -> (Kind, Option<Cause>) {
    if output::has_pass_mark(nameless) {
        return (Kind::Passed, None);
    }
    // A test may be named after the error that it expects, so its name is no cause.
    if let Some(failed) = output::failed_tests(text) {
        let kind = Kind::FailedTests { count: failed.count as usize, in_setup: failed.in_setup };
        let said = text.replace(&output::test_name(text), "");
        return (kind, cause::of(&output::nameless(&said)));
    }
    if is_detail(text, shape) {
        return (Kind::Detail, None);
    }
    if is_a_title(text, shape) {
        return (Kind::Other, None);
    }
    let cause = cause::of(nameless);
    let tone = output::tone(nameless);
    let kind = match shape {
        // A compiler's warning may quote anything.
        Shape::Warning | Shape::Note if cause.is_none() && output::place_in(text).is_some() => {
            Kind::Detail
        }
        _ if output::counts_successes(nameless) => Kind::Passed,
        _ if cause.is_some() || tone.failure || level == Some(Level::Error) => Kind::Failure,
        _ if tone.success => Kind::Success,
        _ if level.is_some() => Kind::Failure,
        _ => Kind::Other,
    };
    (kind, cause)
}

fn is_detail(text: &str, shape: Shape) -> bool {
    use Shape::{Arrow, Frame, Label, Marked, Skipped, Source};
    static ADVICE: Rule = Rule::any(&[r"(?i)\b(re-?run|retry|run) (it |again )?with (the )?--\w"]);
    let underlines = text.contains('^') && text.chars().all(|c| " ~^|".contains(c));
    // Some runners draw a gutter with no line numbers beside an error.
    let is_message = text.trim_start().starts_with('│');
    underlines
        || ADVICE.is_match(text)
        || matches!(shape, Arrow | Frame | Label | Marked | Skipped | Source) && !is_message
}

/// Whether it only names a test.
fn is_a_title(text: &str, shape: Shape) -> bool {
    static TITLE: Rule = Rule::any(&[
        r"^\s*(Start +\d+:|Scenario:|●|std(out|err) \| )",
        r"^\S+( \(\S+\))? \.\.\. *$",
        r"^\S+\.\w+::\S+$",
    ]);
    matches!(shape, Shape::Heading | Shape::Running) || TITLE.is_match(text)
}

fn words(lower: &str) -> String {
    static FILE: Rule = Rule::any(&[r"[a-z]/\w|\w\.[a-z]"]);
    let word = |word| if FILE.is_match(word) { word.into() } else { output::template(word) };
    output::timeless(lower).split_whitespace().map(word).collect::<Vec<_>>().join(" ")
}

fn numbers(lower: &str) -> Vec<u64> {
    static COUNTS_NOTHING: Rule = Rule::any(&[
        r"\d{4}[-/]\d\d[-/]\d\dt?|\d+:\d\d(:\d\d)?([.,]\d+)?|[.\d]+ ?(m?s|sec\w*)\b",
        r"\d+(\.\d+)+(:\d+)?|\d{10,}|\b[0-9a-f-]*[a-f][0-9a-f-]*\b",
        // A process id.
        r"\bpid\W*\d+|\w\[\d+\]|\d+#\d+|#\d+\]",
    ]);
    let text = COUNTS_NOTHING.replace_all(lower, " ");
    text.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}

/// `3/20`, `3 of 20` with a short word of any language, or two fields such as `try=3 max=20`.
fn counter(text: &str) -> Option<(u64, u64)> {
    static COUNTER: Rule = Rule::any(&[
        r"(?:^|[ \[(|#=])(\d+)(?: ?/ ?| (?u:\p{Ll}{1,3}) )(\d+)(?:$|[^/.\d]|\.$|\. )",
        r"[:=] ?(\d+)\W+(?i:max|total|of)\w*\W+(\d+)",
    ]);
    let pair = |found: Vec<&str>| Some((found[0].parse().ok()?, found[1].parse().ok()?));
    COUNTER.groups(text).filter_map(pair).find(|(done, all)| done <= all)
}

fn time_of_day(text: &str) -> Option<u64> {
    static CLOCK: Rule = Rule::any(&[r"(\d\d):(\d\d):(\d\d)"]);
    let parts = CLOCK.groups(text).next()?;
    parts.iter().try_fold(0, |seconds, part| Some(seconds * 60 + part.parse::<u64>().ok()?))
}
