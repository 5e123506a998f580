//! The folder in which one session's checks write their reports, and run in copies of the project.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use host_core::scan::Digest;
use tempfile::TempDir;

use crate::Project;
use crate::project::make_private;

const ALL: &str = "copies";
const LOCK_FILE: &str = "lock";
/// What Cargo builds in the copies, which takes minutes to build again.
pub(super) const BUILDS: &str = "cargo";
const PARKED_BUILDS_KEPT_FOR: Duration = Duration::from_secs(24 * 60 * 60);

/// The lock tells others that it is still in use.
#[derive(Debug)]
pub(super) struct Scratch {
    folder: TempDir,
    _lock: File,
}

impl Scratch {
    pub fn new(project: &Project, session: &str) -> Option<Self> {
        let all = project.state_folder().join(ALL);
        make_private(&all).ok()?;
        for left in fs::read_dir(&all).ok()?.flatten().filter(is_forsaken) {
            let _ = fs::remove_dir_all(left.path());
        }
        // Some runners pass over a project whose path has a part that starts with a dot.
        let folder = tempfile::Builder::new().prefix("session-").tempdir_in(all).ok()?;
        let lock = tempfile::NamedTempFile::new_in(&folder).ok()?;
        lock.as_file().try_lock().ok()?;
        let _ = fs::rename(parked_builds(project, session), folder.path().join(BUILDS));
        Some(Self { _lock: lock.persist(folder.path().join(LOCK_FILE)).ok()?, folder })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Leaves the builds for the session's next process.
    pub fn park(&self, project: &Project, session: &str) {
        let _ = fs::rename(self.path().join(BUILDS), parked_builds(project, session));
    }
}

pub(super) fn parked_builds(project: &Project, session: &str) -> PathBuf {
    let name = format!("{BUILDS}-{:.16}", Digest::of(session.as_bytes()).to_string());
    project.state_folder().join(ALL).join(name)
}

fn is_forsaken(entry: &fs::DirEntry) -> bool {
    if !entry.file_name().to_string_lossy().starts_with(BUILDS) {
        return File::open(entry.path().join(LOCK_FILE)).is_ok_and(|lock| lock.try_lock().is_ok());
    }
    let age =
        entry.metadata().and_then(|about| about.modified()).ok().and_then(|at| at.elapsed().ok());
    age.is_some_and(|age| age > PARKED_BUILDS_KEPT_FOR)
}
