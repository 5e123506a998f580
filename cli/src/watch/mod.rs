//! The commands of the watch engine.

#[derive(Debug, clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self) -> crate::failure::Result {
        match self {}
    }
}
