//! Where a repository keeps its files.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::index;
use crate::scan::error::{ScanError, if_possible};
use crate::scan::open::read_whole;
use crate::scan::paths::PathSet;

const MAX_POINTER_BYTES: u64 = 1 << 16;

pub(in crate::scan) struct Repository {
    /// The top of the work tree.
    pub top: PathBuf,
    /// The folder with this work tree's `HEAD` and index.
    pub(super) own: PathBuf,
    /// The folder that all work trees share.
    pub(super) common: PathBuf,
    tracked: OnceLock<PathSet>,
}

impl Repository {
    /// The repository whose work tree begins exactly at `top`.
    pub fn at(top: &Path) -> Result<Option<Self>, ScanError> {
        let marker = top.join(".git");
        let own = if marker.is_dir() { Some(marker) } else { follow(&marker, b"gitdir:")? };
        let Some(own) = own else { return Ok(None) };
        let common = follow(&own.join("commondir"), b"")?.unwrap_or_else(|| own.clone());
        Ok(Some(Self { top: top.to_owned(), own, common, tracked: OnceLock::new() }))
    }

    /// The repository that `folder` is in.
    pub fn around(folder: &Path) -> Result<Option<Self>, ScanError> {
        folder.ancestors().find_map(|top| Self::at(top).transpose()).transpose()
    }

    pub fn exclude_file(&self) -> PathBuf {
        self.common.join("info/exclude")
    }

    /// The tracked paths, and `path` in the form that they have.
    pub fn tracked<'a>(&self, path: &'a Path) -> Result<(&PathSet, &'a [u8]), ScanError> {
        let relative = path.strip_prefix(&self.top).unwrap_or(path).as_os_str().as_bytes();
        if let Some(tracked) = self.tracked.get() {
            return Ok((tracked, relative));
        }
        let tracked = index::tracked_paths(&self.own, self.hash_bytes()?)?;
        Ok((self.tracked.get_or_init(|| tracked), relative))
    }
}

/// The path that the file `pointer` holds after `prefix`.
fn follow(pointer: &Path, prefix: &[u8]) -> Result<Option<PathBuf>, ScanError> {
    let text = if_possible(read_whole(pointer, MAX_POINTER_BYTES))?;
    let target = text.as_deref().and_then(|text| text.strip_prefix(prefix));
    Ok(target.map(|target| pointer.with_file_name(OsStr::from_bytes(target.trim_ascii()))))
}
