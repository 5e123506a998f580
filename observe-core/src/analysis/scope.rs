//! How much of a project a check covers.

use std::path::Path;

use text_core::shell::{SimpleCommand, commands};
use text_core::tools::{self, Task};

use super::shell::{check_kind, operands};

/// The programs of one language each: those that start its tools, and its own test runners.
const LANGUAGES: [&[&str]; 4] = [
    &["npm", "npx", "pnpm", "yarn", "bun", "bunx", "node", "deno"],
    &["python", "python3", "uv", "poetry", "pdm", "hatch", "pytest", "tox", "nox"],
    &["cargo"],
    &["go"],
];

/// Where a check runs and what it is narrowed to.
#[derive(Debug, Default)]
pub(super) struct Scope {
    /// Empty for the project's root.
    folder: String,
    targets: Vec<String>,
    /// The tool's name in the table. A task, such as `make test`, may run any.
    tool: Option<&'static str>,
    language: Option<usize>,
}

impl Scope {
    /// Of the last check in `script`; the whole project if there is none, as for a tool or the gate.
    pub fn of(project: &str, script: &str) -> Self {
        let (mut folder, mut scope) = (String::new(), Self::default());
        for command in commands(script).unwrap_or_default() {
            if let ("cd", Some(target)) = (command.program(), command.args().first()) {
                folder = target.trim_start_matches(project).trim_matches(['.', '/']).to_owned();
            } else if check_kind(&command).is_some() {
                scope = Self {
                    folder: folder.clone(),
                    targets: operands(&command)
                        .filter(|word| narrows(&command, word))
                        .cloned()
                        .collect(),
                    tool: tool(&command),
                    language: language(&command),
                };
            }
        }
        scope
    }

    pub fn shares_folder(&self, other: &Self) -> bool {
        Path::new(&other.folder).starts_with(&self.folder)
    }

    /// Whether both may be runs of the same tool.
    pub fn shares_runner(&self, other: &Self) -> bool {
        match (self.tool.zip(other.tool), self.language.zip(other.language)) {
            (Some((ours, theirs)), _) => ours == theirs,
            (None, languages) => languages.is_none_or(|(ours, theirs)| ours == theirs),
        }
    }

    pub fn includes(&self, other: &Self) -> bool {
        let is_within = |theirs: &str, ours: &str| {
            let rest = theirs.strip_prefix(ours.trim_end_matches("...").trim_end_matches('/'));
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', ':', '.', '[']))
        };
        let is_included =
            |ours: &String| other.targets.iter().any(|theirs| is_within(theirs, ours));
        self.shares_folder(other) && self.targets.iter().all(is_included)
    }
}

fn tool(command: &SimpleCommand) -> Option<&'static str> {
    let is_task = tools::task(command).or_else(|| tools::script_task(command)).is_some();
    let tool = tools::of(command).filter(|tool| !is_task && !tool.runs_tasks)?;
    tool.calls.first()?.split(' ').next()
}

fn language(command: &SimpleCommand) -> Option<usize> {
    let mut programs = command.wrappers.iter().map(String::as_str).chain([command.program()]);
    programs.find_map(|program| LANGUAGES.iter().position(|programs| programs.contains(&program)))
}

/// Whether `word` picks a part of the project, as opposed to naming the check or all of it.
fn narrows(command: &SimpleCommand, word: &str) -> bool {
    const NO_TARGET: &[&str] = &["run", "exec", "discover", ".", "./..."];
    let calls = tools::of(command).map_or(&[][..], |tool| tool.calls);
    let names_the_check = calls.iter().any(|call| call.split(' ').any(|it| it == word))
        || Task::named(word).is_some() && word != "tests";
    !NO_TARGET.contains(&word) && !names_the_check && word.parse::<u32>().is_err()
}
