//! Python and mypy trust their caches if a file has the same size and the same whole second. After a
//! quick edit, a check would then judge the file's earlier version.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use host_core::scan::{Stat, Tree};

const NANOS_PER_SECOND: i64 = 1_000_000_000;

/// Removes the caches that may hide a change to a file of `tree`.
pub(super) fn remove_doubtful(root: &Path, tree: &Tree) {
    let mut by_folder: BTreeMap<PathBuf, BTreeMap<String, Stat>> = BTreeMap::new();
    tree.for_each_file(|path, _, stat| {
        if let (Some(folder), Some(module)) = (path.parent(), path.file_stem())
            && path.extension().is_some_and(|it| it == "py" || it == "pyi")
        {
            by_folder
                .entry(folder.into())
                .or_default()
                .insert(module.to_string_lossy().into(), *stat);
        }
    });

    for (folder, modules) in &by_folder {
        for (bytecode, cached) in entries(&root.join(folder).join("__pycache__")) {
            let name = bytecode.file_name().unwrap_or_default().to_string_lossy();
            let source =
                name.strip_suffix(".pyc").and_then(|name| modules.get(name.split('.').next()?));
            if source.is_some_and(|source| may_pass_for_cached(source, &cached)) {
                let _ = fs::remove_file(&bytecode);
            }
        }
    }

    let projects = by_folder
        .keys()
        .flat_map(|folder| folder.ancestors())
        .collect::<std::collections::BTreeSet<_>>();
    for project in projects {
        let cache = root.join(project).join(".mypy_cache");
        let versions = entries(&cache).filter(|(path, _)| path.is_dir());
        let written = versions
            .flat_map(|(version, _)| entries(&version))
            .map(|(_, stat)| stat)
            .max_by_key(|it| it.changed);
        let mut sources =
            by_folder.iter().filter(|it| it.0.starts_with(project)).flat_map(|it| it.1.values());
        if written.is_some_and(|cached| sources.any(|source| may_pass_for_cached(source, &cached)))
        {
            let _ = fs::remove_dir_all(cache);
        }
    }
}

/// Whether `source` has changed since the cache was written, and yet is not dated a later second.
fn may_pass_for_cached(source: &Stat, cache: &Stat) -> bool {
    source.changed >= cache.changed
        && source.modified / NANOS_PER_SECOND <= cache.changed / NANOS_PER_SECOND
}

/// Nothing if `folder` is a link, which may lead out of the project.
fn entries(folder: &Path) -> impl Iterator<Item = (PathBuf, Stat)> + use<> {
    let listing = fs::read_dir(folder).ok().filter(|_| !folder.is_symlink());
    listing
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|it| Some((it.path(), Stat::of(&it.metadata().ok()?))))
}
