use std::time::Duration;

use text_core::Redactor;

/// What the command's standard input is, which decides whether a prompt can be answered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stdin {
    /// A read ends at once, as from a file or the null device.
    #[default]
    Closed,
    /// A read waits for a writer that may never write.
    OpenPipe,
    /// A person can type.
    Terminal,
}

/// Where the command's output goes, which decides whether a program may hold some of it back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Outlet {
    /// One pipe for both streams, or perhaps two.
    #[default]
    AnyPipes,
    TwoPipes,
    /// Programs write each line to a terminal at once.
    Terminal,
}

/// How one command is supervised.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Config {
    /// Whether anything is judged: yes. Without it, only the timeout stops the command.
    pub enabled: bool,
    /// What the run should achieve, and whether its failures are wanted.
    pub purpose: Option<String>,
    /// What the command's standard input is.
    pub stdin: Stdin,
    /// The sentence of the stop notice that says how to run the command unwatched.
    pub rerun_hint: String,
    /// The time between checks: 5 s.
    pub interval: Duration,
    /// When [`run`](crate::run) ends the command whatever it prints: never.
    pub timeout: Option<Duration>,
    /// Applied to all that a judge or a notice shows.
    pub redactor: Redactor,
    pub(crate) outlet: Outlet,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            enabled: true,
            purpose: None,
            stdin: Stdin::default(),
            rerun_hint: crate::tools::RERUN_HINT.to_owned(),
            interval: Duration::from_secs(5),
            timeout: None,
            redactor: Redactor::new(),
            outlet: Outlet::default(),
        }
    }
}
