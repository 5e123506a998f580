//! Deciding, without writing, what a rewind will do to each path.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use host_core::scan::{Digest, Omission, State, is_store_name};
use rayon::prelude::*;

use super::entry::{half_done, is_as_the_run_left_it, is_restored, move_back};
use super::files::{Files, Present, Root};
use super::hard_links;
use super::listings::Listings;
use super::plan::Plan;
use super::progress::{Meter, Stage};
use super::reason::Reason;
use super::together::{self, Databases};
use super::writers::Writers;
use crate::checkpoint::Store;
use crate::checkpoint::store::manifest::{Entry, Manifest, is_file, is_folder};

pub struct Planner<'a> {
    pub store: &'a Store,
    pub root: &'a Root,
    pub checkpoint: &'a Manifest,
    /// The moves of earlier attempts at this rewind that did not finish.
    pub resumed: &'a BTreeMap<PathBuf, Entry>,
    pub force: bool,
    /// Whether uncovered data has gone since the run began, so that deleting needs proof.
    pub needs_proof: bool,
}

impl Planner<'_> {
    pub fn plan(&self, meter: Meter<'_>) -> io::Result<Plan> {
        let (files, mut listings) = (self.root.files(), Listings::new(self.root.files()));
        let mut plan = Plan::default();
        self.decide_each(&mut plan, &mut listings, meter)?;
        self.finish_resumed_folders(&mut plan, &files)?;
        self.name_the_rest(&mut plan);

        together::leave_stores(&mut plan, &mut listings);
        let writers = if plan.moves.is_empty() {
            Writers::default()
        } else {
            Writers::under(&self.root.path)
        };
        plan.leave_all(Reason::InUse, |path, it| {
            is_file(&it.before) && writers.hold(path, it.old.as_ref().map(|it| it.stat))
        });
        if !self.force {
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

    fn decide_each(
        &self,
        plan: &mut Plan,
        listings: &mut Listings<'_>,
        meter: Meter<'_>,
    ) -> io::Result<()> {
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
        for ((path, entry), now) in entries.into_iter().zip(present) {
            let spelt_otherwise = twins[&folded(path)] > 1 && !listings.spell(path);
            let now = if spelt_otherwise { State::Absent.into() } else { now };
            if let Some(why) = entry.lost_entries {
                plan.left.insert(path.clone(), Reason::Unrecorded(why));
            }
            if is_restored(entry, &now) {
                continue;
            }
            match self.objection(path, entry, &now, &saved) {
                Some(reason) => _ = plan.left.insert(path.clone(), reason),
                None => _ = plan.moves.insert(path.clone(), move_back(entry, now)),
            }
        }
        Ok(())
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
            _ if self.force || resuming => return None,
            _ if !is_as_the_run_left_it(entry, now) => Reason::ChangedSince,
            _ if entry.marks.unwatched => Reason::Unwatched,
            _ if entry.marks.overlapped => Reason::Overlapped,
            _ if entry.marks.mixed => Reason::Mixed,
            _ if entry.marks.background => Reason::Background,
            _ if self.needs_proof && may_be_a_copy => Reason::MayBeCopy,
            _ => return None,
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

    fn name_the_rest(&self, plan: &mut Plan) {
        let Manifest { entries, foreign, outside, touched, incomplete, .. } = self.checkpoint;
        let foreign = foreign.iter().filter(|it| !entries.contains_key(*it));
        plan.left.extend(foreign.map(|it| (it.clone(), Reason::NotThisRun)));
        plan.left.extend(outside.iter().map(|it| (it.clone(), Reason::OutsideProject)));
        for (folder, why) in touched {
            plan.left.entry(folder.clone()).or_insert(match why {
                Omission::Git => Reason::History,
                Omission::Cache => Reason::Cache,
                _ => Reason::AddedTo,
            });
        }
        if *incomplete {
            plan.left.insert(".".into(), Reason::Incomplete);
        }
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
