//! The settings of a store.

use std::path::PathBuf;

use host_core::scan::Limits;

/// What a [`Store`](super::Store) keeps.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Config {
    /// How many runs are kept, and as many rewinds.
    pub retention: usize,
    /// Older checkpoints go when the saved copies pass this size.
    pub max_store_bytes: u64,
    /// How much of the project is covered.
    pub limits: Limits,
    /// The user's home folder. It and the folders above it are refused as a project.
    pub home: Option<PathBuf>,
    /// The files and folders that the host keeps for itself, such as its sessions. They are not the
    /// project's content even if they lie in it.
    pub host_files: Vec<PathBuf>,
    /// Whether a session follows its calls by file events: yes. A process that soon ends gains nothing.
    pub follows_events: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            retention: 30,
            max_store_bytes: 2 << 30,
            limits: Limits::default(),
            home: None,
            host_files: Vec::new(),
            follows_events: true,
        }
    }
}

impl Config {
    /// These settings, with what a project's configuration says about checkpoints.
    #[must_use]
    pub fn following(mut self, project: &crate::Config) -> Self {
        self.retention = project.retention;
        if let Some(files) = project.max_checkpoint_files {
            self.limits.max_files = files;
            self.limits.max_listed = self.limits.max_listed.max(files.saturating_mul(2));
        }
        if let Some(bytes) = project.max_checkpoint_bytes {
            self.limits.max_bytes = bytes;
            // There must be room for older checkpoints beside a copy of the present files.
            self.max_store_bytes = self.max_store_bytes.max(bytes.saturating_mul(2));
        }
        self
    }
}
