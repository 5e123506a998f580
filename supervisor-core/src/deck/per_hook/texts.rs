//! What is said only to a host without the engines' tools.

use std::fmt::Display;
use std::time::Duration;

use host_core::Command;
use sentinel_core::{Check, Project};
use text_core::phrase::span;
use text_core::{Redacted, clip_middle};
use watch_core::Waiting;

use super::config::ConfigFile;
use super::{Answer, BackgroundTask, Conversation};
use crate::Engine;

const QUOTED_CHARS: usize = 100;

pub(super) const FOR_THE_USER: &str =
    "Blocked: only the user can give that command, by typing it as a prompt. Ask them.";
/// The label of a checkpoint whose prompt was given in another checkout.
pub(super) const IN_A_WORK_TREE: &str = "work in this tree";
pub(super) const CUT_SHORT: &str = "Sentinel: not verified. The checks of the last turn were cut short. They run again after the next change.";
pub(super) const DAMAGED: &str =
    "Deckwatch cannot read its saved state for this session, and starts afresh.";
pub(super) const TOO_MANY_ROUNDS: &str =
    "Sentinel: not verified. The agent has been sent back too often for one prompt.";

pub(super) fn introduction(conversation: &Conversation) -> Answer {
    let (settings, program) = (&conversation.settings, conversation.program());
    let mut lines = Vec::new();
    if !settings.disables(Engine::Watch) {
        let how = match conversation.waiting {
            Waiting::InBackground(_) => {
                " Run it in the background and end your turn: its end wakes you."
            }
            _ => "",
        };
        lines.push(format!(
            "- Never sleep to wait. `{program} wait` with --port N, --url URL, --file PATH or -- COMMAND, \
             and --timeout SECONDS, returns as soon as that holds.{how}"
        ));
    }
    if !settings.disables(Engine::Lookout) {
        lines.push(format!(
            "- `{program} run -- COMMAND` stops a command that is stuck, such as a suite that fails for \
             one outside cause again and again. Use it for long ones."
        ));
    }
    if !settings.disables(Engine::Sentinel) && wants_rules(conversation) {
        lines.push(sentinel_core::tools::GUIDANCE.replace(
            &format!("call {}", sentinel_core::tools::VERIFY),
            &format!("run `{program} verify`"),
        ));
    }
    let text = format!("Deckwatch supervises this session.\n{}", lines.join("\n"));
    let context = Vec::from_iter((!lines.is_empty()).then(|| settings.redactor().clean(&text)));
    Answer { context, ..Answer::default() }
}

fn wants_rules(Conversation { folder, settings, .. }: &Conversation) -> bool {
    let find = |state| Project::find(folder, state, settings.home().as_deref()).ok();
    let project = settings.state_home().ok().and_then(find);
    let config = project.and_then(|project| ConfigFile::of(&project).load().ok());
    config.is_none_or(|config| config.enabled && config.contract)
}

/// `text`, for someone who is in another checkout than `conversation`.
pub(super) fn in_checkout(conversation: &Conversation, text: &Redacted) -> Redacted {
    let place = match &conversation.work_tree {
        Some(tree) => format!("In the work tree {}: ", tree.display()),
        None => "In the main checkout: ".to_owned(),
    };
    let mut placed = conversation.settings.redactor().clean(&place);
    placed.push(text);
    placed
}

pub(super) fn no_state(error: &dyn Display) -> String {
    format!(
        "Deckwatch cannot keep this session's state, so the work is not verified and may not be rewindable: {error}."
    )
}

pub(super) fn run_them_yourself(checks: &[Check]) -> String {
    let line = |check: &Check| match &check.cwd {
        Some(folder) => format!("\n{} && {}", Command::exec("cd", [folder]), check.cmd),
        None => format!("\n{}", check.cmd),
    };
    format!(
        "[sentinel] Not done: the checks cannot be run in your sandbox from outside it. Run each of \
         these yourself from the project's root, exactly as written and in a call of its own, and mend what fails.{}",
        checks.iter().map(line).collect::<String>()
    )
}

pub(super) fn out_of_time(limit: Duration) -> String {
    format!(
        "Sentinel: not verified. The checks were stopped, since they would have outlasted this hook's \
         time limit of {}. To allow more, raise the hook's timeout in the agent's settings.",
        span(limit)
    )
}

pub(super) const OUT_OF_TIME_NOTE: &str =
    "[sentinel] The checks did not end in time. Do not claim that the work is verified.";

pub(super) fn waits_for(task: &BackgroundTask, clean: impl Fn(&str) -> String) -> String {
    let command = clean(&task.command);
    format!(
        "Sentinel: not verified yet. The checks wait for a background task: {}",
        clip_middle(&command, QUOTED_CHARS)
    )
}
