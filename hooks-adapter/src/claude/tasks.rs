//! The commands that Claude Code runs in the background.

use host_core::real::Family;
use host_core::real::programs::words_of;
use serde_json::Value;
use supervisor_core::per_hook::BackgroundTask;

use super::agents_command;
use crate::text;

/// `None` if it has ended.
pub(super) fn running(task: &Value) -> Option<BackgroundTask> {
    if ["completed", "failed", "killed"].iter().any(|status| task["status"] == *status) {
        return None;
    }
    let command = ["command", "description", "type"].iter().find_map(|name| text(task, name));
    let command = command.unwrap_or_default();
    Some(BackgroundTask { id: text(task, "id")?, listens: listens(&command), command })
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
