//! The waits of one conversation, on the user's private disk.
//!
//! Each wait has a file, which is replaced by renaming, and a lock beside it. Whoever holds the lock
//! runs the wait, so a conversation that is open twice still runs it once.

mod record;

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::Deserialize;
use serde_json::Value;
use tempfile::NamedTempFile;

pub use record::{Record, Stage, VERSION};

use crate::digest::digest;

const RECORD: &str = "json";
const LOCK: &str = "lock";
const MAX_RECORD_BYTES: u64 = 8 * 1024 * 1024;
/// Well past the longest deadline.
const KEPT_FOR: Duration = Duration::from_secs(30 * 86_400);

#[derive(Clone, Debug)]
pub struct Store {
    folder: PathBuf,
}

/// The right to one wait's file. Dropping it leaves the file for another deck.
#[derive(Debug)]
pub struct Claim {
    path: PathBuf,
    lock: File,
}

/// Why a file gives no wait.
#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("it is gone")]
    Gone,
    #[error("a later version of Deckwatch has written it")]
    Later,
    #[error("{0}")]
    Damaged(String),
}

impl Store {
    /// That of the conversation `session` in `project`. Nothing is made until a wait is saved.
    pub fn new(state_home: &Path, session: &str, project: &Path) -> Self {
        let name = digest(&format!("{session}\0{}", project.display()));
        Self { folder: state_home.join("waits").join(name) }
    }

    /// The waits' files, oldest first.
    pub fn files(&self) -> Vec<PathBuf> {
        let mut files: Vec<_> =
            entries(&self.folder).filter(|it| has_extension(it, RECORD)).collect();
        files.sort();
        files
    }

    pub fn create(&self, record: &Record) -> io::Result<Claim> {
        let mut folders = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
        folders.recursive(true).create(&self.folder)?;
        let (lock, path) = tempfile::Builder::new()
            .prefix(&format!("{}-{}-", record.created_at, record.id))
            .suffix(&format!(".{LOCK}"))
            .tempfile_in(&self.folder)?
            .keep()?;
        let claim = Claim { path: path.with_extension(RECORD), lock };
        match claim.lock.lock().and_then(|()| claim.write(record)) {
            Ok(()) => Ok(claim),
            Err(error) => {
                claim.remove();
                Err(error)
            }
        }
    }

    /// Removes the waits of other conversations that nobody has resumed for 30 days.
    pub fn sweep(&self, now: SystemTime) {
        let is_old = |path: &PathBuf| {
            let modified = path.metadata().and_then(|about| about.modified());
            modified.is_ok_and(|at| now.duration_since(at).is_ok_and(|age| age > KEPT_FOR))
        };
        let folders = self.folder.parent().into_iter().flat_map(entries);
        for folder in folders.filter(|folder| *folder != self.folder && is_old(folder)) {
            let files: Vec<_> = entries(&folder).collect();
            let records = || files.iter().filter(|path| has_extension(path, RECORD));
            let is_ours = |path: &PathBuf| !matches!(read(path), Err(Unreadable::Later));
            let claims: Option<Vec<_>> = records()
                .map(|path| is_ours(path).then(|| Claim::take(path).ok().flatten()).flatten())
                .collect();
            if claims.is_some() {
                files.iter().for_each(|path| drop(fs::remove_file(path)));
                drop(fs::remove_dir(&folder));
            }
        }
    }
}

impl Claim {
    /// `None` while another deck has it. Read the file only afterwards.
    pub fn take(path: &Path) -> io::Result<Option<Self>> {
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let lock = options.append(true).read(true).create(true).open(path.with_extension(LOCK))?;
        match lock.try_lock() {
            Ok(()) => Ok(Some(Self { path: path.to_owned(), lock })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn write(&self, record: &Record) -> io::Result<()> {
        let mut file = NamedTempFile::new_in(self.path.with_file_name(""))?;
        file.write_all(&serde_json::to_vec(record)?)?;
        file.as_file().sync_data()?;
        Ok(file.persist(&self.path).map(drop)?)
    }

    /// The wait's file goes first, so that whoever takes the lock next finds nothing to run.
    pub fn remove(self) {
        drop(fs::remove_file(&self.path));
        drop(fs::remove_file(self.path.with_extension(LOCK)));
    }
}

/// A child that is just being started shares the open file, and would keep the lock.
impl Drop for Claim {
    fn drop(&mut self) {
        drop(self.lock.unlock());
    }
}

pub fn read(path: &Path) -> Result<Record, Unreadable> {
    let bytes = read_private(path).map_err(|error| match error.kind() {
        ErrorKind::NotFound => Unreadable::Gone,
        _ => Unreadable::Damaged(error.to_string()),
    })?;
    // The parser's own words could quote a command.
    let damaged = |_| Unreadable::Damaged("it is damaged".into());
    let json: Value = serde_json::from_slice(&bytes).map_err(damaged)?;
    if json["version"].as_u64().is_some_and(|version| version > VERSION) {
        return Err(Unreadable::Later);
    }
    Record::deserialize(json).map_err(damaged)
}

fn read_private(path: &Path) -> io::Result<Vec<u8>> {
    let about = path.metadata()?;
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&about) & 0o022 != 0 {
        return Err(io::Error::other("other users may write to it"));
    }
    if !about.is_file() {
        return Err(io::Error::other("it is not a file"));
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_RECORD_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own == extension)
}
