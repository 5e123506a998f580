//! What the tools in the sessions that can be imported do.

use host_core::{Command, Role, Roles};
use serde_json::{Value, json};

/// Importers give every shell tool its arguments by [`script`], and a patch by [`patch`].
pub(crate) fn usual_roles() -> Roles {
    let file = |args: &Value| {
        ["path", "file_path", "notebook_path"]
            .iter()
            .find_map(|it| args[it].as_str())
            .map(Into::into)
    };
    let read = move |args: &Value| Some(file(args).map_or(Role::Search, Role::Read));
    let edit = move |args: &Value| Some(Role::Edit(Vec::from_iter(file(args))));
    let shell_or_patch = |args: &Value| match args["paths"].as_array() {
        Some(paths) => {
            Some(Role::Edit(paths.iter().filter_map(Value::as_str).map(Into::into).collect()))
        }
        None => Some(Role::Shell {
            command: args["command"].as_str()?.to_owned(),
            timeout: args["timeout"]
                .as_f64()
                .and_then(|it| std::time::Duration::try_from_secs_f64(it).ok()),
        }),
    };
    let mut roles = Roles::default();
    for tool in [
        "shell",
        "hypa_shell",
        "Bash",
        "exec_command",
        "shell_command",
        "local_shell",
        "apply_patch",
    ] {
        roles = roles.tool(tool, shell_or_patch);
    }
    for tool in ["read", "Read", "NotebookRead", "read_file", "view_image"] {
        roles = roles.tool(tool, read);
    }
    for tool in ["edit", "write", "Edit", "MultiEdit", "Write", "NotebookEdit"] {
        roles = roles.tool(tool, edit);
    }
    ["Grep", "Glob", "LS", "grep_files", "list_dir"].into_iter().fold(roles, Roles::search)
}

/// The arguments for `command`, run in `folder`. These hosts never wait an hour for one, so a
/// longer silence was a wait for the user's approval.
pub(super) fn script(command: &str, folder: Option<&str>, project: &str) -> Value {
    let folder = folder.map(|it| it.trim_start_matches("file://").trim_end_matches('/'));
    let command = match folder.filter(|it| !["", ".", project.trim_end_matches('/')].contains(it)) {
        Some(folder) => {
            let inside = std::path::Path::new(folder).strip_prefix(project).ok();
            format!("{} && {command}", Command::exec("cd", [inside.unwrap_or(folder.as_ref())]))
        }
        None => command.to_owned(),
    };
    json!({ "command": command, "timeout": crate::correlator::IDLE.as_secs() })
}

/// The arguments for a patch in Codex's format.
pub(super) fn patch(text: &str) -> Value {
    const MARKS: [&str; 4] =
        ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];
    let paths = text.lines().filter_map(|line| MARKS.iter().find_map(|it| line.strip_prefix(it)));
    json!({ "paths": paths.map(str::trim).collect::<Vec<_>>() })
}
