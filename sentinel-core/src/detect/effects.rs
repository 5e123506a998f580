//! What a command does, as far as that decides whether it can be a check.

use std::fmt;

use text_core::shell::SimpleCommand;
use text_core::tools::{self, Changes, Role, Tool};

/// Something that a check which nobody chose must not do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Harm {
    Edits,
    Installs,
    Deploys,
    CallsOut,
    NeverEnds,
    NeedsContainers,
}

impl fmt::Display for Harm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Edits => "edits files",
            Self::Installs => "installs or downloads",
            Self::Deploys => "publishes or uploads",
            Self::CallsOut => "calls another machine",
            Self::NeverEnds => "waits for changes or for a person",
            Self::NeedsContainers => "needs containers",
        })
    }
}

pub(super) fn harm(command: &SimpleCommand) -> Option<Harm> {
    match tools::role(command) {
        _ if drives_containers(command) => Some(Harm::NeedsContainers),
        _ if command.wrappers.iter().any(|it| it == "sudo") => Some(Harm::Installs),
        Some(Role::Installer | Role::Downloader) => Some(Harm::Installs),
        Some(Role::Uploader) => Some(Harm::Deploys),
        Some(Role::Remote) => Some(Harm::CallsOut),
        Some(Role::Editor) => Some(Harm::NeverEnds),
        _ if tools::changes(command) == Changes::Sources => Some(Harm::Edits),
        _ if tools::changes(command) == Changes::InPlace => Some(Harm::Edits),
        _ => tools::watches(command).then_some(Harm::NeverEnds),
    }
}

/// With any subcommand, even one such as `logs` that has a role of its own.
fn drives_containers(command: &SimpleCommand) -> bool {
    let mut rows = tools::all().filter(|tool| tool.role == Role::Containers);
    rows.any(|tool| tool.calls.contains(&command.program()))
}

/// Takes out the words that ask it to stay.
pub(super) fn stop_watching(command: &mut SimpleCommand) {
    let own = tools::of(command).map_or(&[][..], |tool| tool.watches_with);
    command.words.retain(|word| !tools::asks_to_watch(word) && !own.contains(&word.as_str()));
}

pub(super) fn runs_tests(command: &SimpleCommand) -> bool {
    tools::role(command) == Some(Role::TestRunner)
}

pub(super) fn checks_statically(command: &SimpleCommand) -> bool {
    matches!(tools::role(command), Some(Role::Checker | Role::Formatter))
}

/// Whether it is a test runner, or a program that may be used as one.
pub(super) fn may_run_tests(command: &SimpleCommand) -> bool {
    let only_helps =
        |tool: &Tool| tool.is_plumbing && !tool.is_condition && tool.changes != Changes::Unknown;
    !checks_statically(command) && !tools::of(command).is_some_and(only_helps)
}

/// Whether it only runs what another command has built.
pub(super) fn needs_earlier_step(command: &SimpleCommand) -> bool {
    tools::of(command).is_some_and(|tool| tool.needs_build_folder)
}
