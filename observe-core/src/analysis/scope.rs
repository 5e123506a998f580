//! How much of a project a check covers.

use text_core::shell::{SimpleCommand, commands};
use text_core::tools::{self, Task};

use super::shell::{check_kind, operands};

/// Where a check runs and what it is narrowed to.
#[derive(Debug, Default)]
pub(super) struct Scope {
    /// Empty for the project's root.
    folder: String,
    targets: Vec<String>,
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
                };
            }
        }
        scope
    }

    pub fn shares_folder(&self, other: &Self) -> bool {
        other.folder.starts_with(&self.folder)
    }

    pub fn includes(&self, other: &Self) -> bool {
        let is_included =
            |target: &String| other.targets.iter().any(|theirs| theirs.starts_with(target));
        self.shares_folder(other) && self.targets.iter().all(is_included)
    }
}

/// Whether `word` picks a part of the project, as opposed to naming the check or all of it.
fn narrows(command: &SimpleCommand, word: &str) -> bool {
    const NO_TARGET: &[&str] = &["run", "exec", "discover", ".", "./..."];
    let calls = tools::of(command).map_or(&[][..], |tool| tool.calls);
    let names_the_check = calls.iter().any(|call| call.split(' ').any(|it| it == word))
        || Task::named(word).is_some() && word != "tests";
    !NO_TARGET.contains(&word) && !names_the_check && word.parse::<u32>().is_err()
}
