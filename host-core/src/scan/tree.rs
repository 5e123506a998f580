//! The result of a scan.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use sha2::{Digest as _, Sha256};

use super::rules::Rules;

const SECOND: i64 = 1_000_000_000;
/// The longest tick of a file system that keeps fractions of a second, with room to spare.
const FINE_TICK: i64 = SECOND / 20;
/// The same for one that does not.
const COARSE_TICK: i64 = 3 * SECOND;
const PERMISSION_BITS: u32 = 0o7777;

/// A SHA-256 hash. It displays as hexadecimal.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest(pub [u8; 32]);

impl Digest {
    /// The hash of `bytes`.
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// What is at a path.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum State {
    /// Certainly nothing.
    Absent,
    /// A regular file.
    File {
        /// The hash of its contents.
        digest: Digest,
        /// Its permission bits.
        mode: u32,
    },
    /// A symbolic link with this target.
    Link(OsString),
    /// A folder.
    Folder {
        /// Its permission bits.
        mode: u32,
    },
    /// The scan left it out; there may well be something.
    Unrecorded(Omission),
}

/// Why a scan left something out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Omission {
    /// An ignore rule names it, or it is a dependency or cache folder.
    Ignored,
    /// It is git's own data.
    Git,
    /// It is over the size cap.
    TooLarge,
    /// It cannot be read, or is nested too deeply.
    Unreadable,
    /// It is a pipe, socket or device.
    Special,
    /// The scan was [narrowed](super::Scanner::narrow).
    Narrowed,
    /// The scan was interrupted first.
    Late,
}

/// The metadata that changes when a file does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Stat {
    pub size: u64,
    pub inode: u64,
    pub modified: i64,
    pub changed: i64,
    pub mode: u32,
}

impl Stat {
    pub fn of(metadata: &Metadata) -> Self {
        let time = |seconds: i64, nanos| seconds.saturating_mul(SECOND).saturating_add(nanos);
        Self {
            size: metadata.size(),
            inode: metadata.ino(),
            modified: time(metadata.mtime(), metadata.mtime_nsec()),
            changed: time(metadata.ctime(), metadata.ctime_nsec()),
            mode: metadata.mode() & PERMISSION_BITS,
        }
    }

    /// Whether any write after `moment` is sure to leave other timestamps than these.
    pub fn settled_by(&self, moment: i64) -> bool {
        let tick = if self.changed % SECOND == 0 { COARSE_TICK } else { FINE_TICK };
        self.modified.max(self.changed).saturating_add(tick) < moment
    }
}

pub(super) fn nanos(time: SystemTime) -> i64 {
    let since_epoch = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    i64::try_from(since_epoch.as_nanos()).unwrap_or(i64::MAX)
}

#[derive(Debug)]
pub(super) enum Node {
    File(Stat, Digest),
    /// A file that the walk found and that is yet to be read.
    Pending(Stat),
    Link(Stat, OsString),
    Folder(Box<Folder>),
    /// Never a folder, except for git's.
    Skipped(Stat, Omission),
    /// Looked for and not found.
    Absent,
    /// Not even its kind is known.
    Unknown(Omission),
}

impl Node {
    pub fn folder(&self) -> Option<&Folder> {
        if let Self::Folder(folder) = self { Some(folder) } else { None }
    }

    pub fn state(&self) -> State {
        match self {
            Self::File(stat, digest) => State::File { digest: *digest, mode: stat.mode },
            Self::Pending(_) => State::Unrecorded(Omission::Late),
            Self::Link(_, target) => State::Link(target.clone()),
            Self::Folder(folder) => match folder.unlisted {
                Some(why) if folder.entries.is_empty() => State::Unrecorded(why),
                _ => State::Folder { mode: folder.mode },
            },
            Self::Skipped(_, why) | Self::Unknown(why) => State::Unrecorded(*why),
            Self::Absent => State::Absent,
        }
    }
}

pub(super) type Name = Box<[u8]>;

#[derive(Debug, Default)]
pub(super) struct Folder {
    pub mode: u32,
    /// Sorted by name.
    pub entries: Vec<(Name, Node)>,
    /// If set, `entries` holds only the names that were asked for, and others are unrecorded.
    pub unlisted: Option<Omission>,
    /// The ignore rules that held for its entries.
    pub rules: Rules,
}

impl Folder {
    pub fn get(&self, name: &[u8]) -> Option<&Node> {
        let index = self.entries.binary_search_by(|(entry, _)| (**entry).cmp(name)).ok()?;
        Some(&self.entries[index].1)
    }

    pub fn visit(&self, path: &mut PathBuf, visitor: &mut dyn FnMut(&Path, &Node)) {
        for (name, node) in &self.entries {
            path.push(OsStr::from_bytes(name));
            match node {
                Node::Folder(folder) => folder.visit(path, visitor),
                _ => visitor(path, node),
            }
            path.pop();
        }
    }
}

/// A folder's state at one moment. Cheap to clone. All paths are relative to the root.
#[derive(Clone)]
pub struct Tree {
    pub(super) root: Arc<Folder>,
    pub(super) started: i64,
}

impl Tree {
    /// What was at `path`.
    pub fn get(&self, path: &Path) -> State {
        let mut folder = &*self.root;
        let mut names = path.iter().peekable();
        while let Some(name) = names.next() {
            match folder.get(name.as_bytes()) {
                None => return folder.unlisted.map_or(State::Absent, State::Unrecorded),
                Some(node) if names.peek().is_none() => return node.state(),
                Some(Node::Folder(inner)) => folder = inner,
                Some(Node::Skipped(_, Omission::Git)) => return State::Unrecorded(Omission::Git),
                Some(Node::Unknown(why)) => return State::Unrecorded(*why),
                Some(_) => return State::Absent,
            }
        }
        State::Folder { mode: folder.mode }
    }

    pub(super) fn node(&self, path: &Path) -> Option<&Node> {
        let mut names = path.parent()?.iter();
        let folder = names.try_fold(&*self.root, |it, name| it.get(name.as_bytes())?.folder())?;
        folder.get(path.file_name()?.as_bytes())
    }

    /// Calls `visitor` with each covered regular file and the hash of its contents.
    #[doc(hidden)]
    pub fn for_each_file(&self, mut visitor: impl FnMut(&Path, &Digest)) {
        self.root.visit(&mut PathBuf::new(), &mut |path, node| {
            if let Node::File(_, digest) = node {
                visitor(path, digest);
            }
        });
    }

    /// One hash of the files and links for which `include` holds: their names, contents and modes.
    /// A file that could not be read counts by its metadata; ignored files do not count.
    pub fn digest(&self, mut include: impl FnMut(&Path) -> bool) -> Digest {
        let mut hasher = Sha256::new();
        self.root.visit(&mut PathBuf::new(), &mut |path, node| {
            let (kind, number, contents): (u8, i64, &[u8]) = match node {
                Node::File(stat, digest) => (b'f', stat.mode.into(), &digest.0),
                Node::Link(_, target) => (b'l', 0, target.as_bytes()),
                Node::Skipped(stat, Omission::TooLarge | Omission::Unreadable)
                | Node::Pending(stat) => (b's', stat.changed, &[]),
                _ => return,
            };
            if include(path) {
                for part in [path.as_os_str().as_bytes(), &[kind], &number.to_le_bytes(), contents]
                {
                    hasher.update(part);
                    hasher.update([0]);
                }
            }
        });
        Digest(hasher.finalize().into())
    }
}

impl fmt::Debug for Tree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tree").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written_at(time: i64) -> Stat {
        Stat { size: 1, inode: 1, modified: time, changed: time, mode: 0o644 }
    }

    #[test]
    fn metadata_proves_nothing_within_a_tick_of_the_scan() {
        let fine = 100 * SECOND + 1;
        assert!(!written_at(fine).settled_by(fine + SECOND / 100));
        assert!(written_at(fine).settled_by(fine + SECOND));

        let coarse = 100 * SECOND;
        assert!(!written_at(coarse).settled_by(coarse + 2 * SECOND));
        assert!(written_at(coarse).settled_by(coarse + 4 * SECOND));
    }
}
