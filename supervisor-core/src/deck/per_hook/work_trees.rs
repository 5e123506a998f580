//! The checkouts in which the agent has worked since the prompt. A stop judges all of them.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::file::open_private;
use super::{Conversation, Hook};

impl Conversation {
    pub(super) fn track_work_trees(&self, hook: &Hook) -> Option<()> {
        let list = self.work_tree_list()?;
        match (hook, &self.work_tree) {
            (Hook::Prompt { .. }, _) => fs::remove_file(list).ok(),
            (Hook::Before { .. }, Some(tree)) if !read(&list).contains(tree) => {
                let entry = [tree.as_os_str().as_bytes(), b"\0"].concat();
                open_private(&list).ok()?.write_all(&entry).ok()
            }
            _ => None,
        }
    }

    /// This conversation in each checkout but the one that it is in.
    pub(super) fn in_other_checkouts(&self) -> Vec<Self> {
        let trees = self.work_tree_list().map(|list| read(&list)).unwrap_or_default();
        let checkouts = trees.into_iter().filter(|tree| tree.is_dir()).map(Some).chain([None]);
        let others = checkouts.filter(|checkout| *checkout != self.work_tree);
        others.map(|work_tree| Self { work_tree, ..self.clone() }).collect()
    }

    fn work_tree_list(&self) -> Option<PathBuf> {
        Some(self.file_for(None).ok()?.work_trees())
    }
}

fn read(list: &Path) -> BTreeSet<PathBuf> {
    let bytes = fs::read(list).unwrap_or_default();
    let names = bytes.split(|byte| *byte == 0).filter(|name| !name.is_empty());
    names.map(|name| OsStr::from_bytes(name).into()).collect()
}
