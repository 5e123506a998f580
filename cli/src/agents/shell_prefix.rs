//! The lookout in Claude Code: the script that its shell prefix names, and what that script calls.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use host_core::Command;
use jsonc_parser::cst::CstObject;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use supervisor_core::{Engine, Settings};

use super::settings_file::write_atomically;
use crate::failure::{Failure, Result};

pub const VARIABLE: &str = "CLAUDE_CODE_SHELL_PREFIX";
const TEMPLATE: &str = include_str!("shell-prefix.sh");
const EARLIER_LINE: &str = "# Earlier prefix: ";
const FOLDER: &str = "deckwatch";
const NAME: &str = "shell-prefix";
const OPT_OUT: &str = "DECKWATCH_DISABLE=lookout";

/// The prefix that the user had, which ours calls in turn.
#[derive(Default, Serialize, Deserialize)]
pub struct Earlier {
    /// The value that ours has replaced in the settings file.
    pub replaced: Option<String>,
    /// That from other settings or the environment, which ours overrides.
    pub overridden: Option<String>,
}

pub struct Script(pub PathBuf);

impl Script {
    /// Beside the user's settings, since state may be deleted at any time. `suffix` tells projects apart.
    pub fn beside(claude_folder: &Path, suffix: &str) -> Self {
        Self(claude_folder.join(FOLDER).join(format!("{NAME}{suffix}")))
    }

    /// The script that `prefix` names, if that is one of ours.
    pub fn named(prefix: &str) -> Option<Self> {
        let path = Path::new(prefix);
        let is_ours =
            path.parent()?.ends_with(FOLDER) && path.file_name()?.to_str()?.starts_with(NAME);
        is_ours.then(|| Self(path.to_owned()))
    }

    pub fn earlier(&self) -> Earlier {
        let text = std::fs::read_to_string(&self.0).unwrap_or_default();
        let json = text.lines().find_map(|line| line.strip_prefix(EARLIER_LINE));
        json.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
    }

    /// Without a `binary` it only passes commands on, for the sessions that are still open.
    pub fn write(&self, binary: Option<&Path>, earlier: &Earlier) -> Result<()> {
        let runner = match earlier.replaced.as_ref().or(earlier.overridden.as_ref()) {
            Some(prefix) if !prefix.is_empty() => as_claude_runs(prefix),
            _ => r#""$shell" -c"#.to_owned(),
        };
        let values = [
            ("@EARLIER@", serde_json::to_string(earlier)?),
            ("@DECKWATCH@", Command::exec(binary.unwrap_or(Path::new("")), [""; 0]).to_string()),
            ("@RUNNER@", runner),
        ];
        let fill = |line: &str| match values.iter().find(|(name, _)| line.contains(name)) {
            Some((name, value)) => line.replace(name, value),
            None => line.to_owned(),
        };
        let text: String = TEMPLATE.split_inclusive('\n').map(fill).collect();
        write_atomically(&self.0, &text, 0o755)
            .map_err(|error| Failure::bad_input(format!("{}: {error}", self.0.display())))
    }
}

/// Claude Code takes all up to the last ` -` for the program's path, and the rest for its options.
fn as_claude_runs(prefix: &str) -> String {
    let (program, options) = prefix.split_at(prefix.rfind(" -").unwrap_or(prefix.len()));
    format!("{}{options}", Command::exec(program, [""; 0]))
}

pub fn in_settings(settings: &Value) -> Option<&str> {
    settings["env"][VARIABLE].as_str()
}

pub fn set(root: &CstObject, prefix: &str) -> std::result::Result<(), String> {
    let variables = root.object_value_or_create("env").ok_or("expected an object for `env`")?;
    match variables.get(VARIABLE) {
        Some(old)
            if old.value().and_then(|it| it.to_serde_value()).is_some_and(|it| it == prefix) => {}
        Some(old) => old.set_value(prefix.into()),
        None => drop(variables.append(VARIABLE, prefix.into())),
    }
    Ok(())
}

/// Puts back the value that ours has replaced. An empty `env` goes, unless the settings had it `before`.
pub fn unset(root: &CstObject, before: &Value) {
    let Some(variables) = root.object_value("env") else { return };
    let Some(variable) = variables.get(VARIABLE) else { return };
    let value = variable.value().and_then(|it| it.to_serde_value());
    let Some(ours) = value.and_then(|it| Script::named(it.as_str()?)) else { return };
    match ours.earlier().replaced {
        Some(prefix) => variable.set_value(prefix.into()),
        None => variable.remove(),
    }
    if let Some(env) =
        root.get("env").filter(|_| variables.properties().is_empty() && before["env"].is_null())
    {
        env.remove();
    }
}

/// Runs `words`, the last of which is Claude Code's script.
pub fn run(words: &[OsString]) -> Result {
    let [program, args @ ..] = words else { return Ok(ExitCode::SUCCESS) };
    let typed = args.last().and_then(|script| hooks_adapter::agents_command(script.to_str()?));
    let is_off = Settings::from_env().disables(Engine::Lookout);
    match typed.filter(|typed| !is_off && !typed.contains(OPT_OUT)) {
        Some(typed) => {
            let hint =
                format!("To collect the full output anyway, begin the command with `{OPT_OUT}`.");
            crate::lookout::as_shell_prefix(
                Command::exec(program, args),
                Command::shell(typed),
                hint,
            )
        }
        None => Err(std::process::Command::new(program).args(args).exec().into()),
    }
}
