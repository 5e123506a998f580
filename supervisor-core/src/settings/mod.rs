//! The engines' settings, from environment variables that the caller gives.

#[cfg(all(feature = "jev", unix))]
mod jev;
mod judge;
mod monitor;
mod observe;
mod watch;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;

use lookout_core::KeySource;
use text_core::Redactor;

pub use judge::ChosenJudge;

use crate::Engine;
use judge::{GATEWAY_KEY_FILE, KEY_FILE, KeyFile};

const REDACT_LIST: &str = "PI_LOOKOUT_REDACT_ENV";
pub(crate) const DISABLE: &str = "DECKWATCH_DISABLE";
pub(crate) const ALLOW_LOCAL_COMMANDS: &str = "DECKWATCH_ALLOW_LOCAL_COMMANDS";

/// What some environment variables ask of the engines. The default has no variables.
///
/// ```
/// let settings = supervisor_core::Settings::new([("SHOP_PASSWORD", "blue-heron")]);
/// assert_eq!(settings.redactor().redact("wrong: blue-heron"), "wrong: [REDACTED]");
/// ```
#[derive(Clone, Default)]
pub struct Settings(BTreeMap<OsString, OsString>);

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
    fn new(name: &str, problem: impl Into<String>) -> Self {
        Self { name: name.to_owned(), problem: problem.into() }
    }
}

impl Settings {
    /// From these names and values.
    pub fn new(
        variables: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Self {
        Self(variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }

    /// From this process's own.
    pub fn from_env() -> Self {
        let home = std::env::home_dir().map(|home| ("HOME".into(), home.into()));
        Self::new(std::env::vars_os().chain(home))
    }

    /// The folder for stored state: `DECKWATCH_HOME`, else the platform's. It may not exist yet.
    pub fn state_home(&self) -> Result<PathBuf, VariableError> {
        let in_home =
            if cfg!(target_os = "macos") { "Library/Application Support" } else { ".local/state" };
        let platform =
            || self.expanded("XDG_STATE_HOME").or_else(|| Some(self.home()?.join(in_home)));
        self.expanded("DECKWATCH_HOME")
            .or_else(|| Some(platform()?.join("deckwatch")))
            .and_then(|home| std::path::absolute(home).ok())
            .ok_or_else(|| {
                VariableError::new("DECKWATCH_HOME", "must be set, since there is no home folder")
            })
    }

    /// The redactor for every outlet. It knows the values of the variables that have a secret's name
    /// or are named in `PI_LOOKOUT_REDACT_ENV`, and the Jev key.
    pub fn redactor(&self) -> Redactor {
        let text = |it: &OsString| it.to_string_lossy().into_owned();
        let variables = self.0.iter().map(|(name, value)| (text(name), text(value)));
        let files = [KEY_FILE, GATEWAY_KEY_FILE].into_iter().filter_map(|name| self.text(name));
        // A pipe would block, and could be read only once.
        let files = files.map(PathBuf::from).filter(|path| path.is_file());
        let keys = files.filter_map(|path| KeyFile(path).key().ok());
        let listed = self.list(REDACT_LIST).into_iter().filter_map(|name| self.text(&name));
        let redactor = Redactor::new().with_variables(variables);
        listed.chain(keys).fold(redactor, |redactor, value| redactor.with_secret(&value))
    }

    /// Like [`redactor`](Self::redactor), but refuses to give less protection than the user asked for.
    pub fn complete_redactor(&self) -> Result<Redactor, VariableError> {
        match self.list(REDACT_LIST).into_iter().find(|name| self.text(name).is_none()) {
            Some(name) => {
                Err(VariableError::new(&name, format!("is named in {REDACT_LIST} but is not set")))
            }
            None => Ok(self.redactor()),
        }
    }

    /// A project's `config`, with what the variables add to it.
    pub fn sentinel(&self, mut config: sentinel_core::Config) -> sentinel_core::Config {
        let locale = ["LC_ALL", "LC_MESSAGES", "LANG"].into_iter().find_map(|name| self.text(name));
        // `LANGUAGE` outranks any locale but the plain one.
        let locale = locale.filter(|locale| !["C", "POSIX"].contains(&locale.as_str()));
        let language = locale.map(|locale| self.text("LANGUAGE").unwrap_or(locale));
        config.translated_messages =
            language.is_some_and(|it| !it.starts_with("en") && !it.starts_with('C'));
        config.python_environment = self.path("VIRTUAL_ENV").or_else(|| self.path("CONDA_PREFIX"));
        config.redactor = self.redactor();
        config
    }

    /// Whether `DECKWATCH_DISABLE` names `engine`.
    pub fn disables(&self, engine: Engine) -> bool {
        self.disabled().any(|named| named == Ok(engine))
    }

    /// The engines that are turned off, and an error for each name that is none.
    pub(crate) fn disabled(&self) -> impl Iterator<Item = Result<Engine, VariableError>> {
        self.list(DISABLE).into_iter().map(|name| {
            let names = Engine::ALL.map(|engine| engine.to_string());
            let at = names.iter().position(|known| known.eq_ignore_ascii_case(&name));
            let problem = || format!("names \"{name}\"; expected some of {}", names.join(", "));
            at.map(|at| Engine::ALL[at]).ok_or_else(|| VariableError::new(DISABLE, problem()))
        })
    }

    /// The user's home folder.
    pub fn home(&self) -> Option<PathBuf> {
        self.path("HOME")
    }

    pub(crate) fn is_yes(&self, name: &str) -> bool {
        self.text(name).is_some_and(|value| ["1", "true", "yes"].contains(&&*value.to_lowercase()))
    }

    /// The trimmed value of `name`, unless it is unset or blank.
    fn text(&self, name: &str) -> Option<String> {
        Some(self.path(name)?.to_string_lossy().trim().to_owned()).filter(|value| !value.is_empty())
    }

    fn path(&self, name: &str) -> Option<PathBuf> {
        self.0.get(std::ffi::OsStr::new(name)).filter(|value| !value.is_empty()).map(PathBuf::from)
    }

    /// A path in which a leading `~` is the home folder.
    pub fn expanded(&self, name: &str) -> Option<PathBuf> {
        self.text(name)?;
        Some(self.expand(self.path(name)?))
    }

    fn expand(&self, path: PathBuf) -> PathBuf {
        let in_home = path.strip_prefix("~").ok().and_then(|rest| Some(self.home()?.join(rest)));
        in_home.unwrap_or(path)
    }

    /// The items of a list separated by commas or spaces.
    fn list(&self, name: &str) -> Vec<String> {
        let value = self.text(name).unwrap_or_default();
        value
            .split([',', ' ', '\t', '\n'])
            .filter(|item| !item.is_empty())
            .map(str::to_owned)
            .collect()
    }

    /// The folder of Pi's settings.
    pub fn pi_home(&self) -> Option<PathBuf> {
        self.expanded("PI_CODING_AGENT_DIR").or_else(|| Some(self.home()?.join(".pi/agent")))
    }
}

/// The values may be secrets.
impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}
