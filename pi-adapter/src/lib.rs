//! Binds the Deckwatch engines to the Pi coding agent.

pub mod environment;
pub mod lookout;
pub mod monitor;
pub mod observe;
pub mod sentinel;
pub mod watch;
