//! Handing a series of scans from one process to the next.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::rules::{AddedRules, Rules};
use super::scanner::Scanner;
use super::tree::{Folder, Node, Tree};

/// What a series knows beyond its last scan: the ignore rules with which it began.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Series {
    is_narrow: bool,
    /// By folder, relative to the root.
    rules: BTreeMap<OsString, AddedRules>,
}

impl Scanner {
    /// For [`go_on`](Self::go_on).
    pub fn series(&self) -> Series {
        let mut series = Series { is_narrow: self.narrow, ..Series::default() };
        if let Some(first) = &self.first {
            series.gather(&first.root, Path::new(""), &Rules::default());
        }
        series
    }

    /// Like [`resumed`](Self::resumed), and a later change to the ignore rules still hides nothing.
    /// `last` must be freshly decoded, and is given back. Files have to be [pinned](Self::pin) again.
    #[must_use]
    pub fn go_on(self, mut series: Series, mut last: Tree) -> (Self, Tree) {
        if let Some(root) = Arc::get_mut(&mut last.root) {
            series.hand_out(root, Path::new(""), &Rules::default());
        }
        let mut scanner = self.resumed(last.clone());
        scanner.narrow |= series.is_narrow;
        (scanner, last)
    }
}

impl Series {
    fn gather(&mut self, folder: &Folder, path: &Path, inherited: &Rules) {
        let rules = folder.rules.as_ref().unwrap_or(inherited);
        self.rules.extend(rules.added_to(inherited).map(|added| (path.into(), added)));
        for (name, node) in &folder.entries {
            if let Node::Folder(inner) = node {
                self.gather(inner, &path.join(OsStr::from_bytes(name)), rules);
            }
        }
    }

    fn hand_out(&mut self, folder: &mut Folder, path: &Path, inherited: &Rules) {
        let added = self.rules.remove(path.as_os_str());
        let rules = added.map_or(inherited.clone(), |added| inherited.plus(added));
        for (name, node) in &mut folder.entries {
            if let Some(inner) = node.own_folder() {
                self.hand_out(inner, &path.join(OsStr::from_bytes(name)), &rules);
            }
        }
        folder.rules = Some(rules);
    }
}
