//! What a shell command does, from its text alone.

use text_core::Redacted;
use text_core::shell::{SimpleCommand, Status, commands};

use super::pattern;
use super::text::{Project, is_inside};
use crate::{CheckKind, Mutation};

const VIEWERS: &[&str] = &["cat", "head", "tail", "sed", "nl", "bat", "less", "grep", "rg", "awk"];
const LOOKERS: &[&str] = &[
    "ls", "find", "fd", "tree", "wc", "stat", "file", "diff", "cmp", "du", "jq", "which", "egrep",
    "ag", "realpath", "readlink", "od", "xxd", "hexdump",
];
const HARMLESS: &[&str] = &[
    "cd", "pwd", "echo", "printf", "true", "false", ":", "sleep", "date", "export", "set", "test",
    "[", "[[", "sort", "uniq", "cut", "tr", "seq", "env", "printenv", "ps", "kill", "pkill",
    "lsof", "df", "uname", "whoami", "type", "basename", "dirname", "exit", "read", "pushd",
    "popd", "column", "mkdir", "open", "code", "gh", "curl", "wait",
];
const GIT_LOOKERS: &[&str] =
    &["status", "diff", "log", "show", "blame", "grep", "ls-files", "rev-parse"];
const GIT_WRITERS: &[&str] = &[
    "checkout",
    "switch",
    "restore",
    "reset",
    "apply",
    "am",
    "merge",
    "rebase",
    "pull",
    "stash",
    "cherry-pick",
    "revert",
    "clean",
    "mv",
    "rm",
];

#[derive(Clone, Copy, Debug)]
pub(super) struct PlannedCheck {
    pub kind: CheckKind,
    /// Whether the script fails if the check does.
    pub is_reported: bool,
    /// Whether nothing after it could have failed the script.
    pub is_last: bool,
    /// Whether the script may change files after it, so that a pass proves nothing.
    pub is_outdated: bool,
}

#[derive(Debug)]
pub(super) struct Script {
    pub check: Option<PlannedCheck>,
    pub mutation: Mutation,
    pub explores: bool,
    pub reads: Vec<Redacted>,
    /// Those that its text names; there may be more.
    pub writes: Vec<Redacted>,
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
            let program = command.program();
            let in_folder = |path: &str| match is_inside(path) && folder != "." {
                true => project.path(&format!("{folder}/{path}")),
                false => project.path(path),
            };
            let kind = check_kind(command).filter(|_| !command.background);
            let mutation = match kind {
                Some(kind) => {
                    let is_last = commands[at + 1..]
                        .iter()
                        .all(|later| later.status != Status::Reported || later.program() == "echo");
                    let hidden_before = read.check.is_some_and(|check| !check.is_reported);
                    let kind = read.check.map_or(kind, |check| check.kind.max(kind));
                    read.check = Some(PlannedCheck {
                        kind,
                        is_reported: command.status == Status::Reported && !hidden_before,
                        is_last,
                        is_outdated: false,
                    });
                    if rewrites(command) { Mutation::Unknown } else { Mutation::None }
                }
                _ => mutation(command, |path| is_inside(&in_folder(path))),
            };
            if mutation == Mutation::Certain {
                let target = operands(command)
                    .next_back()
                    .filter(|_| matches!(program, "sed" | "perl" | "tee"));
                read.writes.extend(
                    target
                        .filter(|path| !path.contains(['*', '$', '{']))
                        .map(|path| in_folder(path)),
                );
            }
            if let Some(check) = read.check.as_mut().filter(|_| kind.is_none()) {
                check.is_outdated |= mutation != Mutation::None;
            }
            read.mutation = read.mutation.max(mutation);
            read.explores |= VIEWERS.contains(&program)
                || LOOKERS.contains(&program)
                || GIT_LOOKERS.contains(&git_verb(command));
            if VIEWERS.contains(&program) && mutation == Mutation::None {
                let is_file = |word: &&String| {
                    pattern!(r"\A[\w./@~][\w./@~-]*\.[a-z]\w*\z").is_match(word.as_bytes())
                };
                let takes_script = usize::from(matches!(program, "grep" | "rg" | "awk" | "sed"));
                read.reads.extend(
                    operands(command)
                        .skip(takes_script)
                        .filter(is_file)
                        .take(10)
                        .map(|file| in_folder(file)),
                );
            }
            if let ("cd", Some(target)) = (program, command.args().first()) {
                folder = in_folder(target).into();
            }
        }
        if read.check.is_none() && is_inside(&folder) && redirects_into_project(project, script) {
            read.mutation = Mutation::Certain;
        }
        read.explores &= read.check.is_none() && read.mutation == Mutation::None;
        read
    }
}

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
        const NO_TARGET: &[&str] =
            &["run", "exec", "nextest", "vet", "clippy", "discover", ".", "./..."];
        let (mut folder, mut scope) = (String::new(), Self::default());
        for command in commands(script).unwrap_or_default() {
            if let ("cd", Some(target)) = (command.program(), command.args().first()) {
                folder = target.trim_start_matches(project).trim_matches(['.', '/']).to_owned();
            } else if check_kind(&command).is_some() {
                let names_the_check = |word: &str| {
                    named_task(word).is_some() && word != "tests"
                        || kind_of(&[word]).is_some() && !word.contains('/')
                };
                let narrows = |word: &&String| {
                    !NO_TARGET.contains(&word.as_str())
                        && !names_the_check(word)
                        && word.parse::<u32>().is_err()
                };
                scope = Self {
                    folder: folder.clone(),
                    targets: operands(&command).filter(narrows).cloned().collect(),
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

fn operands(command: &SimpleCommand) -> impl DoubleEndedIterator<Item = &String> {
    command.args().iter().filter(|word| !word.starts_with('-'))
}

fn git_verb(command: &SimpleCommand) -> &str {
    let args = if command.args().first().is_some_and(|flag| flag == "-C") {
        command.args().get(2..)
    } else {
        Some(command.args())
    };
    let verb = args.unwrap_or_default().iter().find(|word| !word.starts_with('-'));
    verb.filter(|_| command.program() == "git").map_or("", String::as_str)
}

fn rewrites(command: &SimpleCommand) -> bool {
    command.args().iter().any(|word| {
        matches!(word.as_str(), "--fix" | "--write" | "-u" | "--update") || word.ends_with(":fix")
    })
}

fn mutation(command: &SimpleCommand, in_project: impl Fn(&str) -> bool) -> Mutation {
    let has = |flags: &[&str]| {
        command.args().iter().any(|word| flags.iter().any(|flag| word.starts_with(flag)))
    };
    let if_inside = |inside: bool| if inside { Mutation::Certain } else { Mutation::None };
    let last_is_inside = operands(command).next_back().is_some_and(|path| in_project(path));
    match command.program() {
        "sed" | "perl" if has(&["-i", "-pi", "--in-place"]) => if_inside(last_is_inside),
        "cp" | "ln" => if_inside(last_is_inside),
        "rm" | "mv" | "touch" => if_inside(operands(command).any(|path| in_project(path))),
        "tee" => {
            if_inside(operands(command).any(|path| in_project(path) && !path.ends_with(".log")))
        }
        "patch" => Mutation::Certain,
        "git" if GIT_WRITERS.contains(&git_verb(command)) => Mutation::Unknown,
        "find" if has(&["-delete", "-exec"]) => Mutation::Unknown,
        "curl" if has(&["-o", "-O", "--output"]) => Mutation::Unknown,
        "git" => Mutation::None,
        program if [VIEWERS, LOOKERS, HARMLESS].iter().any(|list| list.contains(&program)) => {
            Mutation::None
        }
        _ => Mutation::Unknown,
    }
}

/// The parser drops redirections, so they are looked for outside quotes and before any here-document's body.
fn redirects_into_project(project: &Project, script: &str) -> bool {
    if !script.contains('>') {
        return false;
    }
    let body = script.find("<<").and_then(|start| Some(start + script[start..].find('\n')?));
    let script = &script.as_bytes()[..body.unwrap_or(script.len())];
    let targets = pattern!(
        r#"(?:^|[^-=<>2&])>>?\s*["']?([\w./~$][\w./~$@-]*) | "(?:[^"\\]|\\.)*" | '[^']*'"#
    );
    targets
        .captures_iter(script)
        .filter_map(|found| str::from_utf8(found.get(1)?.as_bytes()).ok())
        .any(|target| {
            is_inside(target) && !target.ends_with(".log")
                || target.starts_with('/') && is_inside(&project.path(target))
        })
}

fn check_kind(command: &SimpleCommand) -> Option<CheckKind> {
    if command.args().iter().any(|word| {
        matches!(
            word.as_str(),
            "--version"
                | "--dry-run"
                | "--no-run"
                | "--help"
                | "--watch"
                | "--init"
                | "--collect-only"
                | "--list"
        )
    }) {
        return None;
    }
    let words: Vec<&str> =
        [command.program()].into_iter().chain(command.args().iter().map(String::as_str)).collect();
    kind_of(&words)
}

fn kind_of(words: &[&str]) -> Option<CheckKind> {
    let (&program, args) = words.split_first()?;
    let first = from_first_operand(args);
    let has = |flag| args.contains(&flag);
    if program == "make" && has("-n") {
        return None;
    }
    match (program.rsplit('/').next()?, first) {
        (
            "pytest" | "py.test" | "jest" | "vitest" | "mocha" | "ava" | "rspec" | "phpunit"
            | "ctest" | "tox" | "nox" | "bats" | "prove" | "unittest",
            _,
        )
        | ("playwright", ["test", ..])
        | ("cargo", ["nextest" | "t", ..]) => Some(CheckKind::Test),
        ("node" | "tsx", _) if has("--test") => Some(CheckKind::Test),
        (
            "tsc" | "tsgo" | "vue-tsc" | "mypy" | "pyright" | "py_compile" | "compileall" | "ninja"
            | "xcodebuild",
            _,
        )
        | ("cargo", ["check", ..])
        | ("make", []) => Some(CheckKind::Build),
        ("cmake", _) if has("--build") => Some(CheckKind::Build),
        (
            "eslint" | "oxlint" | "flake8" | "pylint" | "rubocop" | "shellcheck" | "golangci-lint"
            | "stylelint",
            _,
        )
        | ("ruff" | "biome", ["check" | "lint" | "ci", ..])
        | ("cargo", ["clippy", ..])
        | ("go", ["vet", ..]) => Some(CheckKind::Lint),
        ("prettier" | "black" | "ruff", _) | ("cargo", ["fmt", ..]) => {
            has("--check").then_some(CheckKind::Lint)
        }
        (python, _) if python.starts_with("python") && args.first() == Some(&"-m") => {
            kind_of(&args[1..])
        }
        ("uv" | "poetry" | "pipenv" | "pdm" | "hatch", ["run", rest @ ..])
        | ("bundle" | "pnpm" | "npm" | "yarn", ["exec", rest @ ..]) => kind_of(rest),
        (
            "npm" | "pnpm" | "yarn" | "bun" | "deno" | "turbo" | "nx",
            ["run" | "run-script" | "task", rest @ ..],
        ) => named_task(from_first_operand(rest).first()?),
        ("npm", [task, ..]) => matches!(*task, "test" | "t").then_some(CheckKind::Test),
        ("pnpm" | "yarn" | "bun", [task, ..]) => named_task(task).or_else(|| kind_of(first)),
        (
            "make" | "just" | "task" | "rake" | "mvn" | "mvnw" | "gradle" | "gradlew" | "sbt",
            tasks,
        ) => tasks.iter().filter_map(|task| named_task(task)).max(),
        (
            "cargo" | "go" | "dotnet" | "swift" | "mix" | "deno" | "zig" | "bazel" | "flutter"
            | "composer" | "turbo" | "vite" | "next",
            [task, ..],
        ) => named_task(task),
        ("sh" | "bash", [script, ..]) => named_script(script),
        _ => program.contains(['/', '.']).then(|| named_script(program)).flatten(),
    }
}

/// Skips the flags at the start, with the values of those that take one.
fn from_first_operand<'a>(mut args: &'a [&'a str]) -> &'a [&'a str] {
    const TAKE_A_VALUE: &[&str] =
        &["-w", "--workspace", "--filter", "-F", "--prefix", "-C", "--cwd", "--dir", "-f", "-pl"];
    while let Some(flag) = args.first().filter(|word| word.starts_with(['-', '+'])) {
        args = args.get(1 + usize::from(TAKE_A_VALUE.contains(flag))..).unwrap_or_default();
    }
    args
}

fn named_script(path: &str) -> Option<CheckKind> {
    let name = path.rsplit('/').next()?;
    let name = name.strip_suffix(".sh").unwrap_or(name);
    named_task(name.strip_prefix("run").map_or(name, |rest| rest.trim_start_matches(['-', '_'])))
}

fn named_task(name: &str) -> Option<CheckKind> {
    match name.split(':').find(|part| !part.is_empty())? {
        _ if name.ends_with("watch") => None,
        "test" | "tests" | "spec" | "e2e" => Some(CheckKind::Test),
        "build" | "compile" | "typecheck" | "type-check" | "check-types" | "tsc" | "package" => {
            Some(CheckKind::Build)
        }
        "lint" => Some(CheckKind::Lint),
        "check" | "checks" | "verify" | "validate" | "ci" => Some(CheckKind::Check),
        _ => None,
    }
}
