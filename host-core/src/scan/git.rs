//! The little that a scan reads from a repository. Git itself is never started: it may be missing,
//! and it runs programs that the repository's configuration names.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::read::{read_text, read_whole};
use super::rules::PathSet;

const MAX_INDEX_BYTES: u64 = 256 << 20;
/// An index entry begins with ten 32-bit fields of metadata.
const ENTRY_METADATA_BYTES: usize = 40;
const EXTENDED_FLAG: u16 = 0x4000;

pub(super) struct Repository {
    /// The top of the work tree.
    pub top: PathBuf,
    /// The folder with this work tree's `HEAD` and index.
    own: PathBuf,
    /// The folder that all work trees share.
    common: PathBuf,
    tracked: OnceLock<PathSet>,
}

impl Repository {
    /// The repository whose work tree begins exactly at `top`.
    pub fn at(top: &Path) -> Option<Self> {
        let marker = top.join(".git");
        let own = if marker.is_dir() {
            marker
        } else {
            top.join(read_text(&marker)?.strip_prefix("gitdir:")?.trim())
        };
        let common = own.join(read_text(&own.join("commondir")).unwrap_or_default().trim());
        Some(Self { top: top.to_owned(), own, common, tracked: OnceLock::new() })
    }

    /// The repository that `folder` is in.
    pub fn around(folder: &Path) -> Option<Self> {
        folder.ancestors().find_map(Self::at)
    }

    pub fn exclude_file(&self) -> PathBuf {
        self.common.join("info/exclude")
    }

    /// The tracked paths, and `path` in the form that they have.
    pub fn tracked<'a>(&self, path: &'a Path) -> (&PathSet, &'a [u8]) {
        let relative = path.strip_prefix(&self.top).unwrap_or(path);
        (self.tracked.get_or_init(|| self.read_indexes()), relative.as_os_str().as_bytes())
    }

    fn read_indexes(&self) -> PathSet {
        let config = read_text(&self.common.join("config")).unwrap_or_default().to_lowercase();
        let sha256 = config.lines().any(|l| l.contains("objectformat") && l.contains("sha256"));
        let hash_bytes = if sha256 { 32 } else { 20 };

        // A split index keeps most names in a second file. A few names too many do no harm.
        let mut paths = Vec::new();
        for entry in fs::read_dir(&self.own).into_iter().flatten().flatten() {
            let name = entry.file_name();
            if (name == "index" || name.as_bytes().starts_with(b"sharedindex."))
                && let Ok(index) = read_whole(&entry.path(), MAX_INDEX_BYTES)
            {
                parse_index(&index, hash_bytes, &mut paths);
            }
        }
        PathSet::new(paths)
    }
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

fn varint(bytes: &mut &[u8]) -> Option<usize> {
    let mut value = 0usize;
    loop {
        let byte = *bytes.split_off_first()?;
        value = value.checked_add(usize::from(byte & 0x7f))?;
        if byte & 0x80 == 0 {
            return Some(value);
        }
        value = value.checked_add(1)?.checked_mul(0x80)?;
    }
}

/// Where `HEAD` points in the repository around `folder`, as text that differs after a commit,
/// a reset or a change of branch. `None` outside a repository.
pub fn head(folder: &Path) -> Option<String> {
    let repository = Repository::around(folder)?;
    let head = read_text(&repository.own.join("HEAD"))?;
    let Some(branch) = head.trim().strip_prefix("ref: ") else {
        return Some(head.trim().to_owned());
    };
    let shared = |name: &str| read_text(&repository.common.join(name));
    let packed = || {
        let refs = shared("packed-refs")?;
        refs.lines().find_map(|line| Some(line.strip_suffix(branch)?.strip_suffix(' ')?.to_owned()))
    };
    // With reftables, the list of tables changes whenever a reference does.
    let commit = shared(branch).or_else(packed).or_else(|| shared("reftable/tables.list"));
    Some(format!("{branch} {}", commit.unwrap_or_default().trim()))
}
