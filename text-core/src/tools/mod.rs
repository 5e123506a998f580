//! The table of tools: what each command is, and what it prints.

mod others;
mod runners;

/// What a tool is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// It runs tests.
    TestRunner,
    /// It looks for faults in the source without running it.
    Checker,
    /// It compiles or bundles.
    Builder,
    /// It is a small step of a script, which does none of its work.
    Glue,
}

/// One row of the table.
#[derive(Debug)]
#[non_exhaustive]
pub struct Tool {
    /// How it is called: a program, then the subcommands or flags that select this use of it.
    pub calls: &'static [&'static str],
    /// What it is for.
    pub role: Role,
    /// The flags with which it stops at a failure and leaves the other tests unrun.
    pub stops_early_with: &'static [&'static str],
    /// The files in which a project can ask for the same.
    pub settings_files: &'static [&'static str],
    /// The arguments that make it go on after a failure, whatever the project has asked for.
    pub goes_on_with: Option<&'static str>,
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
}

impl Prints {
    const NOTHING: Self = Self {
        passed: &[],
        failed: &[],
        skipped: &[],
        group_passed: &[],
        totals: &[],
        runs_runners: false,
        cut_short: &[],
    };
}

impl Tool {
    const fn new(role: Role) -> Self {
        Self {
            calls: &[],
            role,
            stops_early_with: &[],
            settings_files: &[],
            goes_on_with: None,
            junit: None,
            prints: Prints::NOTHING,
        }
    }
}

/// Every row.
pub fn all() -> impl Iterator<Item = &'static Tool> {
    runners::RUNNERS.iter().chain(others::OTHERS)
}

/// The row for `command`.
#[cfg(feature = "shell")]
pub fn of(command: &crate::shell::SimpleCommand) -> Option<&'static Tool> {
    let (mut program, mut args) = (command.program(), command.args());
    if program.starts_with("python") {
        let module = args.iter().position(|word| word == "-m").map_or(0, |flag| flag + 1);
        (program, args) =
            args.get(module..)?.split_first().map(|(name, rest)| (name.as_str(), rest))?;
    }
    let is_called = |call: &&str| {
        let mut words = call.split(' ');
        words.next() == Some(program) && words.all(|word| args.iter().any(|arg| arg == word))
    };
    let is_a_script = |tool: &&Tool| tool.role == Role::Glue && command.words[0].starts_with("./");
    all().find(|tool| tool.calls.iter().any(is_called) && !is_a_script(tool))
}
