//! Which tool calls the session must hear of.

use std::path::PathBuf;

use serde_json::Value;

const READERS: [&str; 4] = ["read", "grep", "find", "ls"];
/// How the names of the engines' own tools begin, but for `process_start`, which may write.
const QUIET_TOOLS: [&str; 6] =
    ["sentinel_", "watch_", "monitor_", "process_list", "process_logs", "process_kill"];

/// What a tool call may write.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Writes {
    /// One file, absolute or relative to the project, as an edit tool does.
    File(PathBuf),
    /// Any file, as a shell does.
    Anything,
}

impl Writes {
    /// Judges a call by its name. `edit` and `write` write their `path`; `read`, `grep`, `find`,
    /// `ls` and the engines' own tools, but for `process_start`, write nothing; any other tool may
    /// write anything.
    ///
    /// ```
    /// use sentinel_core::{Writes, serde_json::json};
    ///
    /// let arguments = json!({"path": "a.rs"});
    /// assert_eq!(Writes::of("edit", &arguments), Some(Writes::File("a.rs".into())));
    /// assert_eq!(Writes::of("read", &arguments), None);
    /// assert_eq!(Writes::of("apply_patch", &arguments), Some(Writes::Anything));
    /// ```
    pub fn of(tool: &str, arguments: &Value) -> Option<Self> {
        match (tool, arguments["path"].as_str()) {
            ("edit" | "write", Some(path)) => Some(Self::File(path.into())),
            _ if READERS.contains(&tool) => None,
            _ if QUIET_TOOLS.iter().any(|prefix| tool.starts_with(prefix)) => None,
            _ => Some(Self::Anything),
        }
    }
}
