//! The settings, and the checks that they name.

mod file;
mod write;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::{Deserialize, Serialize};
use text_core::Redactor;

use crate::Files;

pub(crate) const TOML_FILE: &str = "sentinel.config.toml";
/// In order of precedence.
pub(crate) const FILES: [&str; 4] =
    [TOML_FILE, "sentinel.config.ts", "sentinel.config.js", "sentinel.config.mjs"];
const EXCLUDED: [&str; 6] =
    ["**/node_modules/**", "**/.git/**", "dist/**", "build/**", "coverage/**", "graph-out/**"];

/// The settings of the gate and of checkpoints.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Config {
    /// Whether a [`Session`](crate::Session) does anything by itself.
    pub enabled: bool,
    /// The fast checks; detected if `None`.
    pub after_edit: Option<Vec<Check>>,
    /// The gate's checks; detected if `None`.
    pub before_done: Option<Vec<Check>>,
    /// Time limits by a check's name, which override its own.
    pub timeouts: BTreeMap<String, Duration>,
    /// How often the agent is sent back for one prompt; 0 turns repair off.
    pub max_attempts: u32,
    /// Whether runs are recorded.
    pub checkpoints: bool,
    /// How many checkpoints are kept.
    pub retention: usize,
    /// How many files a checkpoint covers, if not as many as its store does by default.
    pub max_checkpoint_files: Option<u64>,
    /// The same in bytes.
    pub max_checkpoint_bytes: Option<u64>,
    /// The cap on a failure's pruned output, at four characters to a token.
    pub max_output_tokens: usize,
    /// The same in lines.
    pub max_trace_lines: usize,
    /// Files whose changes do not call for the gate. Checkpoints still cover them.
    pub exclude: Globs,
    /// Whether a failure names dependents from `graph-out/graph.json`.
    pub mindplace: bool,
    /// Whether the agent is given the prompt rules.
    pub contract: bool,
    /// The file that these settings came from, for messages.
    pub file: Option<String>,
    /// Whether the user's tools speak another language. Checks are then asked for English, in which
    /// their errors can be understood.
    pub translated_messages: bool,
    /// The Python environment that is active, which may have another checkout installed.
    pub python_environment: Option<PathBuf>,
    /// The command under which the host offers `verify`, `accept` and `approve` to the user, if it
    /// does. Messages then name it.
    pub command: Option<String>,
    /// Applied to all output before it is shown or logged.
    pub redactor: Redactor,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            enabled: true,
            after_edit: None,
            before_done: None,
            timeouts: BTreeMap::new(),
            max_attempts: 3,
            checkpoints: true,
            retention: 30,
            max_checkpoint_files: None,
            max_checkpoint_bytes: None,
            max_output_tokens: 2500,
            max_trace_lines: 20,
            exclude: Globs::new(EXCLUDED).unwrap_or_default(),
            mindplace: true,
            contract: true,
            file: None,
            translated_messages: false,
            python_environment: None,
            command: None,
            redactor: Redactor::new(),
        }
    }
}

impl Config {
    /// The project's `sentinel.config.toml`, or the defaults if it has no configuration.
    /// A configuration in JavaScript gives [`ConfigError::NeedsNode`].
    pub fn load(project: &dyn Files) -> Result<Self, ConfigError> {
        match Self::file_in(project) {
            None => Ok(Self::default()),
            Some(TOML_FILE) => match project.read(TOML_FILE) {
                Some(text) => Self::from_toml(&text),
                None => Err(ConfigError::invalid(TOML_FILE, "it is unreadable or too large")),
            },
            Some(file) => Err(ConfigError::NeedsNode(file.to_owned())),
        }
    }

    /// The variables that are set for every check. With `CI`, test runners run once instead of watching.
    pub fn variables(&self) -> Vec<(String, String)> {
        let language = self.translated_messages.then_some(("LANGUAGE", "en"));
        let variables = [("CI", "1")].into_iter().chain(language);
        variables.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
    }

    /// Whether `path` is excluded only because the defaults take its folder for a build's output.
    pub(crate) fn is_taken_for_output(&self, path: &Path) -> bool {
        self.exclude.patterns() == EXCLUDED
            && ["build", "coverage", "dist"].iter().any(|folder| path.starts_with(folder))
            && !path.iter().any(|name| name == "node_modules")
    }

    /// The name of the project's configuration file, if it has one.
    pub fn file_in(project: &dyn Files) -> Option<&'static str> {
        FILES.into_iter().find(|file| project.exists(file))
    }
}

/// Why no check can run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ConfigError {
    /// The configuration or a manifest is broken.
    #[error("{file}: {problem}")]
    #[non_exhaustive]
    Invalid {
        /// Which file.
        file: String,
        /// The place and the problem.
        problem: String,
    },
    /// A pattern is not a glob.
    #[error("`{pattern}` is not a valid glob: {problem}")]
    #[non_exhaustive]
    Glob {
        /// The pattern.
        pattern: String,
        /// What is wrong.
        problem: String,
    },
    /// The configuration is a program, which this host does not run.
    #[error("{0} can only be loaded in Pi; put the same keys in {TOML_FILE}")]
    NeedsNode(String),
    /// The user has not agreed to run what the configuration says.
    #[error("{0} has not been approved")]
    Unapproved(String),
    /// The user has marked the project as untrusted.
    #[error("this project is not trusted")]
    Untrusted,
}

impl ConfigError {
    /// `file` is broken.
    pub fn invalid(file: &str, problem: impl ToString) -> Self {
        Self::Invalid { file: file.to_owned(), problem: problem.to_string() }
    }
}

/// A command whose exit status says whether the code is sound.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Check {
    /// Unique within its list.
    pub name: String,
    /// A shell command.
    pub cmd: String,
    /// After this, the command and all that it started are ended.
    pub timeout: Duration,
    /// The working folder, relative to the project.
    pub cwd: Option<PathBuf>,
    /// Variables to add.
    pub env: BTreeMap<String, String>,
    /// It runs only if a changed file matches; always, if there are no patterns.
    pub files: Globs,
    /// Whether a failure is only reported.
    pub warn_only: bool,
    /// Why it is run. For a detected script, this quotes the script.
    pub why: String,
}

impl Check {
    /// A blocking check of any change, with two minutes to run.
    pub fn new(name: impl Into<String>, cmd: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            cmd: cmd.into(),
            timeout: Duration::from_secs(120),
            cwd: None,
            env: BTreeMap::new(),
            files: Globs::default(),
            warn_only: false,
            why: "configured".to_owned(),
        }
    }
}

/// Patterns for paths relative to the project: `**`, `*`, `?` and `{a,b}`. Brackets are literal,
/// since frameworks put them in folder names.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Globs {
    patterns: Vec<String>,
    /// `None` inside if they do not compile.
    #[serde(skip)]
    set: OnceLock<Option<GlobSet>>,
}

impl Globs {
    /// Compiles `patterns`.
    pub fn new(patterns: impl IntoIterator<Item = impl Into<String>>) -> Result<Self, ConfigError> {
        let patterns: Vec<String> = patterns.into_iter().map(Into::into).collect();
        Ok(Self { set: Some(compile(&patterns)?).into(), patterns })
    }

    /// Compiled when first used, since a large workspace has thousands. If they turn out to be
    /// invalid they match everything.
    pub(crate) fn detected(patterns: Vec<String>) -> Self {
        Self { patterns, set: OnceLock::new() }
    }

    /// A pattern that matches the path `literal`.
    pub(crate) fn escape(literal: &str) -> String {
        literal.replace(['*', '{', '}', '\\', '!'], "?")
    }

    /// The patterns as they were given.
    pub fn patterns(&self) -> &[String] {
        &self.patterns
    }

    /// Whether any pattern matches `path`.
    pub fn matches(&self, path: &Path) -> bool {
        let set = self.set.get_or_init(|| compile(&self.patterns).ok());
        set.as_ref().is_none_or(|set| set.is_match(path))
    }
}

fn compile(patterns: &[String]) -> Result<GlobSet, ConfigError> {
    const MAX_BYTES: usize = 1024;
    let invalid = |pattern: &str, problem: String| ConfigError::Glob {
        pattern: text_core::clip_end(pattern, 80).into_owned(),
        problem,
    };
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        if pattern.len() > MAX_BYTES {
            return Err(invalid(pattern, format!("it is over {MAX_BYTES} bytes")));
        }
        if pattern.starts_with('!') {
            return Err(invalid(pattern, "negation is not supported".to_owned()));
        }
        let mut literal = pattern.trim_start_matches("./").replace('[', "[[]");
        if literal.ends_with('/') {
            literal.push_str("**");
        }
        let glob = GlobBuilder::new(&literal).literal_separator(true).build();
        set.add(glob.map_err(|error| invalid(pattern, error.kind().to_string()))?);
    }
    set.build().map_err(|error| invalid(&patterns.join(", "), error.to_string()))
}

impl PartialEq for Globs {
    fn eq(&self, other: &Self) -> bool {
        self.patterns == other.patterns
    }
}

impl Eq for Globs {}
