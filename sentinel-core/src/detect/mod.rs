//! Finding the checks that a project already has, from the contents of its manifests.

mod node;
mod packages;
mod python;

use std::borrow::Borrow;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use crate::manifests::toml_problem;
use crate::{Check, Config, ConfigError, Globs};

const TEST_TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// A project's files. Paths are relative to its root, with `/` between names.
///
/// A map from path to contents implements it.
pub trait Files {
    /// The text of a file.
    fn read(&self, path: &str) -> Option<String>;

    /// Whether there is anything at `path`.
    fn exists(&self, path: &str) -> bool {
        self.read(path).is_some()
    }

    /// The names in `folder`, which is empty for the root. Only needed for Node workspaces and
    /// for requirements files with unusual names.
    fn list(&self, _folder: &str) -> Vec<String> {
        Vec::new()
    }

    /// Those of the names in `folder` that are folders and not links. It only saves work, and
    /// keeps a search out of loops.
    fn folders(&self, folder: &str) -> Vec<String> {
        self.list(folder)
    }
}

impl<K: Borrow<str> + Ord, V: AsRef<str>> Files for BTreeMap<K, V> {
    fn read(&self, path: &str) -> Option<String> {
        self.get(path).map(|text| text.as_ref().to_owned())
    }

    fn list(&self, folder: &str) -> Vec<String> {
        let prefix = join(folder, "");
        let inside = self.keys().filter_map(|path| path.borrow().strip_prefix(&prefix));
        let names: BTreeSet<_> = inside.filter_map(|rest| rest.split('/').next()).collect();
        names.into_iter().map(str::to_owned).collect()
    }
}

/// The checks for the two moments that matter.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Checks {
    /// The fast ones, whose failure is a hint.
    pub after_edit: Vec<Check>,
    /// The gate.
    pub before_done: Vec<Check>,
}

/// The checks of a Node, Cargo, Go or Python project, or of one that is several of these.
pub fn detect(project: &dyn Files) -> Result<Checks, ConfigError> {
    let mut checks = Checks::default();
    node::detect(project, &mut checks)?;
    if project.exists("Cargo.toml") {
        cargo(project, &mut checks);
    }
    if project.exists("go.mod") {
        let why = "go.mod exists";
        checks.after_edit.push(found("go-vet", "go vet ./...", why).on(["**/*.go"]));
        checks.before_done.push(found("go-test", "go test ./...", why).within(TEST_TIMEOUT));
    }
    python::detect(project, &mut checks)?;
    Ok(checks)
}

fn cargo(project: &dyn Files, checks: &mut Checks) {
    // At a root that is also a package, Cargo would otherwise pass over the other members.
    let manifest = read_toml(project, "Cargo.toml").ok().flatten().unwrap_or_default();
    let members = manifest.get("workspace").filter(|it| it.get("default-members").is_none());
    let all =
        if members.is_some() && manifest.contains_key("package") { " --workspace" } else { "" };

    let why = "Cargo.toml exists";
    let check = found("cargo-check", &format!("cargo check --quiet{all}"), why);
    checks.after_edit.push(check.on(["**/*.rs", "**/Cargo.toml"]).within(Duration::from_secs(180)));
    // A known failure in one test binary must not hide a new one in the next.
    let test = found("cargo-test", &format!("cargo test --quiet --no-fail-fast{all}"), why);
    checks.before_done.push(test.within(TEST_TIMEOUT));
}

impl Config {
    /// The configured checks, with detected ones for a list that is left to detection.
    pub fn checks(&self, project: &dyn Files) -> Result<Checks, ConfigError> {
        let detected = match (&self.after_edit, &self.before_done) {
            (Some(_), Some(_)) => detect(project).unwrap_or_default(),
            _ => detect(project)?,
        };
        // A configured `npm test` is only as strong as the script, so its reason quotes that too.
        let mut configured = self.before_done.clone();
        for check in configured.iter_mut().flatten() {
            let runs = |it: &&Check| it.cwd == check.cwd && check.cmd.contains(&it.cmd);
            let reasons: Vec<_> =
                detected.before_done.iter().filter(runs).map(|it| &*it.why).collect();
            check.why = [&[&*check.why], &reasons[..]].concat().join("; ");
        }
        let mut checks = Checks {
            after_edit: self.after_edit.clone().unwrap_or(detected.after_edit),
            before_done: configured.unwrap_or(detected.before_done),
        };
        for check in checks.after_edit.iter_mut().chain(&mut checks.before_done) {
            check.timeout = self.timeouts.get(&check.name).copied().unwrap_or(check.timeout);
        }
        Ok(checks)
    }
}

fn found(name: &str, cmd: &str, why: &str) -> Check {
    Check { why: why.to_owned(), ..Check::new(name, cmd) }
}

impl Check {
    /// If a folder's name makes a pattern invalid, the check runs for every change.
    fn on(self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { files: Globs::new(patterns).unwrap_or_default(), ..self }
    }

    fn within(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    fn warning(self) -> Self {
        Self { warn_only: true, ..self }
    }
}

fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}

fn read_text(project: &dyn Files, path: &str) -> Option<String> {
    let text = project.read(path)?;
    Some(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

fn read_toml(project: &dyn Files, path: &str) -> Result<Option<toml::Table>, ConfigError> {
    let Some(text) = read_text(project, path) else { return Ok(None) };
    text.parse().map(Some).map_err(|error| ConfigError::invalid(path, toml_problem(&text, &error)))
}
