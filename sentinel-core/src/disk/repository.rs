//! Giving a copy a git repository of its own, for tests that ask git about the project.

use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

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
