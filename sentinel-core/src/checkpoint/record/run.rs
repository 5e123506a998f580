//! A run's checkpoint while it grows, from the differences between scans.

use std::collections::HashSet;
use std::collections::btree_map::Entry::{Occupied, Vacant};
use std::path::{Path, PathBuf};

use host_core::scan::{self, Arrivals, Change, Omission, ScanError, Scanner, State, Survey, Tree};

use super::losses;
use super::results::keep_results;
use crate::checkpoint::store::layout::{Lock, remove};
use crate::checkpoint::store::lazy::Lazy;
use crate::checkpoint::store::manifest::{Entry, Manifest};
use crate::checkpoint::store::pack::Catalog;
use crate::checkpoint::{CheckpointError, CheckpointId, Store};

const MAX_OUTSIDE_FILES: usize = 100;

/// Whose a change is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    Run,
    /// The run, or anyone who has written since it stopped being watched.
    Unwatched,
    /// A background process of the run, or anyone meanwhile.
    Background,
    Other,
}

#[derive(Debug, Default)]
pub struct Run {
    pub id: Option<CheckpointId>,
    pub manifest: Manifest,
    /// When the latest snapshot began. Whatever the run wrote is stamped later.
    pub mark: i64,
    /// The files that the run has said it will write.
    pub named: HashSet<PathBuf>,
    pub arrivals: Arrivals,
    /// The scan that its first changes were measured against.
    pub first: Option<Lazy<Tree>>,
    /// The paths that have changed only in the background.
    pub only_in_background: HashSet<PathBuf>,
    pub unsaved: bool,
}

impl Run {
    pub fn new(id: Option<CheckpointId>, manifest: Manifest) -> Self {
        Self { id, manifest, ..Self::default() }
    }

    /// The same run from here on, in a new checkpoint.
    pub fn sequel(self, manifest: Manifest) -> Self {
        let Self { mark, named, arrivals, .. } = self;
        Self { mark, named, arrivals, ..Self::new(None, manifest) }
    }

    pub fn first_tree(&self) -> Option<&Tree> {
        self.first.as_ref()?.get()
    }

    pub fn is_unsaved(&self) -> bool {
        self.unsaved && (self.id.is_some() || !self.manifest.is_empty())
    }

    pub fn wrote_outside(&mut self, file: PathBuf) {
        if self.manifest.outside.len() < MAX_OUTSIDE_FILES {
            self.unsaved |= self.manifest.outside.insert(file);
        }
    }

    /// Notes that the run may have changed what no scan saw.
    pub fn mark_incomplete(&mut self) {
        self.unsaved |= !std::mem::replace(&mut self.manifest.incomplete, true);
    }

    /// Takes in the changes from one scan of `root` to the next, and gives them.
    pub fn advance(
        &mut self,
        root: &Path,
        (earlier, later): (&Tree, &Tree),
        author: impl Fn(&Change) -> Author,
    ) -> Vec<Change> {
        self.first.get_or_insert_with(|| earlier.clone().into());
        let changes = later.changes_since(earlier);
        let moved_in = self.arrivals.among(&changes, earlier, root, self.mark);
        for change in &changes {
            self.credit(change, author(change), moved_in.contains(&change.path));
        }
        losses::weigh_changes(&mut self.manifest, &changes);
        if later.root_mode().is_none() && earlier.root_mode().is_some() {
            (self.manifest.removed_root, self.unsaved) = (earlier.root_mode(), true);
        }
        changes
    }

    /// Takes in what has happened where no scan looks.
    pub fn conclude(&mut self, root: &Path, survey: &Survey, covered: Option<&Tree>) {
        losses::take_in_survey(&mut self.manifest, survey, covered);
        self.manifest.moved_head |= scan::head(root) != self.manifest.head;
        (self.manifest.surveyed, self.unsaved) = (true, true);
    }

    fn credit(&mut self, change: &Change, author: Author, moved_in: bool) {
        let (path, entries) = (&change.path, &mut self.manifest.entries);
        match author {
            Author::Other => {
                self.unsaved |= change.is_file() && self.manifest.foreign.insert(path.clone());
                return;
            }
            Author::Background if !entries.contains_key(path) => {
                self.only_in_background.insert(path.clone());
            }
            // If that was the user's save, a rewind of the run's own change must give it back.
            Author::Run if self.only_in_background.remove(path) => _ = entries.remove(path),
            _ => {}
        }
        self.add(change.clone());
        if let Some(Entry { marks, after, .. }) = self.manifest.entries.get_mut(path) {
            marks.background |= author == Author::Background;
            marks.unwatched |= author == Author::Unwatched;
            marks.named |= self.named.contains(path);
            marks.moved_in = (marks.moved_in || moved_in) && *after != State::Absent;
        }
    }

    fn add(&mut self, change: Change) {
        let Change { path, before, after, lost_entries, mut old, new, .. } = change;
        // The run may already have given the file other names, or taken some away.
        if let Some(old) = old.as_mut().filter(|it| !it.stat.settled_by(self.manifest.began))
            && !self.manifest.entries.contains_key(&path)
            && let Some(first) = self.first_tree().and_then(|it| it.stat(&path))
            && first.is_same_file(&old.stat)
        {
            old.stat.links = first.links;
        }
        (self.unsaved, self.manifest.surveyed) = (true, false);
        let touched_by_others = self.manifest.foreign.remove(&path);
        match self.manifest.entries.entry(path) {
            Vacant(slot) => {
                _ = slot.insert(Entry { old, new, lost_entries, ..Entry::new(before, after) })
            }
            Occupied(mut slot) => {
                let entry = slot.get_mut();
                entry.marks.mixed |=
                    touched_by_others && ![&entry.before, &entry.after].contains(&&before);
                (entry.after, entry.new) = (after, new);
                if entry.before != State::Absent {
                    entry.lost_entries = entry.lost_entries.or(lost_entries);
                }
                let details = entry.old.as_ref().zip(entry.new.as_ref());
                let is_as_it_was = entry.before == entry.after
                    && details.is_none_or(|(old, new)| old.live_on_in(new));
                if is_as_it_was && entry.loss().is_none() {
                    slot.remove();
                }
            }
        }
    }

    /// Writes the checkpoint, which from then on protects its own contents from collection.
    pub fn save(
        &mut self,
        store: &Store,
        lock: &Lock,
        catalog: &mut Catalog,
    ) -> Result<(), CheckpointError> {
        let layout = &store.layout;
        match (self.id, self.manifest.is_empty()) {
            _ if !self.unsaved => {}
            (None, true) => {}
            (Some(id), true) => remove(&layout.manifest(id))?,
            (id, false) => {
                catalog.refresh(layout, lock)?;
                for entry in self.manifest.entries.values_mut() {
                    if matches!(&entry.before, State::File { digest, .. } if !catalog.has(digest)) {
                        entry.before = State::Unrecorded(Omission::Late);
                    }
                }
                let id = id.map_or_else(|| layout.next_id(lock), Ok)?;
                self.manifest.save(layout, lock, id)?;
                // A rewind needs none of what follows, so a full disk must not fail the record.
                let _ = keep_results(store, lock, catalog, &self.manifest);
                if self.id.replace(id).is_none()
                    && let Some(first) = self.first_tree()
                {
                    let _ = store.keep_tree(lock, id, self.manifest.session.as_deref(), first);
                }
            }
        }
        self.unsaved = false;
        Ok(())
    }
}

/// A run that outgrows even a listing keeps what was covered when it began.
pub fn scan_or_narrow(scanner: &mut Scanner) -> Result<Tree, ScanError> {
    match scanner.scan() {
        Err(ScanError::TooManyFiles(_)) => {
            scanner.narrow();
            scanner.scan()
        }
        scanned => scanned,
    }
}
