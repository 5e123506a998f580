//! Deciding, without writing, what a rewind will do to each path.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use host_core::scan::{Digest, Omission, State, is_store_name};
use rayon::prelude::*;

use super::entry::{half_done, is_as_the_run_left_it, is_restored, move_back};
use super::files::{Files, OWNER_ACCESS, Present, Root};
use super::hard_links::{self, Original};
use super::listings::Listings;
use super::progress::{Meter, Stage};
use super::report::Reason;
use super::together::{self, Databases};
use super::writers::Writers;
use crate::checkpoint::Store;
use crate::checkpoint::store::manifest::{Entry, Manifest, is_file, is_folder};

/// The mode of a folder that has to be made although the run did not remove it.
const NEW_FOLDER_MODE: u32 = 0o755;

#[derive(Default)]
pub struct Plan {
    /// For each path to change, what is there (`before`, `old`) and what will be (`after`, `new`).
    pub moves: BTreeMap<PathBuf, Entry>,
    pub left: BTreeMap<PathBuf, Reason>,
    /// Moves that are made together or not at all.
    pub groups: Vec<Vec<PathBuf>>,
    /// The moves that make a further name of a file.
    pub links: BTreeMap<PathBuf, Original>,
}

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

impl Plan {
    pub fn leave(&mut self, path: PathBuf, reason: Reason) {
        self.moves.remove(&path);
        self.left.insert(path, reason);
    }

    fn leave_all(&mut self, reason: Reason, holds: impl Fn(&Path, &Entry) -> bool) {
        let left = self.moves.extract_if(.., |path, planned| holds(path, planned));
        self.left.extend(left.map(|(path, _)| (path, reason)));
    }

    /// Leaves the rest of any group of which a part has been left.
    pub fn keep_groups_whole(&mut self) {
        for group in std::mem::take(&mut self.groups) {
            let (moving, staying): (Vec<_>, Vec<_>) =
                group.into_iter().partition(|it| self.moves.contains_key(it));
            // A folder that stays for the sake of something else in it spoils nothing.
            if staying.iter().all(|it| matches!(self.left.get(it), None | Some(Reason::Occupied))) {
                self.groups.push(moving);
            } else {
                moving.into_iter().for_each(|path| self.leave(path, Reason::Together));
            }
        }
    }

    /// A folder goes only if everything in it does.
    fn keep_occupied_folders(&mut self, listings: &mut Listings<'_>) {
        let doomed =
            self.moves.iter().filter(|(_, it)| is_folder(&it.before) && !is_folder(&it.after));
        let doomed: Vec<_> = doomed.map(|(path, it)| (path.clone(), it.after.clone())).collect();
        for (folder, successor) in doomed.into_iter().rev() {
            let goes = |name: &OsString| {
                self.moves.get(&folder.join(name)).is_some_and(|it| it.after == State::Absent)
            };
            if listings.of(&folder).is_some_and(|names| names.iter().all(goes)) {
                continue;
            }
            self.moves.remove(&folder);
            let next_left = self.left.range(folder.clone()..).next();
            let explained = next_left.is_some_and(|(path, _)| path.starts_with(&folder));
            if successor != State::Absent || !explained {
                self.left.insert(folder, Reason::Occupied);
            }
        }
    }

    /// Makes sure of a real, writable folder above each path, or else leaves the path alone.
    fn provide_folders(&mut self, files: &Files<'_>) -> io::Result<()> {
        let mut seen: HashMap<PathBuf, State> = HashMap::new();
        let paths: Vec<_> =
            self.moves.iter().map(|(path, it)| (path.clone(), it.after == State::Absent)).collect();
        for (path, removal) in paths {
            let mut needed = Vec::new();
            let mut blocked = false;
            for folder in path.ancestors().skip(1).filter(|it| it.file_name().is_some()) {
                if let Some(planned) = self.moves.get(folder) {
                    blocked |= !removal && !is_folder(&planned.after);
                    continue;
                }
                if !seen.contains_key(folder) {
                    seen.insert(folder.to_owned(), files.look(folder, 0)?.state);
                }
                let now = &seen[folder];
                let mode = match *now {
                    State::Absent => NEW_FOLDER_MODE,
                    State::Folder { mode } if mode & OWNER_ACCESS == OWNER_ACCESS => continue,
                    State::Folder { mode } => mode,
                    _ => {
                        blocked = true;
                        break;
                    }
                };
                needed.push((folder.to_owned(), Entry::new(now.clone(), State::Folder { mode })));
            }
            if blocked {
                self.leave(path, Reason::Blocked);
            } else {
                self.moves.extend(needed);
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
