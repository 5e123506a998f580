//! The commands that connect Deckwatch to Claude Code and Codex.

mod doctor;
pub mod hook;
mod hook_entries;
mod install;
mod settings_file;
mod shell_prefix;

use std::ffi::OsString;
use std::process::ExitCode;

use hooks_adapter::Agent;

use crate::failure::Result;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Have Claude Code or Codex supervised, through its hooks
    Install(install::Arguments),
    /// Remove Deckwatch's hooks from Claude Code or Codex
    Uninstall(install::Arguments),
    /// Show what is on for Pi, Claude Code and Codex, and what to do about each fault
    #[command(after_help = "Exit status: 0; 1 if something is wrong.")]
    Doctor {
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Answer the hook event on standard input. The agent calls this
    #[command(after_help = "Exit status: always 0.")]
    Hook { agent: AgentName },
    /// Run a command of Claude Code's under the lookout. Without one, only succeed
    #[command(hide = true)]
    ShellPrefix {
        #[arg(last = true)]
        words: Vec<OsString>,
    },
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum AgentName {
    Claude,
    Codex,
}

impl From<AgentName> for Agent {
    fn from(name: AgentName) -> Self {
        match name {
            AgentName::Claude => Self::Claude,
            AgentName::Codex => Self::Codex,
        }
    }
}

fn title(agent: Agent) -> &'static str {
    match agent {
        Agent::Claude => "Claude Code",
        Agent::Codex => "Codex",
    }
}

impl Command {
    pub fn run(self) -> Result {
        match self {
            Self::Install(arguments) => arguments.install(),
            Self::Uninstall(arguments) => arguments.uninstall(),
            Self::Doctor { json } => doctor::run(json),
            // It is answered before the arguments are parsed, and is here for the help.
            Self::Hook { .. } => Ok(ExitCode::SUCCESS),
            Self::ShellPrefix { words } => shell_prefix::run(&words),
        }
    }
}
