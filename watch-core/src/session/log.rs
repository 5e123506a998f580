//! The copy of each log on disk. Nothing is ever read back, so a failure here loses only the copy.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use super::transcript::Transcript;
use crate::ProcessId;

const FOLDER_PREFIX: &str = "session-";
const KEPT_SESSIONS: usize = 20;

/// A session's folder, made when its first process starts.
#[derive(Debug, Default)]
pub struct LogFolder(Option<PathBuf>);

#[derive(Debug)]
pub struct LogFile {
    pub path: PathBuf,
    file: File,
    written: usize,
    dropped_bytes: u64,
}

impl LogFolder {
    pub fn create_log(&mut self, root: &Path, id: ProcessId) -> io::Result<LogFile> {
        let folder = match self.0.take().filter(|folder| folder.is_dir()) {
            Some(folder) => folder,
            None => create_folder(root)?,
        };
        let path = self.0.insert(folder).join(format!("{id}.log"));
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = options.write(true).create_new(true).open(&path)?;
        Ok(LogFile { path, file, written: 0, dropped_bytes: 0 })
    }
}

impl LogFile {
    /// Makes the file equal to `transcript`.
    pub fn update(&mut self, transcript: &Transcript) -> io::Result<()> {
        let lines = transcript.lines();
        if self.dropped_bytes != lines.dropped_bytes {
            self.file.rewind()?;
            self.file.write_all(lines.text().as_bytes())?;
            self.file.set_len(lines.text().len() as u64)?;
        } else {
            self.file.write_all(&lines.text().as_bytes()[self.written..])?;
        }
        (self.written, self.dropped_bytes) = (lines.text().len(), lines.dropped_bytes);
        Ok(())
    }
}

fn create_folder(root: &Path) -> io::Result<PathBuf> {
    let (mut parents, mut folder) = (DirBuilder::new(), tempfile::Builder::new());
    #[cfg(unix)]
    {
        use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
        parents.mode(0o700);
        folder.permissions(fs::Permissions::from_mode(0o700));
    }
    parents.recursive(true).create(root)?;
    remove_old_sessions(root)?;
    Ok(folder.prefix(FOLDER_PREFIX).tempdir_in(root)?.keep())
}

/// Removes only what a session would have made: `p1.log` and the like, then the empty folder.
fn remove_old_sessions(root: &Path) -> io::Result<()> {
    let ours = |entry: &fs::DirEntry| {
        entry.file_name().to_string_lossy().starts_with(FOLDER_PREFIX)
            && entry.file_type().is_ok_and(|kind| kind.is_dir())
    };
    let mut folders: Vec<_> = fs::read_dir(root)?.flatten().filter(ours).collect();
    folders.sort_by_cached_key(|folder| folder.metadata().and_then(|about| about.modified()).ok());
    for folder in folders.iter().rev().skip(KEPT_SESSIONS - 1) {
        for log in fs::read_dir(folder.path()).into_iter().flatten().flatten() {
            let name = log.file_name();
            let id = name.to_str().and_then(|name| name.strip_suffix(".log"));
            if id.is_some_and(|id| id.parse::<ProcessId>().is_ok()) {
                drop(fs::remove_file(log.path()));
            }
        }
        drop(fs::remove_dir(folder.path()));
    }
    Ok(())
}
