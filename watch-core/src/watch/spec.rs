//! What a watch is asked to do.

use std::path::PathBuf;
use std::time::Duration;

use host_core::scale;

use crate::condition::{POLL_EVENTS, PROCESS_EVENTS};
use crate::{Command, Condition, Error, Exit, JsonReader, Probe, Redactor};

const MIN_INTERVAL: Duration = Duration::from_secs(2);
const DEFAULT_INTERVAL: Duration = Duration::from_secs(15);
const FIRST_PROBE_PAUSE: Duration = Duration::from_millis(100);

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
    /// Picks what matters from the long, redacted output of a command that has failed. Without it,
    /// an outcome has the end of the output.
    pub prune: Option<fn(&str, Exit) -> String>,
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
            prune: None,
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
    /// Each look at a port, a URL or a file: `ready`, `error`, `attempt`, and the [`Probe`]'s own.
    Probe(Probing),
}

/// A probe to try again and again, the first time at once.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Probing {
    /// What to look at.
    pub probe: Probe,
    /// The pause after the first look, which is never under 2 s. Without one, each pause is a tenth
    /// of the wait so far, from 0.1 to 15 s.
    pub interval: Option<Duration>,
    /// When a look is given up: after 5 s for a port, and else 30 s.
    pub attempt_timeout: Duration,
    /// The factor by which the pause grows, and the longest that it gets.
    pub backoff: Option<(f64, Duration)>,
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
        let events = match source {
            Source::Process => PROCESS_EVENTS,
            Source::Poll(_) => POLL_EVENTS,
            Source::Probe(probing) => probing.probe.events(),
        };
        #[cfg(feature = "shell")]
        if let Source::Poll(poll) = source {
            crate::SelfMatch::check(&poll.command.clone().unlisted())?;
        }
        self.success.check_against(events).map_err(|error| error.inside("success"))?;
        if let Some(failure) = &self.failure {
            failure.check_against(events).map_err(|error| error.inside("failure"))?;
        }
        Ok(())
    }

    /// Whether a probe has to read the body or the file for these conditions.
    pub fn tests_content(&self) -> bool {
        self.conditions().any(|condition| condition.tests_any(&["body", "text", "json"]))
    }

    pub(super) fn json_reader(&self) -> JsonReader {
        match self.conditions().any(Condition::has_own_operator) {
            true => JsonReader::whole(),
            false => JsonReader::of(self.conditions().flat_map(Condition::fields)),
        }
    }

    fn conditions(&self) -> impl Iterator<Item = &Condition> {
        [&self.success].into_iter().chain(&self.failure)
    }
}

impl Source {
    pub(super) fn pause_after(&self, attempt: u64, elapsed: Duration) -> Duration {
        let (interval, backoff) = match self {
            Self::Process => return Duration::MAX,
            Self::Poll(poll) => (poll.interval, poll.backoff),
            Self::Probe(Probing { interval: None, backoff: None, .. }) => {
                return (elapsed / 10).clamp(FIRST_PROBE_PAUSE, DEFAULT_INTERVAL);
            }
            Self::Probe(probing) => (probing.interval.unwrap_or_default(), probing.backoff),
        };
        let interval = interval.max(MIN_INTERVAL);
        let grown = |(factor, longest): (f64, Duration)| {
            scale(interval, factor.powf(attempt.saturating_sub(1) as f64)).min(longest)
        };
        backoff.map_or(interval, grown).max(MIN_INTERVAL)
    }
}

impl Probing {
    /// Looks at `probe`, often at first.
    pub fn new(probe: Probe) -> Self {
        let seconds = if matches!(probe, Probe::Port(..)) { 5 } else { 30 };
        Self { probe, interval: None, attempt_timeout: Duration::from_secs(seconds), backoff: None }
    }
}

impl Poll {
    /// Runs `command` every 15 s.
    pub fn new(command: Command) -> Self {
        let attempt_timeout = Duration::from_secs(30);
        Self { command, interval: DEFAULT_INTERVAL, attempt_timeout, backoff: None }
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
}
