//! The way to a project's files, wherever they are.

use std::borrow::Borrow;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Included, Unbounded};

use super::paths::join;

/// A project's files. Paths are relative to its root, with `/` between names.
///
/// A path may start with `../`, to find the lock file of a workspace that the project is part of.
/// It is fine to have nothing there. A map from path to contents implements this trait.
pub trait Files {
    /// The text of a file.
    fn read(&self, path: &str) -> Option<String>;

    /// Whether there is anything at `path`.
    fn exists(&self, path: &str) -> bool {
        self.read(path).is_some()
    }

    /// The names in `folder`, which is empty for the root. Without them, detection finds only what
    /// has a fixed name at the root.
    fn list(&self, _folder: &str) -> Vec<String> {
        Vec::new()
    }

    /// Those of the names in `folder` that are folders and not links. It only saves work, and
    /// keeps a search out of loops.
    fn folders(&self, folder: &str) -> Vec<String> {
        self.list(folder)
    }
}

impl<K: Borrow<str> + Ord, V: AsRef<str>> Files for BTreeMap<K, V> {
    fn read(&self, path: &str) -> Option<String> {
        self.get(path).map(|text| text.as_ref().to_owned())
    }

    fn list(&self, folder: &str) -> Vec<String> {
        names(paths_below(self, folder).filter_map(|path| path.split('/').next()))
    }

    fn folders(&self, folder: &str) -> Vec<String> {
        names(paths_below(self, folder).filter_map(|path| Some(path.split_once('/')?.0)))
    }
}

fn paths_below<'a, K: Borrow<str> + Ord, V>(
    files: &'a BTreeMap<K, V>,
    folder: &str,
) -> impl Iterator<Item = &'a str> {
    let prefix = join(folder, "");
    let from_prefix = files.range::<str, _>((Included(prefix.as_str()), Unbounded));
    from_prefix.map_while(move |(path, _)| path.borrow().strip_prefix(&prefix))
}

fn names<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    BTreeSet::from_iter(names).into_iter().map(str::to_owned).collect()
}
