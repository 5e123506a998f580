//! Monitors in Pi, and their settings.

mod binding;
mod remote;
mod settings;

pub(crate) use binding::engine;
pub use settings::{BrokenTrust, policy_from_env};
