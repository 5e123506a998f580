//! Deciding, without writing, what a rewind will do to each path.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use host_core::scan::{Omission, State};

use super::files::{Files, OWNER_ACCESS};
use super::manifest::{Entry, Manifest, is_file, is_folder};
use super::report::Reason;

/// The mode of a folder that has to be made although the run did not remove it.
const NEW_FOLDER_MODE: u32 = 0o755;

#[derive(Default)]
pub(super) struct Plan {
    /// For each path to change, what is there (`before`) and what will be (`after`).
    pub moves: BTreeMap<PathBuf, Entry>,
    pub left: BTreeMap<PathBuf, Reason>,
}

/// Whether `now` is a state that a rewind passes through on its way to making `planned`.
/// Files are replaced in one step; a folder cannot be.
pub(super) fn half_done(planned: &Entry, now: &State) -> bool {
    let (was_folder, to_folder) = (is_folder(&planned.before), is_folder(&planned.after));
    match now {
        State::Folder { mode } => (was_folder || to_folder) && mode & OWNER_ACCESS == OWNER_ACCESS,
        State::Absent => was_folder != to_folder,
        _ => false,
    }
}

impl Plan {
    /// `resumed` holds the moves of earlier attempts at this rewind that did not finish.
    pub fn new(
        files: &Files,
        checkpoint: &Manifest,
        resumed: &BTreeMap<PathBuf, Entry>,
        force: bool,
    ) -> Self {
        let mut plan = Self::default();
        let twins = case_twins(checkpoint);
        for (path, entry) in &checkpoint.entries {
            let spelt_otherwise = twins[&folded(path)] > 1 && !is_spelt_so(files, path);
            let now = if spelt_otherwise { State::Absent } else { files.state(path) };
            let resuming = resumed.get(path).is_some_and(|planned| half_done(planned, &now));
            plan.decide(path, entry, now, force || resuming);
        }
        for (path, planned) in
            resumed.iter().filter(|(it, _)| !checkpoint.entries.contains_key(*it))
        {
            let now = files.state(path);
            if is_folder(&now) && now != planned.after && half_done(planned, &now) {
                plan.moves.insert(path.clone(), Entry::new(now, planned.after.clone()));
            }
        }
        for path in checkpoint.foreign.iter().filter(|it| !checkpoint.entries.contains_key(*it)) {
            plan.left.insert(path.clone(), Reason::NotThisRun);
        }
        plan.left.extend(checkpoint.outside.iter().map(|it| (it.clone(), Reason::OutsideProject)));
        plan.keep_occupied_folders(files);
        plan.provide_folders(files);
        plan
    }

    fn decide(&mut self, path: &Path, entry: &Entry, now: State, force: bool) {
        if let Some(why) = entry.lost_entries {
            self.left.insert(path.to_owned(), Reason::Unrecorded(why));
        }
        let reason = match (&entry.before, &entry.after, &now) {
            (State::Unrecorded(why), ..) => Reason::Unrecorded(*why),
            (before, _, now) if before == now => return,
            (State::Absent, State::Unrecorded(why), _)
            | (_, State::Unrecorded(why @ Omission::Git), _)
            | (.., State::Unrecorded(why)) => Reason::Unrecorded(*why),
            _ if entry.moved_in && is_file(&now) => Reason::MovedIn,
            _ if !force && now != entry.after => Reason::ChangedSince,
            _ if !force && entry.mixed => Reason::Mixed,
            _ if !force && entry.background => Reason::Background,
            _ => {
                self.moves.insert(path.to_owned(), Entry::new(now, entry.before.clone()));
                return;
            }
        };
        self.left.insert(path.to_owned(), reason);
    }

    /// A folder goes only if everything in it does.
    fn keep_occupied_folders(&mut self, files: &Files) {
        let doomed =
            self.moves.iter().filter(|(_, it)| is_folder(&it.before) && !is_folder(&it.after));
        let doomed: Vec<_> = doomed.map(|(path, it)| (path.clone(), it.after.clone())).collect();
        for (folder, successor) in doomed.into_iter().rev() {
            let goes = |name: &OsString| {
                self.moves.get(&folder.join(name)).is_some_and(|it| it.after == State::Absent)
            };
            if files.names(&folder).is_ok_and(|names| names.iter().all(goes)) {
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
    fn provide_folders(&mut self, files: &Files) {
        let mut seen: HashMap<PathBuf, State> = HashMap::new();
        let paths: Vec<_> = self.moves.keys().cloned().collect();
        for path in paths {
            let removal = self.moves[&path].after == State::Absent;
            let mut needed = Vec::new();
            let mut blocked = false;
            for folder in path.ancestors().skip(1).filter(|it| it.file_name().is_some()) {
                if let Some(planned) = self.moves.get(folder) {
                    blocked |= !removal && !is_folder(&planned.after);
                    continue;
                }
                let now = seen.entry(folder.to_owned()).or_insert_with(|| files.state(folder));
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
                self.moves.remove(&path);
                self.left.insert(path, Reason::Blocked);
            } else {
                self.moves.extend(needed);
            }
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

fn is_spelt_so(files: &Files, path: &Path) -> bool {
    path.ancestors().all(|step| match (step.parent(), step.file_name()) {
        (Some(folder), Some(name)) => {
            files.names(folder).ok().is_none_or(|names| names.iter().any(|it| it == name))
        }
        _ => true,
    })
}
