//! A saved wait, as its file has it.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use text_core::Redacted;

use crate::{Engine, WaitId};

pub const VERSION: u64 = 1;

/// One wait, from its creation until the conversation holds its outcome.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub version: u64,
    pub engine: Engine,
    pub id: String,
    /// Its goal or description.
    pub label: Redacted,
    /// In milliseconds since 1970.
    pub created_at: u64,
    /// The host's file of the conversation. A copy of that is another conversation.
    pub transcript: Option<String>,
    /// Where in the conversation it was created.
    pub position: Option<String>,
    pub stage: Stage,
}

/// Only what will be run again is kept unredacted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Stage {
    /// A poll, a probe or a monitor that the deck can go on with.
    Polling {
        /// Those of `watch_create` or `monitor_start`.
        arguments: Value,
        /// What the host's rules want run in place of the command.
        script: Option<String>,
        /// Whether they have since refused the last query.
        is_refused: bool,
    },
    /// A watch on a process, which ends with the deck.
    Following { process: Redacted },
    /// A monitor on a tool that only the host can call.
    Calling { tool: Redacted, timeout_ms: u64 },
    Ended {
        outcome_id: String,
        summary: String,
        text: Redacted,
        details: Value,
        /// The message in which it was sent, and which may have arrived.
        delivery: Option<String>,
    },
}

impl Record {
    pub fn wait(&self) -> WaitId {
        WaitId(self.engine, self.id.clone())
    }

    /// `watch w2 (the tests pass)`.
    pub fn name(&self) -> String {
        format!("{} ({})", self.wait(), self.label)
    }
}
