//! One failure that keeps coming back, with no success since it began.

use std::sync::Arc;
use std::time::Duration;

use text_core::Rule;
use text_core::output::{self, Cause, Shape};

use super::reading::{Kind, Reading};
use super::series::Series;
use super::{Record, cause, suite};
use crate::review::Line;

pub(super) struct Streak<'a> {
    pub record: &'a Record,
    /// The output up to and including the last success.
    pub before: &'a [Arc<Reading>],
    /// The output since.
    pub lines: &'a [Arc<Reading>],
    /// The same, by template.
    pub series: Vec<Series<'a>>,
    /// The failure.
    pub repeats: Series<'a>,
    pub cause: Option<Cause>,
    pub failed_tests: usize,
    /// Whether it has successes, which are the same each time.
    pub is_a_crash_loop: bool,
}

impl<'a> Streak<'a> {
    pub fn find(record: &'a Record) -> Option<Self> {
        let readings = &record.readings[..];
        let after_success = after_last(readings, Reading::is_success);
        let crash_loop = crash_loop(record);
        let (before, lines) = readings.split_at(crash_loop.unwrap_or(after_success));
        let series = Series::all(lines);

        // In a build or an upload, a line in the form of a failed test is a failure like any other.
        let verdicts = lines.iter().map(|it| &**it).filter(|it| it.failed_tests() > 0);
        let verdicts = Series::of(verdicts).filter(|_| !record.intent.shape.produces);
        let failed_tests =
            verdicts.iter().flat_map(|it| it.iter()).map(|it| it.failed_tests()).sum();
        let verdict_lines = verdicts.as_ref().map_or(0, |it| it.len());

        // Among the failures that come about as often as any, the one that names a cause says most.
        let failures = || {
            let explains = |it: &Reading| it.cause.is_some() || verdict_lines == 0;
            let counts =
                move |it: &Reading| it.kind == Kind::Failure || it.is_failure() && explains(it);
            series.iter().filter(move |it| counts(it.first()))
        };
        let most = failures().map(|it| it.len()).max().unwrap_or(0);
        let often = if failed_tests >= 3 { verdict_lines.min(most) } else { most };
        let best = failures()
            .filter(|it| it.len() * 3 >= often && it.len() * 2 >= verdict_lines)
            .max_by_key(|it| (it.first().cause.map(cause::lasts), it.len()));
        let cause = best.and_then(|it| it.first().cause);
        // In any language, what is to be tried again after a pause has failed.
        let attempts = || {
            let is_one = |it: &&Series| it.mostly(Reading::announces_a_retry);
            series.iter().find(is_one).cloned()
        };
        let repeats = best.cloned().or(verdicts).or_else(attempts)?;
        let is_a_crash_loop = crash_loop.is_some();
        Some(Self { record, before, lines, series, repeats, cause, failed_tests, is_a_crash_loop })
    }

    pub fn has_lasting_cause(&self) -> bool {
        self.cause.is_some_and(cause::lasts)
    }

    pub fn span(&self) -> Duration {
        let first = self.repeats.first();
        // A row of marks grows by one for each test.
        let began = if first.failed_tests() > 1 { first.line.began } else { first.line.at };
        self.repeats.last().line.at.saturating_sub(began)
    }

    /// The mean time between repeats.
    pub fn pace(&self) -> Duration {
        self.span().div_f64(self.repeats.len().saturating_sub(1).max(1) as f64)
    }

    /// The output from the first repeat on.
    pub fn body(&self) -> &'a [Arc<Reading>] {
        &self.lines[self.position(self.repeats.first())..]
    }

    /// Where in [`lines`](Self::lines) one of them is.
    pub fn position(&self, line: &Reading) -> usize {
        self.lines.partition_point(|it| it.number < line.number)
    }

    /// Whether any work succeeded before, as opposed to a tool's opening words.
    pub fn follows_successes(&self) -> bool {
        self.before.iter().filter(|line| line.is_success()).count() >= 3
            || self.failed_tests > 0 && self.before.iter().any(|line| line.kind == Kind::Passed)
    }

    /// Whether one item after another fails, as opposed to one attempt after another.
    pub fn walks_items(&self) -> bool {
        let recurs = |it: &&Series| it.len() * 4 >= self.repeats.len() && it.len() > 1;
        self.series
            .iter()
            .filter(recurs)
            .filter(|it| it.first().kind != Kind::Detail)
            .any(Series::walks_items)
    }

    /// Whether test after test gives the very same message, which is not that of an assertion.
    pub fn has_one_error_for_all_tests(&self) -> bool {
        fn message(reading: &Reading) -> &str {
            let text = &reading.line.text;
            let after_place = output::place_in(text).and_then(|file| text.split_once(file));
            after_place
                .map_or(text, |(_, rest)| rest.trim_start_matches(|c: char| !c.is_alphabetic()))
        }
        let is_it = |it: &Series| {
            let first = it.first();
            first.kind == Kind::Failure
                && first.shape != Shape::Assertion
                && !first.is_warning
                && !output::compares(&first.line.text)
                && it.len().abs_diff(self.failed_tests) <= 1
                && it.iter().all(|line| message(line) == message(first))
        };
        self.failed_tests >= 4 && self.series.iter().any(is_it)
    }

    /// Whether one thing is tried again and again, and does not crash.
    fn is_a_wait(&self) -> bool {
        !self.walks_items() && !self.body().iter().any(|it| it.is_a_crash())
    }

    /// Whether it has come more than once, and may come again.
    pub fn goes_on(&self, now: Duration) -> bool {
        const RECENT: Duration = Duration::from_secs(5);
        self.repeats.len().max(self.failed_tests) > 1
            && now.saturating_sub(self.repeats.last().line.at) <= RECENT.max(self.pace() * 2)
    }

    /// Whether it has lasted for longer than such a failure does in a healthy command.
    pub fn is_worrying(&self) -> bool {
        let count = self.repeats.len().max(self.failed_tests);
        let (enough, seconds) = match self.cause {
            // The next file may do without whatever this one lacks.
            _ if self.failed_tests > 0 && suite::is_within_one_of_many(self) => (4, 20),
            _ if self.failed_tests >= 6 && !self.follows_successes() => (6, 6),
            _ if self.failed_tests >= 8 => (8, 9),
            _ if self.failed_tests >= 4 => (4, 14),
            Some(cause) if cause::lasts(cause) => (3, 6),
            _ if self.is_a_crash_loop => (4, 10),
            // A service that is starting or overloaded gets more time, unless items are being lost.
            Some(Cause::Busy) => (4, 38),
            Some(Cause::Unreachable) if self.walks_items() => (4, 11),
            Some(_) => (4, 19),
            // A run of missing or bad items ends where the good ones begin.
            None if self.is_a_wait()
                || self.walks_items() && self.repeats.mostly(Reading::blames_its_item) =>
            {
                (4, 19)
            }
            None => (4, 10),
        };
        count >= enough && self.span().as_secs() >= seconds
    }

    pub fn describe(&self) -> String {
        let seconds = self.span().as_secs();
        let cause = self
            .cause
            .and_then(cause::words)
            .map(|words| format!(", pointing to {words}"))
            .unwrap_or_default();
        match self.failed_tests {
            0..4 => format!(
                "The same failure came {} times in {seconds} s{cause}, with no progress seen since.",
                self.repeats.len()
            ),
            count => format!(
                "{count} tests in a row failed in {seconds} s{cause}, with no pass between them."
            ),
        }
    }

    pub fn evidence(&self) -> Vec<&'a Line> {
        self.repeats.iter().map(|reading| &reading.line).collect()
    }
}

fn after_last(readings: &[Arc<Reading>], holds: impl Fn(&Reading) -> bool) -> usize {
    readings.iter().rposition(|line| holds(line)).map_or(0, |at| at + 1)
}

/// Where the output began to go round in a circle. A success that each round repeats, such as a
/// server's start before it crashes, is no progress.
fn crash_loop(record: &Record) -> Option<usize> {
    const MIN_ROUNDS: usize = 3;
    static RESTARTS: Rule = Rule::any(&[r"\b(restart|(re)?spawn|started|listening|exited|pid\b)"]);

    let readings = &record.readings[..];
    let recurring = |start: usize| {
        let mut series = Series::all(&readings[start..]);
        series.retain(|it| it.len() >= MIN_ROUNDS && it.first().kind != Kind::Detail);
        series
    };
    let series = recurring(after_last(readings, |line| line.kind == Kind::Passed));
    let is_a_start = |it: &Series| RESTARTS.is_match(&it.first().words);
    let restarts = record.intent.shape.retries || series.iter().any(is_a_start);
    // Each start has another process id, so then it takes a name or a count to show a new item.
    let has_news = |it: &Series| match restarts {
        true => {
            it.names_items() || it.first().is_success() && it.counts_by_one() && !it.last().retries
        }
        false => it.walks_items(),
    };
    let stale = series.iter().filter(|it| it.first().kind == Kind::Success && !has_news(it));
    let stale: Vec<u64> = stale.map(|it| it.first().template).collect();
    let start = after_last(readings, |line| line.is_success() && !stale.contains(&line.template));

    let series = recurring(start);
    let most = |holds: fn(&Reading) -> bool| {
        series.iter().filter(|it| holds(it.first())).map(|it| it.len()).max()
    };
    let crashes = series.iter().any(|it| it.first().is_a_crash());
    let tells_of_starts = series.iter().any(|it| is_a_start(it) && !it.first().is_failure());
    // A program may crash before it has said anything good.
    let dies_early = record.intent.shape.serves && restarts || tells_of_starts && crashes;
    let starts = most(Reading::is_success).or(dies_early.then_some(0));
    let each_round_fails = most(Reading::is_failure)? + 1 >= starts?;
    (each_round_fails && (restarts || crashes) && !series.iter().any(has_news)).then_some(start)
}
