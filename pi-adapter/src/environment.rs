//! The variables that more than one engine depends on. Pi and the command line read them alike.

use std::ffi::OsString;
use std::io::{self, Read};
use std::path::PathBuf;
use std::{env, fs};

use lookout_core::KeySource;
use text_core::Redactor;

const REDACT_LIST: &str = "PI_LOOKOUT_REDACT_ENV";
pub(crate) const KEY_FILE: &str = "JEV_API_KEY_FILE";
pub(crate) const GATEWAY_KEY_FILE: &str = "PI_LOOKOUT_SYSTEMONE_API_KEY_FILE";
const MAX_KEY_BYTES: u64 = 16 * 1024;

/// A variable that cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{name} {problem}")]
#[non_exhaustive]
pub struct VariableError {
    /// Its name.
    pub name: String,
    /// What is wrong, as the rest of a sentence that starts with the name.
    pub problem: String,
}

impl VariableError {
    pub(crate) fn new(name: &str, problem: impl Into<String>) -> Self {
        Self { name: name.to_owned(), problem: problem.into() }
    }
}

/// The trimmed value of `name`, unless it is unset or blank.
pub(crate) fn variable(name: &str) -> Option<String> {
    Some(env::var_os(name)?.to_string_lossy().trim().to_owned()).filter(|value| !value.is_empty())
}

/// The items of a list separated by commas or spaces.
pub(crate) fn list(name: &str) -> Vec<String> {
    let value = variable(name).unwrap_or_default();
    value.split([',', ' ', '\t', '\n']).filter(|item| !item.is_empty()).map(str::to_owned).collect()
}

/// The folder for stored state: `DECKWATCH_HOME`, else the platform's. It may not exist yet.
pub fn state_home() -> Result<PathBuf, VariableError> {
    let path = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let in_home =
        if cfg!(target_os = "macos") { "Library/Application Support" } else { ".local/state" };
    let platform = || path("XDG_STATE_HOME").or_else(|| Some(env::home_dir()?.join(in_home)));
    path("DECKWATCH_HOME")
        .or_else(|| Some(platform()?.join("deckwatch")))
        .and_then(|home| std::path::absolute(home).ok())
        .ok_or_else(|| {
            VariableError::new("DECKWATCH_HOME", "must be set, since there is no home folder")
        })
}

/// Pi's own folder: `PI_CODING_AGENT_DIR`, else `~/.pi/agent`.
pub(crate) fn pi_home() -> Option<PathBuf> {
    match variable("PI_CODING_AGENT_DIR") {
        Some(path) => Some(
            path.strip_prefix("~/")
                .and_then(|rest| Some(env::home_dir()?.join(rest)))
                .unwrap_or(path.into()),
        ),
        None => Some(env::home_dir()?.join(".pi/agent")),
    }
}

pub(crate) struct KeyFile(pub PathBuf);

impl KeySource for KeyFile {
    fn key(&self) -> io::Result<String> {
        let mut key = String::new();
        let read = fs::File::open(&self.0)
            .and_then(|file| file.take(MAX_KEY_BYTES).read_to_string(&mut key));
        read.map(|_| key.trim_start_matches('\u{feff}').to_owned())
            .map_err(|error| io::Error::other(format!("{}: {error}", self.0.display())))
    }
}

/// The redactor for every outlet. It knows the values of this process's variables that have a
/// secret's name or are named in `PI_LOOKOUT_REDACT_ENV`, and the Jev key.
pub fn redactor() -> Redactor {
    let text = |it: OsString| it.to_string_lossy().into_owned();
    let variables = env::vars_os().map(|(name, value)| (text(name), text(value)));
    let files = [KEY_FILE, GATEWAY_KEY_FILE].into_iter().filter_map(variable).map(PathBuf::from);
    // A pipe would block, and could be read only once.
    let from_files =
        files.filter(|path| path.is_file()).filter_map(|path| KeyFile(path).key().ok());
    list(REDACT_LIST)
        .into_iter()
        .filter_map(|name| variable(&name))
        .chain(from_files)
        .fold(Redactor::new().with_variables(variables), |redactor, value| {
            redactor.with_secret(&value)
        })
}

/// Like [`redactor`], but refuses to give less protection than the user asked for.
pub fn complete_redactor() -> Result<Redactor, VariableError> {
    match list(REDACT_LIST).into_iter().find(|name| variable(name).is_none()) {
        Some(name) => {
            Err(VariableError::new(&name, format!("is named in {REDACT_LIST} but is not set")))
        }
        None => Ok(redactor()),
    }
}

/// Whether the user's tools write their messages in another language than English.
pub fn has_translated_messages() -> bool {
    let locale = ["LC_ALL", "LC_MESSAGES", "LANG"].into_iter().find_map(variable);
    // `LANGUAGE` outranks any locale but the plain one.
    let locale = locale.filter(|locale| !["C", "POSIX"].contains(&locale.as_str()));
    let language = locale.map(|locale| variable("LANGUAGE").unwrap_or(locale));
    language.is_some_and(|language| !language.starts_with("en") && !language.starts_with('C'))
}
