//! Agents' own session formats, read through the same correlator as live events.

mod claude;
mod claude_format;
mod claude_thread;
mod codex;
mod codex_calls;
mod codex_copy;
mod codex_format;
mod gate;
mod json;
mod pi;
mod pi_format;
mod roles;

use std::time::{Duration, SystemTime};

use serde_json::Value;

pub(crate) use claude::{Bill, ClaudeSession};
use codex::CodexSession;
pub use gate::{GateVerdict, Verdicts};
pub(crate) use json::Moment;
pub use pi::PiSession;
pub(crate) use roles::usual_roles;

use crate::{Config, TaskRun};

/// A line that is not a session entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("not an entry of a session")]
#[non_exhaustive]
pub struct DamagedLine;

/// One file of any agent.
#[derive(Debug)]
pub(crate) enum Session {
    Pi(Box<PiSession>),
    Claude(Box<ClaudeSession>),
    Codex(Box<CodexSession>),
}

impl Session {
    /// The reader of a file that has this `record`, if it is of a session. `name` is the file's.
    pub fn recognise(record: &Value, name: &str, config: &Config) -> Option<Self> {
        let has = |field: &str| record.get(field).is_some();
        let kind = record["type"].as_str();
        Some(match kind {
            Some("session" | "message") if !has("role") => {
                let id = name.rsplit('_').next().unwrap_or_default();
                Self::Pi(PiSession::new(id, "", config.clone()).into())
            }
            Some("session_meta" | "response_item" | "event_msg" | "turn_context")
                if has("payload") =>
            {
                Self::Codex(CodexSession::new(name, config).into())
            }
            // The header of Codex's first format.
            None if has("id") && has("timestamp") && has("instructions") => {
                Self::Codex(CodexSession::new(name, config).into())
            }
            Some("user" | "assistant") if has("message") => {
                Self::Claude(ClaudeSession::new(name, config).into())
            }
            // Its bookkeeping, which may come first, or be all there is.
            Some(_)
                if ["sessionId", "leafUuid", "messageId"].into_iter().any(has)
                    && !has("prompt") =>
            {
                Self::Claude(ClaudeSession::new(name, config).into())
            }
            _ => return None,
        })
    }

    /// Reads one line, and gives the run that it ends.
    pub fn entry(&mut self, json: &str) -> Result<Option<TaskRun>, DamagedLine> {
        match self {
            Self::Pi(session) => session.entry(json),
            Self::Claude(session) => session.entry(json),
            Self::Codex(session) => session.entry(json),
        }
    }

    /// The runs that later lines may extend, each with when it last did something.
    pub fn open_runs(&self) -> Vec<(TaskRun, SystemTime)> {
        match self {
            Self::Pi(session) => Vec::from_iter(session.peek().zip(session.active())),
            Self::Claude(session) => session.open_runs(),
            Self::Codex(session) => Vec::from_iter(session.open_run()),
        }
    }
}

/// Whether a message can be one that was typed while the agent worked. Such a one is delivered at
/// once, so after a pause the agent had been closed.
fn steers(active: Option<SystemTime>, now: SystemTime) -> bool {
    const PAUSE: Duration = Duration::from_secs(600);
    active.is_some_and(|active| now < active + PAUSE)
}

/// A failed command's output as Pi's shell tool gives it, which is how the analysis reads it.
fn with_status(output: &str, code: i64) -> String {
    format!("{}\n\nCommand exited with code {code}", output.trim_end())
}

/// The same for a call that the user has stopped or refused.
const ABORTED: &str = "Operation aborted";
