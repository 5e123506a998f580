//! Finding programs: on `PATH`, and among the processes that have started this one.

use std::path::{Path, PathBuf};

/// A shell or two may lie between an agent and its hook.
const MAX_ANCESTORS: usize = 6;

/// The first `program` in an absolute folder of `PATH`.
pub fn on_path(program: &str) -> Option<PathBuf> {
    let folders = std::env::var_os("PATH")?;
    let mut files = std::env::split_paths(&folders).map(|folder| folder.join(program));
    files.find(|file| file.is_absolute() && file.is_file())
}

/// The folders in `/proc` of the processes above this one, nearest first. macOS has none.
pub fn ancestors() -> impl Iterator<Item = PathBuf> {
    let parent_of = |process: &PathBuf| {
        let status = std::fs::read_to_string(process.join("status")).ok()?;
        let id = status.lines().find_map(|line| line.strip_prefix("PPid:"))?;
        Some(Path::new("/proc").join(id.trim()))
    };
    std::iter::successors(Some(PathBuf::from("/proc/self")), parent_of).skip(1).take(MAX_ANCESTORS)
}

/// The command line of a process, given its folder in `/proc`.
pub fn words_of(process: &Path) -> Vec<String> {
    let words = std::fs::read(process.join("cmdline")).unwrap_or_default();
    String::from_utf8_lossy(&words).split_terminator('\0').map(str::to_owned).collect()
}
