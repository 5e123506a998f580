//! Claude Code's payloads as hooks of the supervisor.

mod bounds;
mod results;
mod tasks;

use std::path::{Path, PathBuf};
use std::time::Duration;

use host_core::{Role, Roles};
use serde_json::Value;
use supervisor_core::per_hook::{Conversation, Hook};
use supervisor_core::watch_core::Waiting;
use supervisor_core::{Call, Settings};

pub(crate) use bounds::confine;
pub use bounds::{all_settings, has_sandbox};

use crate::agent::items;
use crate::binary::own_name;
use crate::{Agent, Meaning, text};

/// They write no file of the project. A sub-agent's calls have hooks of their own.
#[rustfmt::skip]
const PASSIVE_TOOLS: &[&str] = &[
    "Glob", "Grep", "LS", "LSP", "NotebookRead", "Read",
    "ListMcpResourcesTool", "ReadMcpResourceTool", "ToolSearch", "WebFetch", "WebSearch",
    "Agent", "Task", "TaskOutput", "TaskStop", "BashOutput", "KillShell",
    "TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "TodoWrite", "CronDelete", "CronList",
    "EnterPlanMode", "ExitPlanMode", "EnterWorktree", "ExitWorktree",
    "AskUserQuestion", "PushNotification",
];
const EDIT_TOOLS: [(&str, &str); 4] = [
    ("Edit", "file_path"),
    ("MultiEdit", "file_path"),
    ("NotebookEdit", "notebook_path"),
    ("Write", "file_path"),
];
const WORKTREES: &str = ".claude/worktrees";

pub(crate) fn translate(payload: &Value, settings: Settings) -> Option<Meaning> {
    let cwd = PathBuf::from(text(payload, "cwd")?);
    let id = text(payload, "session_id")?;
    let work_tree =
        cwd.ancestors().find(|it| it.parent().is_some_and(|it| it.ends_with(WORKTREES)));
    let project = std::env::var_os("CLAUDE_PROJECT_DIR").map_or(cwd.clone(), PathBuf::from);
    let folder = work_tree.map_or(project, Path::to_owned);
    let waiting = Waiting::InBackground(own_name());
    let mut conversation = Conversation::new(Agent::Claude.name(), &id, &folder, settings, waiting);
    conversation.work_tree = work_tree.map(Path::to_owned);
    conversation.roles = roles(&cwd);
    conversation.host_files = [".claude/settings.local.json", WORKTREES].map(Into::into).into();

    // Only a batch tells of the calls that were denied, or could not apply.
    let batch = items(&payload["tool_calls"]);
    let results: Vec<_> =
        batch.filter_map(|it| Some((call(it, &cwd)?, results::as_shown(it)))).collect();
    let hook = match payload["hook_event_name"].as_str()? {
        "SessionStart" => Hook::Start,
        "UserPromptSubmit" => match text(payload, "prompt").unwrap_or_default() {
            news if news.starts_with("<task-notification>") => {
                Hook::WakeUp { ended: results::of_task(&news) }
            }
            prompt => {
                Hook::Prompt { id: text(payload, "prompt_id").unwrap_or_default(), text: prompt }
            }
        },
        "PreToolUse" => Hook::Before { call: call(payload, &cwd)?, replaces: None },
        "PostToolUse" => Hook::After {
            call: call(payload, &cwd)?,
            succeeded: true,
            ran: results::of_success(payload),
        },
        "PostToolUseFailure" => Hook::After {
            call: call(payload, &cwd)?,
            succeeded: false,
            ran: results::of_failure(payload),
        },
        "PostToolBatch" => Hook::Over(results.iter().map(|(call, _)| call.clone()).collect()),
        "Stop" => Hook::Stop {
            tasks: items(&payload["background_tasks"]).filter_map(tasks::running).collect(),
        },
        "StopFailure" => Hook::Interrupt,
        "SessionEnd" => Hook::End,
        _ => return None,
    };
    Some(Meaning { conversation, folder, hook, results })
}

fn roles(cwd: &Path) -> Roles {
    let shell = |args: &Value| {
        let timeout = args["timeout"].as_u64().map(Duration::from_millis);
        Some(Role::Shell { command: text(args, "command")?, timeout })
    };
    let roles = PASSIVE_TOOLS
        .iter()
        .fold(Roles::new().tool("Bash", shell), |roles, tool| roles.search(tool));
    EDIT_TOOLS.into_iter().fold(roles, |roles, (tool, path)| {
        let cwd = cwd.to_owned();
        roles.tool(tool, move |args| Some(Role::Edit(vec![cwd.join(text(args, path)?)])))
    })
}

fn call(payload: &Value, cwd: &Path) -> Option<Call> {
    let id = text(payload, "tool_use_id").unwrap_or_default();
    let mut call = Call::new(id, text(payload, "tool_name")?, payload["tool_input"].clone());
    call.folder = Some(cwd.to_owned());
    call.is_background = call.args["run_in_background"] == true
        || payload["tool_response"]["backgroundTaskId"].is_string();
    Some(call)
}

/// The agent's command in the `script` that Claude Code gives to its shell prefix.
pub fn agents_command(script: &str) -> Option<String> {
    let (_, rest) = script.split_once(" && eval ")?;
    let (quoted, _) = rest.rsplit_once(" && pwd -P >| ")?;
    let commands = text_core::shell::commands(&format!("echo {quoted}")).ok()?;
    Some(commands.first()?.args().join(" "))
}
