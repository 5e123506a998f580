//! An open run's claim on the store. It outlives a run that dies, so that the next process to use
//! the store can record that run. A run that is only parked between two processes keeps it for a time.

use std::fs::{self, File};
use std::io::{BufReader, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use host_core::scan::{Census, Tree};
use serde::{Deserialize, Serialize};

use super::layout::{Layout, Lock, remove};
use super::lazy::Lazy;
use crate::DiskError;
use crate::checkpoint::CheckpointId;
use crate::project::{At, make_private, names_in};

const TREE: &str = "tree";
const DELTA: &str = "delta";
const CENSUS: &str = "census";
const FIRST_TREE: &str = "first";
const RECORDER: &str = "recorder";

#[derive(Default, Serialize, Deserialize)]
pub struct Terms {
    pub unrecorded: Option<Unrecorded>,
    pub checkpoint: Option<u64>,
    /// The packs that the run's last snapshot rests on.
    pub packs: Vec<String>,
    #[serde(default)]
    pub parked: Option<Parked>,
}

/// No process holds the lease, but its session will come back for it.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Parked {
    /// Tells a session whether it is coming back to what it left.
    pub at: SystemTime,
    /// After this, anyone may take the run for abandoned.
    pub until: SystemTime,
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
    pub files: LeaseFiles,
    /// Whether it must stay behind when it is dropped.
    pub has_unrecorded: bool,
    is_parked: bool,
    /// The tree that is on disk in full.
    pub base: Option<Tree>,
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
        Ok(Lease {
            file,
            files: self.files_of(path),
            has_unrecorded: false,
            is_parked: false,
            base: None,
        })
    }

    /// Takes back the lease called `name`, if it is as it was parked `at` that time. Either way it
    /// is no longer parked, so it counts as abandoned if this process dies.
    pub fn unpark(&self, _: &Lock, name: &str, at: SystemTime) -> Option<Lease> {
        let path = self.leases.join(Path::new(name).file_name()?);
        let file = File::options().read(true).write(true).open(&path).ok()?;
        let mut terms = read_terms(&file)?;
        let parked = terms.parked.take()?;
        file.lock().ok()?;
        let files = self.files_of(path);
        let mut lease = Lease { file, files, has_unrecorded: true, is_parked: false, base: None };
        lease.claim(&terms).ok()?;
        (parked.at == at).then_some(lease)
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
            let is_free = file.try_lock_shared().is_ok();
            let metadata = file.metadata().at(&path)?;
            // Its run has ended in good order since it was opened.
            if is_free && !path.exists() {
                continue;
            }
            // On a full disk a run can make the file and write nothing in it.
            let unknown = || Terms { unrecorded: Some(Unrecorded::default()), ..Terms::default() };
            let terms = read_terms(&file).unwrap_or_else(unknown);
            claims.push(Claim {
                is_abandoned: is_free && terms.parked.is_none_or(|it| it.until < SystemTime::now()),
                terms,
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

fn read_terms(file: &File) -> Option<Terms> {
    Terms::deserialize(&mut serde_json::Deserializer::from_reader(BufReader::new(file))).ok()
}

impl Claim {
    pub fn checkpoint(&self) -> Option<CheckpointId> {
        self.terms.checkpoint.map(CheckpointId)
    }
}

impl LeaseFiles {
    /// The run's last snapshot.
    pub fn tree(&self) -> Option<Tree> {
        self.brought_up_to_date(&self.base()?)
    }

    /// The last one that was written in full.
    pub fn base(&self) -> Option<Tree> {
        Tree::decode(&fs::read(self.baseline.with_extension(TREE)).ok()?)
    }

    pub fn brought_up_to_date(&self, base: &Tree) -> Option<Tree> {
        match fs::read(self.baseline.with_extension(DELTA)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Some(base.clone()),
            delta => base.plus(&delta.ok()?),
        }
    }

    pub fn census(&self) -> Lazy<Census> {
        Lazy::in_file(self.baseline.with_extension(CENSUS), Census::decode)
    }

    /// The scan with which a parked run began.
    pub fn first_tree(&self) -> Lazy<Tree> {
        Lazy::in_file(self.baseline.with_extension(FIRST_TREE), Tree::decode)
    }

    /// All else that a parked run knows.
    pub fn recorder(&self) -> Option<Vec<u8>> {
        fs::read(self.baseline.with_extension(RECORDER)).ok()
    }

    pub fn remove(&self) -> Result<(), DiskError> {
        remove(&self.terms)?;
        let extensions = [TREE, DELTA, CENSUS, FIRST_TREE, RECORDER];
        extensions.iter().try_for_each(|it| remove(&self.baseline.with_extension(it)))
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
        self.is_parked = terms.parked.is_some();
        Ok(())
    }

    pub fn name(&self) -> String {
        self.files.terms.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn keep_first_tree(
        &self,
        layout: &Layout,
        lock: &Lock,
        tree: &Tree,
    ) -> Result<(), DiskError> {
        layout.write_quickly(lock, &self.files.baseline.with_extension(FIRST_TREE), &tree.encode())
    }

    pub fn keep_recorder(
        &self,
        layout: &Layout,
        lock: &Lock,
        bytes: &[u8],
    ) -> Result<(), DiskError> {
        layout.write_quickly(lock, &self.files.baseline.with_extension(RECORDER), bytes)
    }

    /// Writes only the difference from the last tree, if it can.
    pub fn keep_tree(
        &mut self,
        layout: &Layout,
        lock: &Lock,
        tree: &Tree,
    ) -> Result<(), DiskError> {
        let [full_file, delta_file] =
            [TREE, DELTA].map(|it| self.files.baseline.with_extension(it));
        if let Some(delta) = self.base.as_ref().and_then(|base| tree.encode_since(base)) {
            return layout.write_quickly(lock, &delta_file, &delta);
        }
        self.base = None;
        layout.write_quickly(lock, &full_file, &tree.encode())?;
        remove(&delta_file)?;
        self.base = Some(tree.clone());
        Ok(())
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
        if !self.has_unrecorded && !self.is_parked {
            let _ = self.files.remove();
        }
        // Closing would not do while a forked child still shares the file.
        let _ = self.file.unlock();
    }
}
