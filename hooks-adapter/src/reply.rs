//! An answer as JSON. Codex drops a whole reply that has one field which it does not know.

use serde_json::{Value, json};
use supervisor_core::Redacted;
use supervisor_core::per_hook::Answer;

use crate::Agent;

/// The hosts cut what is over 10,000.
const MAX_CHARS: usize = 9_000;

pub fn to_json(agent: Agent, event: &str, answer: Answer) -> Value {
    let mut reply = json!({});
    match answer.refusal {
        Some(reason) if event == "PreToolUse" => {
            reply["hookSpecificOutput"] = json!({
                "hookEventName": event,
                "permissionDecision": "deny",
                "permissionDecisionReason": joined(&[reason]),
            });
        }
        // After a block, it would put the command back where the user types.
        Some(reason) if agent == Agent::Claude && event == "UserPromptSubmit" => {
            reply = json!({"continue": false, "stopReason": joined(&[reason])});
        }
        Some(reason) => reply = json!({"decision": "block", "reason": joined(&[reason])}),
        None if answer.context.is_empty() => {}
        None => {
            reply["hookSpecificOutput"] =
                json!({"hookEventName": event, "additionalContext": joined(&answer.context)});
        }
    }
    if !answer.notices.is_empty() {
        reply["systemMessage"] = joined(&answer.notices).into();
    }
    reply
}

fn joined(texts: &[Redacted]) -> String {
    let texts: Vec<_> = texts.iter().map(Redacted::as_str).collect();
    text_core::clip_middle(&texts.join("\n"), MAX_CHARS).into_owned()
}
