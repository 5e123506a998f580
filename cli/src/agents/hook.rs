//! `deckwatch hook`. Whatever happens, it prints one object and exits with 0, since 2 would block the agent.

use std::io::{Read, Write};
use std::time::Duration;

use hooks_adapter::{Agent, Request};
use serde_json::{Value, json};

use crate::runtime::{host, local_process};

const MAX_INPUT_BYTES: u64 = 256 << 20;
/// A check that is stopped must be gone before the host's own time limit.
const GRACE: Duration = Duration::from_secs(1);

/// False if this process has been started for something else.
pub fn answer_if_asked() -> bool {
    let args: Vec<_> = std::env::args_os().skip(1).collect();
    let wants_help = args.iter().any(|word| word == "--help" || word == "-h");
    if args.first().is_none_or(|word| word != "hook") || wants_help {
        return false;
    }
    let agent = Agent::ALL.into_iter().find(|it| args.get(1).is_some_and(|name| name == it.name()));
    let reply = match agent {
        Some(agent) => std::panic::catch_unwind(|| answer(agent)).unwrap_or_else(|_| {
            Some(json!({"systemMessage": "Deckwatch had an internal error, so this step was not supervised."}))
        }),
        None => {
            crate::output::warn("expected: deckwatch hook claude, or deckwatch hook codex");
            None
        }
    };
    let _ = writeln!(std::io::stdout(), "{}", reply.unwrap_or(json!({})));
    true
}

fn answer(agent: Agent) -> Option<Value> {
    let mut input = Vec::new();
    std::io::stdin().take(MAX_INPUT_BYTES).read_to_end(&mut input).ok()?;
    let request = Request::read(agent, &input)?;
    if let Some(reply) = request.answer_if_idle() {
        return Some(reply);
    }

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().ok()?;
    let local = local_process().grace(GRACE);
    let reply = runtime.block_on(async {
        let reply = request.answer(&host(local.clone())).await;
        local.stop_all().await;
        reply
    });
    runtime.shutdown_background();
    Some(reply)
}
