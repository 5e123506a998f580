//! What a watch is asked to do.

use std::path::PathBuf;
use std::time::Duration;

use host_core::scale;

use crate::condition::{POLL_EVENTS, PROCESS_EVENTS};
use crate::{Command, Condition, Error, Redactor};

const MIN_INTERVAL: Duration = Duration::from_secs(2);

/// Settings for watches and for a [`Session`](crate::Session).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Config {
    /// The longest timeout that a watch may ask for: 2 hours.
    pub max_timeout: Duration,
    /// How many watches a session may have active: 10.
    pub max_watches: usize,
    /// How many processes a session may have running: 20.
    pub max_processes: usize,
    /// How much of each process's newest output is kept: 4 MiB.
    pub max_log_bytes: usize,
    /// Where a session makes its private folder of logs. With `None`, they stay in memory only.
    pub log_root: Option<PathBuf>,
    /// The folder that a session's commands start in, and that a relative one is under.
    pub cwd: Option<PathBuf>,
    /// Applied to everything that comes out. Conditions see the raw text.
    pub redactor: Redactor,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            max_timeout: Duration::from_secs(2 * 3600),
            max_watches: 10,
            max_processes: 20,
            max_log_bytes: 4 * 1024 * 1024,
            log_root: None,
            cwd: None,
            redactor: Redactor::new(),
        }
    }
}

impl Config {
    /// These settings, also redacting the secrets among `command`'s variables and arguments.
    #[must_use]
    pub fn for_command(&self, command: &Command) -> Self {
        Self { redactor: with_secrets(self.redactor.clone(), command), ..self.clone() }
    }
}

pub(crate) fn with_secrets(redactor: Redactor, command: &Command) -> Redactor {
    let variables = command.env.iter().map(|(name, value)| (name, value));
    redactor.with_variables(variables).with_command(command.words())
}

/// What to wait for, and for how long.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Spec {
    /// Why, in words. It comes back with the outcome.
    pub goal: String,
    /// Ends the watch as a success. Tested first.
    pub success: Condition,
    /// Ends it as a failure.
    pub failure: Option<Condition>,
    /// When to give up.
    pub timeout: Duration,
}

/// What a watch observes.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(clippy::large_enum_variant, reason = "a box would break users, and a watch has only one")]
pub enum Source {
    /// Each line of a process (`line`, `stream`), then its exit (`exitCode`, `signal`).
    Process,
    /// Each run of a command: `exitCode`, `stdout`, `stderr`, `json`, `attempt`, `execTimedOut`.
    Poll(Poll),
}

/// A status command to run again and again, the first time at once.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Poll {
    /// The command.
    pub command: Command,
    /// The pause after the first attempt: 15 s. No pause is ever under 2 s.
    pub interval: Duration,
    /// When an attempt is stopped: after 30 s.
    pub attempt_timeout: Duration,
    /// The factor by which the pause grows, and the longest that it gets.
    pub backoff: Option<(f64, Duration)>,
}

impl Spec {
    /// Waits for `success`, for at most `timeout`.
    pub fn new(goal: impl Into<String>, success: Condition, timeout: Duration) -> Self {
        Self { goal: goal.into(), success, failure: None, timeout }
    }

    /// Also ends, as a failure, on `failure`.
    #[must_use]
    pub fn failure(mut self, failure: Condition) -> Self {
        self.failure = Some(failure);
        self
    }

    /// Whether a watch on `source` would accept this, to be asked before starting a process.
    pub fn check(&self, source: &Source, config: &Config) -> Result<(), Error> {
        if self.timeout.is_zero() || self.timeout > config.max_timeout {
            return Err(Error::Timeout(config.max_timeout));
        }
        let events = if matches!(source, Source::Process) { PROCESS_EVENTS } else { POLL_EVENTS };
        self.success.check_against(events).map_err(|error| error.inside("success"))?;
        if let Some(failure) = &self.failure {
            failure.check_against(events).map_err(|error| error.inside("failure"))?;
        }
        Ok(())
    }
}

impl Poll {
    /// Runs `command` every 15 s.
    pub fn new(command: Command) -> Self {
        let (interval, attempt_timeout) = (Duration::from_secs(15), Duration::from_secs(30));
        Self { command, interval, attempt_timeout, backoff: None }
    }

    /// Sets the pause between attempts.
    #[must_use]
    pub fn every(mut self, interval: Duration) -> Self {
        self.interval = interval.max(MIN_INTERVAL);
        self
    }

    /// Multiplies the pause by `factor` after each attempt, up to `longest`.
    #[must_use]
    pub fn backoff(mut self, factor: f64, longest: Duration) -> Self {
        self.backoff = Some((factor, longest));
        self
    }

    pub(super) fn pause_after(&self, attempt: u64) -> Duration {
        let interval = self.interval.max(MIN_INTERVAL);
        let grown = |(factor, longest): (f64, Duration)| {
            scale(interval, factor.powf(attempt.saturating_sub(1) as f64)).min(longest)
        };
        self.backoff.map_or(interval, grown).max(MIN_INTERVAL)
    }
}
