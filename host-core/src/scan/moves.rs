//! Finding the files that came from a place that no scan covers.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::Change;
use super::details::{Stat, may_be_after, nanos};
use super::tree::{Node, State, Tree};

/// Follows, through the scans of one series, the files that were moved in from an uncovered place.
/// Nothing else may hold their contents.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Arrivals {
    inodes: HashSet<u64>,
}

impl Arrivals {
    /// The arrivals among `changes`, which lead from `earlier` to the present state of `root`.
    /// They were all made after the moment `mark`.
    pub fn among(
        &mut self,
        changes: &[Change],
        earlier: &Tree,
        root: &Path,
        mark: i64,
    ) -> HashSet<PathBuf> {
        let mut covered = None;
        let mut found = HashSet::new();
        for change in changes {
            if !matches!(change.after, State::File { .. } | State::Link(_)) {
                continue;
            }
            let Ok(metadata) = root.join(&change.path).symlink_metadata() else { continue };
            let stat = Stat::of(&metadata);
            // An inode's number is soon reused, so its time of birth is the better witness.
            let born = metadata.created().map_or(stat.modified, nanos);
            let in_place = earlier.node(&change.path).and_then(covered_inode);
            let arrived = !may_be_after(born, mark)
                && (self.inodes.contains(&stat.inode)
                    || (in_place != Some(stat.inode)
                        && !covered.get_or_insert_with(|| inodes(earlier)).contains(&stat.inode)));
            if arrived {
                self.inodes.insert(stat.inode);
                found.insert(change.path.clone());
            }
        }
        found
    }
}

fn covered_inode(node: &Node) -> Option<u64> {
    node.stat().filter(|_| node.is_covered()).map(|stat| stat.inode)
}

fn inodes(tree: &Tree) -> HashSet<u64> {
    let mut inodes = HashSet::new();
    tree.root.visit(&mut PathBuf::new(), &mut |_, node| inodes.extend(covered_inode(node)));
    inodes
}
