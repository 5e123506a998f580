//! Whether Claude Code or Codex calls our hooks.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use hooks_adapter::{Agent, Scope, claude_settings, has_sandbox, items, read_json};
use host_core::real::programs::on_path;
use rustix::fs::{Access, access};
use sentinel_core::Project;
use serde_json::Value;
use supervisor_core::{Engine, Settings, per_hook};

use super::{Finding, fault};
use crate::agents::shell_prefix::{self, Script};
use crate::agents::title;

const PLUGIN: &str = "deckwatch@deckwatch";

/// One of our entries in a settings file.
struct Entry {
    event: &'static str,
    binary: PathBuf,
    /// Under which Codex keeps the user's approval.
    key: String,
}

pub(super) fn examine(agent: Agent, settings: &Settings, folder: &Path) -> Finding {
    let mut finding = Finding {
        name: agent.name(),
        title: title(agent),
        is_found: on_path(agent.name()).is_some()
            || agent.folder(settings, Scope::User).is_some_and(|it| it.is_dir()),
        how_to_install: format!("run `deckwatch install {}`", agent.name()),
        ..Finding::default()
    };
    let mut entries = Vec::new();
    let mut files: Vec<_> = [Scope::User, Scope::Project(folder)]
        .iter()
        .filter_map(|it| agent.hooks_file(settings, *it))
        .collect();
    files.dedup();
    for file in files {
        entries.extend(entries_in(agent, &file, &mut finding));
    }
    let is_plugin = match agent {
        Agent::Claude => examine_claude(settings, folder, !entries.is_empty(), &mut finding),
        Agent::Codex => examine_codex(settings, &entries, &mut finding),
    };
    if entries.is_empty() && !is_plugin {
        return finding;
    }

    let is_missing =
        |(event, _): &(&str, u64)| !is_plugin && entries.iter().all(|it| it.event != *event);
    let missing: Vec<_> =
        agent.events().into_iter().filter(is_missing).map(|(event, _)| event).collect();
    if !missing.is_empty() {
        finding.faults.push(fault(
            format!("there is no hook for {}", missing.join(", ")),
            &finding.how_to_install,
        ));
    }
    let of_plugin = is_plugin.then(|| PathBuf::from("deckwatch"));
    let binaries: BTreeSet<_> =
        entries.into_iter().map(|entry| entry.binary).chain(of_plugin).collect();
    for binary in binaries.iter().filter(|binary| !answers_hooks(binary)) {
        let problem = format!("the hooks call {}, which is missing or too old", binary.display());
        finding.faults.push(fault(problem, &finding.how_to_install));
    }
    if finding.faults.is_empty() {
        finding.engines.extend([Engine::Watch, Engine::Sentinel]);
    }
    let project = settings
        .state_home()
        .ok()
        .and_then(|state| Project::find(folder, state, settings.home().as_deref()).ok());
    if let Some(name) = project.as_ref().and_then(per_hook::unapproved_config) {
        let problem =
            format!("no checks run here, since {name} has not been approved as it is now");
        finding
            .faults
            .push(fault(problem, "read it, and send the agent the prompt :sentinel approve"));
    }
    finding
}

fn entries_in(agent: Agent, file: &Path, finding: &mut Finding) -> Vec<Entry> {
    let Some(json) = read_json(file) else {
        if std::fs::read(file).is_ok_and(|bytes| !bytes.trim_ascii().is_empty()) {
            let problem = format!("{} is not valid JSON, so its hooks do not run", file.display());
            finding
                .faults
                .push(fault(problem, format!("{}, which names the line", finding.how_to_install)));
        }
        return Vec::new();
    };
    let mut entries = Vec::new();
    for (event, _) in agent.events() {
        for (group_at, group) in items(&json["hooks"][event]).enumerate() {
            for (at, entry) in items(&group["hooks"]).enumerate() {
                let key = format!("{}:{}:{group_at}:{at}", file.display(), snake_case(event));
                entries.extend(agent.our_binary(entry).map(|binary| Entry { event, binary, key }));
            }
        }
    }
    let is_unknown =
        |key: &&String| agent == Agent::Codex && !["hooks", "description"].contains(&key.as_str());
    if let Some(key) = json
        .as_object()
        .and_then(|keys| keys.keys().find(is_unknown))
        .filter(|_| !entries.is_empty())
    {
        finding.faults.push(fault(
            format!("Codex ignores {}, for its key `{key}`", file.display()),
            "remove that key",
        ));
    }
    entries
}

fn snake_case(name: &str) -> String {
    let letters = name
        .chars()
        .flat_map(|it| it.is_uppercase().then_some('_').into_iter().chain(it.to_lowercase()));
    letters.skip(1).collect()
}

/// A project's settings can name any program, so one inside it is not started.
fn answers_hooks(binary: &Path) -> bool {
    let found = if binary.is_absolute() {
        Some(binary.to_owned())
    } else {
        binary.to_str().and_then(on_path)
    };
    let Some(binary) = found.and_then(|it| it.canonicalize().ok()) else { return false };
    let is_projects = std::env::current_dir().is_ok_and(|here| binary.starts_with(here));
    let asked = || std::process::Command::new(&binary).args(["hook", "--help"]).output();
    is_projects || asked().is_ok_and(|output| output.status.success())
}

/// Gives whether the plugin is on.
fn examine_claude(
    settings: &Settings,
    folder: &Path,
    has_hooks: bool,
    finding: &mut Finding,
) -> bool {
    let all = claude_settings(settings, folder);
    let flag =
        |pick: fn(&Value) -> &Value| all.iter().find_map(|it| pick(it).as_bool()) == Some(true);
    let is_plugin = flag(|it| &it["enabledPlugins"][PLUGIN]);
    for (name, is_set) in [
        ("disableAllHooks", flag(|it| &it["disableAllHooks"])),
        ("allowManagedHooksOnly", flag(|it| &it["allowManagedHooksOnly"])),
    ] {
        if is_set && (has_hooks || is_plugin) {
            finding.faults.push(fault(
                format!("`{name}` keeps the hooks from running"),
                "remove it from the settings",
            ));
        }
    }
    match all.iter().find_map(shell_prefix::in_settings).and_then(Script::named) {
        Some(Script(path)) if access(&path, Access::EXEC_OK).is_err() => {
            let problem = format!(
                "every command fails, since the shell prefix {} cannot be run",
                path.display()
            );
            finding.faults.push(fault(problem, &finding.how_to_install));
        }
        Some(_) => finding.engines.push(Engine::Lookout),
        None if has_hooks || is_plugin => {
            finding.notes.push(format!(
                "The lookout is off, since the shell prefix is not ours. To turn it on, {}.",
                finding.how_to_install
            ));
        }
        None => {}
    }
    if (has_hooks || is_plugin) && has_sandbox(settings, folder) {
        finding
            .notes
            .push("Its sandbox is on, so the agent is asked to run the checks itself.".into());
    }
    is_plugin
}

/// Gives whether the plugin is on.
fn examine_codex(settings: &Settings, entries: &[Entry], finding: &mut Finding) -> bool {
    let file = Agent::Codex.folder(settings, Scope::User).map(|folder| folder.join("config.toml"));
    let text = file.and_then(|file| std::fs::read_to_string(file).ok()).unwrap_or_default();
    let config: Value = toml::from_str(&text).unwrap_or_default();
    let is_plugin = config["plugins"][PLUGIN]["enabled"] == true;
    if entries.is_empty() && !is_plugin {
        return false;
    }
    let states = &config["hooks"]["state"];
    let is_approved =
        |state: &Value| state["trusted_hash"].is_string() && state["enabled"] != false;
    let mut of_plugin =
        states.as_object().into_iter().flatten().filter(|(key, _)| key.starts_with(PLUGIN));
    if !entries.iter().all(|entry| is_approved(&states[&entry.key]))
        || is_plugin && !of_plugin.any(|(_, it)| is_approved(it))
    {
        finding.faults.push(fault(
            "Codex skips the hooks, since they are not approved",
            "start Codex and approve them, with /hooks",
        ));
    }
    if config["features"]["hooks"] == false {
        finding
            .faults
            .push(fault("`features.hooks` is off in Codex's config.toml", "remove that line"));
    }
    finding
        .notes
        .push("The lookout sees the commands that the agent starts with `deckwatch run`.".into());
    is_plugin
}
