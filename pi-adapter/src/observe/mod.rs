//! The observe engine in Pi, and its settings.

mod binding;
mod recorder;

use std::path::{Path, PathBuf};

pub(crate) use binding::engine;

use crate::environment::{pi_home, redactor, variable};

const STORE_FOLDER: &str = "PI_OBSERVABILITY_DIR";
const PROJECT_STORE: &str = ".pi/observability";

/// Settings with the environment's redactor.
pub fn config_from_env() -> observe_core::Config {
    let mut config = observe_core::Config::default();
    config.redactor = redactor();
    config
}

/// Where Pi's sessions and the stored runs are, for someone working in `project`.
pub fn default_paths(project: &Path) -> Vec<PathBuf> {
    let chosen =
        ["PI_CODING_AGENT_SESSION_DIR", STORE_FOLDER].map(|name| variable(name).map(PathBuf::from));
    [pi_home().map(|home| home.join("sessions")), Some(project.join(PROJECT_STORE))]
        .into_iter()
        .chain(chosen)
        .flatten()
        .collect()
}

pub(crate) fn store_of(session: &crate::protocol::Session) -> observe_core::Store {
    let beside_session = || Some(Path::new(session.file.as_ref()?).with_file_name("observability"));
    let folder = variable(STORE_FOLDER).map(PathBuf::from).or_else(beside_session);
    observe_core::Store::new(folder.unwrap_or_else(|| Path::new(&session.cwd).join(PROJECT_STORE)))
}
