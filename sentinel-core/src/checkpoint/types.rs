//! What callers name, ask for and get back.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::SystemTime;

/// A checkpoint's number within its project.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CheckpointId(pub(crate) u64);

impl fmt::Display for CheckpointId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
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
    /// Only these files and folders, each absolute or relative to the project. By default all.
    pub paths: Vec<PathBuf>,
    /// In a file that was edited afterwards, takes back just the run's lines if they merge cleanly.
    pub merge: bool,
    /// Only reports what would happen.
    pub dry_run: bool,
    /// Sees only this session's checkpoints.
    pub(crate) session: Option<String>,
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

/// Ends a [`Recorder::snapshot`](super::Recorder::snapshot) early from another thread. What it had
/// not saved is unrecorded.
#[derive(Clone, Debug, Default)]
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    /// Ends the snapshot under way, and each later one until the next
    /// [`Recorder::record`](super::Recorder::record).
    pub fn set(&self) {
        self.0.store(true, SeqCst);
    }

    /// Whether it was set; it no longer is.
    pub(crate) fn take(&self) -> bool {
        self.0.swap(false, SeqCst)
    }

    pub(crate) fn is_set(&self) -> bool {
        self.0.load(SeqCst)
    }
}
