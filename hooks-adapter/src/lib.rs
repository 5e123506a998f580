//! Claude Code's and Codex's hooks in, calls on [`supervisor_core::per_hook`] out.
//!
//! The `deckwatch` binary hosts it as `deckwatch hook`.
#![cfg(unix)]

mod agent;
mod claude;
mod codex;
mod processes;
mod reply;

use std::path::PathBuf;

use host_core::Host;
use serde_json::Value;
use supervisor_core::Settings;
use supervisor_core::per_hook::{Conversation, Hook};
use text_core::{Rule, exact_json};

pub use agent::{Agent, Scope, items, read_json};
pub use claude::{agents_command, all_settings as claude_settings, has_sandbox};
pub use processes::{on_path, own_path};

/// One call of a hook that gives the engines something to do.
#[derive(Debug)]
pub struct Request {
    agent: Agent,
    payload: Value,
    folder: PathBuf,
    settings: Settings,
    conversation: Conversation,
    hook: Hook,
}

impl Request {
    /// Reads a hook's standard input. `None` if it is damaged, unknown, or of no concern.
    pub fn read(agent: Agent, input: &[u8]) -> Option<Self> {
        let payload: Value = parse(&String::from_utf8_lossy(input))?;
        let settings = Settings::from_env();
        let (conversation, folder, hook) = match agent {
            Agent::Claude => claude::translate(&payload, settings.clone())?,
            Agent::Codex => codex::translate(&payload, settings.clone())?,
        };
        let is_idle = conversation.is_idle(&hook);
        (!is_idle).then_some(Self { agent, payload, folder, settings, conversation, hook })
    }

    /// Gives the JSON object to print. Checks run on `local`, within the agent's own bounds.
    pub async fn answer(mut self, local: &Host) -> Value {
        let event = self.payload["hook_event_name"].as_str().unwrap_or_default();
        self.conversation.time_limit = self.agent.time_limit(&self.settings, &self.folder, event);
        let host = match self.agent {
            _ if !matches!(
                self.hook,
                Hook::Stop { .. } | Hook::After { .. } | Hook::Prompt { .. }
            ) =>
            {
                None
            }
            Agent::Claude => claude::confine(local, &self.settings, &self.folder),
            Agent::Codex => codex::confine(local, &self.payload, &self.hook).await,
        };
        self.conversation.is_confined = host.is_none();
        let answer = self.conversation.answer(host.as_ref().unwrap_or(local), self.hook).await;
        reply::to_json(event, answer)
    }
}

fn parse(input: &str) -> Option<Value> {
    // Claude Code can cut a text inside a character, and then writes the half as an escape.
    static HALF_CHARACTER: Rule = Rule::any(&[r"\\u[dD][89a-fA-F][0-9a-fA-F]{2}"]);
    exact_json(input).or_else(|| exact_json(&HALF_CHARACTER.replace_all(input, r"\ufffd")))
}

/// The text of the field `name`, unless it is missing or empty.
fn text(object: &Value, name: &str) -> Option<String> {
    object[name].as_str().filter(|text| !text.is_empty()).map(str::to_owned)
}
