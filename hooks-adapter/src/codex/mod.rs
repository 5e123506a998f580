//! Codex's payloads as hooks of the supervisor.

mod limits;
mod sandbox;
mod transcript;

use std::path::{Path, PathBuf};

use host_core::{Role, Roles};
use serde_json::Value;
use supervisor_core::per_hook::{Conversation, Hook};
use supervisor_core::watch_core::Waiting;
use supervisor_core::{Call, Settings};

pub(crate) use sandbox::confine;

use crate::binary::own_name;
use crate::{Agent, Meaning, text};

/// They write no file of the project.
const PASSIVE_TOOLS: &[&str] = &[
    "list_mcp_resource_templates",
    "list_mcp_resources",
    "read_mcp_resource",
    "request_user_input",
    "tool_search",
    "update_plan",
    "view_image",
    "web_search",
];
/// How the names of the tools for sub-agents begin. Their calls have hooks of their own.
const SUB_AGENT_TOOLS: &str = "collaboration";
const PATCH_HEADERS: [&str; 4] =
    ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];

pub(crate) fn translate(payload: &Value, settings: Settings) -> Option<Meaning> {
    let cwd = PathBuf::from(text(payload, "cwd")?);
    let id = text(payload, "session_id")?;
    let mut conversation =
        Conversation::new(Agent::Codex.name(), &id, &cwd, settings, Waiting::InTurn(own_name()));
    conversation.roles = roles(&cwd);

    let is_of_sub_agent = payload["agent_id"].is_string();
    let mut results = Vec::new();
    let hook = match payload["hook_event_name"].as_str()? {
        "SessionStart" => Hook::Start,
        "PreToolUse" => Hook::Before {
            call: call(payload, &cwd)?,
            replaces: text(payload, "parent_tool_use_id"),
        },
        "PostToolUse" => {
            let call = call(payload, &cwd)?;
            let may_be_check = call.tool == "Bash" && !conversation.is_passive(&call);
            let ran = may_be_check.then(|| transcript::ran(payload, &call.id)).flatten();
            let succeeded = ran.as_ref().is_none_or(|it| it.code == 0);
            let shown = payload["tool_response"]
                .as_str()
                .map_or_else(|| payload["tool_response"].to_string(), Into::into);
            results.push((call.clone(), if succeeded { Ok(shown) } else { Err(shown) }));
            Hook::After { call, succeeded, ran }
        }
        _ if is_of_sub_agent => return None,
        "UserPromptSubmit" => Hook::Prompt {
            id: text(payload, "turn_id").unwrap_or_default(),
            text: text(payload, "prompt").unwrap_or_default(),
        },
        "Stop" => Hook::Stop { tasks: Vec::new() },
        "Interrupt" => Hook::Interrupt,
        "SessionEnd" => Hook::End,
        _ => return None,
    };
    Some(Meaning { conversation, folder: cwd, hook, results })
}

fn roles(cwd: &Path) -> Roles {
    let cwd = cwd.to_owned();
    let patch = move |args: &Value| {
        let file_in = |line: &str| {
            PATCH_HEADERS.iter().find_map(|it| Some(cwd.join(line.trim().strip_prefix(it)?)))
        };
        Some(Role::Edit(args["command"].as_str()?.lines().filter_map(file_in).collect()))
    };
    let roles = Roles::new().shell("Bash", "command").tool("apply_patch", patch);
    PASSIVE_TOOLS.iter().fold(roles, |roles, tool| roles.search(tool))
}

/// `None` for a call that cannot touch this machine's files.
fn call(payload: &Value, cwd: &Path) -> Option<Call> {
    let tool = text(payload, "tool_name").filter(|tool| !tool.starts_with(SUB_AGENT_TOOLS))?;
    let id = text(payload, "tool_use_id").unwrap_or_default();
    let mut call = Call::new(id, tool, payload["tool_input"].clone());
    call.folder = Some(cwd.to_owned());
    (payload["tool_target_is_remote"] != true).then_some(call)
}
