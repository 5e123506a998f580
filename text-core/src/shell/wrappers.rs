//! Programs that only run another program.

use super::base_name;
use super::syntax::is_name;

pub struct Wrapper {
    /// One word, or two for a subcommand.
    pub name: &'static str,
    /// The options that take the next word as their value.
    valued: &'static str,
    /// How many words come between the options and the command.
    operands: usize,
    /// The options with which it does not wait for the command.
    detaching: &'static str,
}

const fn wrapper(name: &'static str, valued: &'static str) -> Wrapper {
    Wrapper { name, valued, operands: 0, detaching: "" }
}

const TIMEOUT_OPTIONS: &str = "-k -s --kill-after --signal";
const WRAPPERS: &[Wrapper] = &[
    Wrapper { operands: 1, ..wrapper("timeout", TIMEOUT_OPTIONS) },
    Wrapper { operands: 1, ..wrapper("gtimeout", TIMEOUT_OPTIONS) },
    Wrapper { operands: 1, ..wrapper("flock", "-w -E --timeout --wait") },
    Wrapper { operands: 1, ..wrapper("taskset", "") },
    Wrapper { detaching: "-f --fork", ..wrapper("setsid", "") },
    Wrapper { detaching: "-b --background", ..wrapper("sudo", "-u -g -p -C -D --user --group") },
    wrapper("doas", "-u"),
    wrapper("env", "-u -C --unset --chdir"),
    wrapper("command", ""),
    wrapper("builtin", ""),
    wrapper("exec", "-a"),
    wrapper("nohup", ""),
    wrapper("nice", "-n --adjustment"),
    wrapper("ionice", "-c -n --class --classdata"),
    wrapper("stdbuf", "-i -o -e"),
    wrapper("time", "-f -o --format --output"),
    wrapper("busybox", ""),
    wrapper("caffeinate", "-t -w"),
    wrapper("unbuffer", ""),
    wrapper("xargs", "-a -d -E -I -L -n -P -s"),
    wrapper("xvfb-run", "-n -s -e -f"),
    wrapper("cross-env", ""),
    wrapper("npx", "-p --package"),
    wrapper("bunx", "-p --package"),
    wrapper("npm exec", "-p -w --package --workspace"),
    wrapper("pnpm exec", ""),
    wrapper("pnpm dlx", ""),
    wrapper("yarn exec", ""),
    wrapper("yarn dlx", ""),
    wrapper("bundle exec", ""),
    wrapper("poetry run", ""),
    wrapper("pipenv run", ""),
    wrapper("uv run", "-p --python --with --group --extra --project --directory"),
    wrapper("uvx", "-p --python --with --from"),
];

/// A wrapper's own words, taken apart.
pub struct Wrapped<'a> {
    pub name: &'static str,
    pub operand: Option<&'a str>,
    pub detached: bool,
    pub command: &'a [String],
}

/// `words` as a wrapper and the command that it runs, if they are that.
pub fn unwrap(words: &[String]) -> Option<Wrapped<'_>> {
    let (program, args) = words.split_first()?;
    let program = base_name(program);
    let (wrapper, mut rest) =
        WRAPPERS.iter().find_map(|wrapper| match wrapper.name.strip_prefix(program)? {
            "" => (!program.contains(' ')).then_some((wrapper, args)),
            verb => (args.first()? == verb.strip_prefix(' ')?).then(|| (wrapper, &args[1..])),
        })?;
    let mut detached = false;
    while let [word, after @ ..] = rest {
        let listed = |options: &str| options.split(' ').any(|option| option == word);
        if program == "command" && listed("-v -V") {
            return None;
        }
        if !word.starts_with('-') && !word.split_once('=').is_some_and(|(name, _)| is_name(name)) {
            break;
        }
        detached |= listed(wrapper.detaching);
        rest = after.get(usize::from(listed(wrapper.valued))..)?;
    }
    let (operands, command) = rest.split_at_checked(wrapper.operands)?;
    let operand = operands.first().map(String::as_str);
    (!command.is_empty()).then_some(Wrapped { name: wrapper.name, operand, detached, command })
}

/// How a shell was started.
pub struct ShellCall<'a> {
    pub options: &'a [String],
    /// The script of `-c`, or `None` if it reads its standard input.
    pub script: Option<&'a str>,
}

/// `words` as a shell that runs a script which is not in a file, if they are that.
pub fn shell_call(words: &[String]) -> Option<ShellCall<'_>> {
    let (program, args) = words.split_first()?;
    if !matches!(base_name(program), "sh" | "bash" | "zsh" | "dash" | "ksh" | "ash") {
        return None;
    }
    let mut count = 0;
    while let Some(option) = args.get(count).filter(|word| word.starts_with(['-', '+'])) {
        let valued = !option.starts_with("--") && option.ends_with(['o', 'O']);
        count += 1 + usize::from(valued);
    }
    let (options, operands) = args.split_at_checked(count)?;
    let has = |letter| has_flag(options, '-', letter);
    let script = match operands.first() {
        _ if has('n') => return None,
        Some(script) if has('c') => Some(script.as_str()),
        Some(_) if !has('s') => return None,
        _ => None,
    };
    Some(ShellCall { options, script })
}

/// Whether `letter` is among the short options that start with `sign`.
pub fn has_flag(options: &[String], sign: char, letter: char) -> bool {
    let mut clusters = options.iter().filter_map(|option| option.strip_prefix(sign));
    clusters.any(|letters| !letters.starts_with('-') && letters.contains(letter))
}
