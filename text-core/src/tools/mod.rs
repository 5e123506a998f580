//! The table of tools: what each command is, and what it prints.
//!
//! ```
//! # #[cfg(feature = "shell")] {
//! use text_core::shell::commands;
//! use text_core::tools::{self, Role, Task};
//!
//! let found = commands("uv run python -m pytest && git -C docs log; pnpm --filter web lint").unwrap();
//! assert_eq!(tools::role(&found[0]), Some(Role::TestRunner));
//! assert_eq!(tools::role(&found[1]), Some(Role::Reader));
//! assert_eq!(tools::task(&found[2]), Some(Task::Lint));
//! # }
//! ```

#[cfg(feature = "shell")]
mod lookup;
#[cfg(feature = "shell")]
mod options;
mod others;
mod runners;
#[cfg(feature = "shell")]
mod tasks;

#[cfg(feature = "shell")]
pub use {
    lookup::{of, of_process, role},
    options::{asks_to_watch, changes, only_compares, only_describes, only_reads, watches},
    tasks::{Task, script_task, stays, task},
};

/// What a tool is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// It runs tests.
    TestRunner,
    /// It looks for faults in the source without running it.
    Checker,
    /// It lays out the source, or says whether that is needed.
    Formatter,
    /// It compiles or bundles.
    Builder,
    /// It provokes failures to learn from them: a fuzzer, a load test or a scanner.
    Prober,
    /// It runs until it is stopped.
    Server,
    /// It waits for a person to edit a file.
    Editor,
    /// It waits for a person to read.
    Pager,
    /// It shows or filters text that something else has written.
    Reader,
    /// It tells about files without showing them.
    Lister,
    /// It makes, changes or removes files or records.
    Writer,
    /// It installs packages.
    Installer,
    /// It fetches from another machine.
    Downloader,
    /// It sends to another machine.
    Uploader,
    /// It asks anything else of another machine.
    Remote,
    /// It drives containers or virtual machines.
    Containers,
    /// It reads or writes a store, as its arguments say.
    Client,
    /// It is a small step of a script, which does none of its work.
    Glue,
}

/// Which files a tool changes, apart from its own products and caches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Changes {
    /// None.
    Nothing,
    /// Perhaps some.
    Unknown,
    /// Whichever of the project's files it sees fit.
    Sources,
    /// Those that its input names.
    Patched,
    /// Those that its operands name.
    Operands,
    /// The one that its last operand names, which may be a folder to put others in.
    Destination,
    /// The text of the file that its last operand names.
    InPlace,
}

/// One row of the table.
#[derive(Debug)]
#[non_exhaustive]
pub struct Tool {
    /// How it is called: a program, then the subcommands or flags that select this use of it.
    pub calls: &'static [&'static str],
    /// What it is for.
    pub role: Role,
    /// Which files it changes, unless its options say otherwise.
    pub changes: Changes,
    /// Its own flags with which it rewrites the source.
    pub rewrites_with: &'static [&'static str],
    /// Its own flags or subcommands with which it stays, and runs again on each change.
    pub watches_with: &'static [&'static str],
    /// Whether it always does so.
    pub is_watcher: bool,
    /// Whether scripts use it around their work, as they do `echo`, `cp` or `grep`.
    pub is_plumbing: bool,
    /// Whether its exit status answers a question, as that of `grep` or `test`.
    pub is_condition: bool,
    /// Whether it runs whatever the project has defined, as `make` does.
    pub runs_tasks: bool,
    /// Whether the faults that it finds are those that a compiler would.
    pub checks_types: bool,
    /// Whether its first operand is a pattern or a program, and not a file.
    pub takes_pattern: bool,
    /// Whether another command has to prepare a build folder for it.
    pub needs_build_folder: bool,
    /// Whether it usually takes long.
    pub takes_long: bool,
    /// Whether each test or item that succeeds leaves a mark in its output.
    pub shows_successes: bool,
    /// The flags with which it stops at a failure and leaves the other tests unrun.
    pub stops_early_with: &'static [&'static str],
    /// The files in which a project can ask for the same.
    pub settings_files: &'static [&'static str],
    /// The arguments that make it go on after a failure, whatever the project has asked for.
    pub goes_on_with: Option<&'static str>,
    /// The option without which it names a failed test and does not say why.
    pub explains_with: Option<&'static str>,
    /// How it reports its tests in JUnit's XML, if that changes nothing else.
    pub junit: Option<Junit>,
    pub(crate) prints: Prints,
}

/// Where a tool's report in JUnit's XML comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Junit {
    /// These arguments, with a path appended to the last, have it write one there.
    Flag(&'static str),
    /// It always writes some below this folder of each module.
    Folder(&'static str),
}

/// The lines that are particular to a tool, as patterns for a [`Rule`](crate::Rule). Wrappers hide
/// which tool is running, so every row's patterns are tried on any output.
#[derive(Debug)]
pub(crate) struct Prints {
    pub passed: &'static [&'static str],
    pub failed: &'static [&'static str],
    /// A test has failed, in a form that only shows progress: its report comes later.
    pub failing: &'static [&'static str],
    /// Those failures that came before the test itself began.
    pub failed_in_setup: &'static [&'static str],
    pub skipped: &'static [&'static str],
    /// A whole file or package has passed.
    pub group_passed: &'static [&'static str],
    /// Counts of tests. The groups `passed`, `failed`, `skipped` and `total` pick the numbers; without
    /// any, the words beside each number decide.
    pub totals: &'static [&'static str],
    /// Whether its tests are programs that may print totals of their own.
    pub runs_runners: bool,
    /// Some tests were not run, because of a failure or because they could not be loaded.
    pub cut_short: &'static [&'static str],
    /// A check or a build has found nothing wrong.
    pub all_clear: &'static [&'static str],
}

impl Prints {
    const NOTHING: Self = Self {
        passed: &[],
        failed: &[],
        failing: &[],
        failed_in_setup: &[],
        skipped: &[],
        group_passed: &[],
        totals: &[],
        runs_runners: false,
        cut_short: &[],
        all_clear: &[],
    };
}

impl Tool {
    const fn new(role: Role) -> Self {
        Self {
            calls: &[],
            role,
            changes: Changes::Unknown,
            rewrites_with: &[],
            watches_with: &[],
            is_watcher: false,
            is_plumbing: false,
            is_condition: false,
            runs_tasks: false,
            checks_types: false,
            takes_pattern: false,
            needs_build_folder: false,
            takes_long: false,
            shows_successes: false,
            stops_early_with: &[],
            settings_files: &[],
            goes_on_with: None,
            explains_with: None,
            junit: None,
            prints: Prints::NOTHING,
        }
    }
}

/// Every row.
pub fn all() -> impl Iterator<Item = &'static Tool> {
    runners::RUNNERS.iter().chain(others::OTHERS)
}

/// The patterns that `pick` takes from every row, as one expression.
pub(crate) fn printed(pick: fn(&Prints) -> &'static [&'static str]) -> String {
    crate::rule::either(all().flat_map(|tool| pick(&tool.prints)).copied())
}
