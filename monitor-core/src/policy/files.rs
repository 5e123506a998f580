//! Reading a policy's files, at paths that the caller gives.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use text_core::decode;
use watch_core::__private::exact_json;

use super::{McpCache, Trust};

const MAX_TRUST_KIB: u64 = 128;
const MAX_CACHE_KIB: u64 = 8 * 1024;

/// A policy file that exists but cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{} cannot be read, so nothing in it counts: {source}", path.display())]
#[non_exhaustive]
pub struct PolicyFileError {
    /// The file.
    pub path: PathBuf,
    /// The cause.
    pub source: io::Error,
}

impl Trust {
    /// The rules of the file at `path`, whose name may be in any letter case; none if it is missing.
    pub fn read(path: &Path) -> Result<Self, PolicyFileError> {
        let Some(path) = Self::locate(path) else { return Ok(Self::default()) };
        read(&path, MAX_TRUST_KIB, |text| Some(Self::parse(text)))
    }

    /// The file that [`read`](Self::read) would read.
    pub fn locate(path: &Path) -> Option<PathBuf> {
        if !path.symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound) {
            return Some(path.to_owned());
        }
        let (name, entries) = (path.file_name()?, fs::read_dir(path.parent()?).ok()?);
        entries
            .flatten()
            .filter(|entry| entry.file_name().eq_ignore_ascii_case(name))
            .map(|entry| entry.path())
            .min()
    }
}

impl McpCache {
    /// The cache at `path`; an empty one if it is missing.
    pub fn read(path: &Path) -> Result<Self, PolicyFileError> {
        if !path.exists() {
            return Ok(Self::default());
        }
        read(path, MAX_CACHE_KIB, |text| exact_json(text).as_ref().map(Self::from_json))
    }
}

fn read<T>(
    path: &Path,
    max_kib: u64,
    parse: impl FnOnce(&str) -> Option<T>,
) -> Result<T, PolicyFileError> {
    let attempt = || {
        // Opening a named pipe would wait for ever.
        if !path.metadata()?.is_file() {
            return Err(io::Error::other("it is not a file"));
        }
        let mut bytes = Vec::new();
        if File::open(path)?.take(max_kib * 1024 + 1).read_to_end(&mut bytes)? as u64
            > max_kib * 1024
        {
            return Err(io::Error::other(format!("it is over {max_kib} KiB")));
        }
        // Tool names are ASCII, so a remark in an older encoding does no harm.
        let text = decode(&bytes).unwrap_or_else(|| String::from_utf8_lossy(&bytes).into_owned());
        if text.contains('\0') {
            return Err(io::Error::other("it is not text"));
        }
        parse(&text).ok_or_else(|| io::Error::other("it is not JSON"))
    };
    attempt().map_err(|source| PolicyFileError { path: path.to_owned(), source })
}
