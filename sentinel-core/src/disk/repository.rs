//! Giving a copy a git repository of its own, for tests that ask git about the project.

use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use host_core::scan::Stat;

use super::elsewhere::entries;

/// Makes `target` a repository with the branches and the index of `source`, whose objects it only
/// reads. It gets no settings or hooks, since those may name the real project.
pub(super) fn lend(source: &Path, target: &Path) -> io::Result<()> {
    fs::create_dir_all(target.join("objects/info"))?;
    let objects = source.join("objects");
    fs::write(target.join("objects/info/alternates"), objects.as_os_str().as_bytes())?;
    ["HEAD", "index", "packed-refs", "refs", "shallow"]
        .into_iter()
        .filter(|name| source.join(name).exists())
        .try_for_each(|name| copy(&source.join(name), &target.join(name)))
}

/// The files through which git would show a copy of `root` something that is newer than `moment`.
pub(super) fn newer_than(root: &Path, moment: i64) -> Vec<PathBuf> {
    let is_newer = |name: &str| has_changed(&root.join(".git").join(name), moment);
    // Every use of a branch or a tag begins by reading HEAD.
    let head = ["HEAD", "packed-refs", "refs"].into_iter().any(is_newer).then_some(".git/HEAD");
    head.into_iter().chain(is_newer("index").then_some(".git/index")).map(Into::into).collect()
}

fn has_changed(path: &Path, moment: i64) -> bool {
    path.symlink_metadata().is_ok_and(|it| {
        Stat::of(&it).changed > moment
            || it.is_dir() && entries(path).iter().any(|it| has_changed(it, moment))
    })
}

fn copy(source: &Path, target: &Path) -> io::Result<()> {
    if !source.symlink_metadata()?.is_dir() {
        return fs::copy(source, target).map(drop);
    }
    fs::create_dir(target)?;
    fs::read_dir(source)?.try_for_each(|entry| {
        let name = entry?.file_name();
        copy(&source.join(&name), &target.join(&name))
    })
}
