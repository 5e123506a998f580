//! The commands of the sentinel engine.

mod checkpoints;
mod diff;
mod gate;
mod init;
mod progress;

use std::ffi::OsString;

use sentinel_core::{Config, Project, checkpoint};
use supervisor_core::Settings;

use crate::failure::Result;
use crate::output::warn;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Show the project's checks, and why each is there
    Checks {
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Write the detected checks to sentinel.config.toml, for you to edit
    Init {
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Run the project's checks and show the lines that matter
    Verify(gate::Verify),
    /// Show the failures that have been accepted
    Known {
        /// Forget them, so that they fail the checks again
        #[arg(long)]
        clear: bool,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Cut a failed check's output, read from standard input, to the lines that matter
    Prune(gate::Prune),
    /// Run a command so that its changes to this folder can be rewound
    Checkpoint {
        /// The program and its arguments
        #[arg(required = true, trailing_var_arg = true, value_name = "CMD")]
        command: Vec<OsString>,
    },
    /// Show what a run changed, as a patch that `git apply` takes
    Diff(diff::Diff),
    /// Put the files that a run changed back as they were
    Rewind(checkpoints::Rewind),
}

impl Command {
    pub fn run(self) -> Result {
        match self {
            Self::Checks { json } => gate::checks(json),
            Self::Init { json } => init::init(json),
            Self::Verify(verify) => gate::verify(verify),
            Self::Known { clear, json } => gate::known(clear, json),
            Self::Prune(prune) => prune.run(),
            Self::Checkpoint { command } => checkpoints::checkpoint(&command),
            Self::Diff(diff) => diff.run(),
            Self::Rewind(rewind) => rewind.run(),
        }
    }
}

/// The project that the current folder is in.
fn project() -> Result<Project> {
    let state_home = Settings::from_env().state_home()?;
    let project = Project::find(".", state_home, std::env::home_dir().as_deref())?;
    if std::env::current_dir().is_ok_and(|folder| folder != project.root()) {
        warn(format!("using the project in {}", project.root().display()));
    }
    Ok(project)
}

fn store_config(project: &Project) -> checkpoint::Config {
    let mut config = checkpoint::Config::default();
    config.home = std::env::home_dir();
    match Config::load(project) {
        Ok(settings) => config.following(&settings),
        // The safety net does not wait on a sound configuration, but must then discard nothing early.
        Err(_) => {
            config.retention = usize::MAX;
            config
        }
    }
}
