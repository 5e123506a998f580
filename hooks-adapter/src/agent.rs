//! The two hosts, their settings files, and the hooks that we need of them.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;
use supervisor_core::Settings;

use crate::binary::own_path;

const DEFAULT_TIME_LIMIT: u64 = 600;
const CLAUDE_PROMPT_TIME_LIMIT: u64 = 30;
/// An older binary exits with 2, which would block. This works in sh, bash, zsh and fish.
const NEVER_FAILS: &str = " 2>/dev/null || true";

/// A host with hooks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Agent {
    /// Claude Code.
    Claude,
    /// Codex.
    Codex,
}

/// Whose settings.
#[derive(Clone, Copy, Debug)]
pub enum Scope<'a> {
    /// The user's, for every project.
    User,
    /// Those of the project in this folder.
    Project(&'a Path),
}

impl Agent {
    /// Both.
    pub const ALL: [Self; 2] = [Self::Claude, Self::Codex];

    /// The name of its program.
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
        }
    }

    /// The events that we hook, each with its time limit in seconds. A prompt can run the checks too.
    pub fn events(self) -> Vec<(&'static str, u64)> {
        let shared = [
            ("SessionStart", 30),
            ("UserPromptSubmit", 3600),
            ("PreToolUse", 120),
            ("PostToolUse", 120),
            ("Stop", 3600),
        ];
        let own: &[_] = match self {
            Self::Claude => &[
                ("PostToolUseFailure", 120),
                ("PostToolBatch", 120),
                ("StopFailure", 120),
                ("SessionEnd", 10),
            ],
            Self::Codex => &[("Interrupt", 3), ("SessionEnd", 3)],
        };
        [&shared, own].concat()
    }

    /// The command of a hook that calls `binary`.
    pub fn hook_command(self, binary: &Path) -> String {
        format!("{}{NEVER_FAILS}", host_core::Command::exec(binary, ["hook", self.name()]))
    }

    /// The binary that this entry of a `hooks` list calls, if that is ours.
    pub fn our_binary(self, entry: &Value) -> Option<PathBuf> {
        let script = entry["command"].as_str()?;
        let binary =
            PathBuf::from(text_core::shell::commands(script).ok()?.first()?.words.first()?);
        // Anything that the user has added to the command makes it theirs.
        let usual = self.hook_command(&binary);
        let is_unchanged = script == usual || usual.strip_suffix(NEVER_FAILS) == Some(script);
        let is_deckwatch = binary.file_name()?.to_string_lossy().contains("deckwatch")
            || own_path().is_some_and(|own| own == binary);
        (is_unchanged && is_deckwatch).then_some(binary)
    }

    /// The folder of its settings.
    pub fn folder(self, settings: &Settings, scope: Scope<'_>) -> Option<PathBuf> {
        let (variable, name) = match self {
            Self::Claude => ("CLAUDE_CONFIG_DIR", ".claude"),
            Self::Codex => ("CODEX_HOME", ".codex"),
        };
        match scope {
            Scope::Project(folder) => Some(folder.join(name)),
            Scope::User => {
                settings.expanded(variable).or_else(|| Some(settings.home()?.join(name)))
            }
        }
    }

    /// The file that holds its hooks.
    pub fn hooks_file(self, settings: &Settings, scope: Scope<'_>) -> Option<PathBuf> {
        let name = if self == Self::Claude { "settings.json" } else { "hooks.json" };
        Some(self.folder(settings, scope)?.join(name))
    }

    /// After how long it kills our hook for `event`, which the user may have changed.
    pub(crate) fn time_limit(self, settings: &Settings, folder: &Path, event: &str) -> Duration {
        let plugin = std::env::var_os("CLAUDE_PLUGIN_ROOT")
            .map(|it| Path::new(&it).join("hooks/hooks.json"));
        let is_plugin = plugin.is_some();
        let files = match self {
            _ if is_plugin => Vec::from_iter(plugin.and_then(|file| read_json(&file))),
            Self::Claude => crate::claude::all_settings(settings, folder),
            Self::Codex => [Scope::User, Scope::Project(folder)]
                .iter()
                .filter_map(|scope| read_json(&self.hooks_file(settings, *scope)?))
                .collect(),
        };
        let is_quick = self == Self::Claude && event == "UserPromptSubmit";
        let default = Duration::from_secs(if is_quick {
            CLAUDE_PROMPT_TIME_LIMIT
        } else {
            DEFAULT_TIME_LIMIT
        });
        let groups = files.iter().flat_map(|file| items(&file["hooks"][event]));
        let ours = groups
            .flat_map(|group| items(&group["hooks"]))
            .filter(|it| is_plugin || self.our_binary(it).is_some());
        let limit = |entry: &Value| Duration::try_from_secs_f64(entry["timeout"].as_f64()?).ok();
        ours.map(|entry| limit(entry).unwrap_or(default)).min().unwrap_or(default)
    }
}

/// `None` if the file is missing, or is not JSON.
pub fn read_json(file: &Path) -> Option<Value> {
    text_core::exact_json(&std::fs::read_to_string(file).ok()?)
}

/// Those of an array; none of anything else.
pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
