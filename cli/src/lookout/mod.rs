//! The commands of the lookout.

mod passthrough;
mod replay;
mod run;

pub use run::as_shell_prefix;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Run a command, and stop it if it is stuck
    #[command(
        after_help = "Exit status: the command's; 123 if it was stopped; 124 if it timed out."
    )]
    Run(run::Arguments),
    /// Show at once what `run` would do with an asciicast recording
    Replay(replay::Arguments),
}

impl Command {
    pub fn run(self) -> crate::failure::Result {
        match self {
            Self::Run(arguments) => arguments.run(),
            Self::Replay(arguments) => arguments.run(),
        }
    }
}

/// Settings with the command line's hint on rerunning.
fn config(purpose: Option<String>, stdin: lookout_core::Stdin) -> lookout_core::Config {
    let mut config = lookout_core::Config::default();
    config.rerun_hint =
        "To collect the full output anyway, run the command without `deckwatch run`.".into();
    (config.purpose, config.stdin) = (purpose, stdin);
    config
}
