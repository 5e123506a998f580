//! An answer as the JSON that both hosts read. Codex drops a reply with any other field.

use serde_json::{Value, json};
use supervisor_core::Redacted;
use supervisor_core::per_hook::Answer;

/// The hosts cut what is over 10,000.
const MAX_CHARS: usize = 9_000;

pub fn to_json(event: &str, answer: Answer) -> Value {
    let mut reply = json!({});
    match answer.refusal {
        Some(reason) if event == "PreToolUse" => {
            reply["hookSpecificOutput"] = json!({
                "hookEventName": event,
                "permissionDecision": "deny",
                "permissionDecisionReason": joined(&[reason]),
            });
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
