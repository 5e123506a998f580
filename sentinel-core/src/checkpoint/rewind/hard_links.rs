//! Files with several names. Replacing one name would part it from the others.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;

use host_core::scan::{Digest, Stat, State, Tree};

use super::plan::{Original, Plan};
use super::reason::Reason;
use crate::checkpoint::store::manifest::{Entry, Manifest, is_file};

/// The names that were one file before the run, and those that were one after it.
pub fn families(checkpoint: &Manifest) -> Vec<BTreeSet<PathBuf>> {
    let mut families: HashMap<(bool, u64, Digest), (bool, BTreeSet<PathBuf>)> = HashMap::new();
    for (path, entry) in &checkpoint.entries {
        for (is_old, state, details) in
            [(true, &entry.before, &entry.old), (false, &entry.after, &entry.new)]
        {
            if let (State::File { digest, .. }, Some(details)) = (state, details) {
                let key = (is_old, details.stat.inode, *digest);
                let (is_linked, names) = families.entry(key).or_default();
                *is_linked |= details.stat.links > 1;
                names.insert(path.clone());
            }
        }
    }
    families.into_values().filter_map(|(is_linked, names)| is_linked.then_some(names)).collect()
}

/// Leaves a file that the run wrote in place, if some name of it would keep the run's contents.
pub fn leave_shared(plan: &mut Plan, checkpoint: &Manifest) {
    let linked = |planned: &Entry| planned.old.as_ref().map(|it| it.stat).filter(|it| it.links > 1);
    let mut names: HashMap<u64, u32> = HashMap::new();
    for stat in plan.moves.values().filter_map(linked) {
        *names.entry(stat.inode).or_default() += 1;
    }
    let is_shared = |(path, planned): &(&PathBuf, &Entry)| {
        let was = checkpoint.entries.get(*path).and_then(|it| it.old.as_ref());
        linked(planned).zip(was).is_some_and(|(now, was)| {
            is_file(&planned.after) && now.inode == was.stat.inode && names[&now.inode] < now.links
        })
    };
    let shared: Vec<_> =
        plan.moves.iter().filter(is_shared).map(|(path, _)| path.clone()).collect();
    shared.into_iter().for_each(|path| plan.leave(path, Reason::HardLinked));
}

/// Has the names that shared a file share one again. `scan` shows the project, and is seldom needed.
pub fn rejoin(plan: &mut Plan, checkpoint: &Manifest, scan: impl FnOnce() -> Option<Tree>) {
    let mut files: BTreeMap<(u64, Digest), (Stat, Vec<&PathBuf>)> = BTreeMap::new();
    for (path, entry) in &checkpoint.entries {
        if let (State::File { digest, mode }, Some(old)) = (&entry.before, &entry.old)
            && (plan.moves.contains_key(path) || !plan.left.contains_key(path))
        {
            let stat = Stat { mode: *mode, ..old.stat };
            let (first, names) = files.entry((stat.inode, *digest)).or_insert((stat, Vec::new()));
            // By the time that the run changed this name, it may have taken the others away.
            first.links = first.links.max(stat.links);
            names.push(path);
        }
    }
    files.retain(|_, (stat, names)| {
        stat.links > 1 && names.iter().any(|name| plan.moves.contains_key(*name))
    });

    let lacks_names = |(stat, names): &(Stat, Vec<_>)| names.len() < stat.links as usize;
    let mut survivors = HashMap::new();
    if let Some(tree) = files.values().any(lacks_names).then(scan).flatten() {
        tree.for_each_file(|path, digest, now| {
            let is_intact = |(was, _): &(Stat, _)| {
                was.is_same_file(now)
                    && (was.mode, was.owner, was.group) == (now.mode, now.owner, now.group)
            };
            if files.get(&(now.inode, *digest)).is_some_and(is_intact) {
                survivors.insert((now.inode, *digest), path.to_owned());
            }
        });
    }

    for (key, file) in &files {
        let (moving, in_place): (Vec<&PathBuf>, Vec<_>) =
            file.1.iter().partition(|it| plan.moves.contains_key(**it));
        let original = match survivors.get(key).or(in_place.first().copied()) {
            Some(present) => Original::Present(present.clone()),
            None => Original::Restored(moving[0].clone()),
        };
        let is_parted = lacks_names(file) && !survivors.contains_key(key);
        for name in moving {
            if !matches!(&original, Original::Restored(first) if first == name) {
                plan.links.insert(name.clone(), original.clone());
            }
            if is_parted {
                plan.left.insert(name.clone(), Reason::Unlinked);
            }
        }
    }
}
