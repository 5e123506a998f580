//! The commands that Claude Code runs in the background.

use host_core::real::Family;
use serde_json::Value;
use supervisor_core::per_hook::BackgroundTask;
use text_core::shell::{self, SimpleCommand};
use text_core::tools;

use super::agents_command;
use crate::processes::words_of;
use crate::text;

/// `None` if it has ended.
pub(super) fn running(task: &Value) -> Option<BackgroundTask> {
    if ["completed", "failed", "killed"].iter().any(|status| task["status"] == *status) {
        return None;
    }
    let command = ["command", "description", "type"].iter().find_map(|name| text(task, name));
    let command = command.unwrap_or_default();
    let is_server = !is_check(&command) && listens(&command);
    Some(BackgroundTask { id: text(task, "id")?, command, is_server })
}

/// Tests may start a server of their own, and still end.
fn is_check(script: &str) -> bool {
    let is_check = |command: &SimpleCommand| {
        tools::task(command).or(tools::script_task(command)).is_some()
            || tools::of(command).is_some_and(|tool| tool.role == tools::Role::TestRunner)
    };
    shell::commands(script).is_ok_and(|commands| commands.iter().any(is_check))
}

/// Claude Code names no process, so the task's shell is found by its command. That needs `/proc`.
fn listens(command: &str) -> bool {
    let is_it = |word: &String| agents_command(word).is_some_and(|it| it == command);
    let processes = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let mut shells = processes
        .filter(|process| words_of(&process.path()).iter().any(is_it))
        .filter_map(|process| process.file_name().to_str()?.parse().ok());
    shells.any(|id| Family::find(Some(id), None).activity().iter().any(|it| !it.ports.is_empty()))
}
