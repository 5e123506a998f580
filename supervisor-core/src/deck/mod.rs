//! The engines on a host, driven by a [`Supervisor`](crate::Supervisor).

mod builder;
#[cfg(all(feature = "disk", unix))]
mod checkpoints;
mod commands;
mod config;
mod core;
mod effects;
mod gate;
mod hooks;
mod lookout;
mod own_runs;
#[cfg(all(feature = "disk", unix))]
pub mod per_hook;
mod permission;
mod polls;
mod probes;
mod resuming;
mod saving;
mod state;
mod tools;
mod turns;
mod waits;

pub use builder::Builder;
pub use commands::UserCommand;
pub use hooks::{Finish, Hooks, Turn};
pub use lookout::Ending;
pub use tools::ToolResult;
pub use turns::{Deck, Next, Report, Wait};
