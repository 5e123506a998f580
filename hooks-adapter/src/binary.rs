//! Finding programs: our own, and the host that has started this hook.

use std::path::{Path, PathBuf};

/// A shell or two may lie between the host and its hook.
const MAX_ANCESTORS: usize = 6;

/// The first `program` in an absolute folder of `PATH`.
pub fn on_path(program: &str) -> Option<PathBuf> {
    let folders = std::env::var_os("PATH")?;
    let mut files = std::env::split_paths(&folders).map(|folder| folder.join(program));
    files.find(|file| file.is_absolute() && file.is_file())
}

/// This binary, by way of `PATH` if that leads here, since such a link outlasts an upgrade.
pub fn own_path() -> Option<PathBuf> {
    let own = std::env::current_exe().and_then(|it| it.canonicalize()).ok()?;
    on_path("deckwatch").filter(|it| it.canonicalize().is_ok_and(|it| it == own)).or(Some(own))
}

/// This binary, as the agent would type it.
pub(crate) fn own_name() -> String {
    match std::env::current_exe() {
        Ok(own) if on_path("deckwatch").is_none() => {
            host_core::Command::exec(own, [""; 0]).to_string()
        }
        _ => "deckwatch".to_owned(),
    }
}

/// The folders in `/proc` of the processes above this one, nearest first. macOS has none.
pub(crate) fn ancestors() -> impl Iterator<Item = PathBuf> {
    let parent_of = |process: &PathBuf| {
        let status = std::fs::read_to_string(process.join("status")).ok()?;
        let id = status.lines().find_map(|line| line.strip_prefix("PPid:"))?;
        Some(Path::new("/proc").join(id.trim()))
    };
    std::iter::successors(Some(PathBuf::from("/proc/self")), parent_of).skip(1).take(MAX_ANCESTORS)
}

/// The command line of a process, given its folder in `/proc`.
pub(crate) fn words_of(process: &Path) -> Vec<String> {
    let words = std::fs::read(process.join("cmdline")).unwrap_or_default();
    String::from_utf8_lossy(&words).split_terminator('\0').map(str::to_owned).collect()
}
