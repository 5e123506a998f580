//! Reading one version of a file by its hash, to compare, merge or copy it.

use std::io::{self, Read, Write};
use std::path::Path;

use host_core::scan::Digest;

use super::rewind::files::Files;
use super::store::layout::Layout;
use super::store::pack::Catalog;
use super::{CheckpointError, Interrupt, Store};

/// A larger file is neither compared nor merged.
pub const MAX_FILE_BYTES: u64 = 64 << 20;
/// How much one diff or one rewind holds in memory, and one record saves of a run's results.
pub const MAX_TOTAL_BYTES: u64 = 256 << 20;

/// The saved contents. The store must be locked while this exists, or they may be collected.
pub struct Contents<'a> {
    pub(super) layout: &'a Layout,
    pub(super) catalog: &'a Catalog,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unavailable {
    TooLarge,
    Gone,
}

impl Store {
    pub(crate) fn with_contents<T>(
        &self,
        read: impl FnOnce(&Contents<'_>) -> T,
    ) -> Result<T, CheckpointError> {
        let lock = self.layout.lock(&Interrupt::default())?;
        let mut catalog = Catalog::default();
        catalog.refresh(&self.layout, &lock)?;
        Ok(read(&Contents { layout: &self.layout, catalog: &catalog }))
    }
}

impl Contents<'_> {
    /// Fails if the contents with this hash are not there, or are damaged.
    pub fn copy(&self, digest: &Digest, target: &mut dyn Write) -> io::Result<()> {
        let place = self.catalog.contents.get(digest).ok_or(io::ErrorKind::NotFound)?;
        let mut source = place.open(self.layout).map_err(io::Error::other)?;
        let is_sound = Digest::of_copy(&mut source, target)? == *digest;
        if is_sound { Ok(()) } else { Err(io::ErrorKind::InvalidData.into()) }
    }

    pub fn read(&self, digest: &Digest) -> Result<Vec<u8>, Unavailable> {
        let place = self.catalog.contents.get(digest).ok_or(Unavailable::Gone)?;
        let source = place.open(self.layout).map_err(|_| Unavailable::Gone)?;
        read_checked(source, place.length, digest)
    }

    /// From the store, or else from the file at `path` if it still has this hash.
    pub(super) fn read_or_present(
        &self,
        files: &Files<'_>,
        path: &Path,
        digest: &Digest,
    ) -> Result<Vec<u8>, Unavailable> {
        match self.read(digest) {
            Err(Unavailable::Gone) => read_present(files, path, digest),
            stored => stored,
        }
    }
}

/// The file at `path`, if it has this hash.
pub fn read_present(
    files: &Files<'_>,
    path: &Path,
    digest: &Digest,
) -> Result<Vec<u8>, Unavailable> {
    // Opening a pipe would disturb whoever is at its other end.
    let size = files.metadata(path).ok().filter(|it| it.is_file()).ok_or(Unavailable::Gone)?.len();
    read_checked(files.open_file(path).map_err(|_| Unavailable::Gone)?, size, digest)
}

fn read_checked(source: impl Read, size: u64, digest: &Digest) -> Result<Vec<u8>, Unavailable> {
    if size > MAX_FILE_BYTES {
        return Err(Unavailable::TooLarge);
    }
    let mut bytes = Vec::with_capacity(size as usize);
    match source.take(size).read_to_end(&mut bytes) {
        Ok(_) if Digest::of(&bytes) == *digest => Ok(bytes),
        _ => Err(Unavailable::Gone),
    }
}

pub fn is_binary(bytes: &[u8]) -> bool {
    bytes.contains(&0)
}
