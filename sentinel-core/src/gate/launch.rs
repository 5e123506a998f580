//! The command that is started for a check. It runs as in the user's shell, but for what is here.

use std::path::{Path, PathBuf};

use host_core::Command;
use text_core::tools::Junit;

use crate::outlook::Outlook;
use crate::{Check, Config};

/// Git sets these for its hooks. With them, a test's own `git` would work on the user's repository.
const HOOK_VARIABLES: [&str; 14] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_AUTHOR_DATE",
    "GIT_COMMON_DIR",
    "GIT_CONFIG_PARAMETERS",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_REFLOG_ACTION",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];
/// A shell that lacks the option ends when it is asked for it, so a subshell asks first.
const PIPEFAIL: &str = "(set -o pipefail) 2>/dev/null && set -o pipefail\n";

pub(super) struct Launch {
    pub command: Command,
    /// The file that the runner has been asked to write its report to, or else the folder that it uses.
    pub reports: Option<PathBuf>,
    /// Whether the runner has been asked to go on, and might not say if it had stopped early.
    pub goes_further: bool,
}

/// `goes_on` asks a runner not to stop at a failure, since that may be a known one.
pub(super) fn launch(
    check: &Check,
    outlook: &Outlook,
    config: &Config,
    goes_on: bool,
    report_file: Option<&Path>,
) -> Launch {
    let mut script = check.cmd.clone();
    let mut append = |words: &str| script = format!("{} {words}", script.trim_end());
    let is_new = |flag: &&str| goes_on && !check.cmd.contains(*flag);
    outlook
        .runner
        .and_then(|runner| runner.goes_on_with)
        .filter(is_new)
        .into_iter()
        .for_each(&mut append);
    // Each of its tests may be a whole suite, in which a new failure would pass for an old one.
    let is_unset =
        |option: &&str| option.split('=').next().is_some_and(|name| !check.cmd.contains(name));
    if let Some(option) = outlook.runner.and_then(|runner| runner.explains_with).filter(is_unset) {
        append(option);
    }

    let mut reports = outlook.report_folder().map(PathBuf::from);
    if let Some(Junit::Flag(flag)) = outlook.runner.and_then(|runner| runner.junit)
        && let Some(file) = report_file.filter(|_| !check.cmd.contains("junit"))
    {
        // A command displays as the shell would read it.
        append(&format!("{flag}{}", Command::exec(file, [""; 0])));
        reports = Some(file.to_owned());
    }
    if outlook.takes_pipefail {
        script.insert_str(0, PIPEFAIL);
    }

    let mut command = Command::shell(script).merge_streams();
    command.unset = HOOK_VARIABLES.map(String::from).into();
    command.env = config.variables();
    command.env.extend(check.env.clone());
    command.cwd.clone_from(&check.cwd);
    let stops_silently = |it: &text_core::tools::Tool| {
        it.goes_on_with.is_some_and(|flag| is_new(&flag)) && it.stops_early_with.is_empty()
    };
    Launch { command, reports, goes_further: outlook.runner.is_some_and(stops_silently) }
}
