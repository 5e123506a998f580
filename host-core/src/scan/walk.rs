//! The first half of a scan: listing folders and deciding what is covered, from metadata alone.

use std::ffi::OsStr;
use std::fs::{self, DirEntry, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;

use super::git::Repository;
use super::rules::{DEPENDENCY_MARKERS, IGNORE_FILES, Rules, is_dependency_folder};
use super::tree::{Folder, Name, Node, Omission, Stat};
use super::{Keeper, ScanError, Scanner};

pub(super) const MAX_DEPTH: usize = 200;
/// How many times the size cap a file that is already covered may reach.
pub(super) const GROWTH: u64 = 16;
/// Fewer entries than this are not worth handing to another thread.
const BATCH: usize = 16;

pub(super) fn walk(scanner: &Scanner, keeper: &dyn Keeper) -> Result<Folder, ScanError> {
    let unreadable = |source| ScanError::Root { path: scanner.root.clone(), source };
    let root = scanner.root.canonicalize().map_err(unreadable)?;
    fs::read_dir(&root).map_err(unreadable)?;
    let mode = Stat::of(&root.metadata().map_err(unreadable)?).mode;

    let repository = Repository::around(&root);
    let rules = repository.as_ref().map(|it| Rules::above(&root, it)).unwrap_or_default();
    let walk = Walk { scanner, keeper, files: AtomicU64::new(0), bytes: AtomicU64::new(0) };
    let place = Place {
        path: root,
        relative: PathBuf::new(),
        depth: 0,
        exposed: false,
        repository: repository.as_ref(),
        first_rules: rules.clone(),
        rules,
        first: scanner.first.as_ref().map(|tree| &*tree.root),
        latest: scanner.latest.as_ref().map(|tree| &*tree.root),
    };
    walk.folder(place, mode, scanner.narrow.then_some(Omission::Narrowed))
}

struct Walk<'a> {
    scanner: &'a Scanner,
    keeper: &'a dyn Keeper,
    files: AtomicU64,
    bytes: AtomicU64,
}

/// A folder, with what applies inside it.
struct Place<'a> {
    path: PathBuf,
    relative: PathBuf,
    depth: usize,
    /// Whether it was ignored when the series began, and no longer is.
    exposed: bool,
    repository: Option<&'a Repository>,
    rules: Rules,
    /// The rules as the first scan of the series had them.
    first_rules: Rules,
    /// This folder in the first scan of the series.
    first: Option<&'a Folder>,
    /// This folder in the previous scan, which may belong to an earlier series.
    latest: Option<&'a Folder>,
}

impl Place<'_> {
    fn ignores(&self, path: &Path, is_folder: bool) -> bool {
        self.rules.ignore(path, is_folder) && self.first_rules.ignore(path, is_folder)
    }

    fn tracks(&self, path: &Path) -> bool {
        self.repository.is_some_and(|repository| {
            let (tracked, path) = repository.tracked(path);
            tracked.contains(path)
        })
    }
}

impl Walk<'_> {
    fn folder(
        &self,
        place: Place<'_>,
        mode: u32,
        unlisted: Option<Omission>,
    ) -> Result<Folder, ScanError> {
        if let Some(why) = unlisted {
            return self.wanted_entries(&place, mode, why);
        }
        let listing = self.list(&place.path);
        self.check_budget()?;
        let Ok(listing) = listing else {
            return self.wanted_entries(&place, mode, Omission::Unreadable);
        };
        let has =
            |name: &str| listing.binary_search_by(|(it, _)| (**it).cmp(name.as_bytes())).is_ok();
        let listed_before = self.earlier(&place).any(|folder| folder.unlisted.is_none());
        if place.depth > 0 && !listed_before && DEPENDENCY_MARKERS.into_iter().any(has) {
            self.files.fetch_sub(listing.len() as u64, Relaxed);
            return self.wanted_entries(&place, mode, Omission::Ignored);
        }

        let nested =
            (place.depth > 0 && has(".git")).then(|| Repository::at(&place.path)).flatten();
        let mut place = place;
        if let Some(repository) = &nested {
            place.repository = Some(repository);
            place.rules = Rules::of_repository(repository);
            place.first_rules = place.rules.clone();
        }
        let own_files =
            || IGNORE_FILES.into_iter().filter(|it| has(it)).map(|it| place.path.join(it));
        let rules = place.rules.with(&place.path, own_files());
        let first_rules = match place.first {
            Some(first) if first.unlisted.is_none() => first.rules.clone(),
            // A new folder's own rules are new too.
            None if self.scanner.first.as_ref().is_some_and(|it| it.root.unlisted.is_none()) => {
                place.first_rules.clone()
            }
            _ => rules.clone(),
        };
        let place = Place { rules, first_rules, ..place };

        let entries = listing
            .into_par_iter()
            .with_min_len(BATCH)
            .map(|(name, entry)| {
                let node = self.entry(&place, &name, entry.metadata(), None)?;
                Ok((name, node))
            })
            .collect::<Result<_, _>>()?;
        // Whoever interrupted may be writing already, so a missing name proves nothing.
        let unlisted = self.keeper.interrupted().then_some(Omission::Late);
        Ok(Folder { mode, entries, unlisted, rules: place.rules })
    }

    fn list(&self, path: &Path) -> io::Result<Vec<(Name, DirEntry)>> {
        let room = self.scanner.limits.max_files.saturating_add(1);
        let mut listing = fs::read_dir(path)?
            .take(usize::try_from(room).unwrap_or(usize::MAX))
            .map(|entry| entry.map(|it| (Name::from(it.file_name().into_vec()), it)))
            .collect::<io::Result<Vec<_>>>()?;
        self.files.fetch_add(listing.len() as u64, Relaxed);
        listing.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(listing)
    }

    fn check_budget(&self) -> Result<(), ScanError> {
        let limits = &self.scanner.limits;
        if self.scanner.narrow {
            Ok(())
        } else if self.files.load(Relaxed) > limits.max_files {
            Err(ScanError::TooManyFiles(limits.max_files))
        } else if self.bytes.load(Relaxed) > limits.max_bytes {
            Err(ScanError::TooManyBytes(limits.max_bytes))
        } else {
            Ok(())
        }
    }

    /// This folder in the earlier scans of the series.
    fn earlier<'a>(&self, place: &Place<'a>) -> impl Iterator<Item = &'a Folder> + use<'a> {
        let in_series = self.scanner.first.is_some();
        place.first.into_iter().chain(place.latest.filter(|_| in_series))
    }

    /// A folder that is not listed: only what is pinned, tracked or already covered is looked up.
    fn wanted_entries(
        &self,
        place: &Place<'_>,
        mode: u32,
        why: Omission,
    ) -> Result<Folder, ScanError> {
        let mut names: Vec<&[u8]> =
            self.scanner.pinned.names_in(place.relative.as_os_str().as_bytes()).collect();
        if let Some(repository) = place.repository.filter(|_| !self.scanner.narrow) {
            let (tracked, path) = repository.tracked(&place.path);
            names.extend(tracked.names_in(path));
        }
        for folder in self.earlier(place) {
            let covered = folder.entries.iter().filter(|(_, node)| {
                !matches!(node, Node::Skipped(..) | Node::Unknown(_) | Node::Pending(_))
            });
            names.extend(covered.map(|(name, _)| &**name));
        }
        let fresh = self.fresh_names(place);
        names.extend(fresh.iter().map(|name| &**name));
        names.sort_unstable();
        names.dedup();
        self.files.fetch_add(names.len() as u64, Relaxed);

        let mut entries = Vec::new();
        for name in names {
            let metadata = place.path.join(OsStr::from_bytes(name)).symlink_metadata();
            let node = self.entry(place, name, metadata, Some(why))?;
            entries.push((name.into(), node));
        }
        Ok(Folder { mode, entries, unlisted: Some(why), rules: Rules::default() })
    }

    /// What has changed in an exposed folder. The rest of it may be huge, and stays unrecorded.
    fn fresh_names(&self, place: &Place<'_>) -> Vec<Name> {
        let first = self.scanner.first.as_ref().filter(|_| place.exposed && !self.scanner.narrow);
        let Some(first) = first else { return Vec::new() };
        let room = usize::try_from(self.scanner.limits.max_files).unwrap_or(usize::MAX);
        let entries = fs::read_dir(&place.path).into_iter().flatten().flatten().take(room);
        let is_fresh = |entry: &DirEntry| {
            entry.metadata().is_ok_and(|it| Stat::of(&it).changed >= first.started)
        };
        entries.filter(is_fresh).map(|entry| entry.file_name().into_vec().into()).collect()
    }

    fn entry(
        &self,
        place: &Place<'_>,
        name: &[u8],
        metadata: io::Result<Metadata>,
        unlisted: Option<Omission>,
    ) -> Result<Node, ScanError> {
        let metadata = match metadata {
            _ if self.keeper.interrupted() => return Ok(Node::Unknown(Omission::Late)),
            Ok(metadata) => metadata,
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Node::Absent),
            Err(_) => return Ok(Node::Unknown(Omission::Unreadable)),
        };
        let stat = Stat::of(&metadata);
        if name.eq_ignore_ascii_case(b".git") {
            return Ok(Node::Skipped(stat, Omission::Git));
        }
        let path = place.path.join(OsStr::from_bytes(name));
        if metadata.is_dir() {
            let folder = self.subfolder(place, name, path, stat.mode, unlisted)?;
            return Ok(Node::Folder(Box::new(folder)));
        }

        let covered_before = || {
            let mut earlier = self.earlier(place).filter_map(|folder| folder.get(name));
            earlier.any(|node| matches!(node, Node::File(..) | Node::Link(..)))
        };
        let pinned = || {
            let relative = place.relative.join(OsStr::from_bytes(name));
            self.scanner.pinned.contains(relative.as_os_str().as_bytes())
        };
        if unlisted.is_none()
            && place.ignores(&path, false)
            && !(covered_before() || pinned() || place.tracks(&path))
        {
            return Ok(Node::Skipped(stat, Omission::Ignored));
        }
        if metadata.is_symlink() {
            let unreadable = Node::Skipped(stat, Omission::Unreadable);
            return Ok(fs::read_link(&path).map_or(unreadable, |it| Node::Link(stat, it.into())));
        }
        if !metadata.is_file() {
            return Ok(Node::Skipped(stat, Omission::Special));
        }
        let cap = self.scanner.limits.max_file_bytes;
        if stat.size > cap && !(covered_before() && stat.size <= cap.saturating_mul(GROWTH)) {
            return Ok(Node::Skipped(stat, Omission::TooLarge));
        }
        self.bytes.fetch_add(stat.size, Relaxed);
        self.check_budget()?;
        Ok(self.unchanged(place, name, stat).unwrap_or(Node::Pending(stat)))
    }

    /// The file as the previous scan read it, if its metadata proves that it is the same.
    fn unchanged(&self, place: &Place<'_>, name: &[u8], stat: Stat) -> Option<Node> {
        let Node::File(known, digest) = place.latest?.get(name)? else { return None };
        let settled = known.settled_by(self.scanner.latest.as_ref()?.started);
        (settled && *known == stat && self.keeper.has(digest)).then_some(Node::File(stat, *digest))
    }

    fn subfolder(
        &self,
        parent: &Place<'_>,
        name: &[u8],
        path: PathBuf,
        mode: u32,
        inherited: Option<Omission>,
    ) -> Result<Folder, ScanError> {
        let exposed = !is_dependency_folder(name)
            && (parent.exposed || parent.first_rules.ignore(&path, true))
            && !parent.rules.ignore(&path, true);
        let place = Place {
            path,
            exposed,
            relative: parent.relative.join(OsStr::from_bytes(name)),
            depth: parent.depth + 1,
            repository: parent.repository,
            rules: parent.rules.clone(),
            first_rules: parent.first_rules.clone(),
            first: parent.first.and_then(|folder| folder.get(name)?.folder()),
            latest: parent.latest.and_then(|folder| folder.get(name)?.folder()),
        };
        let closed = |why| Ok(Folder { mode, unlisted: Some(why), ..Folder::default() });
        if place.depth > MAX_DEPTH {
            return closed(Omission::Unreadable);
        }
        if self.scanner.avoided.as_ref() == Some(&place.relative) {
            return closed(Omission::Ignored);
        }

        // What the series began by leaving out has no earlier state, so it is not worth entering.
        let left_out = || {
            place.first.is_some_and(|first| first.unlisted == Some(Omission::Ignored))
                || is_dependency_folder(name)
                || parent.ignores(&place.path, true)
        };
        let listed_before = self.earlier(&place).any(|folder| folder.unlisted.is_none());
        let unlisted = match inherited.or_else(|| left_out().then_some(Omission::Ignored)) {
            // A folder that git tracks by its own name is a submodule.
            Some(Omission::Ignored) if listed_before || parent.tracks(&place.path) => None,
            unlisted => unlisted,
        };
        self.folder(place, mode, unlisted)
    }
}
