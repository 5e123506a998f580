//! Finding a command's row.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::options::{has_option, is_option, operands};
use super::{Role, Tool, all, tasks};
use crate::shell::{SimpleCommand, base_name};

/// Programs that run a tool which is named among their arguments. Unlike the parser's wrappers,
/// they do other things too, so only a name in the table shows that they do.
const LAUNCHERS: &[&str] = &[
    "bun", "c8", "composer", "conda", "coverage", "hatch", "node", "npm", "nyc", "pdm", "php",
    "pnpm", "pypy", "python", "ruby", "yarn",
];
/// Words between a launcher and its tool.
const LAUNCHING: &[&str] = &["exec", "run", "x"];

/// The row for `command`: of the calls that fit, the one with the most words.
///
/// It looks through the likes of `python -m`, `pnpm` and `coverage run`.
pub fn of(command: &SimpleCommand) -> Option<&'static Tool> {
    of_words(&command.words)
}

/// The row for a running process with these `words`, its program and arguments.
pub fn of_process(words: &[String]) -> Option<&'static Tool> {
    match words {
        // A program that sets its own title leaves one word.
        [title] => of_words(&title.split(' ').map(str::to_owned).collect::<Vec<_>>()),
        // The system puts a script's interpreter first.
        [shell, script, ..] if ["bash", "sh"].contains(&base_name(shell)) && !is_option(script) => {
            of_words(&words[1..]).or_else(|| of_words(words))
        }
        _ => of_words(words),
    }
}

fn of_words(words: &[String]) -> Option<&'static Tool> {
    let (name, args) = words.split_first()?;
    let is_in_project = name.contains('/') && !name.starts_with('/');
    // npx takes a version after the name.
    let program = base_name(name).split('@').next()?;
    let direct = row(program, args).filter(|it| !is_in_project || may_be_in_project(it));
    direct.or_else(|| launched(base_name(name), args))
}

/// What `command` is for, if the table has it.
pub fn role(command: &SimpleCommand) -> Option<Role> {
    of(command).map(|tool| tool.role)
}

/// A project may bring its own `pytest`, but its `./test` or `./install` is a script.
fn may_be_in_project(tool: &Tool) -> bool {
    use Role::{Builder, Checker, Formatter, Installer, Prober, Server, TestRunner, Uploader};
    matches!(
        tool.role,
        TestRunner | Checker | Formatter | Builder | Prober | Server | Installer | Uploader
    )
}

fn launched(launcher: &str, args: &[String]) -> Option<&'static Tool> {
    let launcher = match launcher.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
        unversioned if LAUNCHERS.contains(&unversioned) => unversioned,
        _ => LAUNCHERS.iter().find(|name| **name == launcher)?,
    };
    let (at, name) = operands(args).find(|(_, word)| !LAUNCHING.contains(word))?;
    // With any other verb, npm runs a script or a command of its own.
    let launches = launcher != "npm" || args[..at].iter().any(|word| word == "exec");
    row(base_name(name), &args[at + 1..]).filter(|tool| launches && may_be_in_project(tool))
}

fn row(program: &str, args: &[String]) -> Option<&'static Tool> {
    type Calls = Vec<(Vec<&'static str>, &'static Tool)>;
    static BY_PROGRAM: LazyLock<HashMap<&str, Calls>> = LazyLock::new(|| {
        let mut by_program = HashMap::<_, Calls>::new();
        for (call, tool) in all().flat_map(|tool| tool.calls.iter().map(move |it| (it, tool))) {
            let mut words = call.split(' ');
            let program = words.next().unwrap_or_default();
            by_program.entry(program).or_default().push((words.collect(), tool));
        }
        for calls in by_program.values_mut() {
            calls.sort_by_key(|(words, _)| std::cmp::Reverse(words.len()));
        }
        by_program
    });
    let fits = |words: &[&str]| match words {
        [option] if is_option(option) => has_option(args, option),
        [task] if tasks::takes_several(program) => operands(args).any(|(_, word)| word == *task),
        subcommands => begins_with(args, subcommands),
    };
    BY_PROGRAM.get(program)?.iter().find(|(words, _)| fits(words)).map(|(_, tool)| *tool)
}

/// Whether nothing comes before or between `subcommands` but options and what may be their values.
fn begins_with(args: &[String], mut subcommands: &[&str]) -> bool {
    let mut may_be_value = false;
    for word in args {
        match subcommands {
            [next, rest @ ..] if next == word => subcommands = rest,
            [_, ..] if word != "--" && (may_be_value || is_option(word)) => {}
            _ => break,
        }
        may_be_value = word.starts_with('-') && !word.contains('=');
    }
    subcommands.is_empty()
}
