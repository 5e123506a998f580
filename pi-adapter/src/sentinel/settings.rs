//! Finding the configuration, and the user's consent to it.

use sentinel_core::{Config, ConfigError, Files, Workspace};
use serde_json::Value;

use super::binding::{NAME, Sentinel};
use crate::context::Context;
use crate::protocol::{Action, from_json, wire};

wire! {
    #[serde(tag = "type")]
    pub enum SentinelAction {
        /// The reply is a `Trust`.
        Trust,
        /// Runs the JavaScript configuration at this absolute path. The reply is a `Loaded`.
        Load { file: String },
        /// `text` replaces the earlier failures of `check` in what the model is shown.
        Cleared { check: String, #[cfg_attr(test, ts(type = "string"))] text: text_core::Redacted },
    }

    /// What the user has told Pi about the project.
    #[derive(Copy, PartialEq)]
    pub enum Trust { Trusted, Untrusted, NeverAsked }

    pub enum Loaded { Exported(Value), Failed(String) }
}

impl Sentinel {
    /// Reads the configuration afresh and finds the checks.
    pub async fn configure(&self) {
        let (mut config, refusal) = match self.load().await {
            Ok(config) => (config, None),
            Err(refusal) => (Config::default(), Some(refusal)),
        };
        config.redactor = self.context.redactor.clone();
        config.translated_messages = crate::environment::has_translated_messages();
        config.command = Some("/sentinel".into());
        match refusal {
            None => self.session.configure(config),
            Some(why) => self.session.refuse(config, why),
        }
    }

    async fn load(&self) -> Result<Config, ConfigError> {
        let project = self.session.workspace().project();
        let trust = from_json(self.ask(SentinelAction::Trust).await).unwrap_or(Trust::Untrusted);
        if trust == Trust::Untrusted {
            return Err(ConfigError::Untrusted);
        }
        let Some(file) = Config::file_in(project) else { return Ok(Config::default()) };
        // Pi can come to trust a project without asking, which must not overrule a no.
        let is_trusted = trust == Trust::Trusted && project.consent() != Some(false);
        // Trust in a subfolder says nothing about a file above it.
        let is_trusted = is_trusted && self.subfolder().file_name().is_none();
        if !is_trusted && !self.has_consent(file).await {
            return Err(ConfigError::Unapproved(file.to_owned()));
        }
        match Config::load(project) {
            Err(ConfigError::NeedsNode(_)) => self.run_config(file).await,
            loaded => loaded,
        }
    }

    async fn has_consent(&self, file: &str) -> bool {
        let project = self.session.workspace().project();
        if project.consent().is_some() || !self.context.session.has_ui {
            return project.consent() == Some(true);
        }
        let title = format!("Use this project's {file}?");
        let text =
            "It can run any command on your machine. Until it is approved, no checks run.".into();
        let Some(answer) = self.context.ask(Action::Confirm { title, text }).await.as_bool() else {
            return false;
        };
        // If the answer cannot be kept, the question is only asked again.
        let _ = project.set_consent(answer);
        answer
    }

    async fn run_config(&self, file: &str) -> Result<Config, ConfigError> {
        let text = self.session.workspace().read(file).unwrap_or_default();
        if let Some((_, config)) = self.loaded.borrow().as_ref().filter(|(known, _)| *known == text)
        {
            return Ok(config.clone());
        }
        self.permission.ask(file).await.map_err(|reason| ConfigError::invalid(file, reason))?;
        let path = self.session.workspace().root().join(file).to_string_lossy().into_owned();
        let config = match from_json(self.ask(SentinelAction::Load { file: path }).await) {
            Some(Loaded::Exported(value)) => Config::from_json(&value, file)?,
            Some(Loaded::Failed(problem)) => return Err(ConfigError::invalid(file, problem)),
            None => return Err(ConfigError::invalid(file, "it could not be loaded")),
        };
        self.loaded.replace(Some((text, config.clone())));
        Ok(config)
    }

    async fn ask(&self, action: SentinelAction) -> Value {
        self.context.ask(Context::for_engine(NAME, action)).await
    }
}

#[test]
fn typescript_is_current() {
    crate::typescript::check("sentinel-protocol.ts", declarations());
}
