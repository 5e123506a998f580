//! Reading one version of a file into memory, to compare or to merge it.

use std::io::Read;
use std::path::Path;

use host_core::scan::Digest;

use super::rewind::files::Files;
use super::store::layout::Layout;
use super::store::pack::Catalog;

/// A larger file is neither compared nor merged.
pub const MAX_FILE_BYTES: u64 = 64 << 20;
/// How much one diff or one rewind holds in memory, and one record saves of a run's results.
pub const MAX_TOTAL_BYTES: u64 = 256 << 20;

pub struct Contents<'a> {
    pub layout: &'a Layout,
    pub catalog: &'a Catalog,
    pub files: Files<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unavailable {
    TooLarge,
    Gone,
}

impl Contents<'_> {
    /// The bytes with this hash: from the store, or else from `path` if it still has them.
    pub fn read(&self, path: &Path, digest: &Digest) -> Result<Vec<u8>, Unavailable> {
        let stored = self.catalog.contents.get(digest).ok_or(Unavailable::Gone).and_then(|place| {
            let source = place.open(self.layout).map_err(|_| Unavailable::Gone)?;
            read_checked(source, place.length, digest)
        });
        match stored {
            Err(Unavailable::Gone) => read_present(&self.files, path, digest),
            other => other,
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
