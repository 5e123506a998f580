//! Which tool calls the session must hear of.

use std::path::PathBuf;

use host_core::{Role, Roles};
use serde_json::Value;

/// How the names of the engines' own tools begin, but for `process_start`, which may write.
const QUIET_TOOLS: [&str; 6] =
    ["sentinel_", "watch_", "monitor_", "process_list", "process_logs", "process_kill"];

/// What a tool call may write.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Writes {
    /// One file, absolute or relative to the project, as an edit tool does.
    File(PathBuf),
    /// Several, as a patch does.
    Files(Vec<PathBuf>),
    /// Any file, as a shell does.
    Anything,
}

impl Writes {
    /// Judges a call by the [default roles](Roles::default). The engines' own tools, but for
    /// `process_start`, write nothing; any other tool may write anything.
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
        let is_quiet = QUIET_TOOLS.iter().any(|prefix| tool.starts_with(prefix));
        Self::of_role(Roles::default().of(tool, arguments)).filter(|_| !is_quiet)
    }

    /// What a call with this `role` may write.
    pub fn of_role(role: Role) -> Option<Self> {
        match role {
            Role::Read(_) | Role::Search => None,
            Role::Edit(mut files) if files.len() == 1 => files.pop().map(Self::File),
            Role::Edit(files) if !files.is_empty() => Some(Self::Files(files)),
            _ => Some(Self::Anything),
        }
    }

    /// Each file, or one `None` for any.
    pub(super) fn files(self) -> Vec<Option<PathBuf>> {
        match self {
            Self::File(file) => vec![Some(file)],
            Self::Files(files) => files.into_iter().map(Some).collect(),
            Self::Anything => vec![None],
        }
    }
}
