//! Reading meaning into prompts, calls and results.

mod blame;
mod output;
mod prompt;
mod scope;
mod shell;
mod text;
mod tools;
mod verification;

pub(crate) use blame::blame;
pub(crate) use output::Printed;
pub(crate) use prompt::{is_correction, split_skill, task_type};
pub(crate) use text::{Project, excerpt, short_hash};
pub use tools::may_write;
pub(crate) use tools::{Intent, call, is_checking_tool, result};
pub(crate) use verification::{left_failing, outcome, wakes};
