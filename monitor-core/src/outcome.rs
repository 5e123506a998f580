//! How a monitor is doing, and how it ends.

use std::fmt;
use std::time::Duration;

use crate::{DisplayValue, Observed, Options, Time, ToolResult};

/// The end of a monitor. All of it is redacted.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    /// Which ending it is.
    pub status: Status,
    /// Why, in a sentence.
    pub reason: String,
    /// How long the monitor ran.
    pub elapsed: Duration,
    /// What it had seen by then.
    pub progress: Progress,
}

/// The ways that a monitor can end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// The condition held steadily.
    Completed,
    /// The query kept failing.
    Failed,
    /// The deadline came first.
    TimedOut,
    /// Someone cancelled it.
    Cancelled,
    /// Its session ended or moved to another branch.
    Interrupted,
}

/// What a monitor has seen so far. All of it is redacted.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// How many queries it has started.
    pub attempts: u64,
    /// How many of the last ones failed.
    pub consecutive_errors: u32,
    /// How many of the last ones matched.
    pub consecutive_matches: u32,
    /// For how long those were seen to hold. Time that the machine slept does not count.
    pub held: Duration,
    /// How often a match was followed by a miss or a failure.
    pub flaps: u64,
    /// When the current run of matches began.
    pub first_match_at: Option<Time>,
    /// When the last query started.
    pub last_attempt_at: Option<Time>,
    /// When a query last gave something to judge.
    pub last_success_at: Option<Time>,
    /// When one last failed, and why.
    pub last_error: Option<(Time, String)>,
    /// When the next one starts, unless one is in flight.
    pub next_check_at: Option<Time>,
    /// What the condition last looked at.
    pub observed: Option<Observed>,
    /// The display fields of the last result; none if the query failed.
    pub display: Vec<DisplayValue>,
    /// The last result: 4,096 characters of its text, and its fields if they are no larger.
    pub last_result: Option<ToolResult>,
}

impl Status {
    /// Whether the agent is told. A cancellation and an interruption are silent.
    pub(crate) fn wakes(self) -> bool {
        !matches!(self, Self::Cancelled | Self::Interrupted)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on attempt {}: {}", self.status, self.progress.attempts, self.reason)?;
        let display: Vec<_> = self.progress.display.iter().map(ToString::to_string).collect();
        if display.is_empty() { Ok(()) } else { write!(f, "\n{}", display.join(" · ")) }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::TimedOut => "timed_out",
            Self::Cancelled => "cancelled",
            Self::Interrupted => "interrupted",
        })
    }
}

impl Progress {
    /// `2 of 3, held 40 of 120 s`; `None` if one match is all that `options` ask for.
    pub(crate) fn stability(&self, options: &Options) -> Option<String> {
        let needed = options.consecutive_matches;
        let matches =
            (needed > 1).then(|| format!("{} of {needed}", self.consecutive_matches.min(needed)));
        let (held, wanted) =
            (self.held.min(options.stable_for).as_secs(), options.stable_for.as_secs_f64());
        let time = (wanted > 0.0).then(|| format!("held {held} of {wanted} s"));
        matches.into_iter().chain(time).reduce(|matches, time| format!("{matches}, {time}"))
    }
}
