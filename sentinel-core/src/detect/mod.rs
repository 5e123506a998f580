//! Finding the checks that a project already has, from the contents of its files.

mod ci;
mod ecosystems;
mod effects;
mod folder;
mod install;
mod layout;
mod tasks;

use std::collections::HashSet;

use crate::manifests::Manifests;
use crate::{Check, Config, ConfigError, Files, scripts};
use folder::Survey;
pub(crate) use install::{InstallAdvice, install_advice};

/// The checks for the two moments that matter.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Checks {
    /// The fast ones, whose failure is a hint.
    pub after_edit: Vec<Check>,
    /// The gate.
    pub before_done: Vec<Check>,
    /// A sentence for each command that detection found and will not run, with the reason.
    pub left_out: Vec<String>,
    /// The manifests that could not be read. Their checks may be missing.
    #[serde(skip)]
    pub unreadable: Vec<ConfigError>,
}

/// The checks that a project's manifests, task runners and CI files call for.
///
/// A manifest that cannot be read is an error only if no check is found elsewhere.
pub fn detect(project: &dyn Files) -> Result<Checks, ConfigError> {
    let checks = detect_what_reads(project);
    match checks.unreadable.first() {
        Some(error) if checks.before_done.is_empty() => Err(error.clone()),
        _ => Ok(checks),
    }
}

fn detect_what_reads(project: &dyn Files) -> Checks {
    let survey = Survey::new(project);
    let mut checks = Checks::default();
    for found in layout::search(&survey) {
        checks.after_edit.extend(found.after_edit);
        checks.before_done.extend(found.before_tests.into_iter().chain(found.tests));
    }
    make_names_unique(&mut checks.after_edit);
    make_names_unique(&mut checks.before_done);
    checks.unreadable = survey.project.broken();
    checks.left_out = survey.into_left_out();
    checks
}

/// Whether the root of `project` is where a project begins, and not just a folder in one.
#[cfg(all(feature = "disk", unix))]
pub(crate) fn is_project_root(project: &dyn Files) -> bool {
    Config::file_in(project).is_some() || layout::has_own_checks(&Survey::new(project))
}

fn make_names_unique(checks: &mut [Check]) {
    let mut taken = HashSet::new();
    for (position, check) in checks.iter_mut().enumerate() {
        while !taken.insert(check.name.clone()) {
            check.name = format!("{}-{}", check.name, position + 1);
        }
    }
}

impl Config {
    /// The configured checks, with detected ones for a list that is left to detection.
    pub fn checks(&self, project: &dyn Files) -> Result<Checks, ConfigError> {
        let mut checks = match (&self.after_edit, &self.before_done) {
            (_, None) => detect(project)?,
            (None, Some(_)) => {
                Checks { after_edit: detect_what_reads(project).after_edit, ..Checks::default() }
            }
            (Some(_), Some(_)) => Checks::default(),
        };
        if let Some(configured) = &self.after_edit {
            checks.after_edit.clone_from(configured);
        }
        if let Some(configured) = &self.before_done {
            let manifests = Manifests::new(project);
            checks.before_done = configured.iter().map(|it| with_scripts(&manifests, it)).collect();
        }
        for check in checks.after_edit.iter_mut().chain(&mut checks.before_done) {
            check.timeout = self.timeouts.get(&check.name).copied().unwrap_or(check.timeout);
        }
        Ok(checks)
    }
}

/// A configured `npm test` is only as strong as the script, so its reason quotes that too.
fn with_scripts(project: &Manifests, check: &Check) -> Check {
    let trace = scripts::trace(project, &check.folder(), &check.cmd).unwrap_or_default();
    Check { why: check.why.clone() + &folder::quoted(&trace.definitions), ..check.clone() }
}

impl Check {
    /// Its working folder, as [`Files`] names it.
    pub(crate) fn folder(&self) -> String {
        self.cwd.as_ref().map(|cwd| cwd.to_string_lossy().into_owned()).unwrap_or_default()
    }
}
