//! The project's folders as they are now, each listed once however often a plan asks.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::files::Files;

pub struct Listings<'a> {
    files: Files<'a>,
    known: HashMap<PathBuf, Option<HashSet<OsString>>>,
}

impl<'a> Listings<'a> {
    pub fn new(files: Files<'a>) -> Self {
        Self { files, known: HashMap::new() }
    }

    /// `None` if `folder` cannot be listed.
    pub fn of(&mut self, folder: &Path) -> Option<&HashSet<OsString>> {
        if !self.known.contains_key(folder) {
            self.known
                .insert(folder.to_owned(), self.files.names(folder).ok().map(HashSet::from_iter));
        }
        self.known[folder].as_ref()
    }

    pub fn has(&mut self, folder: &Path, name: impl AsRef<OsStr>) -> bool {
        self.of(folder).is_some_and(|names| names.contains(name.as_ref()))
    }

    /// Whether the disk spells each part of `path` just so, as far as can be told.
    pub fn spell(&mut self, path: &Path) -> bool {
        path.ancestors().all(|step| match (step.parent(), step.file_name()) {
            (Some(folder), Some(name)) => self.of(folder).is_none_or(|names| names.contains(name)),
            _ => true,
        })
    }

    /// Everything but folders at any depth below `folder`.
    pub fn files_below(&mut self, folder: &Path) -> Vec<PathBuf> {
        let (mut files, mut waiting) = (Vec::new(), vec![folder.to_owned()]);
        while let Some(path) = waiting.pop() {
            match self.of(&path) {
                Some(names) => waiting.extend(names.iter().map(|name| path.join(name))),
                None => files.push(path),
            }
        }
        files
    }
}
