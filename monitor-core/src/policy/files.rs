//! Reading a policy's files, at paths that the caller gives.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use text_core::decode;
use text_core::exact_json;

use super::{McpCache, Trust};

const MAX_TRUST_KIB: u64 = 128;
const MAX_CACHE_KIB: u64 = 8 * 1024;

/// A policy file that exists but cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{} cannot be used: {source}", path.display())]
#[non_exhaustive]
pub struct PolicyFileError {
    /// The file.
    pub path: PathBuf,
    /// The cause.
    pub source: io::Error,
}

impl Trust {
    /// The rules of the file at `path`, whose name may be in any letter case; none if it is missing.
    /// After an error, poll nothing: the file may deny any tool.
    pub fn read(path: &Path) -> Result<Self, PolicyFileError> {
        let mut pooled = Self::default();
        for path in spellings(path) {
            pooled.merge(read(&path, MAX_TRUST_KIB, |text| {
                let trust = Self::parse(text);
                trust.problem.clone().map_or(Ok(trust), Err)
            })?);
        }
        Ok(pooled)
    }

    /// A file that [`read`](Self::read) would read.
    pub fn locate(path: &Path) -> Option<PathBuf> {
        spellings(path).pop_first()
    }
}

/// The files with this name in any letter case, and `path` itself unless it is surely missing.
fn spellings(path: &Path) -> BTreeSet<PathBuf> {
    let name = path.file_name().unwrap_or_default();
    let entries = fs::read_dir(path.with_file_name(".")).into_iter().flatten().flatten();
    let names = entries.map(|entry| entry.file_name()).filter(|it| it.eq_ignore_ascii_case(name));
    let mut found: BTreeSet<_> = names.map(|name| path.with_file_name(name)).collect();
    let is_broken_link = |path: &Path| path.is_symlink() && !path.exists();
    if path.try_exists().unwrap_or(true) || path.ancestors().any(is_broken_link) {
        found.insert(path.to_owned());
    }
    found
}

impl McpCache {
    /// The cache at `path`; an empty one if it is missing.
    pub fn read(path: &Path) -> Result<Self, PolicyFileError> {
        if !path.exists() {
            return Ok(Self::default());
        }
        read(path, MAX_CACHE_KIB, |text| {
            exact_json(text).as_ref().map(Self::from_json).ok_or_else(|| "it is not JSON".into())
        })
    }
}

fn read<T>(
    path: &Path,
    max_kib: u64,
    parse: impl FnOnce(&str) -> Result<T, String>,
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
        parse(&text).map_err(io::Error::other)
    };
    attempt().map_err(|source| PolicyFileError { path: path.to_owned(), source })
}
