//! The lookout in Pi, and its settings.

mod settings;

pub use settings::{ChosenJudge, judge_from_env};
