//! Lending a project's installed dependencies to a copy of it.

use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use host_core::scan::Stat;

use crate::project::resolve;

const FOLDERS: [&str; 7] =
    [".bundle", ".yarn", "Pods", "bower_components", "deps", "node_modules", "vendor"];

pub(super) fn are_in(folder: &Path) -> bool {
    let is_named = folder.file_name().is_some_and(|name| FOLDERS.iter().any(|it| name == *it));
    folder.is_dir() && (is_named || folder.join("pyvenv.cfg").exists())
}

/// Where the link at `link` to `to` must lead in the `copy` of the project at `root`.
pub(super) fn redirected(link: &Path, to: &Path, root: &Path, copy: &Path) -> PathBuf {
    let real = resolve(&link.with_file_name("").join(to));
    real.strip_prefix(root).map_or_else(|_| real.clone(), |inside| copy.join(inside))
}

/// Makes `target` stand for the packages in `source`. With `as_of`, fails if they have changed since.
pub(super) fn link(
    source: &Path,
    target: &Path,
    root: &Path,
    copy: &Path,
    as_of: Option<i64>,
) -> io::Result<()> {
    if as_of.is_some_and(|moment| has_changed(source, moment)) {
        return Err(io::Error::other("the dependencies have changed"));
    }
    if source.join("pyvenv.cfg").exists() {
        return symlink(source, target);
    }
    fs::create_dir(target)?;
    for entry in fs::read_dir(source)? {
        let (entry, name) = entry.map(|it| (it.path(), it.file_name()))?;
        let (text, real) = (name.to_string_lossy(), resolve(&entry));
        let is_own_package = real
            .strip_prefix(root)
            .is_ok_and(|inside| !inside.iter().any(|part| FOLDERS.iter().any(|it| part == *it)));
        if is_cache(&text) {
            continue;
        } else if is_own_package {
            symlink(redirected(&entry, name.as_ref(), root, copy), target.join(&name))?;
        } else if (text.starts_with('@') || text == "composer" || text == "bin") && entry.is_dir() {
            // Scopes hold the links to a workspace's packages, and loaders find the project from their own place.
            link(&entry, &target.join(&name), root, copy, None)?;
        } else if entry.is_file() && !entry.is_symlink() {
            fs::copy(&entry, target.join(&name))?;
        } else {
            symlink(&entry, target.join(&name))?;
        }
    }
    Ok(())
}

/// Tools keep these among the packages, and write to them as they run.
fn is_cache(name: &str) -> bool {
    name == "__pycache__"
        || name.starts_with('.') && ["cache", "vite", "tmp"].iter().any(|it| name.contains(it))
}

fn has_changed(folder: &Path, moment: i64) -> bool {
    fs::read_dir(folder).into_iter().flatten().flatten().any(|entry| match entry.metadata() {
        _ if is_cache(&entry.file_name().to_string_lossy()) => false,
        Ok(metadata) if metadata.is_dir() => has_changed(&entry.path(), moment),
        Ok(metadata) => Stat::of(&metadata).changed > moment,
        Err(_) => true,
    })
}
