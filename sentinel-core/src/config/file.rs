//! The configuration as users write it, in TOML or as the JSON of a JavaScript module's export.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::{Component, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use serde::de::{self, Deserializer, SeqAccess, Visitor};

use super::{Check, Config, ConfigError, Globs, TOML_FILE};
use crate::manifests::toml_problem;

pub(super) const MAX_CHECKS: usize = 200;

impl Config {
    /// Reads the text of `sentinel.config.toml`.
    pub fn from_toml(text: &str) -> Result<Self, ConfigError> {
        let text = text.trim_start_matches('\u{feff}');
        let invalid = |problem| ConfigError::invalid(TOML_FILE, problem);
        let toml =
            toml::Deserializer::parse(text).map_err(|it| invalid(toml_problem(text, &it)))?;
        let written: Written = serde_path_to_error::deserialize(toml)
            .map_err(|it| invalid(format!("{}, {}", it.path(), toml_problem(text, it.inner()))))?;
        Ok(written.into_config(TOML_FILE))
    }

    /// Reads the object that `file`, a JavaScript or TypeScript configuration, exports.
    pub fn from_json(value: &serde_json::Value, file: &str) -> Result<Self, ConfigError> {
        if !value.is_object() {
            return Err(ConfigError::invalid(file, "expected an object as the default export"));
        }
        let written: Written = serde_path_to_error::deserialize(value)
            .map_err(|error| ConfigError::invalid(file, error))?;
        Ok(written.into_config(file))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Written {
    enabled: Option<bool>,
    checks: WrittenChecks,
    repair: WrittenRepair,
    checkpoints: WrittenCheckpoints,
    max_output_tokens: Option<NonZeroUsize>,
    max_trace_lines: Option<NonZeroUsize>,
    exclude: Option<Patterns>,
    mindplace: Option<bool>,
    contract: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase", expecting = "a table")]
struct WrittenChecks {
    after_edit: List,
    before_done: List,
    timeout_ms: BTreeMap<String, NonZeroU64>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase", expecting = "a table")]
struct WrittenRepair {
    enabled: Option<bool>,
    max_attempts: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase", expecting = "a table")]
struct WrittenCheckpoints {
    enabled: Option<bool>,
    retention: Option<NonZeroUsize>,
    max_files: Option<NonZeroU64>,
    max_megabytes: Option<NonZeroU64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "a step with `name` and `cmd`")]
struct WrittenCheck {
    name: Text,
    cmd: Text,
    timeout_ms: Option<NonZeroU64>,
    cwd: Option<Inside>,
    #[serde(default)]
    env: BTreeMap<String, Variable>,
    files: Option<Patterns>,
    #[serde(default)]
    warn_only: bool,
}

impl Written {
    fn into_config(self, file: &str) -> Config {
        let default = Config::default();
        let or = |set: Option<NonZeroUsize>, default| set.map_or(default, NonZeroUsize::get);
        let checks = |List(list)| {
            let list: Vec<WrittenCheck> = list?;
            Some(list.into_iter().map(|check| check.into_check(file)).collect())
        };
        let timeouts = self.checks.timeout_ms.into_iter();
        Config {
            enabled: self.enabled.unwrap_or(default.enabled),
            python_environment: None,
            after_edit: checks(self.checks.after_edit),
            before_done: checks(self.checks.before_done),
            timeouts: timeouts.map(|(name, ms)| (name, Duration::from_millis(ms.get()))).collect(),
            max_attempts: match self.repair.enabled {
                Some(false) => 0,
                _ => self.repair.max_attempts.unwrap_or(default.max_attempts),
            },
            checkpoints: self.checkpoints.enabled.unwrap_or(default.checkpoints),
            retention: or(self.checkpoints.retention, default.retention),
            max_checkpoint_files: self.checkpoints.max_files.map(NonZeroU64::get),
            max_checkpoint_bytes: self
                .checkpoints
                .max_megabytes
                .map(|it| it.get().saturating_mul(1 << 20)),
            max_output_tokens: or(self.max_output_tokens, default.max_output_tokens),
            max_trace_lines: or(self.max_trace_lines, default.max_trace_lines),
            exclude: self.exclude.map_or(default.exclude, |it| it.0),
            mindplace: self.mindplace.unwrap_or(default.mindplace),
            contract: self.contract.unwrap_or(default.contract),
            file: Some(file.to_owned()),
            translated_messages: false,
            command: None,
            redactor: default.redactor,
        }
    }
}

impl WrittenCheck {
    fn into_check(self, file: &str) -> Check {
        // A script in a multi-line string takes on the line endings of the file.
        let plain = Check::new(self.name.0, self.cmd.0.replace("\r\n", "\n"));
        Check {
            timeout: self.timeout_ms.map_or(plain.timeout, |ms| Duration::from_millis(ms.get())),
            cwd: self.cwd.map(|it| it.0),
            env: self.env.into_iter().map(|(name, value)| (name, value.0)).collect(),
            files: self.files.map(|it| it.0).unwrap_or_default(),
            warn_only: self.warn_only,
            why: format!("configured in {file}"),
            ..plain
        }
    }
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Text(String);

impl TryFrom<String> for Text {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.trim().is_empty() {
            Err("expected some text, found a blank")
        } else {
            Ok(Self(text))
        }
    }
}

/// Node writes a number or a flag in a process's environment as text, and so do we.
#[derive(Deserialize)]
#[serde(try_from = "serde_json::Value")]
struct Variable(String);

impl TryFrom<serde_json::Value> for Variable {
    type Error = &'static str;

    fn try_from(value: serde_json::Value) -> Result<Self, Self::Error> {
        match value {
            serde_json::Value::String(text) => Ok(Self(text)),
            _ if value.is_number() || value.is_boolean() => Ok(Self(value.to_string())),
            _ => Err("expected text, a number, true or false"),
        }
    }
}

#[derive(Deserialize)]
#[serde(try_from = "PathBuf")]
struct Inside(PathBuf);

impl TryFrom<PathBuf> for Inside {
    type Error = &'static str;

    fn try_from(path: PathBuf) -> Result<Self, Self::Error> {
        // An absolute path can only be judged against the root, which the workspace does.
        let depth = path.components().try_fold(0usize, |depth, component| match component {
            Component::ParentDir => depth.checked_sub(1),
            Component::Normal(_) => Some(depth + 1),
            _ => Some(depth),
        });
        depth.map(|_| Self(path)).ok_or("expected a folder inside the project")
    }
}

#[derive(Deserialize)]
#[serde(try_from = "Vec<String>")]
struct Patterns(Globs);

impl TryFrom<Vec<String>> for Patterns {
    type Error = ConfigError;

    fn try_from(patterns: Vec<String>) -> Result<Self, Self::Error> {
        Globs::new(patterns).map(Self)
    }
}

/// `"auto"` or steps. An untagged enum would lose the place of a mistake in a step.
#[derive(Default)]
struct List(Option<Vec<WrittenCheck>>);

impl<'de> Deserialize<'de> for List {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(List(None))
    }
}

impl<'de> Visitor<'de> for List {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("\"auto\" or a list of steps")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self, E> {
        if text == "auto" {
            Ok(self)
        } else {
            Err(E::invalid_value(de::Unexpected::Str(text), &self))
        }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut steps: A) -> Result<Self, A::Error> {
        let (mut checks, mut names) = (Vec::new(), HashSet::new());
        while let Some(check) = steps.next_element::<WrittenCheck>()? {
            if !names.insert(check.name.0.clone()) {
                return Err(de::Error::custom(format!("two steps are named `{}`", check.name.0)));
            }
            if checks.len() == MAX_CHECKS {
                return Err(de::Error::custom(format!("expected at most {MAX_CHECKS} steps")));
            }
            checks.push(check);
        }
        Ok(Self(Some(checks)))
    }
}
