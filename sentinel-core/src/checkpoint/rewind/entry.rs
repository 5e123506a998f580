//! How one entry of a checkpoint compares with what is there now.

use host_core::scan::State;

use super::files::{OWNER_ACCESS, Present};
use crate::checkpoint::store::manifest::{Entry, is_folder};

/// Whether `now` is a state that a rewind passes through on its way to making `planned`.
/// Files are replaced in one step; a folder cannot be.
pub fn half_done(planned: &Entry, now: &State) -> bool {
    let (was_folder, to_folder) = (is_folder(&planned.before), is_folder(&planned.after));
    match now {
        State::Folder { mode } => (was_folder || to_folder) && mode & OWNER_ACCESS == OWNER_ACCESS,
        State::Absent => was_folder != to_folder,
        _ => false,
    }
}

pub fn is_restored(entry: &Entry, now: &Present) -> bool {
    if let State::Unrecorded(_) = entry.before {
        return false;
    }
    let (Some(old), Some(present)) = (&entry.old, &now.details) else {
        return entry.before == now.state;
    };
    // A rewind that is killed may have made a folder and not yet have given it away.
    let is_remade = is_folder(&now.state) && !is_folder(&entry.after);
    let lacks_access = (entry.changes_access() || is_remade) && !old.same_access(present);
    let is_the_runs_file =
        entry.new.as_ref().is_some_and(|new| new.stat.is_same_file(&present.stat));
    let lacks_links =
        is_the_runs_file && old.stat.links > 1 && old.stat.inode != present.stat.inode;
    entry.before == now.state && !lacks_access && !lacks_links
}

pub fn is_as_the_run_left_it(entry: &Entry, now: &Present) -> bool {
    let details = entry.new.as_ref().zip(now.details.as_ref()).filter(|_| entry.changes_access());
    entry.after == now.state && details.is_none_or(|(new, present)| new.same_access(present))
}

/// An owner or attribute that the run did not change stays as it is now, whoever has set it since.
pub fn move_back(entry: &Entry, now: Present) -> Entry {
    let is_same_kind = std::mem::discriminant(&entry.before) == std::mem::discriminant(&now.state);
    let keeps_access = is_same_kind
        && (entry.old.is_none() || (entry.after == now.state && !entry.changes_access()));
    let wanted = if keeps_access { now.details.clone() } else { entry.old.clone() };
    Entry { old: now.details, new: wanted, ..Entry::new(now.state, entry.before.clone()) }
}
