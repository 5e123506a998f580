//! From a failed check's output to the lines that matter, and whether the code is at fault.
//!
//! Lines get a shape, shapes are split into one block for each failure, and the blocks share the
//! lines allowed. Memory is bounded and time is linear.

mod block;
mod fingerprint;
mod found;
mod go;
mod kind;
mod select;
mod shape;
mod split;

use std::fmt;

use host_core::Exit;
use regex::{Regex, RegexSet};
use text_core::{LineSplitter, RedactStream, Redacted};

pub use fingerprint::{Failures, Fingerprint};
pub use kind::Kind;

use crate::Config;
use split::Splitter;

/// A token counts as this many characters.
const CHARS_PER_TOKEN: usize = 4;

/// What is left of a failed check's output.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pruned {
    /// Whose fault it is.
    pub kind: Kind,
    /// The lines that matter, in their original order and without secrets.
    pub text: String,
    /// The separate failures; `None` if the output could not be split into any.
    pub failures: Option<Failures>,
}

/// Reads a check's output as it comes.
///
/// ```
/// use sentinel_core::{Config, Exit, Kind, Pruner};
///
/// let mut pruner = Pruner::new(&Config::default());
/// pruner.push(b"ok 1 - adds\nnot ok 2 - rounds\n  expected: 3\n  actual: 2\nok 3 - sums\n");
/// let pruned = pruner.finish("npm test", Exit::Code(1));
/// assert_eq!(pruned.text, "not ok 2 - rounds\n  expected: 3\n  actual: 2");
/// assert_eq!(pruned.kind, Kind::Code);
/// ```
pub struct Pruner {
    lines: LineSplitter,
    redaction: RedactStream,
    splitter: Splitter,
    caps: select::Caps,
    changed: Vec<String>,
    known: Vec<Fingerprint>,
}

impl Pruner {
    /// A pruner with the caps and the redactor of `config`.
    pub fn new(config: &Config) -> Self {
        let chars = config.max_output_tokens.saturating_mul(CHARS_PER_TOKEN);
        Self {
            lines: LineSplitter::new(),
            redaction: config.redactor.stream(),
            splitter: Splitter::default(),
            caps: select::Caps { lines: config.max_trace_lines, chars },
            changed: Vec::new(),
            known: Vec::new(),
        }
    }

    /// When not all failures fit, those that mention one of `files` go first.
    #[must_use]
    pub fn favour(mut self, files: impl IntoIterator<Item = String>) -> Self {
        const MAX_FILES: usize = 50;
        self.changed = files.into_iter().take(MAX_FILES).collect();
        self
    }

    /// Leaves these accepted failures out of the text and of the blame.
    #[must_use]
    pub(crate) fn passing_over(mut self, known: Vec<Fingerprint>) -> Self {
        self.known = known;
        self
    }

    /// Reads more output.
    pub fn push(&mut self, bytes: &[u8]) {
        self.push_and_log(bytes, &mut |_| {});
    }

    /// Like [`push`](Self::push), and gives each whole line to `log` without its secrets.
    pub(crate) fn push_and_log(&mut self, bytes: &[u8], log: &mut dyn FnMut(&Redacted)) {
        self.lines.push(bytes, |line| {
            let redacted = self.redaction.clean(line);
            log(&redacted);
            self.splitter.push(line, &redacted);
        });
    }

    /// Ends the output of `command`.
    pub fn finish(self, command: &str, exit: Exit) -> Pruned {
        self.finish_and_log(command, exit, &mut |_| {})
    }

    pub(crate) fn finish_and_log(
        mut self,
        command: &str,
        exit: Exit,
        log: &mut dyn FnMut(&Redacted),
    ) -> Pruned {
        self.lines.finish(|line| {
            let redacted = self.redaction.clean(line);
            log(&redacted);
            self.splitter.push(line, &redacted);
        });
        let mut found = self.splitter.finish();
        let failures = Failures::of(&found, kind::judge(&found, command, exit), exit);
        fingerprint::remove_known(&mut found, &self.known);
        Pruned {
            kind: kind::judge(&found, command, exit),
            text: select::select(&found, self.caps, &self.changed),
            failures,
        }
    }
}

impl fmt::Debug for Pruner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pruner").finish_non_exhaustive()
    }
}

/// Makes the word classes ASCII, which keeps the regex engine on its fast path for any text.
/// `<path>` stands for a file name with an extension.
fn expand(pattern: &str) -> String {
    pattern
        .replace("<path>", r#"(?:[A-Z]:|file:)?[^\s:()\[\]'"]*\.[A-Za-z][\w+]{0,9}"#)
        .replace(r"\b", r"(?-u:\b)")
        .replace(r"\w", "[0-9A-Za-z_]")
        .replace(r"\d", "[0-9]")
}

/// Compiles one of this module's own patterns, all of which the tests exercise.
fn regex(alternatives: &[&str]) -> Regex {
    Regex::new(&either(alternatives)).expect("a built-in pattern is valid")
}

fn regex_set<'a>(groups: impl Iterator<Item = &'a [&'a str]>) -> RegexSet {
    RegexSet::new(groups.map(either)).expect("the built-in patterns are valid")
}

fn either(alternatives: &[&str]) -> String {
    alternatives.iter().map(|it| format!("(?:{})", expand(it))).collect::<Vec<_>>().join("|")
}
