//! A conversation's state between two hooks: one private file, locked, and replaced by renaming.

use std::collections::VecDeque;
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use host_core::{Host, Time};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::config::ConfigFile;
use crate::deck::state::HostTasks;
use crate::digest::digest;
use crate::{Settings, VariableError};

const VERSION: u64 = 1;
pub(super) const FOLDER: &str = "hooks";
const LAST_HOOK: &str = "last-hook";
const STATE: &str = "json";
const LOCK: &str = "lock";
/// Whoever waits for the lock holds this one shared, to make running checks give way.
const KNOCK: &str = "knock";
const LOOPS: &str = "loops";
const WORK_TREES: &str = "trees";
const LOCK_POLL: Duration = Duration::from_millis(5);
const KNOCK_POLL: Duration = Duration::from_millis(50);
const KEPT_FOR: Duration = Duration::from_secs(30 * 86_400);

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Stored {
    pub folder: PathBuf,
    pub root: PathBuf,
    /// As it was at the prompt.
    pub config: ConfigFile,
    pub supervisor: Value,
    /// Null until a run has begun.
    pub sentinel: Value,
    /// A digest of the last prompt.
    pub prompt: String,
    pub prompted: Option<SystemTime>,
    /// The calls that may be writing, oldest first.
    pub open: Vec<OpenCall>,
    pub ended: VecDeque<String>,
    pub tasks: HostTasks,
    /// The background tasks at the last stop, and those of them that are older than the prompt.
    pub last_tasks: Vec<String>,
    pub older_tasks: Vec<String>,
    /// When the last turn ended. A stop whose hook began before that has been dealt with.
    pub turn_ended: Option<SystemTime>,
    /// Set while the gate runs, so that the next hook knows if this one was killed.
    pub is_judging: bool,
    pub times_sent_back: u32,
    /// Whether the agent has been asked to run the checks, in this round.
    pub has_asked: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct OpenCall {
    pub id: String,
    pub is_edit: bool,
}

pub(super) enum Found {
    Nothing,
    Damaged,
    Stored(Box<Stored>),
}

#[derive(Debug, thiserror::Error)]
pub(super) enum FileError {
    #[error(transparent)]
    Variable(#[from] VariableError),
    #[error("{}: {}", .0.display(), .1)]
    Disk(PathBuf, io::Error),
    #[error("another hook of this session has held it for too long")]
    Busy,
    #[error("a later version of Deckwatch has written it")]
    Later,
}

pub(super) struct StateFile(PathBuf);

pub(super) struct Locked<'a> {
    file: &'a StateFile,
    lock: File,
    knock: File,
}

impl StateFile {
    pub fn of(state_home: &Path, agent: &str, id: &str) -> Self {
        Self(state_home.join(FOLDER).join(agent).join(digest(id)).with_extension(STATE))
    }

    pub fn loops(&self) -> PathBuf {
        self.0.with_extension(LOOPS)
    }

    pub fn work_trees(&self) -> PathBuf {
        self.0.with_extension(WORK_TREES)
    }

    fn fault(&self, error: io::Error) -> FileError {
        FileError::Disk(self.0.with_file_name(""), error)
    }

    /// If it `is_urgent`, the checks of whoever has the file are ended.
    pub async fn lock(
        &self,
        host: &Host,
        is_urgent: bool,
        deadline: Time,
    ) -> Result<Locked<'_>, FileError> {
        let open = |kind| open_private(&self.0.with_extension(kind)).map_err(|it| self.fault(it));
        let (lock, knock) = (open(LOCK)?, open(KNOCK)?);
        loop {
            match lock.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(error)) => return Err(self.fault(error)),
                Err(TryLockError::WouldBlock) if host.now() >= deadline => {
                    return Err(FileError::Busy);
                }
                Err(TryLockError::WouldBlock) if is_urgent => drop(knock.try_lock_shared()),
                Err(TryLockError::WouldBlock) => {}
            }
            host.clock().sleep_until(host.now() + LOCK_POLL).await;
        }
        drop(knock.unlock());
        Ok(Locked { file: self, lock, knock })
    }

    /// Removes the files of conversations that have had no hook for 30 days.
    pub fn sweep_others(&self, now: SystemTime) {
        let is_old = |path: &Path| is_older(path, KEPT_FOR, now);
        let entries = fs::read_dir(self.0.with_file_name("")).into_iter().flatten().flatten();
        let locks =
            entries.map(|it| it.path()).filter(|it| it.extension().is_some_and(|it| it == LOCK));
        for lock in locks.filter(|lock| is_old(lock)) {
            let other = Self(lock.with_extension(STATE));
            let is_spent = !other.0.exists() || is_old(&other.0) && other.read().is_ok();
            if other.0 != self.0 && is_spent {
                [STATE, LOOPS, WORK_TREES, KNOCK, LOCK]
                    .iter()
                    .for_each(|kind| drop(fs::remove_file(lock.with_extension(kind))));
            }
        }
    }

    fn read(&self) -> Result<Found, FileError> {
        let bytes = match fs::read(&self.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Found::Nothing),
            read => read.map_err(|error| self.fault(error))?,
        };
        let mut json: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        if json["version"].as_u64().is_some_and(|version| version > VERSION) {
            return Err(FileError::Later);
        }
        let stored = json.get_mut("state").and_then(|it| serde_json::from_value(it.take()).ok());
        Ok(stored.map_or(Found::Damaged, Found::Stored))
    }
}

impl Locked<'_> {
    pub fn read(&self) -> Result<Found, FileError> {
        self.file.read()
    }

    pub fn write(&self, stored: &Stored) -> Result<(), FileError> {
        #[derive(Serialize)]
        struct Versioned<'a> {
            version: u64,
            state: &'a Stored,
        }
        let replace = || {
            let mut file = tempfile::NamedTempFile::new_in(self.file.0.with_file_name(""))?;
            file.write_all(&serde_json::to_vec(&Versioned { version: VERSION, state: stored })?)?;
            Ok(file.persist(&self.file.0).map(drop)?)
        };
        replace().map_err(|error| self.file.fault(error))
    }

    /// Resolves once another hook needs the file.
    pub async fn knocked(&self, host: &Host) {
        loop {
            host.clock().sleep_until(host.now() + KNOCK_POLL).await;
            match self.knock.try_lock() {
                Err(TryLockError::WouldBlock) => return,
                _ => drop(self.knock.unlock()),
            }
        }
    }
}

/// A check that is just being started shares the open file, and would keep the lock.
impl Drop for Locked<'_> {
    fn drop(&mut self) {
        drop(self.lock.unlock());
    }
}

pub(super) fn is_older(file: &Path, limit: Duration, now: SystemTime) -> bool {
    let modified = file.metadata().and_then(|about| about.modified());
    modified.is_ok_and(|at| now.duration_since(at).is_ok_and(|age| age > limit))
}

pub(super) fn open_private(path: &Path) -> io::Result<File> {
    DirBuilder::new().recursive(true).mode(0o700).create(path.with_file_name(""))?;
    File::options().read(true).append(true).create(true).mode(0o600).open(path)
}

/// Notes, for [`last_hook`], that the host `agent` has called.
pub fn note_hook(settings: &Settings, agent: &str) {
    let Ok(home) = settings.state_home() else { return };
    let file = open_private(&home.join(FOLDER).join(agent).join(LAST_HOOK));
    drop(file.and_then(|file| file.set_modified(SystemTime::now())));
}

/// When the host `agent` last called with something to do.
pub fn last_hook(settings: &Settings, agent: &str) -> Option<SystemTime> {
    let file = settings.state_home().ok()?.join(FOLDER).join(agent).join(LAST_HOOK);
    file.metadata().and_then(|about| about.modified()).ok()
}
