//! Watches in Pi, and their settings.

mod binding;
pub(crate) mod courier;
mod overseer;
mod permission;
mod settings;

pub(crate) use binding::engine;
pub use settings::{config_from_env, guard_from_env};
