use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;

use crate::{Command, Sampler};

/// Starts processes: locally, in a sandbox or on another machine.
#[async_trait]
pub trait Process: Send + Sync {
    /// Starts `command`.
    async fn spawn(&self, command: &Command) -> Result<Box<dyn Child>, SpawnError>;
}

/// A started process and everything that it starts. Dropping it ends whatever still runs,
/// though a daemon of a process that has exited may be spared.
#[async_trait]
pub trait Child: Send {
    /// The next output or, after the last output, the exit, which then repeats.
    ///
    /// Must be cancel-safe: drivers race it against deadlines and drop the loser.
    async fn next(&mut self) -> ProcessEvent;

    /// Begins to end the process and all that it started: politely, then by force. Keep calling
    /// [`next`](Self::next), which is then sure to reach the exit.
    fn stop(&mut self);

    /// The same, but first as Ctrl+C would, so that a test runner gets to its teardown.
    fn interrupt(&mut self) {
        self.stop();
    }

    /// What tells the lookout how its processes are doing. Without one, it goes by the output alone.
    fn sampler(&self) -> Option<Arc<dyn Sampler>> {
        None
    }

    /// After the exit: lets what the process left in the background outlive this value.
    fn release(&mut self) {}

    /// After the exit: false if nothing that the process left in the background is running.
    fn may_have_leftovers(&self) -> bool {
        true
    }

    /// After the exit: the next output of what the process left in the background, until there can
    /// be no more. Must be cancel-safe.
    async fn leftover_output(&mut self) -> Option<(Stream, Vec<u8>)> {
        None
    }

    /// How many bytes of output the executor has dropped since it was last asked. It should follow a
    /// drop with an event, even of empty output.
    fn skipped(&mut self) -> u64 {
        0
    }

    /// The operating system's id for it, if there is one. Only for display.
    fn pid(&self) -> Option<u32> {
        None
    }
}

/// Something that a process did. There is no third kind, so matches need no wildcard.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ProcessEvent {
    /// It printed these bytes, which may end anywhere, even inside a character.
    Output(Stream, Vec<u8>),
    /// It ended.
    Exit(Exit),
}

/// Where output was printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stream {
    /// Standard output.
    Stdout,
    /// Standard error.
    Stderr,
}

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum Exit {
    /// By itself, with this status.
    Code(i32),
    /// By this signal.
    Signal(i32),
    /// The executor could not find out.
    Unknown,
}

impl Exit {
    /// The status, if the process ended by itself.
    pub fn code(self) -> Option<i32> {
        if let Self::Code(code) = self { Some(code) } else { None }
    }

    /// Whether the status is 0.
    pub fn success(self) -> bool {
        self == Self::Code(0)
    }

    /// The signal's name, such as `SIGTERM`; by number for those that differ between systems.
    pub fn signal_name(self) -> Option<String> {
        let Self::Signal(number) = self else { return None };
        let name = match number {
            1 => "HUP",
            2 => "INT",
            3 => "QUIT",
            4 => "ILL",
            5 => "TRAP",
            6 => "ABRT",
            8 => "FPE",
            9 => "KILL",
            11 => "SEGV",
            13 => "PIPE",
            14 => "ALRM",
            15 => "TERM",
            _ => return Some(format!("SIG{number}")),
        };
        Some(format!("SIG{name}"))
    }

    /// The status that a shell would report: 128 plus the number for a signal.
    pub fn shell_status(self) -> i32 {
        match self {
            Self::Code(code) => code,
            Self::Signal(number) => number.saturating_add(128),
            Self::Unknown => 255,
        }
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.code(), self.signal_name()) {
            (Some(code), _) => write!(f, "exit status {code}"),
            (_, Some(name)) => write!(f, "signal {name}"),
            _ => f.write_str("an unknown status"),
        }
    }
}

/// Why a process did not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SpawnError {
    /// The working folder is missing.
    #[error("the working folder {} does not exist", .0.display())]
    NoSuchFolder(PathBuf),
    /// The program is missing.
    #[error("command not found: {0}")]
    NotFound(String),
    /// The host does not allow it, for this reason.
    #[error("the command was refused: {0}")]
    Refused(String),
    /// Anything else.
    #[error("cannot start {program}: {source}")]
    Failed {
        /// The program.
        program: String,
        /// The cause.
        source: std::io::Error,
    },
}
