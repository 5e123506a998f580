//! The paths that a repository tracks.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::varint::varint;
use crate::scan::error::{ScanError, if_possible};
use crate::scan::open::read_whole;
use crate::scan::paths::PathSet;

const MAX_INDEX_BYTES: u64 = 256 << 20;
/// An index entry begins with ten 32-bit fields of metadata.
const ENTRY_METADATA_BYTES: usize = 40;
const EXTENDED_FLAG: u16 = 0x4000;

pub(super) fn tracked_paths(git_folder: &Path, hash_bytes: usize) -> Result<PathSet, ScanError> {
    // A split index keeps most names in a second file. A few names too many do no harm.
    let mut paths = Vec::new();
    for entry in if_possible(fs::read_dir(git_folder))?.into_iter().flatten().flatten() {
        let name = entry.file_name();
        if (name == "index" || name.as_bytes().starts_with(b"sharedindex."))
            && let Some(index) = if_possible(read_whole(&entry.path(), MAX_INDEX_BYTES))?
        {
            parse_index(&index, hash_bytes, &mut paths);
        }
    }
    Ok(PathSet::new(paths))
}

/// Adds the names in an index of version 2, 3 or 4, up to any damage.
fn parse_index(index: &[u8], hash_bytes: usize, paths: &mut Vec<Vec<u8>>) -> Option<()> {
    let (version, rest) = index.strip_prefix(b"DIRC")?.split_first_chunk()?;
    let (count, mut rest) = rest.split_first_chunk()?;
    let compressed = u32::from_be_bytes(*version) == 4;
    let mut path = Vec::new();
    for _ in 0..u32::from_be_bytes(*count) {
        let entry_start = rest.len();
        let (flags, after) = rest.get(ENTRY_METADATA_BYTES + hash_bytes..)?.split_first_chunk()?;
        let extended = u16::from_be_bytes(*flags) & EXTENDED_FLAG != 0;
        rest = if extended { after.get(2..)? } else { after };

        let shared = if compressed { path.len().checked_sub(varint(&mut rest)?)? } else { 0 };
        path.truncate(shared);
        let length = rest.iter().position(|byte| *byte == 0)?;
        path.extend_from_slice(rest.split_off(..length)?);
        paths.push(path.clone());

        let padding = if compressed { 1 } else { 8 - (entry_start - rest.len()) % 8 };
        rest = rest.get(padding..)?;
    }
    Some(())
}
