//! Which members of a workspace a change concerns.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use crate::Globs;
use crate::manifests::{Manifests, Package, paths};

/// A package that depends on more members than this is concerned by a change in any of them.
const MAX_LISTED: usize = 24;

pub(super) struct Member {
    pub package: Rc<Package>,
    /// Patterns for its folder and those of the members that it depends on, directly or not.
    pub concerns: Vec<String>,
}

/// Each member after those that it depends on.
pub(super) fn in_order(packages: &[Rc<Package>]) -> Vec<Member> {
    let by_name: HashMap<_, _> =
        packages.iter().enumerate().map(|(at, it)| (it.name(), at)).collect();
    let used = |package: &Rc<Package>| -> Vec<usize> {
        package.dependencies().filter_map(|name| by_name.get(name).copied()).collect()
    };
    let uses: Vec<_> = packages.iter().map(used).collect();
    let folders: Vec<_> = packages.iter().map(|it| Globs::escape(&it.folder)).collect();
    let parents: BTreeSet<_> = folders.iter().map(|folder| paths::parent(folder)).collect();
    let everywhere: Vec<_> = match parents.len() {
        ..=MAX_LISTED => parents.iter().map(|parent| paths::join(parent, "*")).collect(),
        _ => vec!["*".to_owned()],
    };

    let member = |at: usize| {
        let concerns = match reach(&uses, at) {
            Some(reached) => reached.into_iter().map(|it| folders[it].clone()).collect(),
            None => everywhere.clone(),
        };
        Member { package: packages[at].clone(), concerns }
    };
    let depths = depths(&uses);
    let mut order: Vec<_> = (0..packages.len()).collect();
    order.sort_by_key(|at| depths[*at]);
    order.into_iter().map(member).collect()
}

/// Patterns for the files of the workspace at `root` that lie in no member. Any test may read them.
pub(super) fn outside_members(project: &Manifests, root: &str) -> Vec<String> {
    let packages = project.members(root);
    let members: BTreeSet<_> = packages.iter().map(|it| it.folder.as_str()).collect();
    let mut above = BTreeSet::from([root]);
    for member in &members {
        let mut folder = paths::parent(member);
        while folder.len() > root.len() && above.insert(folder) {
            folder = paths::parent(folder);
        }
    }

    let mut patterns = Vec::new();
    for folder in above.difference(&members) {
        patterns.push(paths::join(&Globs::escape(folder), "*"));
        let inner = project.subfolders(folder).into_iter().map(|name| paths::join(folder, &name));
        let others = inner.filter(|it| !members.contains(&**it) && !above.contains(&**it));
        patterns.extend(others.map(|it| paths::join(&Globs::escape(&it), "**")));
        if patterns.len() > MAX_LISTED {
            return vec![paths::join(&Globs::escape(root), "**")];
        }
    }
    patterns
}

/// `start` and all that it uses; `None` if those are too many to list.
fn reach(uses: &[Vec<usize>], start: usize) -> Option<Vec<usize>> {
    let mut reached = vec![start];
    let mut next = 0;
    while let Some(&at) = reached.get(next) {
        for used in &uses[at] {
            if !reached.contains(used) {
                reached.push(*used);
            }
            if reached.len() > MAX_LISTED {
                return None;
            }
        }
        next += 1;
    }
    Some(reached)
}

/// The length of the longest chain of dependencies below each package. Cycles come last.
fn depths(uses: &[Vec<usize>]) -> Vec<usize> {
    let mut users = vec![Vec::new(); uses.len()];
    for (user, used) in uses.iter().enumerate() {
        used.iter().for_each(|at| users[*at].push(user));
    }
    let mut waiting: Vec<_> = uses.iter().map(Vec::len).collect();
    let mut depths = vec![usize::MAX; uses.len()];
    let mut ready: Vec<_> = (0..uses.len()).filter(|at| waiting[*at] == 0).collect();
    while let Some(at) = ready.pop() {
        depths[at] = uses[at].iter().map(|used| depths[*used] + 1).max().unwrap_or(0);
        for &user in &users[at] {
            waiting[user] -= 1;
            if waiting[user] == 0 {
                ready.push(user);
            }
        }
    }
    depths
}
