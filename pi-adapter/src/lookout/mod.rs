//! The lookout in Pi, and its settings.

mod binding;
mod remote;
mod settings;

pub(crate) use binding::engine;
pub use settings::{ChosenJudge, judge_from_env};
