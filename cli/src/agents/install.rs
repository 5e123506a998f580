//! `install` and `uninstall`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use hooks_adapter::{Agent, Scope, claude_settings, own_path};
use host_core::real::programs::on_path;
use serde_json::json;
use supervisor_core::Settings;

use super::settings_file::{SettingsFile, short_name};
use super::shell_prefix::{self, Earlier, Script};
use super::{AgentName, hook_entries, title};
use crate::failure::{Failure, Result};
use crate::output::{print, print_json};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    agent: AgentName,
    /// For this folder, in place of all your projects
    #[arg(long)]
    project: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// An agent's files of one scope.
struct Place {
    agent: Agent,
    settings: Settings,
    project: Option<PathBuf>,
    /// The first holds the hooks, and for Claude Code the last holds the shell prefix.
    files: Vec<SettingsFile>,
}

impl Arguments {
    pub fn install(self) -> Result {
        let mut place = self.open()?;
        let binary =
            own_path().ok_or(Failure::bad_input("this binary cannot find its own path"))?;
        let without = place.without_ours()?;
        // A project's file is shared with other machines.
        let is_shared = self.project && on_path("deckwatch").as_ref() == Some(&binary);
        let called = if is_shared { Path::new("deckwatch") } else { &binary };
        let agent = place.agent;
        place.files[0].edit(|root| hook_entries::add(agent, root, called))?;
        if agent == Agent::Claude {
            place.add_prefix(&binary)?;
        }

        let mut changed = Vec::new();
        for (file, without) in place.files.iter().zip(without) {
            changed.extend(file.save_installed(without)?.then_some(&*file.path));
        }
        let next = match agent {
            Agent::Claude => "Sessions that you start from now on are supervised.",
            Agent::Codex if self.project => {
                "Start Codex here, trust the folder, and approve the hooks when it asks, or with /hooks. Until then it skips them."
            }
            Agent::Codex => {
                "Start Codex and approve the hooks when it asks, or with /hooks. Until then it skips them."
            }
        };
        let done = if changed.is_empty() { "is already installed" } else { "is installed" };
        self.report(&format!("Deckwatch {done} for {}.", title(agent)), &changed, Some(next))
    }

    pub fn uninstall(self) -> Result {
        let place = self.open()?;
        let without = place.without_ours()?;
        let mut changed = Vec::new();
        for file in &without {
            changed.extend(file.save_uninstalled()?.then_some(&*file.path));
        }
        let script = place.our_script().filter(|script| script.0.exists());
        let mut next = None;
        if let Some(script) = script {
            script.write(None, &script.earlier())?;
            let path = script.0.display();
            next = Some(format!(
                "Open sessions still need {path}, which now only passes commands on. Delete it once they have ended."
            ));
        }
        let done = if changed.is_empty() { "was not installed" } else { "is uninstalled" };
        self.report(
            &format!("Deckwatch {done} for {}.", title(place.agent)),
            &changed,
            next.as_deref(),
        )
    }

    fn open(&self) -> Result<Place> {
        let (agent, settings) = (Agent::from(self.agent), Settings::from_env());
        let project = self.project.then(std::env::current_dir).transpose()?;
        let scope = project.as_deref().map_or(Scope::User, Scope::Project);
        let hooks = std::path::absolute(agent.hooks_file(&settings, scope).ok_or_else(no_home)?)?;
        // The prefix is a path of this machine, and a missing one fails every command.
        let local = (agent == Agent::Claude && self.project)
            .then(|| hooks.with_file_name("settings.local.json"));
        let state_home = settings.state_home()?;
        let files =
            [hooks].into_iter().chain(local).map(|path| SettingsFile::open(path, &state_home));
        Ok(Place { agent, files: files.collect::<Result<_>>()?, settings, project })
    }

    fn report(&self, summary: &str, changed: &[&Path], next: Option<&str>) -> Result {
        if self.json {
            let changed: Vec<_> = changed.iter().map(|path| path.to_string_lossy()).collect();
            print_json(
                &json!({"agent": Agent::from(self.agent).name(), "changed": changed, "next": next}),
            );
        } else {
            print(summary);
            changed.iter().for_each(|path| print(format!("Changed: {}", path.display())));
            next.into_iter().for_each(print);
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn no_home() -> Failure {
    Failure::bad_input("HOME must be set, to find the agent's settings")
}

impl Place {
    fn without_ours(&self) -> Result<Vec<SettingsFile>> {
        let take_out = |file: &SettingsFile| {
            let mut file = file.as_found();
            file.take_ours_out(|root, before| {
                hook_entries::remove(self.agent, root, before);
                shell_prefix::unset(root, before);
            })?;
            Ok(file)
        };
        self.files.iter().map(take_out).collect()
    }

    fn our_script(&self) -> Option<Script> {
        Script::named(shell_prefix::in_settings(&self.files.last()?.json())?)
    }

    fn add_prefix(&mut self, binary: &Path) -> Result<()> {
        let folder = std::path::absolute(
            self.agent.folder(&self.settings, Scope::User).ok_or_else(no_home)?,
        )?;
        let suffix = self.project.as_ref().map(|project| format!("-{}", short_name(project)));
        let script = Script::beside(&folder, &suffix.unwrap_or_default());
        let earlier = self.earlier_prefix();
        let Some(file) = self.files.last_mut() else { return Ok(()) };
        let prefix = script.0.to_str().filter(|path| !path.contains(" -"));
        let prefix = prefix.ok_or_else(|| {
            file.refuse(format!("Claude Code could not run {}", script.0.display()))
        })?;
        file.edit(|root| shell_prefix::set(root, prefix))?;
        script.write(Some(binary), &earlier)
    }

    fn earlier_prefix(&self) -> Earlier {
        let own = self.files.last().map(SettingsFile::json).unwrap_or_default();
        let own = shell_prefix::in_settings(&own);
        let mut earlier = match own.and_then(Script::named) {
            Some(ours) => ours.earlier(),
            None => Earlier { replaced: own.map(str::to_owned), overridden: None },
        };
        let wider =
            self.project.iter().flat_map(|project| claude_settings(&self.settings, project));
        let wider =
            wider.filter_map(|settings| shell_prefix::in_settings(&settings).map(str::to_owned));
        // Another script of ours stands for the prefix that it calls.
        let users = |prefix: String| match Script::named(&prefix).map(|ours| ours.earlier()) {
            Some(Earlier { replaced, overridden }) => replaced.or(overridden),
            None => Some(prefix),
        };
        earlier.overridden = wider
            .chain(std::env::var(shell_prefix::VARIABLE))
            .find_map(users)
            .or(earlier.overridden);
        earlier
    }
}
