//! The part of a checkpoint that someone means who names some files or folders.

use std::path::{Path, PathBuf};

use host_core::scan::State;

use super::store::manifest::{Entry, Manifest, is_file};
use super::{CheckpointError, CheckpointId, Store};
use crate::project::{append, resolve};

/// Paths relative to the root, each standing for all that is below it too.
pub struct Selection(Vec<PathBuf>);

impl Selection {
    /// Fails unless checkpoint `id` has a change at each of `paths`. No path means everything.
    pub fn of(
        store: &Store,
        id: CheckpointId,
        checkpoint: &Manifest,
        paths: &[PathBuf],
    ) -> Result<Self, CheckpointError> {
        let root = store.project.root();
        let find = |path: &PathBuf| {
            let readings = readings(root, path);
            let Some(first) = readings.first() else {
                return Err(CheckpointError::Outside { path: path.clone(), root: root.to_owned() });
            };
            let changed = readings.iter().find(|it| has_change(checkpoint, it));
            changed.cloned().ok_or_else(|| CheckpointError::Untouched {
                id,
                path: first.clone(),
                changed_by: newest_to_change(store, &readings),
            })
        };
        if paths.is_empty() {
            return Ok(Self(vec![PathBuf::new()]));
        }
        paths.iter().map(find).collect::<Result<_, _>>().map(Self)
    }

    pub fn is_everything(&self) -> bool {
        self.0.iter().any(|it| it.as_os_str().is_empty())
    }

    /// Whether `path` itself was given, and not only a folder above it.
    pub fn names(&self, path: &Path) -> bool {
        self.0.iter().any(|it| it == path)
    }

    pub fn covers(&self, path: &Path) -> bool {
        self.0.iter().any(|it| path.starts_with(it))
    }

    /// Whether `folder` is on the way to something selected.
    pub fn lies_in(&self, folder: &Path) -> bool {
        self.0.iter().any(|it| it.starts_with(folder))
    }

    /// Whether what is said of `path` is said of the selection too. A checkpoint knows nothing of
    /// what is in an uncovered folder, so the folder speaks for it.
    pub fn concerns(&self, checkpoint: &Manifest, path: &Path) -> bool {
        if path == Path::new(".") {
            // Of the project as a whole: only a file with an entry is known in full.
            let has_file = |entry: &Entry| is_file(&entry.before) || is_file(&entry.after);
            return !self.0.iter().all(|it| checkpoint.entries.get(it).is_some_and(has_file));
        }
        let is_unknown = |it: &Path| checkpoint.entries_in(it).next().is_none();
        self.covers(path) || self.0.iter().any(|it| it.starts_with(path) && is_unknown(it))
    }
}

/// What `path` may mean inside `root`. Links are followed only as a last resort, since the run may
/// have changed the link itself, or put one where a folder was.
fn readings(root: &Path, path: &Path) -> Vec<PathBuf> {
    let named = root.join(path);
    let as_spelt = append(PathBuf::new(), &named);
    if root.starts_with(&as_spelt) {
        return vec![PathBuf::new()];
    }
    let in_real_folder = named.parent().zip(named.file_name());
    let in_real_folder = in_real_folder.map(|(folder, name)| resolve(folder).join(name));
    let all = [Some(as_spelt), in_real_folder, Some(resolve(&named))];
    all.iter().flatten().filter_map(|it| it.strip_prefix(root).ok()).map(Path::to_owned).collect()
}

fn has_change(checkpoint: &Manifest, path: &Path) -> bool {
    let is_uncovered = |folder: &Path| {
        checkpoint.entries.get(folder).is_some_and(|entry| {
            entry.loss().is_some() || matches!(entry.after, State::Unrecorded(_))
        })
    };
    path.as_os_str().is_empty()
        || checkpoint.entries_in(path).next().is_some()
        || path.ancestors().any(is_uncovered)
        || checkpoint.touched.keys().any(|it| it.starts_with(path) || path.starts_with(it))
}

fn newest_to_change(store: &Store, readings: &[PathBuf]) -> Option<CheckpointId> {
    store.layout.ids().ok()?.into_iter().rev().find(|id| {
        Manifest::load(&store.layout, *id).is_ok_and(|run| {
            run.rewind_of.is_none() && readings.iter().any(|it| run.entries_in(it).next().is_some())
        })
    })
}
