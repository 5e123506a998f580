//! Observe in Pi: recording each run from the transcript, its card, and the commands. Nothing here
//! reaches the model.

mod commands;
mod recorder;

pub use commands::{COMMANDS, Observe};
pub use recorder::Recorder;
