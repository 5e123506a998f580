//! What a shell command does, from its text alone.

use std::collections::VecDeque;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::{Arc, Mutex};

use host_core::sync::lock;
use text_core::shell::{SimpleCommand, Status, commands};
use text_core::tools::{self, Changes, Role, Task};
use text_core::{Redacted, Rule};

use super::text::{Project, is_inside};
use crate::{CheckKind, Mutation};

const MAX_READS: usize = 10;
const MAX_KNOWN_CHECKS: usize = 16;

#[derive(Clone, Copy, Debug)]
pub(super) struct PlannedCheck {
    pub kind: CheckKind,
    /// Whether the script fails if the check does.
    pub is_reported: bool,
    /// Whether nothing after it could have failed the script.
    pub is_last: bool,
    /// Whether the script may change files after it, so that a pass proves nothing.
    pub is_outdated: bool,
    /// Whether a pipe may have taken failures out of its output.
    pub is_filtered: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Script {
    pub check: Option<PlannedCheck>,
    pub mutation: Mutation,
    pub explores: bool,
    pub reads: Vec<Redacted>,
    /// Those that its text names; there may be more.
    pub writes: Vec<Redacted>,
}

/// The latest checks of a session, by the hash of their text. An agent runs the same few again and
/// again, and parsing them is much of the time that an import takes.
#[derive(Clone, Debug, Default)]
pub(super) struct KnownChecks(Arc<Mutex<VecDeque<(u64, Script)>>>);

impl KnownChecks {
    pub fn read(&self, project: &Project, text: &str) -> Script {
        let key = BuildHasherDefault::<DefaultHasher>::new().hash_one(text);
        let mut known = lock(&self.0);
        if let Some((_, script)) = known.iter().find(|(its, _)| *its == key) {
            return script.clone();
        }
        let script = Script::read(project, text);
        if script.check.is_some() {
            known.truncate(MAX_KNOWN_CHECKS - 1);
            known.push_front((key, script.clone()));
        }
        script
    }
}

impl Script {
    pub fn read(project: &Project, script: &str) -> Self {
        let mut read = Self {
            check: None,
            mutation: Mutation::None,
            explores: false,
            reads: Vec::new(),
            writes: Vec::new(),
        };
        let Ok(commands) = commands(script) else {
            return Self { mutation: Mutation::Unknown, ..read };
        };
        let mut folder = String::from(".");
        for (at, command) in commands.iter().enumerate() {
            let in_folder = |path: &str| match is_inside(path) && folder != "." {
                true => project.path(&format!("{folder}/{path}")),
                false => project.path(path),
            };
            match check_kind(command).filter(|_| !command.background) {
                Some(kind) => read.add_check(kind, command, &commands[at + 1..]),
                None => read.add_step(command, in_folder),
            }
            if let ("cd", Some(target)) = (command.program(), command.args().first()) {
                folder = in_folder(target).into();
            }
        }
        read.explores &= read.check.is_none() && read.mutation == Mutation::None;
        read
    }

    fn add_check(&mut self, kind: CheckKind, command: &SimpleCommand, later: &[SimpleCommand]) {
        let hidden_before = self.check.is_some_and(|check| !check.is_reported);
        self.check = Some(PlannedCheck {
            kind: self.check.map_or(kind, |check| check.kind.max(kind)),
            is_reported: command.status == Status::Reported && !hidden_before,
            is_last: later.iter().all(|it| it.status != Status::Reported || it.program() == "echo"),
            is_outdated: false,
            is_filtered: self.check.is_some_and(|check| check.is_filtered)
                || is_filtered(command, later),
        });
        // A task hands its arguments on to a tool that is not seen here.
        let asks_to_fix =
            |word: &String| word.ends_with(":fix") || word == "-u" || word == "--update";
        let is_fixing_task =
            tools::task(command).is_some() && command.args().iter().any(asks_to_fix);
        if is_fixing_task || tools::changes(command) == Changes::Sources {
            self.mutation = self.mutation.max(Mutation::Unknown);
        }
    }

    fn add_step(&mut self, command: &SimpleCommand, in_folder: impl Fn(&str) -> Redacted) {
        let is_kept = |path: &&str| is_inside(&in_folder(path)) && !path.ends_with(".log");
        let changes = tools::changes(command);
        let named = operands(command).map(String::as_str);
        let last = named.clone().next_back();

        // Only a file whose text is written has a name here: the others may be folders.
        let mut written: Vec<&str> = command.written_files().filter(is_kept).collect();
        if changes == Changes::InPlace || command.program() == "tee" {
            written.extend(last.filter(is_kept));
        }
        let mutation = match changes {
            _ if !written.is_empty() => Mutation::Certain,
            Changes::Patched => Mutation::Certain,
            Changes::Operands if named.clone().any(|path| is_kept(&path)) => Mutation::Certain,
            Changes::Destination if last.filter(is_kept).is_some() => Mutation::Certain,
            Changes::Nothing | Changes::Operands | Changes::Destination | Changes::InPlace => {
                Mutation::None
            }
            _ => Mutation::Unknown,
        };
        self.mutation = self.mutation.max(mutation);
        if let Some(check) = &mut self.check {
            check.is_outdated |= mutation != Mutation::None;
        }
        for path in
            written.into_iter().filter(|path| !path.contains(['*', '$', '{'])).map(&in_folder)
        {
            if !self.writes.contains(&path) {
                self.writes.push(path);
            }
        }

        let Some(tool) = tools::of(command) else { return };
        let shows_text = matches!(tool.role, Role::Reader | Role::Pager);
        self.explores |= shows_text || tool.role == Role::Lister;
        // A subcommand such as `git diff` shows something else than the file.
        if shows_text && tool.calls.contains(&command.program()) {
            static FILE: Rule = Rule::any(&[r"^[\w./@~][\w./@~-]*\.[A-Za-z]\w*$"]);
            let files = named.skip(tool.takes_pattern.into()).filter(|word| FILE.is_match(word));
            self.reads.extend(files.take(MAX_READS).map(in_folder));
        }
    }
}

/// A runner sums up at its end, so only what keeps the end keeps a failure in sight.
fn is_filtered(check: &SimpleCommand, later: &[SimpleCommand]) -> bool {
    let writers = [check].into_iter().chain(later);
    let mut readers = writers.zip(later).take_while(|(writer, _)| writer.status == Status::Piped);
    readers.any(|(_, reader)| !matches!(reader.program(), "tail" | "tee" | "cat"))
}

pub(super) fn operands(
    command: &SimpleCommand,
) -> impl DoubleEndedIterator<Item = &String> + Clone {
    command.args().iter().filter(|word| !word.starts_with('-'))
}

pub(super) fn check_kind(command: &SimpleCommand) -> Option<CheckKind> {
    let by_name = tools::task(command).or_else(|| tools::script_task(command));
    let kind = match (by_name, tools::of(command)) {
        (Some(Task::Lint), _) => CheckKind::Lint,
        (Some(Task::Build), _) => CheckKind::Build,
        (Some(Task::Test), _) => CheckKind::Test,
        (Some(_), _) => CheckKind::Check,
        (None, tool) => match tool?.role {
            Role::TestRunner => CheckKind::Test,
            Role::Checker if tool?.checks_types => CheckKind::Build,
            Role::Builder if !tool?.runs_tasks => CheckKind::Build,
            Role::Checker => CheckKind::Lint,
            Role::Formatter if tools::only_compares(command) => CheckKind::Lint,
            _ => return None,
        },
    };
    let watches = command.args().iter().any(|word| tools::asks_to_watch(word));
    (!watches && !tools::only_describes(command)).then_some(kind)
}
