//! An open run's claim on the store. It outlives a run that dies, so that the next process to use
//! the store can record that run.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use host_core::scan::{Census, Tree};
use serde::{Deserialize, Serialize};

use super::layout::{Layout, Lock, remove};
use crate::DiskError;
use crate::checkpoint::CheckpointId;
use crate::project::{At, make_private, names_in};

const TREE: &str = "tree";
const CENSUS: &str = "census";

#[derive(Default, Serialize, Deserialize)]
pub struct Terms {
    pub unrecorded: Option<Unrecorded>,
    pub checkpoint: Option<u64>,
    /// The packs that the run's last snapshot rests on.
    pub packs: Vec<String>,
}

/// A run that may have changed more than its checkpoint says, if it has one.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Unrecorded {
    /// The newest checkpoint when it took its snapshot; 0 if there was none.
    pub after: u64,
    pub label: String,
    pub session: Option<String>,
    pub process: u32,
    pub at_seconds: Option<u64>,
    pub began: i64,
    pub head: Option<String>,
    /// It is not writing now, and only its uncovered folders are still to be looked at.
    pub resting: bool,
}

/// The lease of a run of this process.
#[derive(Debug)]
pub struct Lease {
    file: File,
    files: LeaseFiles,
    /// Whether it must stay behind when it is dropped.
    pub has_unrecorded: bool,
}

/// The lease of any run, as found on disk.
pub struct Claim {
    pub terms: Terms,
    pub is_abandoned: bool,
    pub renewed: SystemTime,
    pub files: LeaseFiles,
}

#[derive(Debug, PartialEq)]
pub struct LeaseFiles {
    terms: PathBuf,
    /// Without its extension.
    baseline: PathBuf,
}

impl Layout {
    /// Needs no lock, so that a run can leave its trace even if the store is busy.
    pub fn lease(&self) -> Result<Lease, DiskError> {
        make_private(&self.leases)?;
        let file =
            tempfile::Builder::new().prefix("run-").tempfile_in(&self.leases).at(&self.leases)?;
        file.as_file().lock().at(file.path())?;
        let (file, path) = file.keep().at(&self.leases)?;
        Ok(Lease { file, files: self.files_of(path), has_unrecorded: false })
    }

    /// The claims that count. Those of runs that died with nothing unrecorded are removed.
    pub fn claims(&self, _: &Lock) -> Result<Vec<Claim>, DiskError> {
        let (spent, claims): (Vec<_>, Vec<_>) = self
            .peek_at_claims()?
            .into_iter()
            .partition(|claim| claim.is_abandoned && claim.terms.unrecorded.is_none());
        spent.iter().try_for_each(|claim| claim.files.remove())?;
        for name in names_in(&self.baselines)? {
            if !self.leases.join(&name).with_extension("").exists() {
                remove(&self.baselines.join(name))?;
            }
        }
        Ok(claims)
    }

    /// Oldest first. Without the lock they may change at any moment.
    pub fn peek_at_claims(&self) -> Result<Vec<Claim>, DiskError> {
        let mut claims = Vec::new();
        for name in names_in(&self.leases)? {
            let path = self.leases.join(name);
            let file = match File::open(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                opened => opened.at(&path)?,
            };
            let is_abandoned = file.try_lock_shared().is_ok();
            let metadata = file.metadata().at(&path)?;
            // Its run has ended in good order since it was opened.
            if is_abandoned && !path.exists() {
                continue;
            }
            // On a full disk a run can make the file and write nothing in it.
            let unknown = || Terms { unrecorded: Some(Unrecorded::default()), ..Terms::default() };
            let mut reader = serde_json::Deserializer::from_reader(std::io::BufReader::new(file));
            claims.push(Claim {
                terms: Terms::deserialize(&mut reader).unwrap_or_else(|_| unknown()),
                is_abandoned,
                renewed: metadata.modified().at(&path)?,
                files: self.files_of(path),
            });
        }
        claims.sort_by_key(|claim| claim.renewed);
        Ok(claims)
    }

    fn files_of(&self, terms: PathBuf) -> LeaseFiles {
        LeaseFiles { baseline: self.baselines.join(terms.file_name().unwrap_or_default()), terms }
    }
}

impl Claim {
    pub fn checkpoint(&self) -> Option<CheckpointId> {
        self.terms.checkpoint.map(CheckpointId)
    }
}

impl LeaseFiles {
    /// The run's last snapshot.
    pub fn tree(&self) -> Option<Tree> {
        Tree::decode(&fs::read(self.baseline.with_extension(TREE)).ok()?)
    }

    pub fn census(&self) -> Option<Census> {
        Census::decode(&fs::read(self.baseline.with_extension(CENSUS)).ok()?)
    }

    pub fn remove(&self) -> Result<(), DiskError> {
        remove(&self.terms)?;
        [TREE, CENSUS].iter().try_for_each(|it| remove(&self.baseline.with_extension(it)))
    }
}

impl Lease {
    pub fn is(&self, claim: &Claim) -> bool {
        self.files == claim.files
    }

    /// Writes in place, which mostly works even on a full disk.
    pub fn claim(&mut self, terms: &Terms) -> Result<(), DiskError> {
        let path: &Path = &self.files.terms;
        let bytes = serde_json::to_vec(terms).at(path)?;
        self.file
            .write_all_at(&bytes, 0)
            .and_then(|()| self.file.set_len(bytes.len() as u64))
            .at(path)?;
        self.has_unrecorded = terms.unrecorded.is_some();
        Ok(())
    }

    pub fn keep_tree(&self, layout: &Layout, lock: &Lock, tree: &Tree) -> Result<(), DiskError> {
        layout.write_quickly(lock, &self.files.baseline.with_extension(TREE), &tree.encode())
    }

    pub fn keep_census(
        &self,
        layout: &Layout,
        lock: &Lock,
        census: &Census,
    ) -> Result<(), DiskError> {
        layout.write_quickly(lock, &self.files.baseline.with_extension(CENSUS), &census.encode())
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if !self.has_unrecorded {
            let _ = self.files.remove();
        }
        // Closing would not do while a forked child still shares the file.
        let _ = self.file.unlock();
    }
}
