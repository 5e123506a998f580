//! The texts about checkpoints.

use std::time::SystemTime;

use super::some_of;
use crate::checkpoint::{Checkpoint, Report};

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
