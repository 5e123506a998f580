//! The project's own shell scripts.

use text_core::shell::SimpleCommand;

use super::Step;
use super::arguments::Arguments;
use crate::manifests::{Manifests, paths};

const SHELLS: [&str; 6] = ["sh", "bash", "dash", "zsh", "ksh", "ash"];
/// Folders of built and installed programs, which are large and not the project's scripts.
const NOT_OWN: [&str; 6] = ["node_modules", "vendor", ".venv", "venv", "target", "build"];
/// Generated scripts that only fetch and start their tool.
const LAUNCHERS: [&str; 3] = ["gradlew", "mvnw", "configure"];

/// `sh check.sh` and `./scripts/test`.
pub(super) fn step(project: &Manifests, folder: &str, command: &SimpleCommand) -> Option<Step> {
    let is_given_to_shell = SHELLS.contains(&command.program());
    let arguments = Arguments::parse_until(command.args(), &["-o"], |it| it != "pipefail");
    let file = match command.words.first()? {
        _ if is_given_to_shell && arguments.has_letter('n') => return None,
        _ if is_given_to_shell => *arguments.operands.last()?,
        program if program.contains('/') => program,
        _ => return None,
    };
    let path = paths::resolve(folder, file)?;
    if LAUNCHERS.contains(&paths::name(&path)) || path.split('/').any(|it| NOT_OWN.contains(&it)) {
        return None;
    }
    let text = project.text(&path)?;
    let options = if is_given_to_shell {
        failure_options(command.args().iter().map(String::as_str).take_while(|it| *it != file))
    } else if text.starts_with("#!") {
        shebang_options(&text)?
    } else {
        path.ends_with(".sh").then(String::new)?
    };
    Some(Step { options, file: Some(path), ..Step::new(folder, text) })
}

/// The shell, with its options, that runs the file `name` as its `#!` line would.
pub(crate) fn shell_of(name: &str, script: &str) -> Option<String> {
    let Some(line) = script.lines().next()?.strip_prefix("#!") else {
        return name.ends_with(".sh").then(|| "sh".to_owned());
    };
    let shell = line.split_whitespace().map(paths::name).find(|word| SHELLS.contains(word))?;
    Some(format!("{shell} {}", shebang_options(script)?).trim_end().to_owned())
}

/// The options in the `#!` line of `script`; `None` if that line names no shell.
pub(super) fn shebang_options(script: &str) -> Option<String> {
    let mut words = script.lines().next()?.strip_prefix("#!")?.split_whitespace();
    words.find(|word| SHELLS.contains(&paths::name(word)))?;
    Some(failure_options(words))
}

/// Those of a shell's arguments that decide what becomes of a failure.
pub(super) fn failure_options<'a>(words: impl Iterator<Item = &'a str>) -> String {
    let options = words.filter_map(|word| match word.strip_prefix('-') {
        Some(letters) if !letters.starts_with('-') && letters.contains('e') => Some("-e"),
        _ => (word == "pipefail").then_some("-o pipefail"),
    });
    options.collect::<Vec<_>>().join(" ")
}

/// The folder that a word such as `$(dirname "$0")/..` means in the script `file`.
pub(super) fn beside(file: Option<&str>, word: &str) -> Option<String> {
    let (_, rest) = word.strip_prefix("$(dirname ")?.rsplit_once(')')?;
    paths::resolve(paths::parent(file?), rest.trim_start_matches('/'))
}
