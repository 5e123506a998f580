//! Finding the files that came from a place that no scan covers.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::Change;
use super::tree::{Node, Omission, Stat, State, Tree, nanos};

const ARCHIVES: [&str; 13] =
    ["7z", "age", "br", "bz2", "gpg", "gz", "lz4", "rar", "tar", "tgz", "xz", "zip", "zst"];

/// Follows, through the scans of one series, the files that may have been moved in from an
/// uncovered place. Nothing else may hold their contents.
#[derive(Debug, Default)]
pub struct Arrivals {
    inodes: HashSet<u64>,
}

impl Arrivals {
    /// The arrivals among `changes`, which lead from `earlier` to the present state of `root`.
    /// `mark` is a time by the file system's clock, after `earlier` and before the changes.
    pub fn among(
        &mut self,
        changes: &[Change],
        earlier: &Tree,
        root: &Path,
        mark: SystemTime,
    ) -> HashSet<PathBuf> {
        let (mark, lost) = (nanos(mark), Lost::in_changes(changes, earlier));
        let mut covered = None;
        let mut found = HashSet::new();
        for change in changes {
            if !matches!(change.after, State::File { .. } | State::Link(_)) {
                continue;
            }
            let Ok(metadata) = root.join(&change.path).symlink_metadata() else { continue };
            let stat = Stat::of(&metadata);
            let same_inode = lost.inodes.contains(&stat.inode);
            // An inode's number is soon reused, so its time of birth is the better witness.
            let existed = match metadata.created().map(nanos) {
                Ok(born) => born < mark || (born == mark && (same_inode || lost.folder)),
                Err(_) => same_inode || stat.modified < mark,
            };
            let like_a_copy = change.before == State::Absent
                && (lost.sizes.contains(&stat.size)
                    || (lost.folder && stat.modified < mark)
                    || lost.may_be_packed_in(&change.path));
            let seen_before = self.inodes.contains(&stat.inode);
            let arrived = if existed {
                let in_place = earlier.node(&change.path).and_then(covered_inode);
                seen_before
                    || (in_place != Some(stat.inode)
                        && !covered.get_or_insert_with(|| inodes(earlier)).contains(&stat.inode))
            } else {
                like_a_copy
            };
            if arrived {
                self.inodes.insert(stat.inode);
                found.insert(change.path.clone());
            }
        }
        found
    }
}

/// What is known of the uncovered things that have gone.
#[derive(Default)]
struct Lost {
    inodes: HashSet<u64>,
    sizes: HashSet<u64>,
    /// Whether a folder with unknown entries is among them.
    folder: bool,
    /// Their names, without extensions.
    stems: HashSet<OsString>,
}

impl Lost {
    fn in_changes(changes: &[Change], earlier: &Tree) -> Self {
        let mut lost = Self::default();
        for change in changes.iter().filter(|change| change.after == State::Absent) {
            match earlier.node(&change.path) {
                Some(Node::Skipped(_, Omission::Git | Omission::Special)) => {}
                Some(Node::Skipped(stat, _)) => {
                    lost.inodes.insert(stat.inode);
                    lost.stems.extend(change.path.file_prefix().map(Into::into));
                    lost.sizes.extend(Some(stat.size).filter(|size| *size > 0));
                }
                Some(Node::Folder(folder)) if folder.unlisted.is_some() => lost.folder = true,
                _ => {}
            }
        }
        lost
    }

    /// An archive may hold any of them, and `data.csv` may have become `data.parquet`.
    fn may_be_packed_in(&self, new: &Path) -> bool {
        let is_archive =
            new.extension().is_some_and(|it| ARCHIVES.iter().any(|known| it == *known));
        is_archive && (self.folder || !self.stems.is_empty())
            || new.file_prefix().is_some_and(|stem| self.stems.contains(stem))
    }
}

fn covered_inode(node: &Node) -> Option<u64> {
    if let Node::File(stat, _) | Node::Link(stat, _) = node { Some(stat.inode) } else { None }
}

fn inodes(tree: &Tree) -> HashSet<u64> {
    let mut inodes = HashSet::new();
    tree.root.visit(&mut PathBuf::new(), &mut |_, node| inodes.extend(covered_inode(node)));
    inodes
}
