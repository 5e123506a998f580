//! What a command does, as far as that decides whether it can be a check.

use std::fmt;

use text_core::shell::SimpleCommand;
use text_core::tools::{self, Role};

/// Something that a check which nobody chose must not do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Harm {
    Edits,
    Installs,
    Deploys,
    NeverEnds,
    NeedsContainers,
}

impl fmt::Display for Harm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Edits => "edits files",
            Self::Installs => "installs or downloads",
            Self::Deploys => "publishes or uploads",
            Self::NeverEnds => "waits for changes or for a person",
            Self::NeedsContainers => "needs containers",
        })
    }
}

const EDITS: &[&str] = &[
    "go fmt",
    "go mod tidy",
    "go generate",
    "gofmt -w",
    "goimports -w",
    "gofumpt -w",
    "prettier -w",
    "rubocop -a",
    "rubocop -A",
    "git checkout",
    "git clean",
    "git reset",
    "jest -u",
    "vitest -u",
    "phpcbf",
];
const FORMATTERS: &[&str] = &[
    "cargo fmt",
    "black",
    "isort",
    "ruff format",
    "deno fmt",
    "mix format",
    "dotnet format",
    "php-cs-fixer fix",
    "pint",
];
const INSTALLS: &[&str] = &[
    "npm install",
    "npm ci",
    "npm i",
    "pnpm install",
    "yarn install",
    "bun install",
    "pip install",
    "pip3 install",
    "uv sync",
    "uv pip",
    "poetry install",
    "bundle install",
    "gem install",
    "composer install",
    "composer update",
    "go install",
    "go get",
    "cargo install",
    "apt-get",
    "apt",
    "brew",
    "mix deps.get",
    "wget",
    "curl",
];
const DEPLOYS: &[&str] = &[
    "npm publish",
    "cargo publish",
    "twine upload",
    "git push",
    "codecov",
    "coveralls",
    "scp",
    "ssh",
];
const CONTAINERS: &[&str] = &["docker", "docker-compose", "podman", "kubectl", "vagrant"];
const CHECKERS: &[&str] = &[
    "eslint",
    "ruff",
    "mypy",
    "flake8",
    "cargo clippy",
    "go vet",
    "golangci-lint",
    "phpstan",
    "phpcs",
    "tsc",
    "shellcheck",
    "cargo check",
];
const PLUMBING: &[&str] = &[
    "echo", "printf", "true", "false", ":", "exit", "cd", "set", "mkdir", "rm", "export", "cat",
    "cp",
];

fn is_any(command: &SimpleCommand, calls: &[&str]) -> bool {
    let module =
        command.words.iter().position(|word| word == "-m").map(|at| &command.words[at + 1..]);
    [Some(&command.words[..]), module].into_iter().flatten().any(|words| {
        calls.iter().any(|call| {
            let mut wanted = call.split(' ');
            words.first().and_then(|it| it.rsplit('/').next()) == wanted.next()
                && wanted.all(|word| words.iter().any(|it| it == word))
        })
    })
}

pub(super) fn harm(command: &SimpleCommand) -> Option<Harm> {
    let has = |flags: &[&str]| command.args().iter().any(|it| flags.contains(&it.as_str()));
    let only_looks = has(&[
        "--check",
        "--check-only",
        "--diff",
        "--dry-run",
        "--check-formatted",
        "--verify-no-changes",
        "--test",
    ]);
    if is_any(command, CONTAINERS) {
        Some(Harm::NeedsContainers)
    } else if is_any(command, INSTALLS) || command.wrappers.iter().any(|it| it == "sudo") {
        Some(Harm::Installs)
    } else if is_any(command, DEPLOYS) {
        Some(Harm::Deploys)
    } else if is_any(command, EDITS)
        || has(&["--fix", "--write", "--apply"])
        || is_any(command, FORMATTERS) && !only_looks
    {
        Some(Harm::Edits)
    } else {
        command.args().iter().any(|it| asks_to_watch(it)).then_some(Harm::NeverEnds)
    }
}

pub(super) fn asks_to_watch(word: &str) -> bool {
    ["--watch", "--watchAll", "--ui"].contains(&word)
}

pub(super) fn runs_tests(command: &SimpleCommand) -> bool {
    tools::all().any(|tool| tool.role == Role::TestRunner && is_any(command, tool.calls))
}

pub(super) fn checks_statically(command: &SimpleCommand) -> bool {
    is_any(command, CHECKERS) || is_any(command, FORMATTERS)
}

/// Whether it is a test runner, or a program about which nothing is known.
pub(super) fn may_run_tests(command: &SimpleCommand) -> bool {
    runs_tests(command) || !checks_statically(command) && !PLUMBING.contains(&command.program())
}

/// Whether it only runs what another command has built.
pub(super) fn needs_earlier_step(command: &SimpleCommand) -> bool {
    ["ctest", "meson", "ninja"].contains(&command.program())
}
