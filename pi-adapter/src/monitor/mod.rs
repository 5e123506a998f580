//! Monitors in Pi, and their settings.

mod settings;

pub use settings::policy_from_env;

pub(crate) fn engine() -> Option<crate::binding::Engine> {
    None
}
