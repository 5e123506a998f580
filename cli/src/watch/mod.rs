//! The commands of the watch engine.

mod guard;
mod ready;
pub mod spec;
mod wait;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Wait for a port, a URL, a file or a command, or for any condition on one
    #[command(after_help = wait::HELP)]
    Wait(wait::Arguments),
    /// Say whether a shell command would hold up an agent's turn
    #[command(after_help = "Exit status: 0 if it is allowed; 1 if it is blocked.")]
    Guard(guard::Arguments),
}

impl Command {
    pub fn run(self) -> crate::failure::Result {
        match self {
            Self::Wait(arguments) => arguments.run(),
            Self::Guard(arguments) => arguments.run(),
        }
    }
}
