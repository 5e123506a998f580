//! What goes into a session and comes out of it.

use std::io;
use std::time::Duration;

use host_core::async_trait;
use serde::{Deserialize, Serialize};

use crate::{Changed, Check, ConfigError, Decision, Outcome};

/// Something for the harness to show or do.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// Tell the user.
    Notice(Level, String),
    /// A check of the gate is running. Repeated every second.
    #[non_exhaustive]
    Running {
        /// Its name.
        check: String,
        /// For how long.
        elapsed: Duration,
    },
    /// The gate is waiting for another one on the same project.
    Queued,
    /// The gate has ended or was cancelled, and this short text is its standing now.
    Standing(String),
    /// This check no longer fails. From now on, show the model [`superseded`](crate::tools::superseded)
    /// in place of each earlier [`Message`] about it.
    Cleared(String),
    /// Checks have run, at a stop or on request.
    #[non_exhaustive]
    Judged {
        /// What they found.
        outcome: Outcome,
        /// False if only one check was asked for.
        is_whole: bool,
    },
    /// The last of some overlapping calls has ended.
    #[non_exhaustive]
    Changed {
        /// Its id.
        call: String,
        /// What they have changed together.
        changed: Changed,
    },
    /// Files were rewound, as this text tells.
    Rewound(String),
}

/// How much a notice matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Level {
    /// All is well.
    Info,
    /// The work is not verified, or not fully protected.
    Warning,
    /// The checks fail.
    Error,
}

/// Text for the agent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Message {
    /// What the agent reads.
    pub text: String,
    /// The check whose failure it reports, if any; see [`Event::Cleared`].
    pub check: Option<String>,
}

/// The result of [`Session::stopped`](super::Session::stopped).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stop {
    /// On [`Decision::SendBack`], let the agent go on with `message`.
    pub decision: Decision,
    /// What the gate found, if it ran.
    pub outcome: Option<Outcome>,
    /// For the agent: what to mend or to know of or, if it is not sent back, a note for its next turn.
    pub message: Option<Message>,
}

/// Why the checks were not run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum VerifyError {
    /// The configuration or a manifest cannot be used.
    #[error("no check was run: {0}")]
    Config(#[from] ConfigError),
    /// The session's [`Permission`] gave this reason.
    #[error("no check was run: {0}")]
    Refused(String),
    /// No check has the name that was asked for.
    #[error("there is no check named `{name}`; expected one of: {}", if known.is_empty() { "(none)".to_owned() } else { known.join(", ") })]
    #[non_exhaustive]
    UnknownCheck {
        /// The name.
        name: String,
        /// The names that there are.
        known: Vec<String>,
    },
    /// The user has not agreed to accept the failures.
    #[error("nothing was accepted")]
    Declined,
    /// The accepted failures could not be stored.
    #[error("the failures could not be recorded: {0}")]
    Remember(#[source] io::Error),
}

/// A check runs code that the agent can edit. A harness that keeps the agent from running commands
/// decides here whether checks may.
#[async_trait]
pub trait Permission: Send + Sync {
    /// Gives the reason if `checks` may not run now. It may take its time, as for a question to
    /// the user: no check's time limit has begun.
    async fn may_run(&self, checks: &[Check]) -> Result<(), String>;
}
