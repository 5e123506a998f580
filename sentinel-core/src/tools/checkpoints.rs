//! The texts about checkpoints.

use std::path::PathBuf;
use std::time::SystemTime;

use super::some_of;
use crate::checkpoint::{Checkpoint, Diff, Report, printable};
use crate::scripts::quote;

const LISTED: usize = 15;

/// One line: the number, the age, the size and the label.
pub fn checkpoint_line(checkpoint: &Checkpoint, now: SystemTime) -> String {
    if checkpoint.damaged {
        return format!("{}  (damaged)", checkpoint.id);
    }
    let age = match now.duration_since(checkpoint.at).unwrap_or_default().as_secs() / 60 {
        0 => "just now".to_owned(),
        minutes @ ..120 => format!("{minutes} min ago"),
        minutes @ ..2880 => format!("{} h ago", minutes / 60),
        minutes => format!("{} days ago", minutes / 1440),
    };
    let files = match checkpoint.files.len() {
        1 => "1 file".to_owned(),
        count => format!("{count} files"),
    };
    format!("{}  {age}, {files}: {}", checkpoint.id, checkpoint.label)
}

/// The first 15 of `checkpoints`.
pub fn checkpoint_list(checkpoints: &[Checkpoint], now: SystemTime) -> String {
    let lines: Vec<_> =
        checkpoints.iter().take(LISTED).map(|it| checkpoint_line(it, now)).collect();
    if lines.is_empty() { "There are no checkpoints.".to_owned() } else { lines.join("\n") }
}

/// Tells the agent that the user has rewound files, which it may remember otherwise.
pub fn user_rewound(report: &Report) -> String {
    format!(
        "[sentinel] The user rewound files, so read them again before you rely on them. {report}"
    )
}

/// The result of a rewind, with the background processes that are still `running`.
pub fn rewound(report: Option<&Report>, running: &[String]) -> String {
    match (report, running) {
        (None, _) => "There is no run to rewind.".to_owned(),
        (Some(report), []) => report.to_string(),
        (Some(report), _) => {
            format!("{report}\nStill running, and able to write again: {}.", some_of(running))
        }
    }
}

/// What the user can do about the conflicts, a line each. `command` is the host's rewind command;
/// `paths` and `merge` are what they gave it, as they typed it.
pub fn ways_on(report: &Report, command: &str, paths: &[PathBuf], merge: bool) -> Vec<String> {
    // Without its paths, the next rewind would take the whole run.
    let mut again = format!("{command} {}", report.id);
    for (index, path) in paths.iter().map(|path| path.to_string_lossy()).enumerate() {
        let path = if path.starts_with('-') { format!("./{path}") } else { path.into() };
        again += &format!("{} {}", if index == 0 { " --path" } else { "" }, quote(&path));
    }
    let mut ways = Vec::new();
    if !report.mergeable.is_empty() {
        let names: Vec<_> = report.mergeable.iter().map(|path| printable(path)).collect();
        ways.push(format!(
            "To take back only the run's lines in {}: {again} --merge",
            some_of(&names)
        ));
    }
    if report.can_force() {
        let merge = if merge { " --merge" } else { "" };
        ways.push(format!("To replace the run's files anyway: {again}{merge} --force"));
    }
    ways
}

/// Why there is no patch, if there is none.
pub fn no_diff(diff: Option<&Diff>) -> Option<String> {
    match diff {
        None => Some("There is no run to show.".to_owned()),
        Some(Diff { id, label, files, .. }) => files
            .is_empty()
            .then(|| format!("Checkpoint {id} ({label}) has no change that a diff can show.")),
    }
}
