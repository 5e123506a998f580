//! Why a scan fails.

use std::io;
use std::path::{Path, PathBuf};

use rustix::io::Errno;

/// Why a scan gave no tree.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ScanError {
    /// The root cannot be listed.
    #[error("cannot read {}: {source}", path.display())]
    #[non_exhaustive]
    Root {
        /// The root.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },
    /// Over [`max_files`](super::Limits::max_files) or [`max_listed`](super::Limits::max_listed).
    #[error("the folder holds more than {0} files that are not ignored")]
    TooManyFiles(u64),
    /// Over [`max_bytes`](super::Limits::max_bytes).
    #[error("the folder holds more than {0} bytes in files that are not ignored")]
    TooManyBytes(u64),
    /// A copy for a checkpoint could not be saved.
    #[error("cannot save a copy: {0}")]
    Keep(#[source] io::Error),
    /// An ignore file or git's configuration cannot be used, so what is ignored is unknown.
    #[error("cannot tell what git ignores: {}: {cause}", path.display())]
    #[non_exhaustive]
    Rules {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// The process has run out of file descriptors or memory.
    #[error("cannot read all files: {0}")]
    Exhausted(#[source] io::Error),
}

impl ScanError {
    pub(super) fn rules(path: &Path, cause: impl std::fmt::Display) -> Self {
        Self::Rules { path: path.to_owned(), cause: cause.to_string() }
    }
}

/// Whether the process has run short of something, so that the error says nothing about the file.
pub fn is_exhaustion(error: &io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::MFILE | Errno::NFILE | Errno::NOMEM))
}

/// `None` if the fault lies with the file. Any other must not pass for an unreadable file.
pub(super) fn if_possible<T>(result: io::Result<T>) -> Result<Option<T>, ScanError> {
    match result {
        Err(error) if is_exhaustion(&error) => Err(ScanError::Exhausted(error)),
        result => Ok(result.ok()),
    }
}
