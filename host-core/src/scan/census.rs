//! Noticing changes inside the folders that a scan does not enter.
//!
//! Ignored folders may hold data, so their files are counted before and after. Caches and version
//! control stores are large and matter less: afterwards they are searched for any fresh timestamp.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::details::Stat;
use super::error::{ScanError, if_possible};
use super::kinds::{
    is_cache_name, is_marked_as_cache, is_status_cache, is_store, is_store_name, is_transcript,
};
use super::listing::{Found, Listing};
use super::pool::in_pool;
use super::scanner::Scanner;
use super::tree::{Folder, Node, Omission, Tree};
use super::walk::MAX_DEPTH;

/// The folders that do not fit are searched like caches.
const MAX_COUNTED: u64 = 500_000;

/// The uncovered folders of a tree at one moment. Paths are relative to the root.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Census {
    moment: i64,
    counted: Vec<(OsString, Vec<(OsString, Stat)>)>,
    uncounted: Vec<(OsString, Omission)>,
}

/// What has happened in the uncovered folders since a [`Census`].
#[derive(Debug, Default)]
pub struct Survey {
    /// For each ignored folder, the files that differ.
    pub counted: Vec<(PathBuf, Vec<Difference>)>,
    /// The folders of which it is only known that something has.
    pub touched: Vec<(PathBuf, Omission)>,
}

/// An uncovered file that was created, changed or removed.
#[derive(Debug)]
pub struct Difference {
    /// Relative to the root.
    pub path: PathBuf,
    /// Absent if it is new.
    pub before: Option<Stat>,
    /// Absent if it has gone.
    pub after: Option<Stat>,
}

impl Scanner {
    /// Counts what `tree` leaves out. Once `interrupted` holds, the rest goes uncounted.
    pub fn census(
        &self,
        tree: &Tree,
        interrupted: &(dyn Fn() -> bool + Sync),
    ) -> Result<Census, ScanError> {
        let mut uncovered = Vec::new();
        find_uncovered(&tree.root, Path::new(""), &mut uncovered);
        let counter = Counter { scanner: self, room: MAX_COUNTED, seen: 0.into(), interrupted };
        let mut census = Census { moment: tree.started, ..Census::default() };
        for (folder, why) in uncovered {
            if why == Omission::Ignored {
                let count = in_pool(|| counter.count(&folder))?;
                if !counter.has_stopped() {
                    census.counted.push((folder.into(), count.files));
                    census.uncounted.extend(count.passed_over);
                    continue;
                }
            }
            census.uncounted.push((folder.into(), why));
        }
        Ok(census)
    }

    /// The files that `tree` leaves out as ignored, apart from caches, sorted.
    pub fn ignored_files(&self, tree: &Tree) -> Result<Vec<(PathBuf, Stat)>, ScanError> {
        let in_folders = self.census(tree, &|| false)?.counted.into_iter().flat_map(|(_, it)| it);
        let mut files: Vec<_> = in_folders.map(|(path, stat)| (path.into(), stat)).collect();
        tree.root.visit(&mut PathBuf::new(), &mut |path, node| {
            if let Node::Skipped(stat, Omission::Ignored) = node {
                files.push((path.to_owned(), *stat));
            }
        });
        files.sort_by(|one, other| one.0.cmp(&other.0));
        Ok(files)
    }

    /// Compares `census` with what is there now.
    pub fn survey(&self, census: &Census) -> Result<Survey, ScanError> {
        let counter =
            Counter { scanner: self, room: u64::MAX, seen: 0.into(), interrupted: &|| false };
        let mut survey = Survey::default();
        for (folder, files) in &census.counted {
            let now = in_pool(|| counter.count(folder.as_ref()))?;
            let is_new = |it: &(OsString, Omission)| !census.uncounted.contains(it);
            let new = now.passed_over.into_iter().filter(is_new);
            survey.touched.extend(new.map(|(path, why)| (path.into(), why)));
            let differences = differences(files, now.files);
            survey.counted.extend((!differences.is_empty()).then(|| (folder.into(), differences)));
        }
        for (folder, why) in &census.uncounted {
            if in_pool(|| self.is_touched(folder.as_ref(), *why, census.moment))? {
                survey.touched.push((folder.into(), *why));
            }
        }
        Ok(survey)
    }

    fn is_touched(&self, folder: &Path, why: Omission, moment: i64) -> Result<bool, ScanError> {
        let Ok(found) = self.root.join(folder).symlink_metadata().map(Found::from) else {
            return Ok(true);
        };
        if why != Omission::Git {
            return self.holds_fresh_stamp(folder, found, moment);
        }
        // The store's own stamp says nothing: even `git status` takes a lock there.
        self.any_entry(folder, |path, found| {
            Ok(!is_status_cache(path) && self.holds_fresh_stamp(path, found, moment)?)
        })
    }

    fn holds_fresh_stamp(&self, path: &Path, found: Found, moment: i64) -> Result<bool, ScanError> {
        Ok(found.stat.touched_after(moment)
            || (found.kind.is_dir()
                && self
                    .any_entry(path, |path, found| self.holds_fresh_stamp(path, found, moment))?))
    }

    fn any_entry(
        &self,
        folder: &Path,
        holds: impl Fn(&Path, Found) -> Result<bool, ScanError> + Sync,
    ) -> Result<bool, ScanError> {
        let entries = self.list(folder)?.map(|it| self.entries(folder, it)).unwrap_or_default();
        let verdicts = entries.into_par_iter().map(|(path, found)| holds(&path, found));
        verdicts.find_any(|verdict| !matches!(verdict, Ok(false))).unwrap_or(Ok(false))
    }

    fn list(&self, folder: &Path) -> Result<Option<Listing>, ScanError> {
        if folder.iter().count() > MAX_DEPTH {
            return Ok(None);
        }
        if_possible(Listing::of(&self.root.join(folder)))
    }

    fn entries(&self, folder: &Path, listing: Listing) -> Vec<(PathBuf, Found)> {
        let entries = listing.0.into_iter().filter_map(|(name, found)| {
            let path = folder.join(OsStr::from_bytes(&name));
            let is_content = !self.avoids(&path) && !is_transcript(&path, &name);
            Some((path, found.ok().filter(|_| is_content)?))
        });
        entries.collect()
    }
}

fn find_uncovered(folder: &Folder, path: &Path, found: &mut Vec<(PathBuf, Omission)>) {
    for (name, node) in &folder.entries {
        let path = || path.join(OsStr::from_bytes(name));
        match node {
            Node::Skipped(_, Omission::Git) => found.push((path(), Omission::Git)),
            Node::Folder(inner) => match inner.unlisted {
                Some(why @ (Omission::Ignored | Omission::Cache)) => found.push((path(), why)),
                _ => find_uncovered(inner, &path(), found),
            },
            _ => {}
        }
    }
}

fn differences(before: &[(OsString, Stat)], after: Vec<(OsString, Stat)>) -> Vec<Difference> {
    if before == after {
        return Vec::new();
    }
    let mut after: BTreeMap<_, _> = after.into_iter().collect();
    let mut differences = Vec::new();
    for (path, stat) in before {
        let now = after.remove(path);
        if now != Some(*stat) {
            differences.push(Difference { path: path.into(), before: Some(*stat), after: now });
        }
    }
    let new = |(path, stat): (OsString, _)| Difference {
        path: path.into(),
        before: None,
        after: Some(stat),
    };
    differences.extend(after.into_iter().map(new));
    differences
}

struct Counter<'a> {
    scanner: &'a Scanner,
    room: u64,
    seen: AtomicU64,
    interrupted: &'a (dyn Fn() -> bool + Sync),
}

#[derive(Default)]
struct Count {
    files: Vec<(OsString, Stat)>,
    passed_over: Vec<(OsString, Omission)>,
}

impl Count {
    fn passing_over(folder: &Path, why: Omission) -> Self {
        Self { files: Vec::new(), passed_over: vec![(folder.into(), why)] }
    }

    fn join(mut self, other: Self) -> Self {
        self.files.extend(other.files);
        self.passed_over.extend(other.passed_over);
        self
    }
}

impl Counter<'_> {
    fn has_stopped(&self) -> bool {
        self.seen.load(Relaxed) > self.room || (self.interrupted)()
    }

    /// A link that has taken the folder's place is not followed.
    fn count(&self, folder: &Path) -> Result<Count, ScanError> {
        if self.scanner.root.join(folder).is_symlink() {
            return Ok(Count::default());
        }
        self.folder(folder, true)
    }

    fn folder(&self, folder: &Path, is_top: bool) -> Result<Count, ScanError> {
        let listing = if self.has_stopped() { None } else { self.scanner.list(folder)? };
        let Some(listing) = listing else { return Ok(Count::default()) };
        if is_store(|name| listing.has(name)) {
            return Ok(Count::passing_over(folder, Omission::Git));
        }
        // At the top, the scan has already decided that the marker is not to be trusted.
        if !is_top && is_marked_as_cache(listing.names()) {
            return Ok(Count::passing_over(folder, Omission::Cache));
        }
        self.seen.fetch_add(listing.0.len() as u64, Relaxed);

        let (folders, files): (Vec<_>, Vec<_>) =
            self.scanner.entries(folder, listing).into_iter().partition(|(_, it)| it.kind.is_dir());
        let files = files.into_iter().filter(|(_, it)| it.kind.is_file() || it.kind.is_symlink());
        let files = files.map(|(path, found)| (path.into(), found.stat)).collect();
        let below = folders.into_par_iter().map(|(path, _)| {
            match path.file_name().unwrap_or_default().as_bytes() {
                name if is_cache_name(name) => Ok(Count::passing_over(&path, Omission::Cache)),
                name if is_store_name(name) => Ok(Count::passing_over(&path, Omission::Git)),
                _ => self.folder(&path, false),
            }
        });
        let below = below.try_reduce(Count::default, |a, b| Ok(a.join(b)))?;
        Ok(Count { files, passed_over: Vec::new() }.join(below))
    }
}
