//! Why a checkpoint or a rewind fails.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use host_core::scan::ScanError;

use super::CheckpointId;
use super::rewind::report::printable;
use crate::DiskError;

/// Why a checkpoint could not be made or rewound. A rewind that fails has touched no file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CheckpointError {
    /// No run has a checkpoint.
    #[error("no run has a checkpoint")]
    NoRun,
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
    /// A path that was asked for is not in the project.
    #[error("{} is outside the project in {}", printable(path), root.display())]
    #[non_exhaustive]
    Outside {
        /// The path, as it was given.
        path: PathBuf,
        /// The project's folder.
        root: PathBuf,
    },
    /// A path that was asked for is not among the checkpoint's changes.
    #[error(
        "checkpoint {id} has no change to {}{}",
        printable(path),
        changed_by.map(|id| format!("; the newest run that changed it is checkpoint {id}")).unwrap_or_default()
    )]
    #[non_exhaustive]
    Untouched {
        /// The checkpoint.
        id: CheckpointId,
        /// The path, relative to the project.
        path: PathBuf,
        /// The newest run that did change it.
        changed_by: Option<CheckpointId>,
    },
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
        previous.map(|id| format!(". For the run before it, name its id: {id}")).unwrap_or_default()
    )]
    #[non_exhaustive]
    Unrecorded {
        /// The start of its prompt or command.
        label: String,
        /// The newest run that has a checkpoint.
        previous: Option<CheckpointId>,
    },
    /// No id was named, and the newest run on these files was made in a folder above or below.
    #[error("the newest run was made in {}; go there, or name an id. No file was touched", .0.display())]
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

impl FromStr for CheckpointId {
    type Err = CheckpointError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = text.trim().trim_start_matches('#').parse();
        number.map(Self).map_err(|_| CheckpointError::BadId(text.to_owned()))
    }
}
