use std::time::Duration;

use host_core::millis;

use crate::{ArgumentError, ConditionError, ProcessId, SpawnError, WatchId};

/// Why a request was refused. Nothing was started.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A tool's arguments are malformed.
    #[error(transparent)]
    Argument(#[from] ArgumentError),
    /// A condition is malformed or can never match.
    #[error(transparent)]
    Condition(#[from] ConditionError),
    /// The poll would find its own process.
    #[cfg(feature = "shell")]
    #[error(transparent)]
    SelfMatch(#[from] crate::SelfMatch),
    /// The timeout is zero, or over this maximum.
    #[error("timeoutMs: expected a number from 1 to {}", millis(*.0))]
    Timeout(Duration),
    /// This many watches are active already.
    #[error("{0} watches are active, which is the limit; cancel one with watch_cancel")]
    TooManyWatches(usize),
    /// This many processes are running already.
    #[error("{0} processes are running, which is the limit; stop one with process_kill")]
    TooManyProcesses(usize),
    /// Too many results wait to be delivered.
    #[error("too many results are waiting; end your turn to receive them")]
    OutboxFull,
    /// The session has no such process.
    #[error("there is no process {0}; see process_list")]
    UnknownProcess(ProcessId),
    /// The process has ended.
    #[error("process {0} is not running")]
    NotRunning(ProcessId),
    /// The watch has ended, or never was.
    #[error("there is no active watch {0}; see watch_list")]
    NotActive(WatchId),
    /// The process did not start.
    #[error(transparent)]
    Spawn(#[from] SpawnError),
    /// The session was shut down, or its driver dropped.
    #[error("the session has ended")]
    Closed,
}

impl ConditionError {
    /// The same error, located inside the argument `name`.
    pub(crate) fn inside(mut self, name: &str) -> Self {
        self.at = if self.at.is_empty() { name.to_owned() } else { format!("{name}.{}", self.at) };
        self
    }
}
