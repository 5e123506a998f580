//! What a command would run, followed through the project's own scripts, targets and tasks.

mod arguments;
mod composer;
pub(crate) mod deno;
pub(crate) mod just;
pub(crate) mod make;
mod node;
mod shell_file;
pub(crate) mod tox;

use text_core::shell::{self, SimpleCommand, Status};

use crate::Files;
use crate::manifests::{Manifests, paths};
pub(crate) use arguments::quote;
pub(crate) use shell_file::shell_of;

const MAX_DEPTH: usize = 16;
const MAX_STEPS: usize = 5000;
/// Of the scripts, and of the files that define them.
const MAX_BYTES: usize = 8 << 20;

/// The commands that `script` would run from the folder `cwd`, in order; `None` if it cannot be
/// parsed. A command is `Reported` only if its failure stops and fails the whole script. One that
/// cannot be followed stands for itself.
pub(crate) fn calls(files: &dyn Files, cwd: &str, script: &str) -> Option<Vec<SimpleCommand>> {
    let trace = trace(&Manifests::new(files), cwd, script)?;
    Some(trace.calls.into_iter().map(|call| call.command).collect())
}

/// All that following a script has shown.
#[derive(Default)]
pub(crate) struct Trace {
    /// The commands that lead no further.
    pub calls: Vec<Call>,
    /// The commands that were followed, such as `make test`.
    pub followed: Vec<Call>,
    /// The names and texts of the scripts, targets and tasks on the way.
    pub definitions: Vec<(String, String)>,
}

#[derive(Clone)]
pub(crate) struct Call {
    pub command: SimpleCommand,
    /// Where it runs, as far as the scripts spell that out.
    pub folder: String,
    /// How many runners stand between it and the script.
    pub depth: usize,
}

pub(crate) fn trace(project: &Manifests, cwd: &str, script: &str) -> Option<Trace> {
    let mut follower =
        Follower { project, trace: Trace::default(), open: Vec::new(), steps: 0, bytes: 0 };
    let folder = paths::resolve("", cwd).unwrap_or_else(|| cwd.to_owned());
    follower.step(&Step::new(&folder, script), None)?;
    Some(follower.trace)
}

/// A piece of shell that a runner hands to a shell of its own.
struct Step {
    folder: String,
    script: String,
    /// The options that this shell starts with, such as `-e`.
    options: String,
    /// Whether its failure stops and fails the runner.
    is_fatal: bool,
    /// The file that it is, which `$0` names.
    file: Option<String>,
    /// Its name, and its text as the project has it.
    definition: Option<(String, String)>,
}

impl Step {
    fn new(folder: &str, script: impl Into<String>) -> Self {
        Self {
            folder: folder.to_owned(),
            script: script.into(),
            options: String::new(),
            is_fatal: true,
            file: None,
            definition: None,
        }
    }

    fn defined_as(self, name: &str, text: &str) -> Self {
        Self { definition: Some((name.to_owned(), text.to_owned())), ..self }
    }

    fn fatal_if(self, is_fatal: bool) -> Self {
        Self { is_fatal: self.is_fatal && is_fatal, ..self }
    }

    fn commands(&self) -> Option<Vec<SimpleCommand>> {
        if self.options.is_empty() {
            return shell::commands(&self.script).ok();
        }
        let with_options = format!("set {}\n{}", self.options, self.script);
        Some(shell::commands(&with_options).ok()?.into_iter().skip(1).collect())
    }
}

/// What `command` runs, if it is a runner of the project's own scripts.
fn steps(project: &Manifests, folder: &str, command: &SimpleCommand) -> Option<Vec<Step>> {
    let args = command.args();
    match command.program() {
        "npm" | "pnpm" | "yarn" | "bun" | "node" => node::run(project, folder, command),
        "run-s" | "run-p" | "npm-run-all" | "npm-run-all2" => {
            node::run_all(project, folder, command)
        }
        "concurrently" => node::concurrently(project, folder, args),
        "turbo" | "lerna" => node::run_in_members(project, folder, args),
        "make" | "gmake" => make::steps(project, folder, args),
        "just" => just::steps(project, folder, args),
        "composer" | "composer.phar" => composer::steps(project, folder, args),
        "deno" => deno::steps(project, folder, args),
        "tox" => tox::steps(project, folder, args),
        python if python.starts_with("python") => match args {
            [flag, module, rest @ ..] if flag == "-m" && module == "tox" => {
                tox::steps(project, folder, rest)
            }
            _ => None,
        },
        _ => shell_file::step(project, folder, command).map(|step| vec![step]),
    }
}

struct Follower<'a> {
    project: &'a Manifests<'a>,
    trace: Trace,
    /// The folders and words of the commands that are being followed.
    open: Vec<(String, Vec<String>)>,
    steps: usize,
    bytes: usize,
}

impl Follower<'_> {
    fn step(&mut self, step: &Step, runner: Option<&SimpleCommand>) -> Option<()> {
        self.steps += 1;
        self.bytes += step.script.len();
        if self.is_spent() {
            return None;
        }
        self.trace.definitions.extend(step.definition.clone());
        let mut folder = step.folder.clone();
        for mut command in step.commands()? {
            if !step.is_fatal {
                command.status = Status::Ignored;
            }
            if let Some(runner) = runner {
                inherit(&mut command, runner);
            }
            let next_folder = self.folder_after(&command, &folder, step);
            self.command(Call { command, folder: folder.clone(), depth: self.open.len() });
            folder = next_folder.unwrap_or(folder);
        }
        Some(())
    }

    fn command(&mut self, call: Call) {
        let key = (call.folder.clone(), call.command.words.clone());
        let may_follow =
            self.open.len() < MAX_DEPTH && !self.is_spent() && !self.open.contains(&key);
        let read_before = self.project.bytes_read();
        let steps = may_follow.then(|| steps(self.project, &call.folder, &call.command));
        self.bytes += self.project.bytes_read() - read_before;
        let Some(steps) = steps.flatten() else { return self.trace.calls.push(call) };

        self.open.push(key);
        let mut stands_for_itself = false;
        for step in &steps {
            if self.step(step, Some(&call.command)).is_none() && !stands_for_itself {
                stands_for_itself = true;
                self.trace.calls.push(call.clone());
            }
        }
        self.open.pop();
        self.trace.followed.push(call);
    }

    fn is_spent(&self) -> bool {
        self.steps > MAX_STEPS || self.bytes > MAX_BYTES
    }

    /// Where `command` leaves the shell, if it changes folder.
    fn folder_after(&self, command: &SimpleCommand, folder: &str, step: &Step) -> Option<String> {
        let target = match (command.program(), command.args().last()) {
            ("popd", _) => return Some(step.folder.clone()),
            ("cd" | "pushd", Some(target)) if target == "-" => return Some(step.folder.clone()),
            ("cd" | "pushd", Some(target)) => target,
            _ => return None,
        };
        // The list of commands does not show where a subshell ends, and its `cd` with it.
        let places = [folder, &step.folder].map(|from| paths::resolve(from, target));
        let beside_script = shell_file::beside(step.file.as_deref(), target);
        let mut places = places.into_iter().chain([beside_script]).flatten().peekable();
        let first = places.peek().cloned();
        places.find(|place| self.project.is_folder(place)).or(first)
    }
}

/// Puts `command` in the circumstances of the `runner` that starts it.
fn inherit(command: &mut SimpleCommand, runner: &SimpleCommand) {
    if command.status == Status::Reported || runner.status == Status::Ignored {
        command.status = runner.status;
    }
    command.wrappers.splice(..0, runner.wrappers.iter().cloned());
    command.background |= runner.background;
    command.time_limit = command.time_limit.into_iter().chain(runner.time_limit).min();
    command.in_loop = runner.in_loop.or(command.in_loop);
}

#[cfg(test)]
mod tests;
