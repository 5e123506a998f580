//! What goes into a session and comes out of it.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use crate::{ArgumentError, Child, Command, Exit, Poll, Probing, Spec, Time};

macro_rules! id {
    ($(#[$doc:meta])* $name:ident, $prefix:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub(super) u64);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}{}", $prefix, self.0)
            }
        }

        impl FromStr for $name {
            type Err = ArgumentError;

            fn from_str(text: &str) -> Result<Self, ArgumentError> {
                let number = text.trim().strip_prefix($prefix).and_then(|number| number.parse().ok());
                let expected = concat!("expected an id such as ", $prefix, "1");
                number.map(Self).ok_or_else(|| ArgumentError::new("id", expected))
            }
        }
    };
}

id!(
    /// Names a background process: `p1`.
    ProcessId, "p"
);
id!(
    /// Names a watch: `w2`. One counter numbers processes and watches.
    WatchId, "w"
);

/// A background process to start.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Launch {
    /// What to run.
    pub command: Command,
    /// What is really started, if the host's rules have rewritten the command, as by wrapping it in
    /// a sandbox. `command` still gives the name, and the variables to redact.
    pub instead: Option<Command>,
    /// What to call it; by default, the start of the command.
    pub name: Option<String>,
    /// A watch on it. If that is refused, the command is not started.
    pub watch: Option<Spec>,
}

impl Launch {
    /// Runs `command`, unwatched.
    pub fn new(command: Command) -> Self {
        Self { command, instead: None, name: None, watch: None }
    }

    /// Also watches it, from its first line.
    #[must_use]
    pub fn watch(mut self, spec: Spec) -> Self {
        self.watch = Some(spec);
        self
    }
}

/// A running process that the host started and now hands to a session.
#[non_exhaustive]
pub struct Adopted {
    /// The command, for display.
    pub command: String,
    /// The process.
    pub child: Box<dyn Child>,
    /// What it has printed so far.
    pub output: Vec<u8>,
    /// How long it has run.
    pub elapsed: Duration,
    /// When it is stopped, if it had a timeout.
    pub deadline: Time,
}

impl Adopted {
    /// A process with no output so far and no timeout.
    pub fn new(command: impl Into<String>, child: Box<dyn Child>) -> Self {
        let (output, elapsed, deadline) = (Vec::new(), Duration::ZERO, Time::NEVER);
        Self { command: command.into(), child, output, elapsed, deadline }
    }
}

impl fmt::Debug for Adopted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Adopted").field("command", &self.command).finish_non_exhaustive()
    }
}

/// What a session's watch observes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Target {
    /// One of its processes, starting with the log so far.
    Process(ProcessId),
    /// A status command.
    Poll(Poll),
    /// A port, a URL or a file.
    Probe(Probing),
}

/// A background process. Its texts are redacted.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProcessInfo {
    /// Its id.
    pub id: ProcessId,
    /// Its name.
    pub name: String,
    /// Its command.
    pub command: String,
    /// The operating system's id for it.
    pub pid: Option<u32>,
    /// When it started.
    pub started_at: SystemTime,
    /// How and when it ended, unless it is running.
    pub ended: Option<(Exit, SystemTime)>,
    /// Whether it was stopped at the timeout that it was adopted with.
    pub timed_out: bool,
    /// Its redacted log, unless that could not be written.
    pub log_path: Option<PathBuf>,
}

/// An active watch. Its texts are redacted.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct WatchInfo {
    /// Its id.
    pub id: WatchId,
    /// Its goal.
    pub goal: String,
    /// What it observes.
    pub target: Target,
    /// When it began or was resumed, on the host's clock.
    pub started: Time,
    /// How long it had been waiting by then.
    pub(crate) earlier: Duration,
    /// When it began, by the calendar.
    pub created_at: SystemTime,
    /// How long it may take.
    pub timeout: Duration,
}

/// Part of a process's log, redacted.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Logs {
    /// The lines asked for; at most their last 20,000 characters.
    pub text: String,
    /// How many lines the process has printed.
    pub total_lines: u64,
    /// How many bytes of older output are no longer kept.
    pub dropped_bytes: u64,
    /// The process.
    pub process: ProcessInfo,
}
