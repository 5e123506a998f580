//! Where runs are stored, and where the agents keep their sessions.

use std::path::{Path, PathBuf};

use observe_core::Store;
use serde_json::Value;

use super::Settings;

const STORE_FOLDER: &str = "PI_OBSERVABILITY_DIR";
const PROJECT_STORE: &str = ".pi/observability";

impl Settings {
    /// How runs are recorded.
    pub fn observe(&self) -> observe_core::Config {
        let mut config = observe_core::Config::default();
        config.redactor = self.redactor();
        #[cfg(all(feature = "disk", unix))]
        if let Ok(home) = self.state_home() {
            config.verdicts = Some(std::sync::Arc::new(crate::per_hook::KeptVerdicts(home)));
        }
        config
    }

    /// Where runs are stored, unless the variables say otherwise: `beside` a session's file, or else
    /// in `project`.
    pub fn run_store(&self, project: &Path, beside: Option<&Path>) -> Store {
        let beside = || Some(beside?.with_file_name("observability"));
        let folder = self.expanded(STORE_FOLDER).or_else(beside);
        folder.map_or_else(|| Store::in_project(project.join(PROJECT_STORE)), Store::new)
    }

    /// Where the sessions of Pi, Claude Code and Codex and the stored runs are, for someone working
    /// in `project`. This reads Pi's settings.
    pub fn history_paths(&self, project: &Path) -> Vec<PathBuf> {
        let home_of =
            |variable, usual| self.expanded(variable).or_else(|| Some(self.home()?.join(usual)));
        let (pi, codex) = (self.pi_home(), home_of("CODEX_HOME", ".codex"));
        let under = |home: &Option<PathBuf>, folder| Some(home.as_ref()?.join(folder));
        let paths = [
            under(&pi, "sessions"),
            self.expanded("PI_CODING_AGENT_SESSION_DIR"),
            pi.as_ref().and_then(|pi| self.session_folder(pi, project)),
            self.session_folder(&project.join(".pi"), project),
            Some(project.join(PROJECT_STORE)),
            self.expanded(STORE_FOLDER),
            under(&home_of("CLAUDE_CONFIG_DIR", ".claude"), "projects"),
            under(&codex, "sessions"),
            under(&codex, "archived_sessions"),
        ];
        paths.into_iter().flatten().collect()
    }

    /// The `sessionDir` in the `settings.json` of Pi's `folder`.
    fn session_folder(&self, folder: &Path, project: &Path) -> Option<PathBuf> {
        let file = Some(folder.join("settings.json")).filter(|file| file.is_file())?;
        let settings: Value =
            serde_json::from_str(&text_core::readable(&std::fs::read(file).ok()?)).ok()?;
        let chosen = settings["sessionDir"].as_str().filter(|it| !it.is_empty())?;
        Some(project.join(self.expand(chosen.into())))
    }
}
