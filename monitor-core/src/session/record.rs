//! A monitor as a session reports it.

use std::fmt;
use std::time::{Duration, SystemTime};

use serde_json::Value;

use crate::{DisplayField, Options, Outcome, Progress, Time};

const SERIAL_DIGITS: usize = 4;

/// Names a monitor: `mon_<time>_<4 characters>`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MonitorId(String);

/// A running or ended monitor. All of it is redacted.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Record {
    /// Its id.
    pub id: MonitorId,
    /// The [`Config::session_id`](crate::Config::session_id).
    pub(crate) session_id: String,
    /// How many times the session had been interrupted before it started.
    pub(crate) generation: u64,
    /// The tool that it polls.
    pub tool: String,
    /// The tool's arguments.
    pub args: Value,
    /// The SHA-256 of the raw arguments' canonical JSON.
    pub(crate) args_hash: String,
    /// Its condition, in the form of `monitor_start`.
    pub condition: Value,
    /// Its timing.
    pub options: Options,
    /// What it is called.
    pub description: Option<String>,
    /// The fields that it shows.
    pub display: Vec<DisplayField>,
    /// When it started or was resumed, on the host's clock.
    pub started: Time,
    /// How long it had been running by then.
    pub(crate) earlier: Duration,
    /// When it started, by the calendar.
    pub created_at: SystemTime,
    /// What it has seen.
    pub progress: Progress,
    /// How it ended, unless it is running.
    pub outcome: Option<Outcome>,
}

/// What starting a monitor gave.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Started {
    /// The monitor.
    pub record: Record,
    /// Whether it was running already.
    pub reused: bool,
}

impl Record {
    /// How long it has run by `now`, or ran in all.
    pub(crate) fn elapsed(&self, now: Time) -> Duration {
        self.outcome.as_ref().map_or_else(|| self.age(now), |outcome| outcome.elapsed)
    }

    pub(crate) fn age(&self, at: Time) -> Duration {
        self.earlier.saturating_add(at.since(self.started))
    }
}

impl MonitorId {
    pub(super) fn new(epoch_millis: u64, serial: u64) -> Self {
        let serial = format!("{:0>SERIAL_DIGITS$}", base36(serial));
        Self(format!("mon_{}_{}", base36(epoch_millis), &serial[serial.len() - SERIAL_DIGITS..]))
    }
}

fn base36(number: u64) -> String {
    let quotients =
        std::iter::successors(Some(number), |rest| Some(rest / 36).filter(|rest| *rest > 0));
    let digits: Vec<_> =
        quotients.filter_map(|rest| char::from_digit((rest % 36) as u32, 36)).collect();
    digits.into_iter().rev().collect()
}

impl From<&str> for MonitorId {
    fn from(text: &str) -> Self {
        Self(text.trim().to_owned())
    }
}

impl fmt::Display for MonitorId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
