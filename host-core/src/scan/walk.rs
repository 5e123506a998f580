//! The first half of a scan: listing folders and deciding what is covered, from metadata alone.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::SystemTime;

use rayon::prelude::*;

use super::budget;
use super::details::{Details, Stat, nanos};
use super::error::{ScanError, if_possible};
use super::git::Repository;
use super::kinds::{is_cache_name, is_marked_as_cache, is_store, is_store_name, is_transcript};
use super::listing::{BATCH, Found, Listing};
use super::paths::PathSet;
use super::pool::in_pool;
use super::read::{Keeper, read_pending};
use super::rules::Rules;
use super::scanner::Scanner;
use super::tree::{Folder, Name, Node, Omission, Tree};

pub(super) const MAX_DEPTH: usize = 200;

impl Scanner {
    /// Looks at the whole tree, or only at the members of `focus` and all below them.
    pub(super) fn walk(
        &self,
        focus: Option<&PathSet>,
        keeper: &dyn Keeper,
    ) -> Result<Tree, ScanError> {
        let started = nanos(SystemTime::now());
        let walked =
            self.latest.as_ref().filter(|_| focus.is_some()).map_or(started, |it| it.walked);
        let root = in_pool(|| {
            let mut root = walk(self, focus, keeper)?;
            read_pending(&mut root, &self.root, keeper).map(|()| root)
        })?;
        Ok(Tree { root: Arc::new(root), started, walked })
    }
}

fn walk(
    scanner: &Scanner,
    focus: Option<&PathSet>,
    keeper: &dyn Keeper,
) -> Result<Folder, ScanError> {
    let opened = scanner.root.canonicalize().and_then(|root| {
        fs::read_dir(&root)?;
        Ok((Stat::of(&root.metadata()?), root))
    });
    let (stat, root) = match opened {
        Ok(opened) => opened,
        // A root that is removed in the middle of a series has lost all that was in it.
        Err(error)
            if scanner.first.is_some()
                && matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
        {
            return Ok(Folder::default());
        }
        Err(source) => return Err(ScanError::Root { path: scanner.root.clone(), source }),
    };

    let repository = Repository::around(&root)?;
    let walk = Walk { scanner, keeper, listed: 0.into(), files: 0.into(), bytes: 0.into() };
    let place = Place {
        path: root,
        relative: PathBuf::new(),
        depth: 0,
        focus,
        stat,
        repository: repository.as_ref(),
        rules: Rules::default(),
        first_rules: Rules::default(),
        first: scanner.first.as_ref().map(|tree| &*tree.root),
        latest: scanner.latest.as_ref().map(|tree| &*tree.root),
    };
    let mut root = match walk.folder(place, scanner.narrow.then_some(Omission::Narrowed))? {
        Node::Folder(root) => Arc::into_inner(root).unwrap_or_default(),
        _ => return Ok(Folder::default()),
    };
    if let Some(is_source) = scanner.is_source.filter(|_| walk.excess().is_some()) {
        budget::trim(&mut root, scanner, is_source);
    }
    Ok(root)
}

struct Walk<'a> {
    scanner: &'a Scanner,
    keeper: &'a dyn Keeper,
    /// The files and folders that are not ignored.
    listed: AtomicU64,
    /// The files and links that are to be covered, and their size.
    files: AtomicU64,
    bytes: AtomicU64,
}

/// A folder, with what applies inside it.
struct Place<'a> {
    path: PathBuf,
    relative: PathBuf,
    depth: usize,
    /// If set, only the entries that lead to a member are looked at.
    focus: Option<&'a PathSet>,
    stat: Stat,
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
        self.rules.ignore(path, is_folder)
            && (self.rules.are(&self.first_rules) || self.first_rules.ignore(path, is_folder))
    }

    fn tracks(&self, path: &Path) -> Result<bool, ScanError> {
        let Some(repository) = self.repository else { return Ok(false) };
        repository.tracked(path).map(|(tracked, path)| tracked.contains(path))
    }

    /// The rules from outside this folder, if a repository starts them afresh here.
    fn inherited_rules(&self, is_nested_repository: bool) -> Result<Option<Rules>, ScanError> {
        let repository = self.repository.filter(|_| self.depth == 0 || is_nested_repository);
        repository.map(|repository| Rules::above(&self.path, repository)).transpose()
    }
}

impl Walk<'_> {
    fn folder(&self, place: Place<'_>, unlisted: Option<Omission>) -> Result<Node, ScanError> {
        if let Some(why) = unlisted {
            return self.wanted_entries(&place, why);
        }
        self.watch(&place);
        let earlier = place.focus.zip(place.latest).filter(|(_, it)| it.unlisted.is_none());
        let in_focus = |(focus, _)| Ok(Listing::in_focus(&place.path, &place.relative, focus));
        let Some(listing) =
            if_possible(earlier.map_or_else(|| Listing::of(&place.path), in_focus))?
        else {
            return self.wanted_entries(&place, Omission::Unreadable);
        };
        if place.depth > 0 && !self.was_listed(&place) {
            if is_store(|name| listing.has(name)) {
                return Ok(Node::Skipped(place.stat, Omission::Git));
            }
            // No rule confirms the marker, so what is lost there counts as much as ignored data.
            if is_marked_as_cache(listing.names()) {
                return self.wanted_entries(&place, Omission::Ignored);
            }
        }

        let is_nested = place.depth > 0 && listing.has(".git");
        let nested = if is_nested { Repository::at(&place.path)? } else { None };
        let mut place = Place { repository: nested.as_ref().or(place.repository), ..place };
        match self.take_on_rules(&mut place, &listing, nested.is_some()) {
            Ok(()) => {}
            // A run that spoils the rules must still be seen, so the first ones stand in.
            Err(ScanError::Rules { .. })
                if self.scanner.first.is_some() && self.may_list(&place) =>
            {
                let first = place.first.and_then(|first| first.rules.clone());
                place.first_rules = first.unwrap_or(place.first_rules);
                place.rules = place.first_rules.clone();
            }
            Err(ScanError::Rules { .. }) if place.depth > 0 => {
                return self.wanted_entries(&place, Omission::Unreadable);
            }
            Err(error) => return Err(error),
        }

        let mut entries: Vec<_> = listing
            .0
            .into_par_iter()
            .with_min_len(BATCH)
            .map(|(name, found)| self.entry(&place, &name, found, None).map(|node| (name, node)))
            .collect::<Result<_, _>>()?;
        if let Some((focus, earlier)) = earlier {
            entries =
                refreshed(earlier, focus.names_in(place.relative.as_os_str().as_bytes()), entries);
        }
        // Whoever interrupted may be writing already, so a missing name proves nothing.
        let unlisted = self.keeper.interrupted().then_some(Omission::Late);
        let details = Details::at(&place.path, place.stat);
        Ok(Node::Folder(Arc::new(Folder { details, entries, unlisted, rules: Some(place.rules) })))
    }

    fn watch(&self, place: &Place<'_>) {
        self.scanner.events.iter().for_each(|events| events.watch(&place.path, &place.relative));
    }

    fn take_on_rules(
        &self,
        place: &mut Place<'_>,
        listing: &Listing,
        is_nested_repository: bool,
    ) -> Result<(), ScanError> {
        if let Some(inherited) = place.inherited_rules(is_nested_repository)? {
            (place.rules, place.first_rules) = (inherited.clone(), inherited);
        }
        place.rules = place.rules.inside(&place.path, |name| listing.has(name))?;
        let saw_everything =
            self.scanner.first.as_ref().is_some_and(|it| it.root.unlisted.is_none());
        match place.first {
            Some(Folder { unlisted: None, rules: Some(rules), .. }) => {
                place.first_rules = rules.clone()
            }
            // A new folder's own rules are new too.
            None if saw_everything => {}
            _ => place.first_rules = place.rules.clone(),
        }
        Ok(())
    }

    /// Whether the folder is new, or the series has been inside it.
    fn may_list(&self, place: &Place<'_>) -> bool {
        place.first.is_none() || self.was_listed(place)
    }

    /// The limit that the covered files have passed, if any.
    fn excess(&self) -> Option<ScanError> {
        let limits = &self.scanner.limits;
        if self.files.load(Relaxed) > limits.max_files {
            Some(ScanError::TooManyFiles(limits.max_files))
        } else {
            let is_over = self.bytes.load(Relaxed) > limits.max_bytes;
            is_over.then_some(ScanError::TooManyBytes(limits.max_bytes))
        }
    }

    fn cover(&self, files: u64, bytes: u64) -> Result<(), ScanError> {
        self.files.fetch_add(files, Relaxed);
        self.bytes.fetch_add(bytes, Relaxed);
        self.count(files)
    }

    /// Counts files or folders that are not ignored, and refuses the tree as soon as it must.
    fn count(&self, entries: u64) -> Result<(), ScanError> {
        let max_listed = self.scanner.limits.max_listed;
        if self.scanner.narrow {
            Ok(())
        } else if self.listed.fetch_add(entries, Relaxed) + entries > max_listed {
            Err(ScanError::TooManyFiles(max_listed))
        } else {
            self.excess().filter(|_| self.scanner.is_source.is_none()).map_or(Ok(()), Err)
        }
    }

    /// This folder in the earlier scans of the series.
    fn earlier<'a>(&self, place: &Place<'a>) -> impl Iterator<Item = &'a Folder> + use<'a> {
        let in_series = self.scanner.first.is_some();
        place.first.into_iter().chain(place.latest.filter(|_| in_series))
    }

    fn was_listed(&self, place: &Place<'_>) -> bool {
        self.earlier(place).any(|folder| folder.unlisted.is_none())
    }

    /// A folder that is not listed: only what is pinned, tracked or already covered is looked up.
    fn wanted_entries(&self, place: &Place<'_>, why: Omission) -> Result<Node, ScanError> {
        let mut names: Vec<&[u8]> =
            self.scanner.pinned.names_in(place.relative.as_os_str().as_bytes()).collect();
        if let Some(repository) = place.repository.filter(|_| !self.scanner.narrow) {
            let (tracked, path) = repository.tracked(&place.path)?;
            names.extend(tracked.names_in(path));
        }
        for folder in self.earlier(place) {
            let covered = folder.entries.iter().filter(|(_, node)| {
                !matches!(node, Node::Skipped(..) | Node::Unknown(_) | Node::Pending(_))
            });
            names.extend(covered.map(|(name, _)| &**name));
        }
        names.sort_unstable();
        names.dedup();
        if !names.is_empty() {
            self.watch(place);
        }

        let mut entries = Vec::new();
        for name in names {
            let found =
                place.path.join(OsStr::from_bytes(name)).symlink_metadata().map(Found::from);
            entries.push((name.into(), self.entry(place, name, found, Some(why))?));
        }
        let details = Details::at(&place.path, place.stat);
        Ok(Node::Folder(Arc::new(Folder { details, entries, unlisted: Some(why), rules: None })))
    }

    fn entry(
        &self,
        place: &Place<'_>,
        name: &[u8],
        found: io::Result<Found>,
        unlisted: Option<Omission>,
    ) -> Result<Node, ScanError> {
        let found = match found {
            _ if self.keeper.interrupted() => return Ok(Node::Unknown(Omission::Late)),
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Node::Absent),
            found => if_possible(found)?,
        };
        let Some(Found { kind, stat }) = found else {
            return Ok(Node::Unknown(Omission::Unreadable));
        };
        if is_store_name(name) {
            return Ok(Node::Skipped(stat, Omission::Git));
        }
        // Most entries end here: what the series has covered stays covered, whatever the rules say.
        if let Some(node) =
            self.unchanged(place, name, stat).filter(|_| self.scanner.first.is_some())
        {
            return self.cover(1, stat.size).map(|()| node);
        }
        let path = place.path.join(OsStr::from_bytes(name));
        let relative = || place.relative.join(OsStr::from_bytes(name));
        let was_covered =
            || self.earlier(place).filter_map(|folder| folder.get(name)).any(Node::is_covered);
        let is_pinned = || self.scanner.is_pinned(&relative());
        let is_wanted = || Ok::<_, ScanError>(was_covered() || is_pinned() || place.tracks(&path)?);

        if self.scanner.avoids_entry(&place.relative, name) {
            return Ok(Node::Unknown(Omission::Ignored));
        }
        if is_transcript(&path, name) && (kind.is_dir() || !is_wanted()?) {
            return Ok(Node::Unknown(Omission::Ignored));
        }
        if kind.is_dir() {
            return self.subfolder(place, name, path, stat, unlisted);
        }
        if unlisted.is_none() && place.ignores(&path, false) && !is_wanted()? {
            return Ok(Node::Skipped(stat, Omission::Ignored));
        }
        if !kind.is_file() && !kind.is_symlink() {
            return Ok(Node::Skipped(stat, Omission::Special));
        }

        // What the series began by leaving out has no earlier state, so it is not worth reading.
        let first = place.first.and_then(|folder| folder.get(name));
        let is_too_large = stat.size > self.scanner.limits.max_file_bytes
            || (matches!(first, Some(Node::Skipped(_, Omission::TooLarge))) && !is_pinned());
        if is_too_large && !was_covered() {
            return self.count(1).map(|()| Node::Skipped(stat, Omission::TooLarge));
        }
        self.cover(1, stat.size)?;
        if kind.is_symlink() {
            let unreadable = Node::Skipped(stat, Omission::Unreadable);
            return Ok(fs::read_link(&path).map_or(unreadable, |it| Node::Link(stat, it.into())));
        }
        Ok(self.unchanged(place, name, stat).unwrap_or(Node::Pending(stat)))
    }

    /// The file as the previous scan read it, if its metadata proves that it is the same.
    fn unchanged(&self, place: &Place<'_>, name: &[u8], stat: Stat) -> Option<Node> {
        place.latest?.get(name).filter(|known| self.is_unchanged(known, stat)).cloned()
    }

    fn is_unchanged(&self, known: &Node, stat: Stat) -> bool {
        matches!(known, Node::File(known, digest)
            if self.is_as_known(known.stat, stat) && self.keeper.has(digest))
    }

    fn is_as_known(&self, known: Stat, stat: Stat) -> bool {
        known == stat && self.scanner.latest.as_ref().is_some_and(|it| known.settled_by(it.walked))
    }

    fn subfolder(
        &self,
        parent: &Place<'_>,
        name: &[u8],
        path: PathBuf,
        stat: Stat,
        inherited: Option<Omission>,
    ) -> Result<Node, ScanError> {
        let relative = parent.relative.join(OsStr::from_bytes(name));
        let place = Place {
            path,
            focus: parent.focus.filter(|focus| !focus.contains(relative.as_os_str().as_bytes())),
            relative,
            depth: parent.depth + 1,
            stat,
            repository: parent.repository,
            rules: parent.rules.clone(),
            first_rules: parent.first_rules.clone(),
            first: parent.first.and_then(|folder| folder.get(name)?.folder()),
            latest: parent.latest.and_then(|folder| folder.get(name)?.folder()),
        };
        if place.depth > MAX_DEPTH {
            let unlisted = Some(Omission::Unreadable);
            return Ok(Node::Folder(Arc::new(Folder {
                details: stat.into(),
                unlisted,
                ..Folder::default()
            })));
        }
        let unlisted = match inherited.or_else(|| why_left_out(parent, &place, name)) {
            // A folder that git tracks by its own name is a submodule.
            Some(Omission::Ignored | Omission::Cache)
                if self.was_listed(&place) || parent.tracks(&place.path)? =>
            {
                None
            }
            unlisted => unlisted,
        };
        if unlisted.is_some() {
            return self.folder(place, unlisted);
        }
        self.count(1)?;
        #[cfg(target_os = "linux")]
        if let Some(node @ Node::Folder(folder)) = parent.latest.and_then(|it| it.get(name))
            && let Some(bytes) = self.size_if_untouched(&place, folder)
        {
            return self.cover(folder.entries.len() as u64, bytes).map(|()| node.clone());
        }
        self.folder(place, None)
    }

    /// The bytes in a folder of nothing but covered files, if it is still as the previous scan had
    /// it. Most folders are, and need neither a listing nor a copy.
    #[cfg(target_os = "linux")]
    fn size_if_untouched(&self, place: &Place<'_>, known: &Folder) -> Option<u64> {
        let has_same_names = self.scanner.first.is_some()
            && known.unlisted.is_none()
            && self.is_as_known(known.details.stat, place.stat);
        let has_only_files = || known.entries.iter().all(|(_, it)| matches!(it, Node::File(..)));
        if place.focus.is_some() || !has_same_names || !has_only_files() {
            return None;
        }
        self.watch(place);
        let look_up = super::local::files_in(&place.path)?;
        let size = |(name, node): &(Name, Node)| {
            look_up(name).filter(|stat| self.is_unchanged(node, *stat)).map(|stat| stat.size)
        };
        known.entries.iter().map(size).sum::<Option<u64>>().filter(|_| !self.keeper.interrupted())
    }
}

/// The entries of `earlier`, with those of `names` as they are among `fresh`.
fn refreshed<'a>(
    earlier: &Folder,
    names: impl Iterator<Item = &'a [u8]>,
    fresh: Vec<(Name, Node)>,
) -> Vec<(Name, Node)> {
    let names: HashSet<_> = names.collect();
    let is_asked = |(name, _): &(Name, Node)| names.contains(&**name);
    let kept = earlier.entries.iter().filter(|entry| !is_asked(entry)).cloned();
    let mut entries: Vec<_> = kept.chain(fresh.into_iter().filter(is_asked)).collect();
    entries.sort_by(|one, other| one.0.cmp(&other.0));
    entries
}

fn why_left_out(parent: &Place<'_>, place: &Place<'_>, name: &[u8]) -> Option<Omission> {
    match place.first.and_then(|first| first.unlisted) {
        // What the series began by leaving out has no earlier state, so it is not worth entering.
        Some(why @ (Omission::Ignored | Omission::Cache)) => Some(why),
        _ if is_cache_name(name) => Some(Omission::Cache),
        _ if parent.ignores(&place.path, true) => {
            let is_marked =
                ["CACHEDIR.TAG", "pyvenv.cfg"].iter().any(|it| place.path.join(it).exists());
            Some(if is_marked { Omission::Cache } else { Omission::Ignored })
        }
        _ => None,
    }
}
