//! A project's own tasks and scripts, judged by their names.

use super::options::{has_option, operands};
use super::{Role, of, watches};
use crate::shell::{SimpleCommand, base_name};

/// Each operand of these names a task.
const RUN_SEVERAL: &[&str] =
    &["gmake", "gradle", "gradlew", "just", "make", "mvn", "mvnw", "ninja", "rake", "sbt", "task"];
/// These run one task, whose name may follow one of the [`VERBS`].
const RUN_ONE: &[&str] = &["bun", "composer", "mise", "nx", "pnpm", "turbo", "yarn"];
/// These need the verb.
const RUN_ONE_BY_VERB: &[&str] = &["deno", "hatch", "npm", "pdm"];
const LASTING: &[&str] = &["dev", "preview", "serve", "server", "start"];
const VERBS: &[&str] = &["run", "run-script", "task"];

/// What a task's name says that it does. A later kind checks more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Task {
    /// It lints.
    Lint,
    /// It compiles, or checks types.
    Build,
    /// It checks, in a way that it does not say.
    Check,
    /// It runs tests.
    Test,
}

impl Task {
    /// The kind of a task such as `test:unit`. One that watches has none.
    pub fn named(name: &str) -> Option<Self> {
        // Gradle puts the module first.
        let kind =
            if name.starts_with(':') { name.rsplit(':').next() } else { name.split(':').next() };
        match kind? {
            _ if name.ends_with("watch") => None,
            "e2e" | "spec" | "test" | "tests" => Some(Self::Test),
            "all" | "build" | "check-types" | "compile" | "package" | "tsc" | "type-check"
            | "typecheck" => Some(Self::Build),
            "lint" => Some(Self::Lint),
            "check" | "checks" | "ci" | "validate" | "verify" => Some(Self::Check),
            _ => None,
        }
    }
}

pub(super) fn takes_several(program: &str) -> bool {
    RUN_SEVERAL.contains(&program)
}

/// What `command` asks a task runner such as `npm` or `make` to do.
pub fn task(command: &SimpleCommand) -> Option<Task> {
    match task_names(command)[..] {
        [] if takes_several(command.program()) => {
            of(command).filter(|tool| tool.runs_tasks).map(|_| Task::Build)
        }
        ref names => names.iter().copied().filter_map(Task::named).max(),
    }
}

/// Whether `command` runs until it is stopped, by its row, its options or its task's name.
pub fn stays(command: &SimpleCommand) -> bool {
    let is_lasting = |name: &&str| {
        let kind = name.split(':').next().unwrap_or_default();
        LASTING.contains(&kind) || name.ends_with("watch")
    };
    let follows = command.program() == "tail" && has_option(command.args(), "-f");
    let stays = follows
        || watches(command)
        || of(command).is_some_and(|tool| tool.role == Role::Server)
        || task_names(command).iter().any(is_lasting);
    stays && command.time_limit.is_none()
}

fn task_names(command: &SimpleCommand) -> Vec<&str> {
    let program = command.program();
    let mut names = operands(command.args()).map(|(_, word)| word);
    if takes_several(program) {
        return names.filter(|name| !name.contains('=')).collect();
    }
    let needs_verb = RUN_ONE_BY_VERB.contains(&program);
    if !needs_verb && !RUN_ONE.contains(&program) {
        return Vec::new();
    }
    let first = match names.next() {
        Some("workspace") => names.nth(1),
        first => first,
    };
    Vec::from_iter(match first {
        Some("t" | "test") => Some("test"),
        Some("start") => first,
        Some(verb) if VERBS.contains(&verb) => names.next(),
        name => name.filter(|_| !needs_verb),
    })
}

/// What a script such as `./run-tests.sh` says that it does.
pub fn script_task(command: &SimpleCommand) -> Option<Task> {
    let path = match command.program() {
        "bash" | "sh" => operands(command.args()).next()?.1,
        _ => command.words.first().filter(|it| it.contains(['/', '.']) && of(command).is_none())?,
    };
    let name = base_name(path).trim_end_matches(".sh");
    Task::named(name.strip_prefix("run").map_or(name, |rest| rest.trim_start_matches(['-', '_'])))
}
