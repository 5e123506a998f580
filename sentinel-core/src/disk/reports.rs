//! Collecting the reports that a test runner has written.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// Modules lie at most this deep in a project, and reports at most this deep in their folder.
const MAX_MODULE_DEPTH: usize = 4;
const MAX_REPORT_DEPTH: usize = 1;
const MAX_BYTES: u64 = 64 << 20;
/// Files are dated by a clock that lags a little.
const CLOCK_LAG: Duration = Duration::from_millis(50);

/// The report in `file`, which is removed.
pub(super) fn take(file: &Path) -> Vec<String> {
    let report = read_all([file.to_owned()]);
    let _ = fs::remove_file(file);
    report
}

/// Those written `since` to the folder `name` of any module in `project`.
pub(super) fn in_modules(project: &Path, name: &Path, since: SystemTime) -> Vec<String> {
    let modules = folders(project, MAX_MODULE_DEPTH).into_iter();
    let folders = modules.flat_map(|module| folders(&module.join(name), MAX_REPORT_DEPTH));
    let is_fresh = |file: &PathBuf| {
        file.metadata().and_then(|it| it.modified()).is_ok_and(|at| at + CLOCK_LAG >= since)
    };
    let files = folders.flat_map(|folder| entries(&folder));
    read_all(files.filter(|file| file.extension().is_some_and(|it| it == "xml")).filter(is_fresh))
}

/// None if they are too large together: a part of them would not tell of all failures.
fn read_all(files: impl IntoIterator<Item = PathBuf>) -> Vec<String> {
    let files: Vec<_> = files.into_iter().collect();
    if files.iter().filter_map(|file| file.metadata().ok()).map(|it| it.len()).sum::<u64>()
        > MAX_BYTES
    {
        return Vec::new();
    }
    files.iter().filter_map(|file| fs::read_to_string(file).ok()).collect()
}

fn folders(top: &Path, depth: usize) -> Vec<PathBuf> {
    let may_hold_modules = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        depth > 0
            && !name.starts_with('.')
            && !["build", "node_modules", "src", "target"].contains(&&*name)
            && path.is_dir()
    };
    let below = entries(top).into_iter().filter(may_hold_modules);
    std::iter::once(top.to_owned())
        .chain(below.flat_map(|folder| folders(&folder, depth - 1)))
        .collect()
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path()).collect();
    paths.sort();
    paths
}
