//! The store's folders and its lock.

use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io::{ErrorKind, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use host_core::scan::Tree;
use tempfile::NamedTempFile;

use crate::checkpoint::{CheckpointError, CheckpointId, Interrupt};
use crate::project::{At, make_private, names_in, open_private, write_durably};
use crate::{DiskError, Project};

const FOLDER: &str = "checkpoints";
const FORMAT: &[u8] = b"deckwatch checkpoints 2\n";
/// Its records and packs are read as they are, so only this line has to change.
const FORMAT_1: &[u8] = b"deckwatch checkpoints 1\n";
const LOCK_POLL: Duration = Duration::from_millis(10);
/// Two minutes in all.
const LOCK_POLLS: u32 = 12_000;

#[derive(Clone, Debug)]
pub struct Layout {
    top: PathBuf,
    root: PathBuf,
    pub packs: PathBuf,
    pub manifests: PathBuf,
    /// Files being written. Whatever a new holder of the lock finds here was abandoned.
    pub scratch: PathBuf,
    /// An empty file for each rewind that has not finished, named after its undo checkpoint.
    pub unfinished: PathBuf,
    pub leases: PathBuf,
    /// The scans that open runs would be recorded from if they died, named after their leases.
    pub baselines: PathBuf,
    /// The scans from before runs and sessions.
    pub trees: PathBuf,
}

/// Proof that this process has the store to itself. The system releases it if the process dies.
pub struct Lock(File);

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing would not do while a forked child still shares the file.
        let _ = self.0.unlock();
    }
}

impl Layout {
    pub fn new(project: &Project) -> Self {
        let top = project.state_folder().join(FOLDER);
        Self {
            packs: top.join("packs"),
            manifests: top.join("manifests"),
            scratch: top.join("scratch"),
            unfinished: top.join("unfinished"),
            leases: top.join("leases"),
            baselines: top.join("baselines"),
            trees: top.join("trees"),
            root: project.root().to_owned(),
            top,
        }
    }

    /// The folder of the project whose state is in `state_folder`.
    pub fn root_of(state_folder: &Path) -> Option<PathBuf> {
        Some(OsString::from_vec(fs::read(state_folder.join(FOLDER).join("root")).ok()?).into())
    }

    pub fn manifest(&self, id: CheckpointId) -> PathBuf {
        self.manifests.join(id.to_string())
    }

    pub fn tree(&self) -> PathBuf {
        self.top.join("tree")
    }

    /// It takes no lock and makes no store, since a scan that is torn or stale shows that by itself.
    pub fn cache_tree(&self, tree: &Tree) -> Result<(), CheckpointError> {
        self.check_format()?;
        make_private(&self.scratch)?;
        let mut file = NamedTempFile::new_in(&self.scratch).at(&self.scratch)?;
        file.write_all(&tree.encode()).at(&self.scratch)?;
        Ok(file.persist(self.tree()).at(&self.top).map(drop)?)
    }

    pub fn soundness(&self) -> PathBuf {
        self.top.join("soundness")
    }

    /// The store's format if it exists; an error if it is not one that this version can use.
    pub fn check_format(&self) -> Result<Option<&'static [u8]>, CheckpointError> {
        let path = self.top.join("format");
        let format = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            read => read.at(&path)?,
        };
        let known = [FORMAT, FORMAT_1].into_iter().find(|known| *known == format);
        known.map(Some).ok_or_else(|| CheckpointError::Format(self.top.clone()))
    }

    /// Waits for the store, creating it if need be, and sweeps up after whoever was killed in it.
    pub fn lock(&self, interrupt: &Interrupt) -> Result<Lock, CheckpointError> {
        let path = self.top.join("lock");
        let file = open_private(&path)?;
        for polls in 0.. {
            match file.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(error)) => Err(error).at(&path)?,
                Err(_) if polls == LOCK_POLLS || interrupt.is_set() => Err(CheckpointError::Busy)?,
                Err(_) => std::thread::sleep(LOCK_POLL),
            }
        }
        let lock = Lock(file);
        let format = self.check_format()?;
        for folder in [
            &self.packs,
            &self.manifests,
            &self.scratch,
            &self.unfinished,
            &self.leases,
            &self.baselines,
        ] {
            make_private(folder)?;
        }
        for name in names_in(&self.scratch)? {
            remove(&self.scratch.join(name))?;
        }
        if format != Some(FORMAT) {
            write_durably(&self.top.join("root"), &self.scratch, self.root.as_os_str().as_bytes())?;
            write_durably(&self.top.join("format"), &self.scratch, FORMAT)?;
        }
        Ok(lock)
    }

    /// Oldest first.
    pub fn ids(&self) -> Result<Vec<CheckpointId>, DiskError> {
        ids_in(&self.manifests)
    }

    pub fn next_id(&self, lock: &Lock) -> Result<CheckpointId, DiskError> {
        let taken = self
            .ids()?
            .into_iter()
            .chain(self.claims(lock)?.into_iter().filter_map(|it| it.checkpoint()));
        Ok(CheckpointId(taken.max().map_or(1, |newest| newest.0.saturating_add(1))))
    }

    /// Replaces `path` without waiting for the disk, for data that shows by itself if it is torn.
    pub fn write_quickly(&self, _: &Lock, path: &Path, bytes: &[u8]) -> Result<(), DiskError> {
        let mut file = NamedTempFile::new_in(&self.scratch).at(&self.scratch)?;
        file.write_all(bytes).at(path)?;
        file.persist(path).at(path).map(drop)
    }
}

pub fn ids_in(folder: &Path) -> Result<Vec<CheckpointId>, DiskError> {
    let mut ids: Vec<_> = names_in(folder)?.iter().filter_map(|name| name.parse().ok()).collect();
    ids.sort();
    Ok(ids)
}

pub fn remove(path: &Path) -> Result<(), DiskError> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        result => result.at(path),
    }
}
