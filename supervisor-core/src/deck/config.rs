//! Finding the project's configuration, and the user's consent to it.

use std::time::Duration;

use host_core::Command;
use sentinel_core::{Config, ConfigError, Workspace};
use serde::Deserialize;
use serde_json::Value;

use super::core::Core;
use super::permission::AGENT_WAITS;
use crate::{Engine, Trust};

const LOADER: &str = include_str!("load-config.mjs");
const LOAD_LIMIT: Duration = Duration::from_secs(20);
const MAX_EXPORT_BYTES: usize = 512 * 1024;

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Loaded {
    Exported(Value),
    Failed(String),
}

/// For a session that only tells the trace what has changed, and gives up on a large tree.
fn scans_only() -> Config {
    let mut config = Config::default();
    (config.after_edit, config.before_done) = (Some(Vec::new()), Some(Vec::new()));
    (config.max_checkpoint_files, config.max_checkpoint_bytes) = (Some(20_000), Some(200 << 20));
    config.checkpoints = false;
    config
}

impl Core {
    /// Reads the configuration afresh and finds the checks.
    pub async fn configure(&self) {
        let Some((engine, session)) = &self.files else { return };
        if *engine == Engine::Observe {
            return session.configure(scans_only());
        }
        match self.load(session.workspace()).await {
            Ok(config) => session.configure(self.complete(config)),
            Err(why) => session.refuse(self.complete(Config::default()), why),
        }
    }

    /// A project's `config`, with what the host and the variables add to it.
    pub fn complete(&self, mut config: Config) -> Config {
        config.command = self.command_named("sentinel");
        self.settings.sentinel(config)
    }

    async fn load(&self, project: &dyn Workspace) -> Result<Config, ConfigError> {
        let trust = self.harness.trust().await;
        if trust == Trust::Untrusted {
            return Err(ConfigError::Untrusted);
        }
        if let Some(config) = &self.checks {
            return config.clone();
        }
        let Some(file) = Config::file_in(project) else { return Ok(Config::default()) };
        // Trust in a subfolder says nothing about a file above it.
        let is_trusted = trust == Trust::Trusted && self.subfolder().file_name().is_none();
        // A host can come to trust a project without asking, which must not overrule a no.
        let consent = match project.consent() {
            None if !is_trusted => self.ask_consent(project, file).await,
            stored => stored.unwrap_or(true),
        };
        if !consent {
            return Err(ConfigError::Unapproved(file.to_owned()));
        }
        match (Config::load(project), &self.abilities.node) {
            (Err(ConfigError::NeedsNode(_)), Some(node)) => {
                let path = project.root().join(file).to_string_lossy().into_owned();
                let load = Command::exec(
                    node,
                    ["--no-warnings", "--input-type=module", "--eval", LOADER, &path],
                );
                self.run_config(project, file, load.cwd(&self.folder)).await
            }
            (loaded, _) => loaded,
        }
    }

    async fn ask_consent(&self, project: &dyn Workspace, file: &str) -> bool {
        let title = format!("Use this project's {file}?");
        let text = "It can run any command on your machine. Until it is approved, no checks run.";
        let answer = self.confirm(&title, text, AGENT_WAITS).await;
        // If the answer cannot be kept, the question is only asked again.
        let _ = answer.map(|given| project.set_consent(given));
        answer == Some(true)
    }

    /// In a process of its own, where it can neither hang nor crash the host.
    async fn run_config(
        &self,
        project: &dyn Workspace,
        file: &str,
        load: Command,
    ) -> Result<Config, ConfigError> {
        let (text, invalid) =
            (project.read(file).unwrap_or_default(), |problem| ConfigError::invalid(file, problem));
        if let Some((_, config)) =
            self.state.lock().gate.loaded.as_ref().filter(|(known, _)| *known == text)
        {
            return Ok(config.clone());
        }
        self.may_run_checks(file).await.map_err(invalid)?;
        let output = self.host.output(&load, LOAD_LIMIT, MAX_EXPORT_BYTES).await;
        let output = output.map_err(|error| invalid(error.to_string()))?;
        // The configuration may print too, so the result is the last line.
        let result = output.stdout.rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
        let config = match serde_json::from_slice(result) {
            Ok(Loaded::Exported(value)) => Config::from_json(&value, file)?,
            Ok(Loaded::Failed(problem)) => return Err(invalid(problem)),
            Err(_) if output.timed_out => {
                return Err(invalid(format!("loading it took over {} s", LOAD_LIMIT.as_secs())));
            }
            Err(_) => return Err(invalid(format!("loading it ended early, with {}", output.exit))),
        };
        self.state.lock().gate.loaded = Some((text, config.clone()));
        Ok(config)
    }
}
