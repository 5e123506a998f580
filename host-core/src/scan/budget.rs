//! Choosing what to cover in a tree that is over the limits.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::scanner::Scanner;
use super::tree::{Folder, Node, Omission};

const SMALL_BYTES: u64 = 1 << 20;
/// A folder with more entries than this holds data rather than someone's work.
const CROWDED: usize = 1000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    /// Asked for by name, or covered earlier in the series.
    Promised,
    SmallSource,
    Small,
    Other,
}

struct Candidate<'a> {
    rank: Rank,
    files: u64,
    bytes: u64,
    node: &'a mut Node,
}

/// Leaves out the files that do not fit. After the first scan of a series only new files and growth
/// count, so a run in a full tree can still be followed.
pub(super) fn trim(root: &mut Folder, scanner: &Scanner, is_source: fn(&Path) -> bool) {
    let first = scanner.first.as_ref().map(|tree| &*tree.root);
    let latest = first.and(scanner.latest.as_ref()).map(|tree| &*tree.root);
    let mut search = Search { scanner, is_source, path: PathBuf::new(), candidates: Vec::new() };
    search.folder(root, first, latest);
    search.candidates.sort_by_key(|it| (it.rank, it.bytes));

    let (mut files, mut bytes) = (scanner.limits.max_files, scanner.limits.max_bytes);
    for candidate in search.candidates {
        if candidate.files <= files && candidate.bytes <= bytes {
            (files, bytes) = (files - candidate.files, bytes - candidate.bytes);
        } else if let Some(stat) = candidate.node.stat() {
            *candidate.node = Node::Skipped(stat, Omission::TooLarge);
        }
    }
}

struct Search<'a, 'b> {
    scanner: &'b Scanner,
    is_source: fn(&Path) -> bool,
    path: PathBuf,
    candidates: Vec<Candidate<'a>>,
}

impl<'a> Search<'a, '_> {
    fn folder(&mut self, folder: &'a mut Folder, first: Option<&Folder>, latest: Option<&Folder>) {
        let is_crowded = folder.entries.len() > CROWDED;
        for (name, node) in &mut folder.entries {
            let [first, latest] = [first, latest].map(|earlier| earlier?.get(name));
            self.path.push(OsStr::from_bytes(name));
            match node {
                Node::Folder(inner) => {
                    if let Some(inner) = Arc::get_mut(inner) {
                        self.folder(
                            inner,
                            first.and_then(Node::folder),
                            latest.and_then(Node::folder),
                        );
                    }
                }
                Node::File(..) | Node::Pending(_) | Node::Link(..) => {
                    let size = node.stat().map_or(0, |stat| stat.size);
                    let paid_for = first.filter(|it| it.is_covered()).and_then(Node::stat);
                    let is_promised = paid_for.is_some() || latest.is_some_and(Node::is_covered);
                    self.candidates.push(Candidate {
                        rank: self.rank(size, is_promised, is_crowded),
                        files: paid_for.is_none().into(),
                        bytes: size.saturating_sub(paid_for.map_or(0, |stat| stat.size)),
                        node,
                    });
                }
                _ => {}
            }
            self.path.pop();
        }
    }

    fn rank(&self, size: u64, is_promised: bool, is_crowded: bool) -> Rank {
        match size <= SMALL_BYTES {
            _ if is_promised || self.scanner.is_pinned(&self.path) => Rank::Promised,
            true if (self.is_source)(&self.path) => Rank::SmallSource,
            true if !is_crowded => Rank::Small,
            _ => Rank::Other,
        }
    }
}
