//! Cutting a plan down to the paths that were asked for.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use host_core::scan::State;

use super::plan::Plan;
use super::reason::Reason;
use super::together::is_rebuilt;
use crate::checkpoint::selection::Selection;
use crate::checkpoint::store::manifest::{Manifest, is_folder};

/// Each of `wholes` is a set of files that goes back together or not at all.
pub fn narrow(
    plan: &mut Plan,
    checkpoint: &Manifest,
    selection: &Selection,
    wholes: &[BTreeSet<PathBuf>],
) {
    for members in wholes {
        leave_if_parted(plan, checkpoint, selection, members);
    }

    // A folder that has to be made for a selected file gets its own mode and owner back.
    let selected = plan.moves.keys().filter(|path| selection.covers(path));
    let ways: HashSet<_> =
        selected.flat_map(|it| it.ancestors().skip(1)).map(Path::to_owned).collect();
    plan.moves.retain(|path, planned| {
        let is_remade = planned.before == State::Absent && is_folder(&planned.after);
        selection.covers(path) || (is_remade && ways.contains(path))
    });
    plan.left.retain(|path, _| selection.concerns(checkpoint, path));
}

fn leave_if_parted(
    plan: &mut Plan,
    checkpoint: &Manifest,
    selection: &Selection,
    members: &BTreeSet<PathBuf>,
) {
    let is_pending = |path: &&PathBuf| {
        checkpoint.entries.contains_key(*path)
            && (plan.moves.contains_key(*path) || plan.left.contains_key(*path))
    };
    let (mut asked, others): (Vec<_>, Vec<_>) =
        members.iter().filter(is_pending).partition(|path| selection.covers(path));
    asked.retain(|path| plan.moves.contains_key(*path));
    if asked.is_empty() || others.iter().all(|path| is_rebuilt(path)) {
        return;
    }
    plan.companions.extend(others.into_iter().cloned());
    asked.into_iter().for_each(|path| plan.leave(path.clone(), Reason::NotAlone));
}
