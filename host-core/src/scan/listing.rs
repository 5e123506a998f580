//! A folder's entries with their metadata.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, FileType, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use rayon::prelude::*;

use super::details::Stat;
use super::paths::PathSet;
use super::rules::IGNORE_FILES;
use super::tree::Name;

/// Fewer entries than this are not worth handing to another thread.
pub(super) const BATCH: usize = 16;
/// The same while a folder is open: a thread that waits for others opens further folders meanwhile.
const BATCH_WHILE_OPEN: usize = 1024;

#[derive(Clone, Copy)]
pub(super) struct Found {
    pub kind: FileType,
    pub stat: Stat,
}

impl From<Metadata> for Found {
    fn from(metadata: Metadata) -> Self {
        Self { kind: metadata.file_type(), stat: Stat::of(&metadata) }
    }
}

/// Sorted by name. It holds no descriptor, so a deep tree needs no more of them than a flat one.
pub(super) struct Listing(pub Vec<(Name, io::Result<Found>)>);

impl Listing {
    pub fn of(folder: &Path) -> io::Result<Self> {
        let entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
        let mut listing: Vec<_> = entries
            .into_par_iter()
            .with_min_len(BATCH_WHILE_OPEN)
            .map(|it| (Name::from(it.file_name().into_vec()), it.metadata().map(Found::from)))
            .collect();
        listing.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(Self(listing))
    }

    /// Only the names that lead to a member of `focus`, and those on which the rules for them depend.
    pub fn in_focus(folder: &Path, relative: &Path, focus: &PathSet) -> Self {
        let of_rules = IGNORE_FILES.iter().chain(&[".git"]).map(|name| name.as_bytes());
        let names: BTreeSet<_> =
            focus.names_in(relative.as_os_str().as_bytes()).chain(of_rules).collect();
        let look_up = |name: &[u8]| match folder.join(OsStr::from_bytes(name)).symlink_metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            found => Some((name.into(), found.map(Found::from))),
        };
        Self(names.into_iter().filter_map(look_up).collect())
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.binary_search_by(|(it, _)| (**it).cmp(name.as_bytes())).is_ok()
    }

    pub fn names(&self) -> impl Iterator<Item = &[u8]> + Clone {
        self.0.iter().map(|(name, _)| &**name)
    }
}
