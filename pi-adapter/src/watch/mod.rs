//! Watches in Pi, and their settings.

mod settings;

pub use settings::{config_from_env, guard_from_env};

pub(crate) fn engine() -> Option<crate::binding::Engine> {
    None
}
