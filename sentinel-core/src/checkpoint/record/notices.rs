//! What a user must hear of a run: beforehand what is not covered, and afterwards what is lost.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use host_core::scan::{Limits, Omission, State, Tree};

use crate::checkpoint::rewind::report::printable;
use crate::checkpoint::store::manifest::{Entry, Manifest};
use crate::products::is_scratch;

const SHOWN: usize = 8;

/// The files that a snapshot does not cover although nothing ignores them. It displays as a notice.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LeftOut {
    /// Those that did not fit within the limits.
    pub over_budget: Vec<PathBuf>,
    /// Their size together.
    pub bytes: u64,
    /// The files and folders that could not be read, or kept changing.
    pub unreadable: Vec<PathBuf>,
    /// Whether it would take a higher [`Limits::max_files`] to cover all.
    pub(crate) needs_more_files: bool,
    /// The same for [`Limits::max_bytes`].
    pub(crate) needs_more_bytes: bool,
}

impl LeftOut {
    pub(super) fn of(tree: &Tree, limits: &Limits) -> Option<Self> {
        let left_out = Some(tree.left_out()).filter(|it| !it.is_empty())?;
        let (over, unreadable): (Vec<_>, Vec<_>) =
            left_out.into_iter().partition(|it| it.2 == Omission::TooLarge);
        let bytes = over.iter().fold(0, |sum: u64, it| sum.saturating_add(it.1));
        let (mut all_files, mut all_bytes) = (over.len() as u64, bytes);
        tree.for_each_file(|_, _, stat| {
            (all_files, all_bytes) = (all_files + 1, all_bytes.saturating_add(stat.size))
        });
        let paths = |list: Vec<(PathBuf, _, _)>| list.into_iter().map(|it| it.0).collect();
        let needs_more_bytes = all_bytes > limits.max_bytes;
        Some(Self {
            needs_more_files: all_files > limits.max_files,
            needs_more_bytes,
            over_budget: paths(over),
            bytes,
            unreadable: paths(unreadable),
        })
    }
}

impl fmt::Display for LeftOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines = Vec::new();
        if !self.over_budget.is_empty() {
            let settings = match (self.needs_more_files, self.needs_more_bytes) {
                (true, true) => "checkpoints.maxFiles and checkpoints.maxMegabytes",
                (true, false) => "checkpoints.maxFiles",
                (false, _) => "checkpoints.maxMegabytes",
            };
            lines.push(format!(
                "Over the budget, so a rewind cannot bring it back: {} ({} MB). To cover it, raise {settings} in sentinel.config.toml.",
                summary(&self.over_budget),
                self.bytes.div_ceil(1 << 20),
            ));
        }
        if !self.unreadable.is_empty() {
            lines.push(format!(
                "Not readable, so a rewind cannot bring it back: {}.",
                summary(&self.unreadable)
            ));
        }
        f.write_str(&lines.join("\n"))
    }
}

/// What a run changed that a rewind cannot take back. It displays as a notice.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Uncovered {
    /// The files, and folders with files, that were removed or overwritten without a saved copy.
    pub lost: Vec<PathBuf>,
    /// The caches and dependency folders that changed.
    pub caches: Vec<PathBuf>,
    /// Whether the run may have changed files that were not seen at all.
    pub incomplete: bool,
}

impl Uncovered {
    pub(super) fn of(manifest: &Manifest) -> Option<Self> {
        let mut uncovered = Self { incomplete: manifest.incomplete, ..Self::default() };
        for (path, entry) in &manifest.entries {
            match entry.loss() {
                Some(Omission::Cache) => uncovered.caches.push(path.clone()),
                Some(why) if why != Omission::Special && matters(path, entry) => {
                    uncovered.lost.push(path.clone())
                }
                _ => {}
            }
        }
        let caches = manifest.touched.iter().filter(|(_, why)| **why == Omission::Cache);
        uncovered.caches.extend(caches.map(|(path, _)| path.clone()));
        Some(uncovered).filter(|it| *it != Self::default())
    }
}

/// A log that has grown has lost nothing.
fn matters(path: &Path, entry: &Entry) -> bool {
    let stats = entry.old.as_ref().zip(entry.new.as_ref()).map(|(old, new)| (old.stat, new.stat));
    let has_grown = stats.is_some_and(|(old, new)| old.inode == new.inode && old.size < new.size);
    let is_log = path.extension().is_some_and(|it| it == "log");
    let is_longer_log = is_log && has_grown && entry.after != State::Absent;
    !is_scratch(path) && !is_longer_log
}

impl fmt::Display for Uncovered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines = Vec::new();
        if !self.lost.is_empty() {
            lines.push(format!(
                "Removed or overwritten, and a rewind cannot bring it back: {}.",
                summary(&self.lost)
            ));
        }
        if !self.caches.is_empty() {
            lines.push(format!(
                "Caches and dependencies that changed, which a rewind leaves: {}.",
                summary(&self.caches)
            ));
        }
        if self.incomplete {
            lines.push(
                "The run may have changed files that its checkpoint does not cover.".to_owned(),
            );
        }
        f.write_str(&lines.join("\n"))
    }
}

/// Names a few paths, and of many the folders that they are in.
fn summary(paths: &[PathBuf]) -> String {
    let mut groups: BTreeMap<&Path, Vec<&Path>> = BTreeMap::new();
    for path in paths {
        let top = path.iter().next().filter(|_| paths.len() > SHOWN).map_or(&**path, Path::new);
        groups.entry(top).or_default().push(path);
    }
    let describe = |(top, paths): (&&Path, &Vec<&Path>)| match paths[..] {
        [path] => printable(path),
        _ => format!("{} in {}/", paths.len(), printable(top)),
    };
    let mut parts: Vec<_> = groups.iter().take(SHOWN).map(describe).collect();
    let more: usize = groups.values().skip(SHOWN).map(Vec::len).sum();
    parts.extend((more > 0).then(|| format!("and {more} more")));
    parts.join(", ")
}
