//! Refusing a search of the processes that would always find itself.

use host_core::Program;
use text_core::shell::{self, SimpleCommand};

use crate::{Command, Pattern};

/// The options of `pgrep` and `grep` that take the next word as their value.
const PGREP_VALUES: &str = "dgGPstuUFr";
const GREP_VALUES: &str = "mABC";

/// A command that looks for a process by its arguments would find the search itself, and so could
/// never tell whether that process runs. It displays with the remedy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "{program} would always find this wait's own command line. Put the first letter of its pattern \
     in brackets, as in '[s]erver', and name the process nowhere else in the command"
)]
#[non_exhaustive]
pub struct SelfMatch {
    program: String,
}

impl SelfMatch {
    /// Looks for such a search in `command`. Unless that is [unlisted](Command::unlisted), some
    /// process is taken to have all of it in its arguments.
    ///
    /// ```
    /// use watch_core::{Command, SelfMatch};
    ///
    /// assert!(SelfMatch::check(&Command::shell("pgrep -f backup || echo gone")).is_err());
    /// assert!(SelfMatch::check(&Command::shell("pgrep -f '[b]ackup' || echo gone")).is_ok());
    /// ```
    pub fn check(command: &Command) -> Result<(), Self> {
        let script = command.to_string();
        let commands = shell::commands(&script).unwrap_or_default();
        // A shell gives its place to a lone command.
        let is_replaced = matches!((&command.program, &commands[..]), (Program::Shell(_), [only])
            if only.wrappers.is_empty() && script.trim_start().starts_with(only.program()) && only.redirections.is_empty());
        let listed = (!command.unlisted && !is_replaced).then(|| command.words().join(" "));
        let lists_arguments = commands.iter().any(lists_arguments);
        let is_filtered =
            commands.iter().any(|it| is_grep(it) && has_flag(it, 'v', "--invert-match"));
        for search in &commands {
            let is_found = match search.program() {
                "pgrep" | "pkill" if reads_arguments(search) && !is_filtered => {
                    listed.as_ref().is_some_and(|line| finds(search, PGREP_VALUES, line))
                }
                _ if is_grep(search) && lists_arguments && !is_filtered => {
                    let own_line = search.words.join(" ");
                    finds(search, GREP_VALUES, listed.as_ref().unwrap_or(&own_line))
                }
                _ => false,
            };
            if is_found {
                return Err(Self { program: search.program().to_owned() });
            }
        }
        Ok(())
    }
}

fn is_grep(command: &SimpleCommand) -> bool {
    // One that is given a file does not read the list.
    matches!(command.program(), "grep" | "egrep" | "fgrep" | "rg")
        && operands(command, GREP_VALUES).len() == 1
}

fn reads_arguments(pgrep: &SimpleCommand) -> bool {
    has_flag(pgrep, 'f', "--full")
        && !has_flag(pgrep, 'x', "--exact")
        && !has_flag(pgrep, 'A', "--ignore-ancestors")
        && !pgrep.args().iter().any(|arg| ["-u", "-U", "-P", "-F"].contains(&arg.as_str()))
}

/// Whether it is a `ps` of all processes, with their arguments, on this machine.
fn lists_arguments(ps: &SimpleCommand) -> bool {
    let options = ps.args().first().map_or("", String::as_str);
    let has_column = |name| ps.args().iter().skip(1).any(|arg| arg.contains(name));
    let has_arguments = match options.strip_prefix('-') {
        _ if ps.args().iter().any(|arg| arg.len() <= 5 && arg.ends_with('o')) => {
            ["args", "cmd", "command"].into_iter().any(has_column)
        }
        Some(letters) => letters.contains(['f', 'F', 'x']),
        None => !options.contains('c'),
    };
    ps.program() == "ps" && options.contains(['e', 'A', 'a', 'x']) && has_arguments
}

fn has_flag(command: &SimpleCommand, letter: char, long: &str) -> bool {
    let has_letter =
        |arg: &str| arg.starts_with('-') && !arg.starts_with("--") && arg.contains(letter);
    command.args().iter().any(|arg| arg == long || has_letter(arg))
}

fn operands<'a>(command: &'a SimpleCommand, with_values: &str) -> Vec<&'a str> {
    let mut operands = Vec::new();
    let mut args = command.args().iter();
    while let Some(arg) = args.next() {
        match arg.strip_prefix('-') {
            Some(letter) if letter.len() == 1 && with_values.contains(letter) => drop(args.next()),
            Some(_) => {}
            None => operands.push(arg.as_str()),
        }
    }
    operands
}

fn finds(search: &SimpleCommand, with_values: &str, line: &str) -> bool {
    let pattern = operands(search, with_values).pop().and_then(|source| Pattern::new(source).ok());
    pattern.is_some_and(|pattern| pattern.is_match(line))
}
