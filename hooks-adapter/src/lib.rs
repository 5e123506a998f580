//! Claude Code's and Codex's hooks in, calls on [`supervisor_core::per_hook`] out.
//!
//! The `deckwatch` binary hosts it as `deckwatch hook`.
#![cfg(unix)]

mod agent;
mod binary;
mod claude;
mod codex;
mod reply;

use std::path::PathBuf;

use host_core::Host;
use serde_json::Value;
use supervisor_core::per_hook::{Answer, Conversation, Hook};
use supervisor_core::{Call, Settings};
use text_core::{exact_json, without_surrogates};

pub use agent::{Agent, Scope, items, read_json};
pub use binary::own_path;
pub use claude::{agents_command, all_settings as claude_settings, has_sandbox};

/// One call of a hook.
#[derive(Debug)]
pub struct Request {
    agent: Agent,
    payload: Value,
    settings: Settings,
    meaning: Meaning,
}

/// What a payload comes to.
#[derive(Debug)]
struct Meaning {
    conversation: Conversation,
    /// The folder whose settings the agent follows.
    folder: PathBuf,
    hook: Hook,
    /// The results that the model is about to see.
    results: Vec<(Call, Result<String, String>)>,
}

impl Request {
    /// Reads a hook's standard input. `None` if it is damaged, unknown, or of no concern.
    pub fn read(agent: Agent, input: &[u8]) -> Option<Self> {
        let payload: Value = parse(&String::from_utf8_lossy(input))?;
        let settings = Settings::from_env();
        let mut meaning = match agent {
            Agent::Claude => claude::translate(&payload, settings.clone())?,
            Agent::Codex => codex::translate(&payload, settings.clone())?,
        };
        meaning.conversation.sub_agent = text(&payload, "agent_id").unwrap_or_default();
        Some(Self { agent, payload, settings, meaning })
    }

    /// The JSON object to print, if the engines have no part in this hook and so need no `Host`.
    pub fn answer_if_idle(&self) -> Option<Value> {
        let Meaning { conversation, hook, .. } = &self.meaning;
        conversation.is_idle(hook).then(|| self.reply(Answer::default()))
    }

    /// The JSON object to print. Checks run on `local`, within the agent's own bounds.
    pub async fn answer(mut self, local: &Host) -> Value {
        let Meaning { conversation, folder, hook, .. } = &mut self.meaning;
        let event = self.payload["hook_event_name"].as_str().unwrap_or_default();
        conversation.time_limit = self.agent.time_limit(&self.settings, folder, event);
        let may_run_checks =
            matches!(hook, Hook::Stop { .. } | Hook::After { .. } | Hook::Prompt { .. });
        let host = match self.agent {
            _ if !may_run_checks => None,
            Agent::Claude => claude::confine(local, &self.settings, folder),
            Agent::Codex => codex::confine(local, &self.settings, &self.payload, hook).await,
        };
        conversation.is_confined = host.is_none();
        let answer = conversation.answer(host.as_ref().unwrap_or(local), hook.clone()).await;
        self.reply(answer)
    }

    fn reply(&self, mut answer: Answer) -> Value {
        for (call, result) in &self.meaning.results {
            self.meaning.conversation.answered(
                call,
                result.as_deref().map_err(String::as_str),
                &mut answer,
            );
        }
        reply::to_json(
            self.agent,
            self.payload["hook_event_name"].as_str().unwrap_or_default(),
            answer,
        )
    }
}

fn parse(input: &str) -> Option<Value> {
    // Claude Code can cut a text inside a character.
    exact_json(input).or_else(|| exact_json(&without_surrogates(input)?))
}

/// The text of the field `name`, unless it is missing or empty.
fn text(object: &Value, name: &str) -> Option<String> {
    object[name].as_str().filter(|text| !text.is_empty()).map(str::to_owned)
}
