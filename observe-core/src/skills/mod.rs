//! Skills: which were used in a run, and making new ones from its lessons.

mod create;
mod lesson;
mod templates;
mod usage;

pub use create::SkillError;
pub use lesson::{Lesson, Standing};
pub use usage::Skill;
pub(crate) use usage::uses;
