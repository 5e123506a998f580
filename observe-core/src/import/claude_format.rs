//! The parts of Claude Code's records that matter here.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::Value;

use super::json::{Moment, Raw, get};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Line<'a> {
    #[serde(borrow)]
    pub r#type: Cow<'a, str>,
    pub uuid: Option<String>,
    pub parent_uuid: Option<String>,
    pub timestamp: Option<Moment>,
    pub session_id: Option<String>,
    pub cwd: Option<String>,
    pub agent_id: Option<String>,
    pub is_sidechain: Option<bool>,
    pub is_meta: Option<bool>,
    pub is_compact_summary: Option<bool>,
    pub is_api_error_message: Option<bool>,
    pub tool_denial_kind: Option<String>,
    #[serde(borrow)]
    pub message: Option<Message<'a>>,
    #[serde(borrow)]
    pub attachment: Raw<'a>,
    /// Of one reply, in the first versions.
    #[serde(rename = "costUSD")]
    pub cost: Option<f64>,
    #[serde(rename = "totalCostUSD")]
    pub total_cost: Option<f64>,
    pub has_unknown_model_cost: Option<bool>,
}

#[derive(Deserialize)]
pub(super) struct Message<'a> {
    pub id: Option<String>,
    pub model: Option<String>,
    pub stop_reason: Option<String>,
    #[serde(borrow)]
    pub content: Raw<'a>,
    usage: Option<Usage>,
}

#[derive(Deserialize)]
pub(super) struct Block<'a> {
    #[serde(borrow)]
    pub r#type: Cow<'a, str>,
    #[serde(borrow)]
    pub text: Raw<'a>,
    pub id: Option<String>,
    pub name: Option<String>,
    #[serde(borrow)]
    input: Raw<'a>,
    pub tool_use_id: Option<String>,
    #[serde(borrow)]
    pub content: Raw<'a>,
    pub is_error: Option<bool>,
}

#[derive(Deserialize)]
struct Usage {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
}

impl<'a> Message<'a> {
    /// None if the content is a string.
    pub fn blocks(&self) -> Vec<Block<'a>> {
        self.content.and_then(|list| serde_json::from_str(list.get()).ok()).unwrap_or_default()
    }

    pub fn usage(&self, cost: Option<f64>) -> crate::Usage {
        let Some(usage) = &self.usage else { return crate::Usage { cost, ..Default::default() } };
        let cached = [usage.cache_read_input_tokens, usage.cache_creation_input_tokens];
        crate::Usage {
            input_tokens: usage.input_tokens.unwrap_or(0),
            output_tokens: usage.output_tokens.unwrap_or(0),
            cached_tokens: cached.into_iter().flatten().fold(0, u64::saturating_add),
            cost,
        }
    }
}

impl Block<'_> {
    pub fn input(&self) -> Value {
        get(self.input).unwrap_or_default()
    }
}
