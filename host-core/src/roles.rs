//! What the tools of a harness do, so that no engine has to know their names.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

/// What one tool call does.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// It runs a shell script.
    Shell {
        /// The script.
        command: String,
        /// The time limit that the call asks for.
        timeout: Option<Duration>,
    },
    /// It reads one file.
    Read(PathBuf),
    /// It lists or searches files, and writes none.
    Search,
    /// It writes these files and no others.
    Edit(Vec<PathBuf>),
    /// It may do anything.
    Other,
}

type Reader = Arc<dyn Fn(&Value) -> Option<Role> + Send + Sync>;

/// Gives each tool call its [`Role`]. A tool that is not named here may do anything.
///
/// ```
/// use host_core::{Role, Roles};
///
/// let roles = Roles::new().shell("exec", "cmd").write("save", "file");
/// let call = serde_json::json!({"file": "a.rs"});
/// assert_eq!(roles.of("save", &call), Role::Edit(vec!["a.rs".into()]));
/// assert_eq!(roles.of("deploy", &call), Role::Other);
/// ```
#[derive(Clone)]
pub struct Roles(BTreeMap<String, Reader>);

impl Roles {
    /// Knows no tool.
    pub fn new() -> Self {
        Self(BTreeMap::new())
    }

    /// `tool` runs the script in its argument `command`, for at most `timeout` seconds if it has that.
    #[must_use]
    pub fn shell(self, tool: &str, command: &'static str) -> Self {
        self.tool(tool, move |args| {
            let seconds = args["timeout"].as_f64();
            let timeout = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
            Some(Role::Shell { command: args[command].as_str()?.to_owned(), timeout })
        })
    }

    /// `tool` reads the file in its argument `path`.
    #[must_use]
    pub fn read(self, tool: &str, path: &'static str) -> Self {
        self.tool(tool, move |args| {
            Some(args[path].as_str().map_or(Role::Search, |file| Role::Read(file.into())))
        })
    }

    /// `tool` only looks at files.
    #[must_use]
    pub fn search(self, tool: &str) -> Self {
        self.tool(tool, |_| Some(Role::Search))
    }

    /// `tool` writes the file in its argument `path`.
    #[must_use]
    pub fn write(self, tool: &str, path: &'static str) -> Self {
        self.tool(tool, move |args| Some(Role::Edit(vec![args[path].as_str()?.into()])))
    }

    /// `role` reads the role of a call of `tool` from its arguments, as for a patch of several
    /// files. If it cannot tell, the call may do anything.
    #[must_use]
    pub fn tool(
        mut self,
        tool: &str,
        role: impl Fn(&Value) -> Option<Role> + Send + Sync + 'static,
    ) -> Self {
        self.0.insert(tool.to_owned(), Arc::new(role));
        self
    }

    /// What this call does.
    pub fn of(&self, tool: &str, args: &Value) -> Role {
        self.0.get(tool).and_then(|role| role(args)).unwrap_or(Role::Other)
    }
}

/// The names that many agents use: `bash` with a `command`; `read`, `edit` and `write` with a
/// `path`; `grep`, `find` and `ls`.
impl Default for Roles {
    fn default() -> Self {
        let files = Self::new().read("read", "path").write("edit", "path").write("write", "path");
        files.shell("bash", "command").search("grep").search("find").search("ls")
    }
}

impl fmt::Debug for Roles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}
