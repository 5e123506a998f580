//! The commands of the lookout engine.

#[derive(Debug, clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self) -> crate::failure::Result {
        match self {}
    }
}
