//! Checkpoints: what a run changed, and a rewind that cannot lose data.
//!
//! ```
//! use std::{fs, time::SystemTime};
//! use sentinel_core::Project;
//! use sentinel_core::checkpoint::{Config, Rewind, Store};
//!
//! # let (root, state) = (tempfile::tempdir()?, tempfile::tempdir()?);
//! let store = Store::new(Project::open(&root, &state)?, Config::default());
//! let notes = root.path().join("notes.txt");
//! fs::write(&notes, "mine")?;
//!
//! let mut recorder = store.recorder();
//! recorder.begin("tidy up", SystemTime::now());
//! recorder.snapshot()?;
//! fs::remove_file(&notes)?;
//! recorder.record(|_| true)?;
//! recorder.finish()?;
//!
//! store.rewind(&Rewind::newest(), SystemTime::now())?;
//! assert_eq!(fs::read_to_string(&notes)?, "mine");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Everything here blocks. Several processes may use one store at once.

mod find;
mod record;
mod rewind;
mod store;

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::SystemTime;

pub use host_core::scan::{Change, Limits, Omission, ScanError, State};
use host_core::scan::{Scanner, Tree};
pub use record::{Interrupt, LeftOut, Recorder, Uncovered};
pub use rewind::progress::{Progress, Stage};
pub use rewind::report::{Left, Reason, Report};

use crate::products::is_source;
use crate::{DiskError, Project};
use store::layout::Layout;
use store::manifest::Manifest;

/// What a [`Store`] keeps.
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
}

impl Default for Config {
    fn default() -> Self {
        Self {
            retention: 30,
            max_store_bytes: 2 << 30,
            limits: Limits::default(),
            home: None,
            host_files: Vec::new(),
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

/// A checkpoint's number within its project.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CheckpointId(u64);

impl fmt::Display for CheckpointId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for CheckpointId {
    type Err = CheckpointError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = text.trim().trim_start_matches('#').parse();
        number.map(Self).map_err(|_| CheckpointError::BadId(text.to_owned()))
    }
}

/// A run or a rewind that can be undone.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Checkpoint {
    /// Its number.
    pub id: CheckpointId,
    /// When it began.
    pub at: SystemTime,
    /// The start of its prompt or command.
    pub label: String,
    /// The session that made it.
    pub session: Option<String>,
    /// If it records a rewind, the checkpoint that was rewound.
    pub rewind_of: Option<CheckpointId>,
    /// What it changed, folders apart.
    pub files: Vec<PathBuf>,
    /// Whether its record is unreadable, in which case only the id means anything.
    pub damaged: bool,
}

/// Which checkpoint to rewind, and how.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rewind {
    /// By default the newest run. That is never a rewind, so repeating one does not undo it.
    pub id: Option<CheckpointId>,
    /// Also replaces the run's files that were changed afterwards, having saved them.
    pub force: bool,
    /// Only reports what would happen.
    pub dry_run: bool,
    /// Sees only this session's checkpoints.
    pub session: Option<String>,
}

impl Rewind {
    /// Rewinds the newest run.
    pub fn newest() -> Self {
        Self::default()
    }

    /// Rewinds checkpoint `id`.
    pub fn of(id: CheckpointId) -> Self {
        Self { id: Some(id), ..Self::default() }
    }
}

/// Why a checkpoint could not be made or rewound. A rewind that fails has touched no file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CheckpointError {
    /// The project is the home folder, or holds it.
    #[error("{} is the home folder or holds it; start in a project's folder", .0.display())]
    Home(PathBuf),
    /// The tree is too large to list or unreadable, or a copy could not be saved.
    #[error(transparent)]
    Scan(#[from] ScanError),
    /// The text is not an id.
    #[error("`{0}` is not a checkpoint id; expected a number such as 3")]
    BadId(String),
    /// No such checkpoint is kept, or it is another session's.
    #[error("there is no checkpoint {0}")]
    NotFound(CheckpointId),
    /// A checkpoint's record, or the saved copy of a file, is missing or altered.
    #[error(
        "checkpoint {id} is damaged: {} is missing or altered; no file was touched",
        damaged_part(path)
    )]
    #[non_exhaustive]
    Damaged {
        /// The checkpoint.
        id: CheckpointId,
        /// The record, or the file whose copy it is.
        path: PathBuf,
    },
    /// No id was named, and the newest run is still open and has no checkpoint yet.
    #[error(
        "the newest run ({label}) is still open, so it has no checkpoint; no file was touched{}",
        previous.map(|id| format!(". To rewind the run before it, name its id: {id}")).unwrap_or_default()
    )]
    #[non_exhaustive]
    Unrecorded {
        /// The start of its prompt or command.
        label: String,
        /// The newest run that has a checkpoint.
        previous: Option<CheckpointId>,
    },
    /// No id was named, and the newest run on these files was made in a folder above or below.
    #[error("the newest run was made in {}; rewind there, or name an id. No file was touched", .0.display())]
    Elsewhere(PathBuf),
    /// The store has a format that this version does not know.
    #[error("the checkpoints in {} are damaged or of a later version of Deckwatch", .0.display())]
    Format(PathBuf),
    /// Another process kept the store for too long.
    #[error("another process is using this project's checkpoints")]
    Busy,
    /// The store could not be read or written.
    #[error(transparent)]
    Disk(#[from] DiskError),
}

/// A record's path is absolute, and a project file's is relative.
fn damaged_part(path: &Path) -> String {
    let part = if path.is_absolute() { "its record" } else { "the saved copy of" };
    format!("{part} {}", path.display())
}

/// One project's checkpoints.
#[derive(Clone, Debug)]
pub struct Store {
    project: Project,
    config: Config,
    layout: Layout,
}

impl Store {
    /// The store of `project`. Nothing is written until there is something to keep.
    pub fn new(project: Project, config: Config) -> Self {
        Self { layout: Layout::new(&project), project, config }
    }

    /// Its project.
    pub fn project(&self) -> &Project {
        &self.project
    }

    /// Something to record runs with.
    pub fn recorder(&self) -> Recorder {
        Recorder::new(self.clone())
    }

    /// The checkpoints, newest first.
    pub fn list(&self) -> Result<Vec<Checkpoint>, CheckpointError> {
        self.layout.check_format()?;
        if self.layout.peek_at_claims()?.iter().any(|claim| claim.is_abandoned) {
            // On a disk that is still full, the other checkpoints are worth listing all the same.
            let _ = record::record_abandoned(self, &self.layout.lock(&Interrupt::default())?);
        }
        let describe = |id| match Manifest::load(&self.layout, id) {
            Ok(manifest) => Some(manifest.describe(id)),
            Err(CheckpointError::NotFound(_)) => None,
            Err(_) => Some(Checkpoint { damaged: true, ..Manifest::default().describe(id) }),
        };
        Ok(self.layout.ids()?.into_iter().rev().filter_map(describe).collect())
    }

    /// Puts the files that a checkpoint changed back as they were, having saved what is there now.
    /// Gives `None` if no id was named and there is no run to rewind.
    pub fn rewind(
        &self,
        request: &Rewind,
        now: SystemTime,
    ) -> Result<Option<Report>, CheckpointError> {
        self.rewind_with_progress(request, now, |_| {})
    }

    /// Like [`rewind`](Self::rewind). `progress` is called for each file, from several threads.
    pub fn rewind_with_progress(
        &self,
        request: &Rewind,
        now: SystemTime,
        progress: impl Fn(Progress) + Sync,
    ) -> Result<Option<Report>, CheckpointError> {
        rewind::rewind(self, request, now, rewind::progress::Meter(&progress))
    }

    /// Whether the project is the home folder or holds it.
    fn is_too_wide(&self) -> bool {
        let (root, home) = (self.project.root(), self.config.home.as_ref());
        let home = home.and_then(|home| home.canonicalize().ok());
        root.parent().is_none() || home.is_some_and(|home| home.starts_with(root))
    }

    fn scanner(&self) -> Scanner {
        let scanner = Scanner::new(self.project.root()).limits(self.config.limits.clone());
        let host_files = self.config.host_files.iter().map(|path| self.project.locate(path));
        let avoided = host_files.chain(self.project.state_inside().map(Path::to_owned));
        avoided.filter(|path| path.is_relative()).fold(scanner.in_part(is_source), Scanner::avoid)
    }

    /// A scanner that need not read the files which an earlier process has.
    fn primed_scanner(&self) -> Scanner {
        let cached = std::fs::read(self.layout.tree()).ok().and_then(|bytes| Tree::decode(&bytes));
        cached.into_iter().fold(self.scanner(), Scanner::primed)
    }
}
