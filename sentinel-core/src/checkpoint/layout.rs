//! The store's folders, its lock, and the leases of open runs.

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::manifest::Manifest;
use super::{CheckpointError, CheckpointId, Interrupt};
use crate::DiskError;
use crate::project::{At, make_private, names_in, open_private, write_durably};

const FORMAT: &str = "deckwatch checkpoints 1\n";
const LOCK_POLL: Duration = Duration::from_millis(10);
/// Two minutes in all.
const LOCK_POLLS: u32 = 12_000;

#[derive(Clone, Debug)]
pub(super) struct Layout {
    top: PathBuf,
    pub packs: PathBuf,
    pub manifests: PathBuf,
    /// Files being written. Whatever a new holder of the lock finds here was abandoned.
    pub scratch: PathBuf,
    /// An empty file for each rewind that has not finished, named after its undo checkpoint.
    pub unfinished: PathBuf,
    leases: PathBuf,
}

/// Proof that this process has the store to itself. The system releases it if the process dies.
pub(super) struct Lock(File);

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing would not do while a forked child still shares the file.
        let _ = self.0.unlock();
    }
}

impl Layout {
    pub fn new(state: &Path) -> Self {
        let top = state.join("checkpoints");
        Self {
            packs: top.join("packs"),
            manifests: top.join("manifests"),
            scratch: top.join("scratch"),
            unfinished: top.join("unfinished"),
            leases: top.join("leases"),
            top,
        }
    }

    pub fn manifest(&self, id: CheckpointId) -> PathBuf {
        self.manifests.join(id.to_string())
    }

    pub fn tree(&self) -> PathBuf {
        self.top.join("tree")
    }

    /// Whether the store exists; an error if it is not one that this version can use.
    pub fn check_format(&self) -> Result<bool, CheckpointError> {
        let path = self.top.join("format");
        match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            Ok(format) if format != FORMAT.as_bytes() => {
                Err(CheckpointError::Format(self.top.clone()))
            }
            read => Ok(read.at(&path).map(|_| true)?),
        }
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
        let exists = self.check_format()?;
        for folder in [&self.packs, &self.manifests, &self.scratch, &self.unfinished, &self.leases]
        {
            make_private(folder)?;
        }
        for name in names_in(&self.scratch)? {
            remove(&self.scratch.join(name))?;
        }
        if !exists {
            write_durably(&self.top.join("format"), &self.scratch, FORMAT.as_bytes())?;
        }
        Ok(lock)
    }

    /// Oldest first.
    pub fn ids(&self) -> Result<Vec<CheckpointId>, DiskError> {
        ids_in(&self.manifests)
    }

    pub fn next_id(&self, lock: &Lock) -> Result<CheckpointId, DiskError> {
        let taken = self.ids()?.into_iter().chain(self.leased(lock)?.checkpoints);
        Ok(CheckpointId(taken.max().map_or(1, |newest| newest.0.saturating_add(1))))
    }

    /// Stores the latest scan. It is only a cache, and has a checksum, so it needs no sync.
    pub fn save_tree(&self, _: &Lock, bytes: &[u8]) -> Result<(), DiskError> {
        let mut file = NamedTempFile::new_in(&self.scratch).at(&self.scratch)?;
        file.write_all(bytes).at(&self.tree())?;
        file.persist(self.tree()).at(&self.tree()).map(drop)
    }

    /// What the open runs of all processes need. The lease of a dead process is removed, unless
    /// it is the only trace of the newest run.
    pub fn leased(&self, _: &Lock) -> Result<Leased, DiskError> {
        let mut leased = Leased::default();
        for name in names_in(&self.leases)? {
            let path = self.leases.join(name);
            let Ok(file) = File::open(&path) else { continue };
            let killed = file.try_lock().is_ok();
            let terms: Terms =
                serde_json::from_reader(std::io::BufReader::new(file)).unwrap_or_default();
            if !killed {
                leased.checkpoints.extend(terms.checkpoint.map(CheckpointId));
                leased.packs.extend(terms.packs);
            }
            match terms.unrecorded {
                Some(run) if !killed || !self.has_run_after(run.after)? => {
                    leased.unrecorded.push(Unrecorded { killed, ..run });
                }
                _ if killed => remove(&path)?,
                _ => {}
            }
        }
        Ok(leased)
    }

    fn has_run_after(&self, number: u64) -> Result<bool, DiskError> {
        let is_run = |id| Manifest::load(self, id).is_ok_and(|it| it.rewind_of.is_none());
        Ok(self.ids()?.into_iter().any(|id| id.0 > number && is_run(id)))
    }

    pub fn lease(&self, _: &Lock) -> Result<Lease, DiskError> {
        let file = NamedTempFile::new_in(&self.leases).at(&self.leases)?;
        file.as_file().lock().at(file.path())?;
        Ok(Lease(file))
    }
}

pub(super) fn ids_in(folder: &Path) -> Result<Vec<CheckpointId>, DiskError> {
    let mut ids: Vec<_> = names_in(folder)?.iter().filter_map(|name| name.parse().ok()).collect();
    ids.sort();
    Ok(ids)
}

pub(super) fn remove(path: &Path) -> Result<(), DiskError> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        result => result.at(path),
    }
}

#[derive(Default)]
pub(super) struct Leased {
    pub checkpoints: HashSet<CheckpointId>,
    pub packs: HashSet<String>,
    pub unrecorded: Vec<Unrecorded>,
}

/// A run that may have written files, and has no checkpoint.
#[derive(Serialize, Deserialize)]
pub(super) struct Unrecorded {
    /// The newest checkpoint when it took its snapshot; 0 if there was none.
    pub after: u64,
    pub label: String,
    pub session: Option<String>,
    pub process: u32,
    #[serde(skip)]
    pub killed: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct Terms {
    unrecorded: Option<Unrecorded>,
    checkpoint: Option<u64>,
    packs: Vec<String>,
}

/// An open run's claim on its checkpoint, and on the packs that its last snapshot rests on.
#[derive(Debug)]
pub(super) struct Lease(NamedTempFile);

impl Lease {
    /// When it was last claimed, by the clock that stamps files, which lags the system's.
    pub fn claimed_at(&self) -> Option<SystemTime> {
        self.0.as_file().metadata().and_then(|it| it.modified()).ok()
    }

    pub fn claim(
        &self,
        _: &Lock,
        checkpoint: Option<CheckpointId>,
        packs: Vec<String>,
        unrecorded: Option<Unrecorded>,
    ) -> Result<(), DiskError> {
        let terms = Terms { checkpoint: checkpoint.map(|id| id.0), packs, unrecorded };
        let (file, path) = (self.0.as_file(), self.0.path());
        let bytes = serde_json::to_vec(&terms).at(path)?;
        file.write_all_at(&bytes, 0).and_then(|()| file.set_len(bytes.len() as u64)).at(path)
    }
}
