//! Turning scans into checkpoints.

mod abandoned;
mod losses;
mod notices;
mod overlap;
mod parking;
mod results;
mod run;
mod saver;

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use host_core::scan::{self, Census, Change, Scanner, Survey, Tree};
use text_core::Redactor;

pub(super) use abandoned::{record_abandoned, record_abandoned_and_parked};
pub use notices::{LeftOut, Uncovered};
pub(crate) use parking::ParkingTicket;

use super::store::collect;
use super::store::layout::Lock;
use super::store::lazy::Lazy;
use super::store::lease::{Lease, Parked, Terms, Unrecorded};
use super::store::manifest::{Manifest, since_epoch};
use super::store::pack::{Catalog, PackWriter};
use super::{CheckpointError, CheckpointId, Config, Interrupt, Store, rewind};
use crate::project::names_in;
use overlap::Overlap;
use run::{Author, Run, scan_or_narrow};
use saver::{Counter, Saver};

const LABEL_CHARS: usize = 80;
/// Reading this much again costs the next process less than rewriting a large tree's cache.
const WORTH_CACHING: u64 = 1 << 20;

/// Records runs, one after another.
///
/// Call [`snapshot`](Self::snapshot) before the run may write and [`record`](Self::record)
/// afterwards, as often as it does. Changes outside those spans are not the run's: a rewind names
/// them and leaves them. The checkpoint is on disk after every `record`. If a span never ends, as
/// when the process is killed, whoever uses the store next records it.
#[derive(Debug)]
pub struct Recorder {
    store: Store,
    scanner: Option<Scanner>,
    catalog: Catalog,
    interrupt: Interrupt,
    run: Run,
    overlap: Overlap,
    /// The latest scan of this run.
    latest: Option<Tree>,
    /// The changes that a scan has seen and an error has kept from the caller.
    untold: Vec<Change>,
    /// The uncovered folders, as they were before the run wrote.
    census: Option<Lazy<Census>>,
    /// What snapshots have had to read since the tree was last cached, in bytes.
    uncached: u64,
    uncached_when_unparked: u64,
    narrowed: bool,
    follows_events: bool,
    /// Whether a change outside the run's spans may be the work of its background processes.
    pub(crate) background: bool,
    /// Whether the open span has ended long ago, so that the user may have written since.
    pub(crate) is_overdue: bool,
    span: Span,
    lease: Option<Lease>,
    /// Whether the lease holds a scan that is as good as the latest.
    tree_is_leased: bool,
    census_is_leased: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
enum Span {
    /// All that the run has done is known.
    None,
    Open,
    /// It has ended, and the scan after it failed.
    Unseen,
    /// It has ended, and the uncovered folders are still to be looked at.
    Unsurveyed,
}

impl Recorder {
    pub(super) fn new(store: Store) -> Self {
        Self {
            store,
            scanner: None,
            catalog: Catalog::default(),
            interrupt: Interrupt::default(),
            run: Run::default(),
            overlap: Overlap::default(),
            latest: None,
            untold: Vec::new(),
            census: None,
            uncached: 0,
            uncached_when_unparked: 0,
            narrowed: false,
            follows_events: false,
            background: false,
            is_overdue: false,
            span: Span::None,
            lease: None,
            tree_is_leased: false,
            census_is_leased: false,
        }
    }

    /// Marks the checkpoints as those of `session`.
    #[must_use]
    pub(crate) fn session(mut self, session: impl Into<String>) -> Self {
        self.run.manifest.session = Some(session.into());
        self
    }

    /// A handle that ends a slow snapshot.
    pub fn interrupt(&self) -> Interrupt {
        self.interrupt.clone()
    }

    /// Opens a new run. The start of `label` is stored, without the secrets that show by their form.
    pub fn begin(&mut self, label: &str, now: SystemTime) {
        let label = Redactor::new().clean(label).one_line();
        let label: String = label.chars().take(LABEL_CHARS).collect();
        self.split(now);
        self.run = Run::new(
            None,
            Manifest { label: label.trim_end().to_owned(), ..self.run.manifest.clone() },
        );
        self.scanner().restart();
        self.interrupt.take();
        (self.latest, self.untold, self.narrowed) = (None, Vec::new(), false);
    }

    /// Changes the settings. Call it before [`begin`](Self::begin).
    pub(crate) fn configure(&mut self, config: Config) {
        if config.limits != self.store.config.limits {
            (self.scanner, self.follows_events) = (None, false);
        }
        self.store.config = config;
    }

    /// Closes the run's checkpoint; what the run does next goes into another.
    pub(crate) fn split(&mut self, now: SystemTime) {
        let manifest = Manifest {
            at: since_epoch(now),
            began: scan::nanos(SystemTime::now()),
            label: self.run.manifest.label.clone(),
            session: self.run.manifest.session.clone(),
            head: scan::head(self.store.project.root()),
            ..Manifest::default()
        };
        self.run = std::mem::take(&mut self.run).sequel(manifest);
        (self.lease, self.tree_is_leased) = (None, false);
        (self.census, self.span) = (None, Span::None);
        self.overlap.unchecked.clear();
    }

    /// Says that the run will write `file`, and covers it from the next snapshot on even if it is
    /// ignored. Links are followed, as by a write. Gives its path relative to the root; `None` if it
    /// is outside, and cannot be covered.
    pub fn cover(&mut self, file: &Path) -> Option<PathBuf> {
        let file = self.store.project.locate(file);
        if file.is_absolute() {
            self.run.wrote_outside(file);
            return None;
        }
        self.scanner().pin(&file);
        self.tree_is_leased &= !self.run.named.insert(file.clone());
        Some(file)
    }

    /// Has the next scan look only at `files`. What else has changed shows in a later one.
    pub(crate) fn focus<'a>(&mut self, files: impl IntoIterator<Item = &'a PathBuf>) {
        // That scan could not tell who had made those changes.
        if self.background {
            self.trust_events();
        } else if self.span != Span::Unseen && self.latest.is_some() {
            self.scanner().focus(files);
        }
    }

    /// From the next walk on. Call it before [`begin`](Self::begin).
    pub(crate) fn follow_events(&mut self) {
        if self.store.config.follows_events && !std::mem::replace(&mut self.follows_events, true) {
            self.scanner = Some(
                self.scanner
                    .take()
                    .unwrap_or_else(|| self.store.primed_scanner())
                    .following_events(),
            );
        }
    }

    /// Lets the next scan go by file events.
    pub(crate) fn trust_events(&mut self) {
        if self.span != Span::Unseen && self.latest.is_some() {
            self.scanner().trust_events();
        }
    }

    pub(crate) fn went_by_events(&self) -> bool {
        self.scanner.as_ref().is_some_and(Scanner::went_by_events)
    }

    /// For the rest of the run, covers only what is covered already and what [`cover`](Self::cover)
    /// names. This is the way on after a refusal.
    pub(crate) fn narrow(&mut self) {
        (self.narrowed, self.tree_is_leased) = (true, false);
        self.scanner().narrow();
    }

    /// Saves a copy of every covered file that has none yet. Gives the changes since the last
    /// scan, which are not the run's.
    pub fn snapshot(&mut self) -> Result<Vec<Change>, CheckpointError> {
        self.snapshot_amid(|_| false, true)
    }

    /// What the latest scan could not cover. Tell the user before the run writes.
    pub fn left_out(&self) -> Option<LeftOut> {
        LeftOut::of(self.latest.as_ref()?, &self.store.config.limits)
    }

    /// What the run has changed for good. Tell the user after [`finish`](Self::finish).
    pub fn uncovered(&self) -> Option<Uncovered> {
        Uncovered::of(&self.run.manifest)
    }

    /// A snapshot while the run may be writing: the changes for which `ours` holds are its own.
    /// Unless it `opens_span`, it only saves the next one time.
    pub(crate) fn snapshot_amid(
        &mut self,
        ours: impl Fn(&Change) -> bool,
        opens_span: bool,
    ) -> Result<Vec<Change>, CheckpointError> {
        self.refuse_home()?;
        let store = self.store.clone();
        let lock = store.layout.lock(&self.interrupt)?;
        if self.latest.is_none() {
            rewind::sweep(&store, &lock)?;
        }
        record_abandoned(&store, &lock)?;
        self.catalog.refresh(&store.layout, &lock)?;

        let pack = PackWriter::new(&store.layout, &lock);
        let saver = Saver {
            catalog: &self.catalog,
            pack: &pack,
            interrupt: self.interrupt(),
            read: 0.into(),
        };
        let tree = self.scanner.get_or_insert_with(|| store.primed_scanner()).scan_into(&saver)?;
        self.uncached += saver.read.into_inner();
        pack.finish(&mut self.catalog, &lock)?;
        if self.census.is_none() {
            let interrupt = self.interrupt();
            self.census = Some(self.scanner().census(&tree, &|| interrupt.is_set())?.into());
            self.census_is_leased = false;
        }

        self.advance(&tree, ours);
        self.run.mark = tree.started();
        self.secure(&lock, opens_span)?;
        scan::wait_for_stamps_after(self.run.mark);
        Ok(std::mem::take(&mut self.untold))
    }

    /// Puts on disk all that it would take to record the run without this process.
    fn secure(&mut self, lock: &Lock, opens_span: bool) -> Result<(), CheckpointError> {
        let layout = self.store.layout.clone();
        self.overlap.check(&layout, lock, self.lease.as_ref(), &mut self.run)?;
        self.run.save(&self.store, lock, &mut self.catalog)?;
        if self.lease.is_none() {
            self.claim()?;
        }
        if let (true, Some(lease), Some(tree), Some(census)) =
            (opens_span, &mut self.lease, &self.latest, &self.census)
        {
            if !self.tree_is_leased {
                lease.keep_tree(&layout, lock, tree)?;
            }
            if let Some(census) = census.if_new().filter(|_| !self.census_is_leased) {
                lease.keep_census(&layout, lock, census)?;
            }
            (self.tree_is_leased, self.census_is_leased, self.span) = (true, true, Span::Open);
        }
        self.claim()
    }

    /// Leaves a trace of a run that goes on to write although its snapshot has failed.
    pub(crate) fn open_span_anyway(&mut self) {
        if self.span != Span::Unseen {
            self.span = Span::Open;
        }
        // A store of a later version is left alone.
        if self.store.layout.check_format().is_ok() {
            let _ = self.claim();
            self.lease.iter_mut().for_each(|lease| lease.has_unrecorded = true);
        }
    }

    /// Scans without saving anything. Gives the changes since the last scan, which are not the run's.
    pub(crate) fn look(&mut self) -> Result<Vec<Change>, CheckpointError> {
        self.look_amid(|_| false)
    }

    pub(crate) fn look_amid(
        &mut self,
        ours: impl Fn(&Change) -> bool,
    ) -> Result<Vec<Change>, CheckpointError> {
        self.refuse_home()?;
        let in_series = self.latest.is_some();
        let counter = Counter::default();
        let tree = if in_series {
            scan_or_narrow(self.scanner())
        } else {
            self.scanner().scan_into(&counter)
        }?;
        self.uncached += counter.read.into_inner();
        self.narrowed |= !tree.is_whole();
        self.advance(&tree, ours);
        Ok(std::mem::take(&mut self.untold))
    }

    /// Adds the changes since the last scan to the run's checkpoint, if `ours` holds for them.
    /// Gives all of them.
    pub fn record(
        &mut self,
        ours: impl Fn(&Change) -> bool,
    ) -> Result<Vec<Change>, CheckpointError> {
        self.record_span(ours, true)
    }

    /// If the span cannot have written `anywhere`, a scan of part of the tree has missed nothing.
    pub(crate) fn record_span(
        &mut self,
        ours: impl Fn(&Change) -> bool,
        anywhere: bool,
    ) -> Result<Vec<Change>, CheckpointError> {
        self.interrupt.take();
        let saw_all_before = self.latest.as_ref().is_some_and(Tree::is_whole);
        let changes = self.look_amid(ours).inspect_err(|_| self.span = Span::Unseen)?;
        if anywhere && (self.narrowed || !saw_all_before) {
            self.run.mark_incomplete();
        }
        self.span = Span::Unsurveyed;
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
        let lock = self.conclude()?;
        self.cache_tree();
        self.collect(&lock)?;
        Ok(self.run.id.filter(|_| !self.run.manifest.is_empty()))
    }

    /// Spares the next process from reading the files that this one has.
    pub(crate) fn cache_tree(&mut self) {
        if let Some(tree) =
            self.latest.as_ref().filter(|_| self.uncached > WORTH_CACHING && !self.narrowed)
        {
            // Without it the files are only read again.
            let _ = self.store.layout.cache_tree(tree);
            self.uncached = 0;
        }
    }

    /// Makes sure that the store holds all that the run has done so far.
    pub(crate) fn catch_up(&mut self) -> Result<(), CheckpointError> {
        if self.span == Span::None && !self.run.is_unsaved() {
            Ok(())
        } else {
            self.conclude().map(drop)
        }
    }

    fn conclude(&mut self) -> Result<Lock, CheckpointError> {
        if self.span == Span::Unseen {
            self.look()?;
        }
        if self.span != Span::None {
            let survey = match (&self.scanner, self.census.as_ref().and_then(Lazy::get)) {
                (Some(scanner), Some(census)) => scanner.survey(census)?,
                _ => Survey::default(),
            };
            self.run.conclude(self.store.project.root(), &survey, self.latest.as_ref());
            (self.census, self.span) = (None, Span::None);
        }
        let lock = self.store.layout.lock(&Interrupt::default())?;
        self.save(&lock)?;
        Ok(lock)
    }

    pub(crate) fn store(&self) -> &Store {
        &self.store
    }

    /// The run's checkpoint, once it has changed something.
    pub(crate) fn id(&self) -> Option<CheckpointId> {
        self.run.id
    }

    pub(crate) fn first_tree(&self) -> Option<&Tree> {
        self.run.first_tree().or(self.latest.as_ref())
    }

    /// The latest scan of this run.
    pub(crate) fn tree(&self) -> Option<&Tree> {
        self.latest.as_ref()
    }

    /// The ignored files outside caches, as they are now.
    pub(crate) fn ignored_files(&self) -> Option<Vec<(PathBuf, scan::Stat)>> {
        self.scanner.as_ref()?.ignored_files(self.latest.as_ref()?).ok()
    }

    /// Whether the run has given up on seeing the whole tree.
    pub(crate) fn is_narrowed(&self) -> bool {
        self.narrowed
    }

    fn scanner(&mut self) -> &mut Scanner {
        self.scanner.get_or_insert_with(|| self.store.primed_scanner())
    }

    fn refuse_home(&self) -> Result<(), CheckpointError> {
        let root = self.store.project.root();
        if self.store.is_too_wide() && !self.narrowed {
            Err(CheckpointError::Home(root.to_owned()))
        } else {
            Ok(())
        }
    }

    fn advance(&mut self, tree: &Tree, ours: impl Fn(&Change) -> bool) {
        let was_unseen = self.span == Span::Unseen;
        let is_overdue = std::mem::take(&mut self.is_overdue);
        let author = |change: &Change| match (was_unseen, ours(change), self.background) {
            (true, ..) => Author::Unwatched,
            (_, true, _) if is_overdue => Author::Unwatched,
            (_, true, _) => Author::Run,
            (.., true) => Author::Background,
            _ => Author::Other,
        };
        let root = self.store.project.root();
        let earlier = self.latest.replace(tree.clone());
        let changes =
            earlier.map(|it| self.run.advance(root, (&it, tree), author)).unwrap_or_default();
        self.overlap
            .unchecked
            .extend(changes.iter().filter(|it| author(it) == Author::Run).cloned());
        self.tree_is_leased &= changes.is_empty();
        if was_unseen || (self.background && self.span == Span::None) {
            self.span = Span::Unsurveyed;
        }
        self.untold.extend(changes);
    }

    fn save(&mut self, lock: &Lock) -> Result<(), CheckpointError> {
        record_abandoned(&self.store, lock)?;
        self.overlap.check(&self.store.layout, lock, self.lease.as_ref(), &mut self.run)?;
        self.run.save(&self.store, lock, &mut self.catalog)?;
        self.claim()
    }

    fn claim(&mut self) -> Result<(), CheckpointError> {
        self.claim_as(None)
    }

    fn claim_as(&mut self, parked: Option<Parked>) -> Result<(), CheckpointError> {
        let lease = match &mut self.lease {
            Some(lease) => lease,
            none => none.insert(self.store.layout.lease()?),
        };
        let (manifest, resting) = (&self.run.manifest, self.span == Span::Unsurveyed);
        let unrecorded = Unrecorded {
            after: self.store.layout.ids()?.last().map_or(0, |id| id.0),
            label: manifest.label.clone(),
            session: manifest.session.clone(),
            process: std::process::id(),
            at_seconds: Some(manifest.at.as_secs()),
            began: manifest.began,
            head: manifest.head.clone(),
            resting,
        };
        let needs_snapshot = matches!(self.span, Span::Open | Span::Unseen);
        Ok(lease.claim(&Terms {
            unrecorded: (self.span != Span::None).then_some(unrecorded),
            checkpoint: self.run.id.map(|id| id.0),
            packs: if needs_snapshot { names_in(&self.store.layout.packs)? } else { Vec::new() },
            parked,
        })?)
    }

    fn collect(&mut self, lock: &Lock) -> Result<(), CheckpointError> {
        collect::collect(&self.store, lock, &mut self.catalog, self.latest.as_ref())
    }
}
