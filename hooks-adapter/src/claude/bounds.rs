//! What Claude Code's settings allow the agent's commands, and so the checks.

use std::path::{Path, PathBuf};

use host_core::{Child, Command, Host, Process, SpawnError, async_trait};
use serde_json::{Value, json};
use supervisor_core::Settings;

use crate::agent::{items, read_json};
use crate::processes::ancestors;
use crate::{Agent, Scope};

const MANAGED: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode"
} else {
    "/etc/claude-code"
};

/// Claude Code's settings in `folder`. An earlier one overrides a later.
pub fn all_settings(settings: &Settings, folder: &Path) -> Vec<Value> {
    let managed = Path::new(MANAGED);
    let additions =
        std::fs::read_dir(managed.join("managed-settings.d")).into_iter().flatten().flatten();
    let mut managed: Vec<_> =
        additions.map(|it| it.path()).chain([managed.join("managed-settings.json")]).collect();
    managed.sort_by(|one, other| (other.iter().count(), other).cmp(&(one.iter().count(), one)));
    let user = Agent::Claude.folder(settings, Scope::User);
    managed.extend(user.as_ref().map(|user| user.join("remote-settings.json")));
    let project =
        ["settings.local.json", "settings.json"].map(|name| folder.join(".claude").join(name));
    let files = project.into_iter().chain(user.map(|user| user.join("settings.json")));
    let read = |file: PathBuf| read_json(&file);
    managed
        .into_iter()
        .filter_map(read)
        .chain(of_flags(folder))
        .chain(files.filter_map(read))
        .collect()
}

/// The settings on Claude Code's command line.
fn of_flags(folder: &Path) -> Vec<Value> {
    let words_of = |process: PathBuf| {
        let words = std::fs::read(process.join("cmdline")).ok()?;
        let words: Vec<_> =
            String::from_utf8_lossy(&words).split('\0').map(str::to_owned).collect();
        let is_claude = |word: &String| word.contains("claude") && !word.contains(" hook ");
        words.iter().take(2).any(is_claude).then_some(words)
    };
    let (mut found, mut flag) = (Vec::new(), "");
    let words: Vec<_> = ancestors().filter_map(words_of).flatten().collect();
    for word in &words {
        let mut value = word.as_str();
        if word.starts_with('-') {
            (flag, value) = word.split_once('=').unwrap_or((word, ""));
        }
        match flag {
            "--settings" => found.extend(
                serde_json::from_str(value).ok().or_else(|| read_json(&folder.join(value))),
            ),
            "--disallowedTools" | "--disallowed-tools" => {
                let rules =
                    value.split_inclusive(')').flat_map(|part| part.split(',')).map(str::trim);
                let rules = rules.flat_map(|it| {
                    if it.contains('(') { vec![it] } else { it.split(' ').collect() }
                });
                found.push(json!({"permissions": {"deny": rules.collect::<Value>()}}));
            }
            _ => {}
        }
    }
    found
}

fn is_sandboxed(all: &[Value]) -> bool {
    all.iter().find_map(|settings| settings["sandbox"]["enabled"].as_bool()) == Some(true)
}

/// Whether Claude Code runs the agent's commands in its sandbox, in `folder`.
pub fn has_sandbox(settings: &Settings, folder: &Path) -> bool {
    is_sandboxed(&all_settings(settings, folder))
}

/// The host on which checks run. `None` with a sandbox, which no other program can enter.
pub(crate) fn confine(local: &Host, settings: &Settings, folder: &Path) -> Option<Host> {
    let all = all_settings(settings, folder);
    let rules = all.iter().flat_map(|settings| items(&settings["permissions"]["deny"]));
    let denied = rules.filter_map(|rule| rule.as_str().map(str::to_owned)).collect();
    (!is_sandboxed(&all)).then(|| local.with_process(UnlessDenied { local: local.clone(), denied }))
}

struct UnlessDenied {
    local: Host,
    denied: Vec<String>,
}

#[async_trait]
impl Process for UnlessDenied {
    async fn spawn(&self, command: &Command) -> Result<Box<dyn Child>, SpawnError> {
        let commands = text_core::shell::commands(&command.to_string()).unwrap_or_default();
        let lines = commands.iter().flat_map(|it| {
            (0..=it.wrappers.len())
                .map(|skipped| [&it.wrappers[skipped..], &it.words].concat().join(" "))
        });
        let lines: Vec<_> = lines.chain([command.to_string()]).collect();
        match self.denied.iter().find(|rule| lines.iter().any(|line| denies(rule, line))) {
            Some(rule) => Err(SpawnError::Refused(format!("Claude Code's settings deny {rule}"))),
            None => self.local.spawn(command).await,
        }
    }
}

/// A rule is `Bash`, or has a pattern in brackets in which `*` is anything and a last `:*` any arguments.
fn denies(rule: &str, line: &str) -> bool {
    let Some(pattern) = rule.strip_prefix("Bash(").and_then(|rest| rest.strip_suffix(')')) else {
        return rule == "Bash";
    };
    let start = pattern.strip_suffix(":*").or(pattern.strip_suffix(" *"));
    let parts: Vec<_> = start.unwrap_or(pattern).split('*').map(regex::escape).collect();
    let arguments = if start.is_some() { "( .*)?" } else { "" };
    text_core::Pattern::new(&format!("^{}{arguments}$", parts.join(".*")))
        .is_ok_and(|it| it.is_match(line))
}
