//! Which runs a command reads.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use observe_core::{Agent, History};
use supervisor_core::Settings;

use crate::failure::Result;

#[derive(Debug, clap::Args)]
pub struct Sources {
    /// Session files, run stores or folders of them [default: those of Pi, Claude Code and Codex]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Only this agent's runs
    #[arg(long, value_parser = agent())]
    agent: Option<Agent>,
}

fn agent() -> impl TypedValueParser<Value = Agent> {
    let named =
        |name: String| Agent::ALL.into_iter().find(|it| it.as_str() == name).ok_or("no such agent");
    PossibleValuesParser::new(Agent::ALL.map(Agent::as_str)).try_map(named)
}

impl Sources {
    pub fn read(self) -> Result<History> {
        let settings = Settings::from_env();
        let mut history = if self.paths.is_empty() {
            let usual = settings.history_paths(&std::env::current_dir()?);
            let mut history = History::new(usual, settings.observe());
            history.refresh();
            history
        } else {
            History::open(self.paths, settings.observe())?
        };
        self.agent.into_iter().for_each(|agent| history.keep_only(agent));
        Ok(history)
    }
}
