//! What a model reads and calls: the tools, their arguments, the prompt rules and the messages.
//!
//! Register [`specs`], add the session's [`guidance`](crate::Session::guidance) to the prompt, and
//! pass each call to `call`. A workspace with no checkpoints has only [`verify`].

mod call;
#[cfg(all(feature = "disk", unix))]
mod checkpoints;
mod findings;
mod messages;
mod status;

use serde_json::json;

#[cfg(all(feature = "disk", unix))]
pub(crate) use call::on_disk::RewindCall;
#[cfg(all(feature = "disk", unix))]
pub use call::on_disk::call;
pub use call::{ToolError, verify};
#[cfg(all(feature = "disk", unix))]
pub use checkpoints::{checkpoint_line, checkpoint_list, no_diff, rewound, user_rewound, ways_on};
pub use findings::known;
pub(crate) use findings::*;
pub use host_core::{ArgumentError, Reply, ToolSpec};
pub use messages::superseded;
pub(crate) use messages::*;
pub use status::variables;
pub(crate) use status::*;

use crate::Check;

/// The name of the tool that [`verify`] answers.
pub const VERIFY: &str = "sentinel_verify";
/// The name of the tool that lists and restores checkpoints.
pub const REWIND: &str = "sentinel_rewind";

/// The prompt rules. [`Session::guidance`](crate::Session::guidance) adds the checks' names.
pub const GUIDANCE: &str = "\
- When you stop after changing files, the project's checks run, and a failure comes back to you.
- To run them sooner, call sentinel_verify. They do not run again if nothing changes after it.
- Say that something works only if you saw it pass; otherwise say that it is unverified.
- Mend the cause of a failure. Never weaken, skip or delete a check or a test to get past it.
- If the fix lies outside your task, stop and explain; do not widen the change.";

/// The tools to register.
pub fn specs() -> Vec<ToolSpec> {
    vec![
        ToolSpec::new(
            VERIFY,
            "Run the project's checks now and get only the lines that matter. A result is reused \
             when you stop, if no file has changed since.",
            json!({
                "type": "object",
                "properties": {"step": {"type": "string", "description": "One check's name; default all"}},
            }),
        ),
        ToolSpec::new(
            REWIND,
            "List this session's checkpoints, one per prompt that changed files, or put one's files \
             back as they were before it. Files changed since are left alone.",
            json!({
                "type": "object",
                "properties": {
                    "action": {"type": "string", "enum": ["list", "restore"]},
                    "id": {"type": "string", "description": "Checkpoint number; default the newest run"},
                },
                "required": ["action"],
            }),
        ),
    ]
}

pub(crate) fn guidance(checks: &[Check], graph: bool) -> String {
    let mut text = match checks {
        [] => {
            format!("{GUIDANCE}\nNo checks are set up at present, so nothing is verified for you.")
        }
        _ => format!("{GUIDANCE}\nThe checks: {}.", some_of(checks.iter().map(|it| &it.name))),
    };
    if graph {
        text +=
            "\nIf you have mindplace_explain, it shows what depends on the code that you change.";
    }
    text
}

/// The first few of `items`, and how many more there are.
fn some_of(items: impl IntoIterator<Item = impl ToString>) -> String {
    const SHOWN: usize = 6;
    let mut items = items.into_iter();
    let shown: Vec<_> = items.by_ref().take(SHOWN).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
