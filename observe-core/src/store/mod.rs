//! The append-only file of task runs.

mod foreign;
mod record;

use std::fs::{DirBuilder, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

pub(crate) use record::{Record, milliseconds};

use crate::{Config, TaskRun};

/// Each record opens with this, which finds it even behind a torn one.
const RECORD_START: &str = r#"{"schemaVersion":2,"producer":"deckwatch"#;

/// A `task-runs.jsonl` file. Several processes may append to it at once; it is never rewritten.
/// [`History`](crate::History) reads it.
#[derive(Clone, Debug)]
pub struct Store {
    path: PathBuf,
    is_in_project: bool,
}

impl Store {
    /// The store in `folder`, which is made on the first append, for its user alone.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { path: folder.into().join("task-runs.jsonl"), is_in_project: false }
    }

    /// The same in a project's `folder`, which then also gets a `.gitignore`, so that no prompt is committed.
    pub fn in_project(folder: impl Into<PathBuf>) -> Self {
        Self { is_in_project: true, ..Self::new(folder) }
    }

    /// Every file that it writes.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.ignore_file().into_iter().chain([self.path.clone()])
    }

    fn ignore_file(&self) -> Option<PathBuf> {
        self.is_in_project.then(|| self.path.with_file_name(".gitignore"))
    }

    /// The file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Adds a run, on a line of its own even if the last writer was cut off.
    pub fn append(&self, run: &TaskRun) -> io::Result<()> {
        let (mut folders, mut options) = (DirBuilder::new(), OpenOptions::new());
        #[cfg(unix)]
        {
            std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        }
        folders.recursive(true).create(self.path.parent().unwrap_or(Path::new(".")))?;
        if let Some(ignore) = self.ignore_file().filter(|it| it.symlink_metadata().is_err()) {
            std::fs::write(ignore, "*\n")?;
        }
        let mut file = options.read(true).append(true).create(true).open(&self.path)?;
        file.lock()?;
        let mut last = [b'\n'];
        if file.seek(SeekFrom::End(-1)).is_ok() {
            file.read_exact(&mut last)?;
        }
        let mut line = if last == [b'\n'] { Vec::new() } else { vec![b'\n'] };
        serde_json::to_writer(&mut line, &Record::to_store(run))?;
        line.push(b'\n');
        file.write_all(&line)
    }
}

impl TaskRun {
    /// Its record, as in the store.
    pub fn to_json(&self) -> serde_json::Value {
        serde_json::to_value(Record::to_store(self)).unwrap_or_default()
    }
}

/// A record of ours.
pub(crate) fn own_record(line: &str, config: &Config) -> Option<TaskRun> {
    serde_json::from_str::<Record<String>>(line).ok()?.into_run(&config.redactor)
}

pub(crate) fn looks_like_own_record(line: &str) -> bool {
    line.starts_with(RECORD_START)
}

/// The whole record at the end of a line that begins with a torn one.
pub(crate) fn record_behind_damage(line: &str, config: &Config) -> Option<TaskRun> {
    own_record(&line[line.rfind(RECORD_START).filter(|&at| at > 0)?..], config)
}

/// A record of ours that was reformatted, or one of another shape.
pub(crate) fn other_record(
    line: &str,
    json: &serde_json::Value,
    config: &Config,
) -> Option<TaskRun> {
    own_record(line, config).or_else(|| foreign::normalise(json, config))
}
