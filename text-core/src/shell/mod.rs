//! What a Bash script would run, found without running it.
//!
//! [`commands`] looks through lists, pipes, compound commands, substitutions, functions, wrappers
//! such as `env` and `timeout`, and scripts given to `sh -c` or `eval`:
//!
//! ```
//! use text_core::shell::{Status, Target, commands};
//!
//! let found = commands("cd web && CI=1 timeout 60 npm test 2>&1 | tail -3")?;
//! assert_eq!(found[1].words, ["npm", "test"]);
//! assert_eq!(found[1].status, Status::Piped);
//! assert_eq!(found[1].stream(2), Target::Pipe);
//! assert_eq!((found[2].program(), found[2].status), ("tail", Status::Reported));
//! # Ok::<(), text_core::shell::ShellError>(())
//! ```

mod call;
mod expand;
mod grammar;
mod redirect;
mod rounds;
mod scanner;
mod syntax;
mod walk;
mod words;
mod wrappers;

use std::time::Duration;

pub use redirect::{Redirection, Target};
pub use rounds::Rounds;

/// A program or built-in that a script runs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SimpleCommand {
    /// Its name and arguments; never empty. Quotes, assignments, redirections and wrappers are
    /// gone, and redirections on their own belong to `:`. A variable that the script itself set is replaced;
    /// other expansions stay as written.
    pub words: Vec<String>,
    /// The wrappers around it, outermost first, such as `sudo`, `timeout`, `npx` or `bash`.
    pub wrappers: Vec<String>,
    /// Its redirections and pipes, after those of whatever it is inside.
    pub redirections: Vec<Redirection>,
    /// Its statement's number. Outside loops, a `;`, a `&` or a new line begins another.
    pub statement: usize,
    /// Whether it comes after `||`, or on a branch of `if` or `case`.
    pub on_branch: bool,
    /// Whether its failure shows in the script's exit status.
    pub status: Status,
    /// Whether the script can end without waiting for it.
    pub background: bool,
    /// The shortest `timeout` around it.
    pub time_limit: Option<Duration>,
    /// The outermost loop that waits for it on each round.
    pub in_loop: Option<Loop>,
}

/// A `for`, `while`, `until` or `select` loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Loop {
    /// The shortest `timeout` around the whole loop.
    pub time_limit: Option<Duration>,
    /// The rounds of the innermost loop around the command, which may be this one.
    pub rounds: Rounds,
}

/// What becomes of a command's exit status. `set -e` and `set -o pipefail` are taken into account.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// If the command fails, so does the script.
    #[default]
    Reported,
    /// A later stage of a pipeline hides it.
    Piped,
    /// Something else hides it: `;`, `||`, `&`, `!`, a condition or a substitution.
    Ignored,
}

/// Why a script was not read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ShellError {
    /// It is over 256 KiB, 20,000 words or 48 levels of nesting.
    #[error("the script is too large or too deeply nested")]
    TooLarge,
    /// It is not valid Bash.
    #[error("the script is not valid Bash: expected {0}")]
    Expected(&'static str),
}

impl SimpleCommand {
    /// Its name without a folder: `sleep` for `/bin/sleep`.
    pub fn program(&self) -> &str {
        self.words.first().map_or("", |name| base_name(name))
    }

    /// The words after its name.
    pub fn args(&self) -> &[String] {
        self.words.get(1..).unwrap_or_default()
    }
}

/// The simple commands of `script`, on every branch, in the order that they would start.
pub fn commands(script: &str) -> Result<Vec<SimpleCommand>, ShellError> {
    walk::Walker::run(script)
}

/// A length of time as `sleep` and `timeout` read it: `90`, `1.5m`, `2h`, `1d` or `infinity`.
pub fn duration(word: &str) -> Option<Duration> {
    let units = [('s', 1.0), ('m', 60.0), ('h', 3600.0), ('d', 86_400.0)];
    let with_unit = |&(suffix, unit)| Some((word.strip_suffix::<char>(suffix)?, unit));
    let (number, unit) = units.iter().find_map(with_unit).unwrap_or((word, 1.0));
    let seconds = number.parse::<f64>().ok().filter(|number| *number >= 0.0)? * unit;
    Some(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}

pub(crate) fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
