//! What a rewind will do to each path.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use host_core::scan::{Digest, State};

use super::files::{Files, OWNER_ACCESS};
use super::listings::Listings;
use super::reason::Reason;
use crate::checkpoint::store::manifest::{Entry, is_folder};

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
    /// The moves whose contents are a merge, which the store has yet to hold.
    pub merged: BTreeMap<PathBuf, (Digest, Vec<u8>)>,
    /// What is left and would merge.
    pub mergeable: BTreeSet<PathBuf>,
    /// What was not asked for, and without which something that was cannot go back.
    pub companions: BTreeSet<PathBuf>,
}

/// The file that a restored name is to be another name of.
#[derive(Clone, Debug)]
pub enum Original {
    /// One that is there, as it was before the run.
    Present(PathBuf),
    /// One that the rewind restores too.
    Restored(PathBuf),
}

impl Plan {
    pub fn leave(&mut self, path: PathBuf, reason: Reason) {
        self.moves.remove(&path);
        self.left.insert(path, reason);
    }

    pub fn leave_all(&mut self, reason: Reason, holds: impl Fn(&Path, &Entry) -> bool) {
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
    pub fn keep_occupied_folders(&mut self, listings: &mut Listings<'_>) {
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
    pub fn provide_folders(&mut self, files: &Files<'_>) -> io::Result<()> {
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
