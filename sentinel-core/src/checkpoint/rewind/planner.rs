//! Deciding, without writing, what a rewind will do to each path.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use host_core::scan::{Digest, Omission, State, is_store_name};
use rayon::prelude::*;

use super::earlier::Earlier;
use super::entry::{half_done, is_as_the_run_left_it, is_restored, move_back};
use super::files::{Files, Present, Root};
use super::hard_links;
use super::listings::Listings;
use super::merge::{Merged, merge};
use super::narrow::narrow;
use super::plan::Plan;
use super::progress::{Meter, Stage};
use super::reason::{Reason, beyond_entries, doubt};
use super::together::{self, Databases};
use super::writers::Writers;
use crate::checkpoint::contents::{Contents, MAX_TOTAL_BYTES};
use crate::checkpoint::selection::Selection;
use crate::checkpoint::store::manifest::{Entry, Manifest, is_file, is_folder};
use crate::checkpoint::store::pack::Catalog;
use crate::checkpoint::{Rewind, Store};

pub struct Planner<'a> {
    pub store: &'a Store,
    pub root: &'a Root,
    pub checkpoint: &'a Manifest,
    /// The moves of earlier attempts at this rewind that did not finish.
    pub resumed: &'a BTreeMap<PathBuf, Entry>,
    pub catalog: &'a Catalog,
    pub request: &'a Rewind,
    pub selection: &'a Selection,
    pub earlier: &'a Earlier,
    /// Whether uncovered data has gone since the run began, so that deleting needs proof.
    pub needs_proof: bool,
}

impl Planner<'_> {
    pub fn plan(&self, meter: Meter<'_>) -> io::Result<Plan> {
        let (files, mut listings) = (self.root.files(), Listings::new(self.root.files()));
        let mut plan = Plan::default();
        let edited = self.decide_each(&mut plan, &mut listings, meter)?;
        self.finish_resumed_folders(&mut plan, &files)?;
        for (path, reason) in beyond_entries(self.checkpoint) {
            plan.left.entry(path).or_insert(reason);
        }
        if !(edited.is_empty() && self.selection.is_everything()) {
            let paths = plan.moves.keys().chain(edited.keys());
            let mut wholes = together::databases(self.checkpoint, &mut listings, paths);
            wholes.extend(hard_links::families(self.checkpoint));
            narrow(&mut plan, self.checkpoint, self.selection, &wholes);
            self.merge_each(&mut plan, edited, &wholes.into_iter().flatten().collect());
        }

        together::leave_stores(&mut plan, &mut listings);
        let writers = if plan.moves.is_empty() {
            Writers::default()
        } else {
            Writers::under(&self.root.path)
        };
        plan.leave_all(Reason::InUse, |path, it| {
            is_file(&it.before) && writers.hold(path, it.old.as_ref().map(|it| it.stat))
        });
        if !self.request.force {
            hard_links::leave_shared(&mut plan, self.checkpoint);
        }
        Databases {
            checkpoint: self.checkpoint,
            files: &files,
            listings: &mut listings,
            writers: &writers,
        }
        .keep_whole(&mut plan);
        plan.keep_occupied_folders(&mut listings);
        plan.provide_folders(&files)?;
        plan.keep_groups_whole();
        hard_links::rejoin(&mut plan, self.checkpoint, || {
            (!self.store.is_too_wide()).then(|| self.store.primed_scanner().scan().ok())?
        });
        Ok(plan)
    }

    /// Gives the selected paths that hold the run's change alone and then a later one.
    fn decide_each(
        &self,
        plan: &mut Plan,
        listings: &mut Listings<'_>,
        meter: Meter<'_>,
    ) -> io::Result<BTreeMap<PathBuf, Present>> {
        let entries: Vec<_> = self.checkpoint.entries.iter().collect();
        let tick = meter.stage(Stage::Comparing, entries.len());
        let look = |files: &mut Files<'_>, (path, entry): &(&PathBuf, &Entry)| {
            files.look(path, self.worth_reading(entry)).inspect(|_| tick())
        };
        let present = entries
            .par_iter()
            .map_init(|| self.root.files(), look)
            .collect::<io::Result<Vec<_>>>()?;

        let (twins, saved) = (case_twins(self.checkpoint), self.checkpoint.digests().collect());
        let mut edited = BTreeMap::new();
        for ((path, entry), now) in entries.into_iter().zip(present) {
            let spelt_otherwise = twins[&folded(path)] > 1 && !listings.spell(path);
            let now = if spelt_otherwise { State::Absent.into() } else { now };
            if let Some(why) = entry.lost_entries {
                plan.left.insert(path.clone(), Reason::Unrecorded(why));
            }
            if is_restored(entry, &now) {
                continue;
            }
            let is_edited = !is_as_the_run_left_it(entry, &now);
            if is_edited && self.is_already_rewound(path, &now) {
                plan.left.insert(path.clone(), Reason::AlreadyRewound);
                continue;
            }
            let objection = self.objection(path, entry, &now, &saved);
            if is_edited
                && matches!(objection, None | Some(Reason::ChangedSince))
                && self.selection.covers(path)
                && doubt(entry.marks).is_none()
            {
                edited.insert(path.clone(), now.clone());
            }
            match objection {
                Some(reason) => _ = plan.left.insert(path.clone(), reason),
                None => _ = plan.moves.insert(path.clone(), move_back(entry, now)),
            }
        }
        Ok(edited)
    }

    /// What is there since is the user's. Only forcing it by name replaces that.
    fn is_already_rewound(&self, path: &Path, now: &Present) -> bool {
        let Rewind { force, merge, paths, .. } = self.request;
        let insists = *force && !*merge && !paths.is_empty();
        !insists && self.earlier.has_taken_back(path, &now.state)
    }

    /// Merges the `edited` files if that was asked for, and otherwise notes which of them would.
    /// Those that are `tied` to other files cannot have contents of their own making.
    fn merge_each(
        &self,
        plan: &mut Plan,
        edited: BTreeMap<PathBuf, Present>,
        tied: &HashSet<PathBuf>,
    ) {
        if self.request.force && !self.request.merge {
            return;
        }
        let contents = Contents { layout: &self.store.layout, catalog: self.catalog };
        let files = self.root.files();
        let mut room = MAX_TOTAL_BYTES;
        for (path, now) in edited {
            let entry = self.checkpoint.entries.get(&path).filter(|_| !tied.contains(&path));
            let merged = entry.and_then(|entry| merge(&contents, &files, &path, entry, &now));
            let merged = merged.filter(|it| it.bytes.len() as u64 <= room);
            room -= merged.as_ref().map_or(0, |it| it.bytes.len() as u64);
            match (merged, self.request.merge) {
                (Some(Merged { planned, digest, bytes }), true) => {
                    plan.left.remove(&path);
                    plan.moves.remove(&path);
                    if planned.before != planned.after || planned.changes_access() {
                        plan.moves.insert(path.clone(), planned);
                        plan.merged.insert(path, (digest, bytes));
                    }
                }
                (Some(_), false) => _ = plan.mergeable.insert(path),
                (None, true) => {
                    if let Some(reason @ Reason::ChangedSince) = plan.left.get_mut(&path) {
                        *reason = Reason::Unmergeable;
                    }
                }
                (None, false) => {}
            }
        }
    }

    /// The size up to which the file at an entry's path is read, to compare and to save it.
    fn worth_reading(&self, entry: &Entry) -> u64 {
        match (&entry.before, &entry.after) {
            (State::Unrecorded(_), _) | (State::Absent, State::Unrecorded(_)) => 0,
            // A file that filled the budget may have grown by as much again.
            _ => entry
                .old
                .as_ref()
                .map_or(0, |it| it.stat.size)
                .saturating_add(self.store.config.limits.max_bytes),
        }
    }

    /// Why the path must be left as it is now. `saved` are the contents that the checkpoint holds.
    fn objection(
        &self,
        path: &Path,
        entry: &Entry,
        now: &Present,
        saved: &HashSet<Digest>,
    ) -> Option<Reason> {
        let resuming = self.resumed.get(path).is_some_and(|planned| half_done(planned, &now.state));
        let may_be_a_copy = match (&entry.before, &now.state, &now.details) {
            (State::Absent, State::File { digest, .. }, Some(details)) => {
                details.stat.size > 0 && !entry.marks.named && !saved.contains(digest)
            }
            _ => false,
        };
        Some(match (&entry.before, &entry.after, &now.state) {
            (State::Unrecorded(why), ..) => Reason::Unrecorded(*why),
            _ if path.iter().any(|name| is_store_name(name.as_bytes())) => {
                Reason::Unrecorded(Omission::Git)
            }
            (State::Absent, State::Unrecorded(Omission::Cache), _) => Reason::Cache,
            (State::Absent, State::Unrecorded(why), _)
            | (_, State::Unrecorded(why @ Omission::Git), _)
            | (.., State::Unrecorded(why)) => Reason::Unrecorded(*why),
            _ if entry.marks.moved_in && is_file(&now.state) => Reason::MovedIn,
            _ if self.request.force || resuming => return None,
            _ if !is_as_the_run_left_it(entry, now) => Reason::ChangedSince,
            _ => {
                let is_last_copy = self.needs_proof && may_be_a_copy;
                return doubt(entry.marks).or(is_last_copy.then_some(Reason::MayBeCopy));
            }
        })
    }

    /// A folder that an earlier attempt opened up, or made, is still owed its mode.
    fn finish_resumed_folders(&self, plan: &mut Plan, files: &Files<'_>) -> io::Result<()> {
        for (path, planned) in
            self.resumed.iter().filter(|(it, _)| !self.checkpoint.entries.contains_key(*it))
        {
            let now = files.look(path, 0)?.state;
            if is_folder(&now) && now != planned.after && half_done(planned, &now) {
                plan.moves.insert(path.clone(), Entry::new(now, planned.after.clone()));
            }
        }
        Ok(())
    }
}

fn folded(path: &Path) -> String {
    path.to_string_lossy().to_lowercase()
}

/// How many paths share each spelling but for case. After `mv a A`, a file system that ignores
/// case answers for both names, and the rewind would take `a` for restored and then delete it.
fn case_twins(checkpoint: &Manifest) -> HashMap<String, usize> {
    let mut counts = HashMap::new();
    for path in checkpoint.entries.keys() {
        *counts.entry(folded(path)).or_default() += 1;
    }
    counts
}
