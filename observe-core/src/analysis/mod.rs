//! Reading meaning into prompts, calls and results.

mod output;
mod prompt;
mod shell;
mod text;
mod tools;
mod verification;

pub(crate) use prompt::{is_correction, split_skill, task_type};
pub(crate) use text::{Project, excerpt, short_hash};
#[cfg(feature = "scan")]
pub(crate) use tools::is_opaque;
pub(crate) use tools::{Intent, call, result};
pub(crate) use verification::{left_failing, outcome};

/// A regular expression over ASCII that ignores case, white space and `#` comments, compiled on first use.
macro_rules! pattern {
    ($source:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::bytes::Regex> = std::sync::LazyLock::new(|| {
            regex::bytes::Regex::new(concat!("(?imx-u)", $source)).expect("a fixed pattern")
        });
        &*PATTERN
    }};
}
pub(crate) use pattern;
