//! One failure that keeps coming back, with no success since it began.

use std::time::Duration;

use text_core::output::Cause;

use super::cause;
use super::reading::{Kind, Reading};
use crate::review::Line;

/// Bounds the work on output in which every line differs.
const MAX_GROUPS: usize = 64;

pub(super) struct Streak<'a> {
    /// The output up to and including the last success.
    pub before: &'a [Reading<'a>],
    /// The output since.
    pub lines: &'a [Reading<'a>],
    /// Where in `lines` the failure occurs.
    pub repeats: Vec<usize>,
    pub cause: Option<Cause>,
    pub failed_tests: usize,
}

/// The positions of `lines` that pass `filter`, grouped by likeness; the newest lines choose the groups.
pub(super) fn groups(lines: &[Reading], filter: impl Fn(&Reading) -> bool) -> Vec<Vec<usize>> {
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for (at, line) in lines.iter().enumerate().rev().filter(|(_, line)| filter(line)) {
        let alike = |other: &Reading| {
            other.cause == line.cause
                && other.missing() == line.missing()
                && other.skeleton.resembles(&line.skeleton)
        };
        match groups.iter().position(|group| alike(&lines[group[0]])) {
            Some(known) => groups[known].push(at),
            None if groups.len() < MAX_GROUPS => groups.push(vec![at]),
            None => {}
        }
    }
    groups.iter_mut().for_each(|group| group.reverse());
    groups
}

impl<'a> Streak<'a> {
    pub fn find(readings: &'a [Reading<'a>]) -> Option<Self> {
        let start =
            readings.iter().rposition(|line| line.kind == Kind::Success).map_or(0, |at| at + 1);
        let (before, lines) = readings.split_at(start);
        let tests: Vec<usize> =
            (0..lines.len()).filter(|&at| lines[at].failed_tests() > 0).collect();
        let failed_tests = lines.iter().map(Reading::failed_tests).sum();

        // Among the failures that come about as often as any, the one that names a cause says most.
        let failures = groups(lines, |line| {
            line.kind == Kind::Failure || line.is_failure() && line.cause.is_some()
        });
        let most = failures.iter().map(Vec::len).max().unwrap_or(0);
        let often = if failed_tests >= 3 { tests.len().min(most) } else { most };
        let telling = |group: &Vec<usize>| (lines[group[0]].cause.map(cause::lasts), group.len());
        let best =
            failures.into_iter().filter(|group| group.len() * 3 >= often).max_by_key(telling);
        let repeats = best.filter(|group| group.len() * 2 >= tests.len()).unwrap_or(tests.clone());
        let cause = lines[*repeats.first()?]
            .cause
            .filter(|&cause| repeats.iter().all(|&at| lines[at].cause == Some(cause)));
        Some(Self { before, lines, repeats, cause, failed_tests })
    }

    pub fn repeated(&self) -> impl DoubleEndedIterator<Item = &'a Reading<'a>> {
        let lines = self.lines;
        self.repeats.iter().map(move |&at| &lines[at])
    }

    pub fn has_lasting_cause(&self) -> bool {
        self.cause.is_some_and(cause::lasts)
    }

    pub fn began(&self) -> Duration {
        let first = &self.lines[self.repeats[0]];
        // A row of marks grows by one for each test.
        if first.failed_tests() > 1 { first.line.began } else { first.line.at }
    }

    pub fn latest(&self) -> Duration {
        self.repeated().next_back().map_or(Duration::ZERO, |reading| reading.line.at)
    }

    pub fn span(&self) -> Duration {
        self.latest().saturating_sub(self.began())
    }

    /// The mean time between repeats.
    pub fn pace(&self) -> Duration {
        self.span().div_f64(self.repeats.len().saturating_sub(1).max(1) as f64)
    }

    /// The output from the first repeat on.
    pub fn body(&self) -> &'a [Reading<'a>] {
        &self.lines[self.repeats[0]..]
    }

    /// Whether any work succeeded before, as opposed to a tool's opening words.
    pub fn follows_successes(&self) -> bool {
        self.before.iter().filter(|line| line.kind == Kind::Success).count() >= 3
    }

    /// Long enough, and still going on.
    pub fn is_worrying(&self, now: Duration) -> bool {
        const RECENT: Duration = Duration::from_secs(5);
        let (count, seconds) =
            (self.repeats.len().max(self.failed_tests), self.span().as_secs_f64());
        let long_enough = match self.cause {
            _ if self.failed_tests >= 8 => seconds >= 3.0,
            _ if self.failed_tests >= 4 => seconds >= 12.0,
            Some(cause) if cause::lasts(cause) => {
                count >= 4 && seconds >= 6.0 || count >= 3 && seconds >= 10.0
            }
            // A service that is starting or overloaded gets more time.
            Some(Cause::Busy) => count >= 4 && seconds >= 38.0,
            Some(_) => count >= 4 && seconds >= 18.0,
            None => count >= 8 && seconds >= 10.0 || count >= 4 && seconds >= 14.0,
        };
        long_enough && now.saturating_sub(self.latest()) <= RECENT.max(self.pace() * 2)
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
                "The same failure came {} times in {seconds} s{cause}, with no success seen since.",
                self.repeats.len()
            ),
            count => format!(
                "{count} tests in a row failed in {seconds} s{cause}, with no pass between them."
            ),
        }
    }

    pub fn evidence(&self) -> Vec<&'a Line> {
        self.repeated().map(|reading| reading.line).collect()
    }
}
