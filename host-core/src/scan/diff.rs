//! The differences between two trees.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use super::details::Details;
use super::tree::{Folder, Name, Node, Omission, State, Tree};

/// A path that is known to have changed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// Relative to the root.
    pub path: PathBuf,
    /// What was there.
    pub before: State,
    /// What is there.
    pub after: State,
    /// Set if a folder has gone of which only some entries were recorded.
    pub lost_entries: Option<Omission>,
    /// The details of what was there.
    pub old: Option<Details>,
    /// The details of what is there.
    pub new: Option<Details>,
}

impl Change {
    /// Whether it concerns a file or link that is not ignored.
    pub fn is_file(&self) -> bool {
        [&self.before, &self.after].into_iter().any(|state| match state {
            State::File { .. } | State::Link(_) => true,
            State::Unrecorded(why) => why.hides_a_file(),
            _ => false,
        })
    }
}

impl Tree {
    /// Everything known to differ from `earlier`, each folder ahead of its entries.
    pub fn changes_since(&self, earlier: &Tree) -> Vec<Change> {
        let mut diff = Diff { since: earlier.started, path: PathBuf::new(), changes: Vec::new() };
        diff.folders(Listing::of(&earlier.root), Listing::of(&self.root));
        diff.changes
    }

    /// The files and links that were created, changed or removed since `earlier`.
    pub fn changed_files(&self, earlier: &Tree) -> Vec<PathBuf> {
        let changes = self.changes_since(earlier).into_iter();
        changes.filter(Change::is_file).map(|change| change.path).collect()
    }
}

/// What one tree knows of a path.
#[derive(Clone, Copy)]
enum Side<'a> {
    Seen(&'a Node),
    Unseen(Omission),
}

impl<'a> Side<'a> {
    fn state(self) -> State {
        match self {
            Self::Seen(node) => node.state(),
            Self::Unseen(why) => State::Unrecorded(why),
        }
    }

    fn details(self) -> Option<Details> {
        if let Self::Seen(node) = self { node.details() } else { None }
    }

    fn folder(self) -> Option<&'a Folder> {
        if let Self::Seen(node) = self { node.folder() } else { None }
    }

    fn listing(self) -> Listing<'a> {
        match self {
            Self::Seen(Node::Folder(folder)) => Listing::of(folder),
            Self::Seen(_) => Listing { entries: &[], unlisted: None },
            Self::Unseen(why) => Listing { entries: &[], unlisted: Some(why) },
        }
    }
}

/// The entries of a folder that are still to be compared.
struct Listing<'a> {
    entries: &'a [(Name, Node)],
    unlisted: Option<Omission>,
}

impl<'a> Listing<'a> {
    fn of(folder: &'a Folder) -> Self {
        Self { entries: &folder.entries, unlisted: folder.unlisted }
    }

    fn next_name(&self) -> Option<&'a Name> {
        self.entries.first().map(|(name, _)| name)
    }

    fn take(&mut self, name: &Name) -> Side<'a> {
        match self.entries {
            [(next, node), rest @ ..] if next == name => {
                self.entries = rest;
                if let Node::Unknown(why) = node { Side::Unseen(*why) } else { Side::Seen(node) }
            }
            _ => self.unlisted.map_or(Side::Seen(&Node::Absent), Side::Unseen),
        }
    }
}

struct Diff {
    since: i64,
    path: PathBuf,
    changes: Vec<Change>,
}

impl Diff {
    fn folders(&mut self, mut old: Listing<'_>, mut new: Listing<'_>) {
        while let Some(name) = old.next_name().into_iter().chain(new.next_name()).min() {
            let (before, after) = (old.take(name), new.take(name));
            let differs = self.differs(before, after);
            let has_entries = before.folder().or(after.folder()).is_some();
            let is_shared = before
                .folder()
                .zip(after.folder())
                .is_some_and(|(old, new)| std::ptr::eq(old, new));
            if !differs && (!has_entries || is_shared) {
                continue;
            }
            self.path.push(OsStr::from_bytes(name));
            if differs {
                let gone = before.folder().filter(|_| after.folder().is_none());
                self.changes.push(Change {
                    path: self.path.clone(),
                    before: before.state(),
                    after: after.state(),
                    lost_entries: gone.and_then(|folder| folder.unlisted),
                    old: before.details(),
                    new: after.details(),
                });
            }
            self.folders(before.listing(), after.listing());
            self.path.pop();
        }
    }

    fn differs(&self, before: Side<'_>, after: Side<'_>) -> bool {
        use Node::{Absent, File, Folder, Link, Pending, Skipped};
        use Side::{Seen, Unseen};
        match (before, after) {
            (Seen(File(..) | Link(..)), Unseen(why)) => why == Omission::Unreadable,
            (_, Unseen(_)) => false,
            (Unseen(_), Seen(File(new, _))) => new.stat.changed >= self.since,
            (Unseen(_), _) => false,
            (Seen(Absent), Seen(Folder(new))) => !holds_avoided(new),
            (Seen(Folder(old)), Seen(Folder(new))) => {
                old.details.stat.mode != new.details.stat.mode
                    || !old.details.same_access(&new.details)
            }
            (
                Seen(Skipped(_, old)),
                Seen(Skipped(_, new @ (Omission::Git | Omission::Special))),
            ) => old != new,
            (Seen(File(old, old_digest)), Seen(File(new, new_digest))) => {
                old.stat.mode != new.stat.mode || old_digest != new_digest || !old.live_on_in(new)
            }
            (Seen(Link(old, old_target)), Seen(Link(new, new_target))) => {
                old_target != new_target || (old.owner, old.group) != (new.owner, new.group)
            }
            (
                Seen(old @ (File(..) | Link(..) | Skipped(..) | Pending(_))),
                Seen(new @ (File(..) | Link(..) | Skipped(..) | Pending(_))),
            ) => old.stat() != new.stat(),
            (Seen(Skipped(..)), Seen(Folder(_))) | (Seen(Folder(_)), Seen(Skipped(..))) => true,
            _ => before.state() != after.state(),
        }
    }
}

/// A folder that was made for an agent's own files is no more a change than they are.
fn holds_avoided(folder: &Folder) -> bool {
    folder.entries.iter().any(|(_, node)| match node {
        Node::Folder(inner) => holds_avoided(inner),
        node => matches!(node, Node::Unknown(Omission::Ignored)),
    })
}
