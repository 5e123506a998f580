//! The whole output of a failed check, in a file.

use std::fs;
use std::io::{BufWriter, Write};
use std::path::Path;

use tempfile::NamedTempFile;

use crate::Log;
use crate::project::{make_private, names_in};

const MAX_BYTES: u64 = 100 << 20;
const MAX_LOGS: usize = 20;
const NAME_CHARS: usize = 40;

pub(super) struct LogFile {
    file: BufWriter<NamedTempFile>,
    written: u64,
    dropped_lines: u64,
    failed: bool,
}

impl LogFile {
    pub fn create(folder: &Path, check: &str) -> Option<Self> {
        make_private(folder).ok()?;
        let plain = |c: char| if c.is_ascii_alphanumeric() { c } else { '-' };
        let prefix: String = check.chars().take(NAME_CHARS).map(plain).chain(['-']).collect();
        let file =
            tempfile::Builder::new().prefix(&prefix).suffix(".log").tempfile_in(folder).ok()?;
        Some(Self { file: BufWriter::new(file), written: 0, dropped_lines: 0, failed: false })
    }
}

impl Log for LogFile {
    fn line(&mut self, line: &str) {
        self.written += line.len() as u64 + 1;
        if self.written > MAX_BYTES {
            self.dropped_lines += 1;
        } else if !self.failed {
            self.failed = writeln!(self.file, "{line}").is_err();
        }
    }

    fn keep(mut self: Box<Self>) -> Option<String> {
        if self.failed || self.written == 0 {
            return None;
        }
        if self.dropped_lines > 0 {
            writeln!(self.file, "[{} more lines did not fit]", self.dropped_lines).ok()?;
        }
        let (_, path) = self.file.into_inner().ok()?.keep().ok()?;
        remove_old(path.parent()?);
        Some(path.display().to_string())
    }
}

fn remove_old(folder: &Path) {
    let mut logs: Vec<_> =
        names_in(folder).into_iter().flatten().map(|it| folder.join(it)).collect();
    logs.sort_by_cached_key(|log| log.metadata().and_then(|it| it.modified()).ok());
    for log in logs.iter().rev().skip(MAX_LOGS) {
        let _ = fs::remove_file(log);
    }
}
