//! The commands of the observe engine.

#[derive(Debug, clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self) -> crate::failure::Result {
        match self {}
    }
}
