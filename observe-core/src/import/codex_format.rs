//! The parts of Codex's records that matter here.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::Value;

use super::json::{Moment, Raw};

#[derive(Deserialize)]
pub(super) struct Line<'a> {
    #[serde(borrow)]
    pub r#type: Option<Cow<'a, str>>,
    pub timestamp: Option<Moment>,
    pub ordinal: Option<u64>,
    #[serde(borrow)]
    pub payload: Raw<'a>,
    #[serde(borrow)]
    pub metadata: Raw<'a>,
    /// Marks bookkeeping in the first format.
    pub record_type: Option<String>,
}

/// Any record's payload, or the item in one. A name may have another shape in another kind.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Payload<'a> {
    pub r#type: Option<String>,
    pub id: Raw<'a>,
    pub cwd: Raw<'a>,
    pub source: Raw<'a>,
    pub thread_source: Raw<'a>,
    pub forked_from_id: Raw<'a>,
    pub subagent_history_start_ordinal: Raw<'a>,
    pub model: Raw<'a>,
    pub model_provider: Raw<'a>,
    pub turn_id: Raw<'a>,
    pub role: Raw<'a>,
    pub phase: Raw<'a>,
    pub content: Raw<'a>,
    pub message: Raw<'a>,
    pub error: Raw<'a>,
    pub item: Raw<'a>,
    pub started_at_ms: Raw<'a>,
    pub call_id: Raw<'a>,
    pub name: Raw<'a>,
    pub arguments: Raw<'a>,
    pub input: Raw<'a>,
    pub action: Raw<'a>,
    pub output: Raw<'a>,
    pub command: Raw<'a>,
    pub aggregated_output: Raw<'a>,
    pub stderr: Raw<'a>,
    pub exit_code: Raw<'a>,
    pub status: Raw<'a>,
    pub changes: Raw<'a>,
    pub response_id: Raw<'a>,
    pub usage: Raw<'a>,
    pub info: Raw<'a>,
}

impl Payload<'_> {
    pub fn kind(&self) -> &str {
        self.r#type.as_deref().unwrap_or_default()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub(super) struct Tokens {
    input_tokens: u64,
    cached_input_tokens: u64,
    cache_write_input_tokens: u64,
    output_tokens: u64,
}

#[derive(Deserialize)]
pub(super) struct TokenCount {
    pub total_token_usage: Tokens,
    pub last_token_usage: Option<Tokens>,
}

impl From<Tokens> for crate::Usage {
    fn from(tokens: Tokens) -> Self {
        let cached_tokens =
            tokens.cached_input_tokens.saturating_add(tokens.cache_write_input_tokens);
        Self {
            input_tokens: tokens.input_tokens.saturating_sub(cached_tokens),
            output_tokens: tokens.output_tokens,
            cached_tokens,
            cost: None,
        }
    }
}

/// The script in a command that is one, or is a program and its arguments.
pub(super) fn script_of(command: &Value) -> Option<String> {
    let Some(words) = command.as_array() else { return command.as_str().map(Into::into) };
    match words.iter().filter_map(Value::as_str).collect::<Vec<_>>()[..] {
        [_, "-lc" | "-c" | "-Command", script] => Some(script.into()),
        [program, ref args @ ..] => Some(host_core::Command::exec(program, args).to_string()),
        [] => None,
    }
}
