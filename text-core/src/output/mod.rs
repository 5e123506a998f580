//! What a line of a tool's output says. Each engine draws its own conclusions.
//!
//! ```
//! use text_core::output::{self, Cause, Shape, Tally};
//!
//! assert_eq!(output::shape("not ok 2 - rounds"), Shape::Failed);
//! assert_eq!(output::test_name("not ok 2 - cart > rounds"), "cart > rounds");
//! assert_eq!(output::steady("<Cart at 0x7f3a9c2e1b50> in cart.py:12"), "<Cart > in cart.py");
//!
//! let outage = output::causes("Error: connect ECONNREFUSED 127.0.0.1:5432").next();
//! assert_eq!(outage.map(|sign| sign.cause), Some(Cause::Unreachable));
//!
//! let tally: Tally = ["..F", "1 failed, 2 passed in 0.03s"].into_iter().collect();
//! assert_eq!(tally.tests().map(|tests| (tests.passed, tests.failed)), Some((2, 1)));
//! ```

mod cause;
mod level;
mod names;
mod plan;
mod shape;
mod skeleton;
mod steady;
mod tally;
mod verdicts;
mod words;

pub use cause::{Cause, Sign, Wording, causes};
pub use level::{Level, level};
pub use names::{is_foreign, line_number_in, nameless, own_name, place_in, test_group, test_name};
pub use plan::{begins_a_step, planned_tests};
pub use shape::{Shape, shape, split_label};
pub use skeleton::Skeleton;
pub use steady::{steady, template, timeless};
pub use tally::{Counts, Tally};
pub use verdicts::{
    FailedTests, counts_failures, counts_successes, failed_tests, has_pass_mark, is_all_clear,
};
pub use words::{Tone, compares, is_alarming, tone};

/// The pattern of a file's name with an extension.
macro_rules! file_name {
    () => {
        r#"(?:[A-Z]:|file:)?[^\s:()\[\]'"]*\.[A-Za-z][\w+]{0,9}"#
    };
}
use file_name;
