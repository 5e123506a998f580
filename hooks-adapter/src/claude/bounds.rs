//! What Claude Code's settings allow the agent's commands, and so the checks.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use host_core::real::programs::{ancestors, words_of};
use host_core::{Child, Command, Host, Process, SpawnError, async_trait};
use serde_json::{Value, json};
use supervisor_core::Settings;

use crate::agent::{items, read_json};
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
    let is_claude = |word: &String| word.contains("claude") && !word.contains(" hook ");
    let lines = ancestors().map(|process| words_of(&process));
    let words: Vec<_> = lines.filter(|it| it.iter().take(2).any(is_claude)).flatten().collect();
    let mut has_shell = None;
    let (mut found, mut flag) = (Vec::new(), "");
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
            "--tools" => {
                let names_shell = value.split([',', ' ']).any(|it| it == "Bash" || it == "default");
                has_shell = Some(names_shell || has_shell == Some(true));
            }
            _ => {}
        }
    }
    if has_shell == Some(false) {
        found.push(json!({"permissions": {"deny": ["Bash"]}}));
    }
    found
}

fn is_sandboxed(all: &[Value]) -> bool {
    all.iter().find_map(|settings| settings["sandbox"]["enabled"].as_bool()) == Some(true)
}

/// Whether Claude Code runs the agent's commands in its sandbox, in `folder`.
pub fn has_sandbox(settings: &Settings, folder: &Path) -> bool {
    folders_with_a_say(folder).iter().any(|it| is_sandboxed(&all_settings(settings, it)))
}

/// In a subfolder or a work tree, Claude Code also follows the settings of the checkouts around it.
fn folders_with_a_say(folder: &Path) -> BTreeSet<PathBuf> {
    let main_checkout = |checkout: &Path| {
        let link = std::fs::read_to_string(checkout.join(".git")).ok()?;
        let store = checkout.join(link.strip_prefix("gitdir:")?.trim());
        Some(store.ancestors().find(|it| it.ends_with(".git"))?.parent()?.to_owned())
    };
    let checkouts = || folder.ancestors().filter(|it| it.join(".git").exists());
    let started_in = std::env::var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from);
    let around = checkouts().map(Path::to_owned).chain(checkouts().filter_map(main_checkout));
    around.chain(started_in).chain([folder.to_owned()]).collect()
}

/// The host on which checks run. `None` with a sandbox, which no other program can enter.
pub(crate) fn confine(local: &Host, settings: &Settings, folder: &Path) -> Option<Host> {
    let all: Vec<_> =
        folders_with_a_say(folder).iter().map(|it| all_settings(settings, it)).collect();
    let permissions = all.iter().flatten().map(|settings| &settings["permissions"]);
    // A hook has no way to ask.
    let rules = permissions.flat_map(|it| items(&it["deny"]).chain(items(&it["ask"])));
    let denied = rules.filter_map(|rule| rule.as_str().map(str::to_owned)).collect();
    let is_free = !all.iter().any(|it| is_sandboxed(it));
    is_free.then(|| local.with_process(UnlessDenied { local: local.clone(), denied }))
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
            Some(rule) => Err(SpawnError::Refused(format!(
                "Claude Code's settings deny {rule}, or leave it to the user"
            ))),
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
