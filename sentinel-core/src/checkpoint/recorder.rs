//! Turning scans into checkpoints.

use std::collections::HashSet;
use std::collections::btree_map::Entry::{Occupied, Vacant};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::time::SystemTime;

use host_core::scan::{
    self, Arrivals, Change, Digest, Keeper, Omission, ScanError, Scanner, State, Tree,
};

use super::layout::{Lease, Lock, Unrecorded, remove};
use super::manifest::{Entry, Manifest, since_epoch};
use super::pack::{Catalog, PackWriter};
use super::{CheckpointError, CheckpointId, Store, collect, rewind};

const LABEL_CHARS: usize = 80;
const MAX_OUTSIDE_FILES: usize = 100;
/// Reading this much again costs the next process less than rewriting a large tree's cache.
const WORTH_CACHING: u64 = 1 << 20;
/// As the number of bytes that could be read in the same time.
const COST_OF_OPENING: u64 = 8 << 10;

/// Ends a [`Recorder::snapshot`] early from another thread. What it had not saved is unrecorded.
#[derive(Clone, Debug, Default)]
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    /// Ends the snapshot under way, and each later one until the next [`Recorder::record`].
    pub fn set(&self) {
        self.0.store(true, SeqCst);
    }

    /// Whether it was set; it no longer is.
    pub(crate) fn take(&self) -> bool {
        self.0.swap(false, SeqCst)
    }

    pub(super) fn is_set(&self) -> bool {
        self.0.load(SeqCst)
    }
}

/// Records runs, one after another.
///
/// Call [`snapshot`](Self::snapshot) before the run may write and [`record`](Self::record)
/// afterwards, as often as it does. Changes outside those spans are not the run's: a rewind names
/// them and leaves them. The checkpoint is on disk after every `record`.
#[derive(Debug)]
pub struct Recorder {
    store: Store,
    scanner: Option<Scanner>,
    catalog: Catalog,
    interrupt: Interrupt,
    /// The latest scan of this run.
    latest: Option<Tree>,
    /// When the latest snapshot ended, by the file system's clock.
    snapshot_ended: Option<SystemTime>,
    arrivals: Arrivals,
    /// What snapshots have had to read since the tree was last cached, in bytes.
    uncached: u64,
    narrowed: bool,
    /// Whether a change outside the run's spans may be the work of its background processes.
    pub(crate) background: bool,
    /// The paths that have changed only in that way.
    only_in_background: HashSet<PathBuf>,
    lease: Option<Lease>,
    id: Option<CheckpointId>,
    manifest: Manifest,
    unsaved: bool,
}

impl Recorder {
    pub(super) fn new(store: Store) -> Self {
        Self {
            store,
            scanner: None,
            catalog: Catalog::default(),
            interrupt: Interrupt::default(),
            latest: None,
            snapshot_ended: None,
            arrivals: Arrivals::default(),
            uncached: 0,
            narrowed: false,
            background: false,
            only_in_background: HashSet::new(),
            lease: None,
            id: None,
            manifest: Manifest::default(),
            unsaved: false,
        }
    }

    /// Marks the checkpoints as those of `session`.
    #[must_use]
    pub fn session(mut self, session: impl Into<String>) -> Self {
        self.manifest.session = Some(session.into());
        self
    }

    /// A handle that ends a slow snapshot.
    pub fn interrupt(&self) -> Interrupt {
        self.interrupt.clone()
    }

    /// Opens a new run. `label` is stored, without the secrets that the built-in rules find.
    pub fn begin(&mut self, label: &str, now: SystemTime) {
        let label = text_core::Redactor::new().clean(label).one_line();
        let label: String = label.chars().take(LABEL_CHARS).collect();
        self.manifest.label = label.trim_end().to_owned();
        self.split(now);
        self.scanner().restart();
        self.interrupt.take();
        (self.latest, self.narrowed) = (None, false);
        (self.snapshot_ended, self.arrivals) = (None, Arrivals::default());
    }

    pub(crate) fn set_retention(&mut self, retention: usize) {
        self.store.config.retention = retention;
    }

    /// Closes the run's checkpoint; what the run does next goes into another.
    pub(crate) fn split(&mut self, now: SystemTime) {
        self.manifest = Manifest {
            at: since_epoch(now),
            label: std::mem::take(&mut self.manifest.label),
            session: self.manifest.session.take(),
            head: scan::head(self.store.project.root()),
            ..Manifest::default()
        };
        (self.id, self.lease, self.unsaved) = (None, None, false);
        self.only_in_background.clear();
    }

    /// Covers `file` from the next snapshot on, even if it is ignored. Links are followed, as by a
    /// write. Gives its path relative to the root; `None` if it is outside, and cannot be covered.
    pub fn cover(&mut self, file: &Path) -> Option<PathBuf> {
        let file = self.store.project.locate(file);
        if file.is_relative() {
            self.scanner().pin(&file);
            return Some(file);
        }
        if self.manifest.outside.len() < MAX_OUTSIDE_FILES {
            self.unsaved |= self.manifest.outside.insert(file);
        }
        None
    }

    /// For the rest of the run, covers only what is covered already and what [`cover`](Self::cover)
    /// names. This is the way on after a refusal.
    pub fn narrow(&mut self) {
        self.narrowed = true;
        self.scanner().narrow();
    }

    /// Saves a copy of every covered file that has none yet. Gives the changes since the last
    /// scan, which are not the run's.
    pub fn snapshot(&mut self) -> Result<Vec<Change>, CheckpointError> {
        self.snapshot_amid(|_| false)
    }

    /// A snapshot while the run is writing: the changes for which `ours` holds are its own.
    pub(crate) fn snapshot_amid(
        &mut self,
        ours: impl Fn(&Change) -> bool,
    ) -> Result<Vec<Change>, CheckpointError> {
        self.refuse_home()?;
        let store = self.store.clone();
        let lock = store.layout.lock(&self.interrupt)?;
        if self.latest.is_none() {
            rewind::sweep(&store, &lock)?;
        }
        self.catalog.refresh(&store.layout, &lock)?;

        let mut catalog = std::mem::take(&mut self.catalog);
        let (pack, interrupt) = (PackWriter::new(&store.layout, &lock), self.interrupt.clone());
        let saver = Saver { catalog: &catalog, pack, interrupt, read: AtomicU64::new(0) };
        let tree = self.scanner().scan_into(&saver)?;
        let Saver { pack, read, .. } = saver;
        self.uncached += read.into_inner();
        pack.finish(&mut catalog)?;
        self.catalog = catalog;

        let unrecorded = self.unrecorded()?;
        self.claim(&lock, self.catalog.packs.keys().cloned().collect(), unrecorded)?;
        let changes = self.advance(tree, ours);
        self.snapshot_ended = self.lease.as_ref().and_then(Lease::claimed_at);
        Ok(changes)
    }

    /// Scans without saving anything. Gives the changes since the last scan, which are not the run's.
    pub(crate) fn look(&mut self) -> Result<Vec<Change>, CheckpointError> {
        self.look_amid(|_| false)
    }

    pub(crate) fn look_amid(
        &mut self,
        ours: impl Fn(&Change) -> bool,
    ) -> Result<Vec<Change>, CheckpointError> {
        let tree = self.scan()?;
        Ok(self.advance(tree, ours))
    }

    /// Adds the changes since the last scan to the run's checkpoint, if `ours` holds for them.
    /// Gives all of them.
    pub fn record(
        &mut self,
        ours: impl Fn(&Change) -> bool,
    ) -> Result<Vec<Change>, CheckpointError> {
        self.interrupt.take();
        let changes = self.look_amid(ours)?;
        let lock = self.store.layout.lock(&self.interrupt)?;
        self.save(&lock)?;
        if self.catalog.packs.len() > 2 * collect::MAX_PACKS {
            self.collect(&lock)?;
        }
        Ok(changes)
    }

    /// Brings the store up to date and collects its garbage. Gives the run's checkpoint, unless it
    /// changed nothing. The run may still go on, into the same checkpoint.
    pub fn finish(&mut self) -> Result<Option<CheckpointId>, CheckpointError> {
        let lock = self.store.layout.lock(&Interrupt::default())?;
        self.save(&lock)?;
        if let Some(tree) =
            self.latest.as_ref().filter(|_| self.uncached > WORTH_CACHING && !self.narrowed)
        {
            self.store.layout.save_tree(&lock, &tree.encode())?;
            self.uncached = 0;
        }
        self.collect(&lock)?;
        Ok(self.id.filter(|_| !self.manifest.entries.is_empty()))
    }

    /// The latest scan of this run.
    pub(crate) fn tree(&self) -> Option<&Tree> {
        self.latest.as_ref()
    }

    fn scanner(&mut self) -> &mut Scanner {
        let Store { project, config, layout } = &self.store;
        self.scanner.get_or_insert_with(|| {
            let mut scanner = Scanner::new(project.root()).limits(config.limits.clone());
            if let Some(state) = project.state_inside() {
                scanner = scanner.avoid(state);
            }
            match std::fs::read(layout.tree()).ok().and_then(|bytes| Tree::decode(&bytes)) {
                Some(cached) => scanner.primed(cached),
                None => scanner,
            }
        })
    }

    fn refuse_home(&self) -> Result<(), CheckpointError> {
        let root = self.store.project.root();
        let home = self.store.config.home.as_ref().and_then(|home| home.canonicalize().ok());
        let too_wide = root.parent().is_none() || home.is_some_and(|home| home.starts_with(root));
        if too_wide && !self.narrowed {
            Err(CheckpointError::Home(root.to_owned()))
        } else {
            Ok(())
        }
    }

    fn scan(&mut self) -> Result<Tree, CheckpointError> {
        self.refuse_home()?;
        match self.scanner().scan() {
            // A run that outgrows the limits keeps what was covered when it began.
            Err(ScanError::TooManyFiles(_) | ScanError::TooManyBytes(_))
                if self.latest.is_some() =>
            {
                self.narrow();
                Ok(self.scanner().scan()?)
            }
            scanned => Ok(scanned?),
        }
    }

    /// Whether the run has given up on seeing the whole tree.
    pub(crate) fn is_narrowed(&self) -> bool {
        self.narrowed
    }

    fn advance(&mut self, tree: Tree, ours: impl Fn(&Change) -> bool) -> Vec<Change> {
        let changes = self.latest.as_ref().map(|earlier| tree.changes_since(earlier));
        let moved_in = match (&changes, self.latest.replace(tree), self.snapshot_ended) {
            (Some(changes), Some(earlier), Some(mark)) => {
                self.arrivals.among(changes, &earlier, self.store.project.root(), mark)
            }
            _ => Default::default(),
        };
        for change in changes.iter().flatten() {
            let is_ours = ours(change);
            // If that was the user's save, a rewind of the run's own change must give it back.
            if is_ours && self.only_in_background.remove(&change.path) {
                self.manifest.entries.remove(&change.path);
            } else if !is_ours
                && self.background
                && !self.manifest.entries.contains_key(&change.path)
            {
                self.only_in_background.insert(change.path.clone());
            }
            if is_ours || self.background {
                self.add(change.clone());
                if let Some(entry) = self.manifest.entries.get_mut(&change.path) {
                    entry.background |= !is_ours;
                    entry.moved_in |= moved_in.contains(&change.path);
                    entry.moved_in &= entry.after != State::Absent;
                }
            } else if change.is_file() {
                self.unsaved |= self.manifest.foreign.insert(change.path.clone());
            }
        }
        changes.unwrap_or_default()
    }

    fn add(&mut self, change: Change) {
        self.unsaved = true;
        let touched_by_others = self.manifest.foreign.remove(&change.path);
        match self.manifest.entries.entry(change.path) {
            Vacant(slot) => {
                let entry = Entry::new(change.before, change.after);
                slot.insert(Entry { lost_entries: change.lost_entries, ..entry });
            }
            Occupied(mut slot) => {
                let entry = slot.get_mut();
                entry.mixed |=
                    touched_by_others && ![&entry.before, &entry.after].contains(&&change.before);
                entry.after = change.after;
                if entry.before != State::Absent {
                    entry.lost_entries = entry.lost_entries.or(change.lost_entries);
                }
                let recorded = !matches!(entry.before, State::Unrecorded(_));
                if recorded && entry.before == entry.after && entry.lost_entries.is_none() {
                    slot.remove();
                }
            }
        }
    }

    /// Writes the checkpoint, which from then on protects its own contents from collection.
    fn save(&mut self, lock: &Lock) -> Result<(), CheckpointError> {
        let layout = self.store.layout.clone();
        match (self.id, self.manifest.entries.is_empty()) {
            _ if !self.unsaved => {}
            (None, true) => {}
            (Some(id), true) => remove(&layout.manifest(id))?,
            (id, false) => {
                self.catalog.refresh(&layout, lock)?;
                for entry in self.manifest.entries.values_mut() {
                    if matches!(&entry.before, State::File { digest, .. } if !self.catalog.has(digest))
                    {
                        entry.before = State::Unrecorded(Omission::Late);
                    }
                }
                let id = id.map_or_else(|| layout.next_id(lock), Ok)?;
                self.manifest.save(&layout, lock, id)?;
                self.id = Some(id);
            }
        }
        self.unsaved = false;
        self.claim(lock, Vec::new(), None)
    }

    /// What a rewind must know of this run for as long as it has no checkpoint.
    fn unrecorded(&self) -> Result<Option<Unrecorded>, CheckpointError> {
        if self.id.is_some() {
            return Ok(None);
        }
        Ok(Some(Unrecorded {
            after: self.store.layout.ids()?.last().map_or(0, |id| id.0),
            label: self.manifest.label.clone(),
            session: self.manifest.session.clone(),
            process: std::process::id(),
            killed: false,
        }))
    }

    fn claim(
        &mut self,
        lock: &Lock,
        packs: Vec<String>,
        unrecorded: Option<Unrecorded>,
    ) -> Result<(), CheckpointError> {
        let lease = match &self.lease {
            Some(lease) => lease,
            None => self.lease.insert(self.store.layout.lease(lock)?),
        };
        Ok(lease.claim(lock, self.id, packs, unrecorded)?)
    }

    fn collect(&mut self, lock: &Lock) -> Result<(), CheckpointError> {
        collect::collect(&self.store, lock, &mut self.catalog, self.latest.as_ref())
    }
}

struct Saver<'a, 'b> {
    catalog: &'a Catalog,
    pack: PackWriter<'b>,
    interrupt: Interrupt,
    read: AtomicU64,
}

impl Keeper for Saver<'_, '_> {
    fn has(&self, digest: &Digest) -> bool {
        self.catalog.has(digest)
    }

    fn keep(&self, digest: &Digest, contents: &[u8]) -> io::Result<()> {
        self.read.fetch_add(contents.len() as u64 + COST_OF_OPENING, SeqCst);
        if self.has(digest) { Ok(()) } else { self.pack.add(digest, contents) }
    }

    fn interrupted(&self) -> bool {
        self.interrupt.is_set()
    }
}
