//! The options that mean the same to many tools.

use super::{Changes, of};
use crate::shell::SimpleCommand;

/// Options of launchers and task runners whose value is the next word.
const VALUED: &[&str] = &[
    "--cwd",
    "--dir",
    "--directory",
    "--file",
    "--filter",
    "--name",
    "--prefix",
    "--workspace",
    "-C",
    "-F",
    "-W",
    "-X",
    "-d",
    "-f",
    "-p",
    "-pl",
    "-w",
    "-x",
];
const DESCRIBING: &[&str] =
    &["--collect-only", "--dry-run", "--help", "--init", "--list", "--no-run", "--version"];
const COMPARING: &[&str] = &[
    "--check",
    "--check-formatted",
    "--check-only",
    "--diff",
    "--dry-run",
    "--no-fix",
    "--test",
    "--verify-no-changes",
];
const REWRITING: &[&str] = &["--apply", "--apply-unsafe", "--fix", "--fix=true", "--write"];
const WATCHING: &[&str] = &["--ui", "--watch", "--watch=true", "--watchAll", "--watchAll=true"];

/// Whether it is asked to say something about itself or its work, and not to do the work.
pub fn only_describes(command: &SimpleCommand) -> bool {
    has_any(command, DESCRIBING)
        // Before a value, `-h` names a host.
        || command.args().last().is_some_and(|word| word == "-h")
        || has_any(command, &["-n"]) && of(command).is_some_and(|tool| tool.runs_tasks)
}

/// Whether a tool that can rewrite files is asked only to say what it would change.
pub fn only_compares(command: &SimpleCommand) -> bool {
    has_any(command, COMPARING)
}

/// Whether `word` asks a tool to stay, and to run again on each change or for a person.
pub fn asks_to_watch(word: &str) -> bool {
    WATCHING.contains(&word)
}

/// Whether `command` stays, by its row or its options.
pub fn watches(command: &SimpleCommand) -> bool {
    has_any(command, WATCHING)
        || of(command).is_some_and(|tool| tool.is_watcher || has_any(command, tool.watches_with))
}

/// Which files `command` changes, by its row and its options. Redirections are not counted.
pub fn changes(command: &SimpleCommand) -> Changes {
    let tool = of(command);
    let is_plumbing = tool.is_some_and(|tool| tool.is_plumbing);
    let rewrites = has_any(command, REWRITING) && !is_plumbing
        || tool.is_some_and(|tool| has_any(command, tool.rewrites_with));
    match tool.map_or(Changes::Unknown, |tool| tool.changes) {
        _ if rewrites => Changes::Sources,
        Changes::Sources if only_compares(command) => Changes::Nothing,
        changes => changes,
    }
}

/// Whether `command` is sure to write no file. Most readers can be made to, as with `sort -o`, so
/// this holds for few.
pub fn only_reads(command: &SimpleCommand) -> bool {
    const PROGRAMS: &[&str] = &[
        "cat", "cd", "cut", "echo", "grep", "head", "ls", "nl", "pwd", "rg", "stat", "tail", "wc",
        "which",
    ];
    const OF_GIT: &[&str] = &["blame", "diff", "log", "ls-files", "show", "status"];
    let is_line_range = |script: &str| {
        let range = script.strip_suffix('p').unwrap_or("p");
        range.chars().all(|it| it.is_ascii_digit() || it == ',' || it == '$')
    };
    let words: Vec<_> = command.words.iter().map(String::as_str).collect();
    let is_reader = match words[..] {
        ["git", verb, ..] => OF_GIT.contains(&verb),
        ["sed", "-n", script, file] => is_line_range(script) && !is_option(file),
        [program, ..] => PROGRAMS.contains(&program),
        [] => false,
    };
    let runs_or_writes = |word: &&str| {
        word.starts_with("--pre") && !word.starts_with("--pretty") || word.starts_with("--output")
    };
    is_reader
        && command.wrappers.is_empty()
        && !words.iter().any(runs_or_writes)
        && command.written_files().all(|file| file == "/dev/null")
}

fn has_any(command: &SimpleCommand, options: &[&str]) -> bool {
    command.args().iter().any(|word| options.contains(&word.as_str()))
}

/// `+nightly` is one too.
pub(super) fn is_option(word: &str) -> bool {
    word.starts_with(['-', '+'])
}

/// Whether `option` comes before any `--`, as `-i` does in `-i.bak` and in `-pi`.
pub(super) fn has_option(args: &[String], option: &str) -> bool {
    let letter = option.strip_prefix('-').filter(|letter| letter.len() == 1);
    args.iter().take_while(|word| *word != "--").any(|word| {
        let name = word.split(['=', '.']).next().unwrap_or_default();
        // `-XPOST` and `-Mstrict` are an option and its value.
        let cluster = name.strip_prefix('-').filter(|it| !it.starts_with(['-', 'I', 'M', 'X']));
        name == option || cluster.zip(letter).is_some_and(|(all, letter)| all.contains(letter))
    })
}

/// The words that are neither options nor their values, each with its position.
pub(super) fn operands(args: &[String]) -> impl Iterator<Item = (usize, &str)> {
    let is_value = |at: usize| at > 0 && VALUED.contains(&args[at - 1].as_str());
    let words = args.iter().map(String::as_str).enumerate();
    words.filter(move |&(at, word)| {
        !is_option(word) && !is_value(at) && word.parse::<u32>().is_err()
    })
}
