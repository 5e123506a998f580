//! From a failed check's output to the lines that matter, and whether the code is at fault.
//!
//! Lines get a shape, shapes are split into one block for each failure, and the blocks share the
//! lines allowed. Memory is bounded and time is linear.

mod blame;
mod block;
mod compare;
mod evidence;
mod found;
mod go;
mod identity;
mod junit;
mod line;
mod nearby;
mod outline;
mod rank;
mod reader;
mod select;
mod shorten;
mod split;

use std::fmt;
use std::path::Path;

use host_core::Exit;
use text_core::{LineSplitter, Redacted};

pub use blame::Kind;
pub use evidence::Failures;
pub(crate) use evidence::{Evidence, Standing};
pub(crate) use identity::Fingerprint;
pub(crate) use identity::{Identity, Part, hash_words};

use crate::Config;
use crate::known::Accepted;
use reader::Reader;

/// A token counts as this many characters.
const CHARS_PER_TOKEN: usize = 4;

/// What is left of a failed check's output.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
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
    reader: Reader,
    caps: select::Caps,
    changed: Vec<String>,
    accepted: Accepted,
}

impl Pruner {
    /// A pruner with the caps and the redactor of `config`.
    pub fn new(config: &Config) -> Self {
        let chars = config.max_output_tokens.saturating_mul(CHARS_PER_TOKEN);
        Self {
            lines: LineSplitter::new(),
            reader: Reader::new(config.redactor.stream()),
            caps: select::Caps { lines: config.max_trace_lines, chars },
            changed: Vec::new(),
            accepted: Accepted::default(),
        }
    }

    /// Takes the paths in the output as relative to `root`, so that a failure is the same in any copy
    /// of the project.
    #[must_use]
    pub(crate) fn within(mut self, root: &Path) -> Self {
        let root = root.join("").to_string_lossy().into_owned();
        self.reader.roots.extend((root.len() > 1).then_some(root));
        self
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
    pub(crate) fn passing_over(mut self, accepted: Accepted) -> Self {
        let found = &mut self.reader.splitter.found;
        found.accepted = accepted.failures.len() + accepted.first_format.len();
        self.reader.first_format = (!accepted.first_format.is_empty()).then(Default::default);
        self.reader.notes_names = true;
        self.accepted = accepted;
        self
    }

    /// Reads more output.
    pub fn push(&mut self, bytes: &[u8]) {
        self.push_and_log(bytes, &mut |_| {});
    }

    /// Like [`push`](Self::push), and gives each whole line to `log` without its secrets.
    pub(crate) fn push_and_log(&mut self, bytes: &[u8], log: &mut dyn FnMut(&Redacted)) {
        self.lines.push(bytes, |line| self.reader.read(line, log));
    }

    /// Ends the output. Only the exit status is needed to tell whose fault it is.
    pub fn finish(self, _command: &str, exit: Exit) -> Pruned {
        self.conclude(exit, &[], &mut |_| {}).0
    }

    /// Ends the output, and takes in the runner's `reports` in JUnit's XML.
    pub(crate) fn conclude(
        mut self,
        exit: Exit,
        reports: &[String],
        log: &mut dyn FnMut(&Redacted),
    ) -> (Pruned, Evidence) {
        self.lines.finish(|line| self.reader.read(line, log));
        self.reader.splitter.close();
        self.reader.splitter.found.settle_entries();
        let reported = self.reader.take_in(reports);

        let Reader { splitter, evidence, first_format, .. } = self.reader;
        let mut found = splitter.found;
        let standings = match first_format {
            Some(reading) => compare::carried_over(
                &found.entries,
                &reading.new_failures(&self.accepted.first_format),
            ),
            None => compare::standings(&found.entries, &self.accepted),
        };
        let evidence = evidence::weigh(&found, &standings, reported, evidence);
        let failures = evidence::split_failures(&found, &evidence, exit);
        // With nothing new, the accepted failures are all that there is to show.
        if standings.contains(&Standing::New) || exit.shell_status() == 124 {
            compare::hide_known(&mut found, &standings);
        }
        let kind = blame::judge(&found, exit);
        let text = select::select(&found, self.caps, &self.changed);
        (Pruned { kind, text, failures }, evidence)
    }
}

impl fmt::Debug for Pruner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pruner").finish_non_exhaustive()
    }
}
