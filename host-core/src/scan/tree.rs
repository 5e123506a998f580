//! The result of a scan.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use super::details::{Details, Stat};
use super::rules::Rules;

const COPY_BYTES: usize = 32 << 10;

/// A SHA-256 hash. It displays as hexadecimal.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Digest(pub [u8; 32]);

impl Digest {
    /// The hash of `bytes`.
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// Copies all of `source` to `target`, and gives the hash of what passed.
    pub fn of_copy(source: &mut dyn Read, target: &mut dyn Write) -> io::Result<Self> {
        let mut hashing = Hashing(Sha256::new(), target);
        io::copy(&mut io::BufReader::with_capacity(COPY_BYTES, source), &mut hashing)?;
        Ok(Self(hashing.0.finalize().into()))
    }
}

struct Hashing<'a>(Sha256, &'a mut dyn Write);

impl Write for Hashing<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        self.1.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.1.flush()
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Omission {
    /// An ignore rule names it.
    Ignored,
    /// It is the store of git or another version control system.
    Git,
    /// It does not fit within the limits.
    TooLarge,
    /// It cannot be read, or is nested too deeply.
    Unreadable,
    /// It is a pipe, socket or device.
    Special,
    /// The scan was [narrowed](super::Scanner::narrow).
    Narrowed,
    /// The scan was interrupted first.
    Late,
    /// It is a folder of dependencies or a cache, which tools can fill again.
    Cache,
    /// It kept changing while it was read.
    Changing,
}

impl Omission {
    /// Whether what it leaves out belongs to the project.
    pub(super) fn hides_a_file(self) -> bool {
        matches!(self, Self::TooLarge | Self::Unreadable | Self::Changing)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Node {
    File(Details, Digest),
    /// A file that the walk found and that is yet to be read.
    Pending(Stat),
    Link(Stat, OsString),
    /// Scans share the folders that are known not to have changed.
    Folder(Arc<Folder>),
    /// Never a folder, except for a version control store.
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

    /// `None` too for a folder that an earlier scan shares.
    pub fn own_folder(&mut self) -> Option<&mut Folder> {
        if let Self::Folder(folder) = self { Arc::get_mut(folder) } else { None }
    }

    pub fn is_covered(&self) -> bool {
        matches!(self, Self::File(..) | Self::Link(..))
    }

    pub fn stat(&self) -> Option<Stat> {
        match self {
            Self::File(details, _) => Some(details.stat),
            Self::Folder(folder) => Some(folder.details.stat),
            Self::Pending(stat) | Self::Link(stat, _) | Self::Skipped(stat, _) => Some(*stat),
            Self::Absent | Self::Unknown(_) => None,
        }
    }

    pub fn details(&self) -> Option<Details> {
        match self {
            Self::File(details, _) => Some(details.clone()),
            Self::Folder(folder) => Some(folder.details.clone()),
            _ => self.stat().map(Details::from),
        }
    }

    pub fn state(&self) -> State {
        match self {
            Self::File(details, digest) => State::File { digest: *digest, mode: details.stat.mode },
            Self::Pending(_) => State::Unrecorded(Omission::Late),
            Self::Link(_, target) => State::Link(target.clone()),
            Self::Folder(folder) => match folder.unlisted {
                Some(why) if folder.entries.is_empty() => State::Unrecorded(why),
                _ => State::Folder { mode: folder.details.stat.mode },
            },
            Self::Skipped(_, why) | Self::Unknown(why) => State::Unrecorded(*why),
            Self::Absent => State::Absent,
        }
    }
}

pub(super) type Name = Box<[u8]>;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Folder {
    pub details: Details,
    /// Sorted by name.
    pub entries: Vec<(Name, Node)>,
    /// If set, `entries` holds only the names that were asked for, and others are unrecorded.
    pub unlisted: Option<Omission>,
    /// The ignore rules that held for its entries, if it was listed by this process.
    #[serde(skip)]
    pub rules: Option<Rules>,
}

impl Folder {
    pub fn get(&self, name: &[u8]) -> Option<&Node> {
        let index = self.entries.binary_search_by(|(entry, _)| (**entry).cmp(name)).ok()?;
        Some(&self.entries[index].1)
    }

    /// Several times quicker than a [`visit`](Self::visit), which names each entry.
    fn leaves_out_any(&self) -> bool {
        self.entries.iter().any(|(_, node)| match node {
            Node::Skipped(_, why) => why.hides_a_file(),
            Node::Folder(inner) => {
                inner.unlisted == Some(Omission::Unreadable) || inner.leaves_out_any()
            }
            _ => false,
        })
    }

    pub fn visit(&self, path: &mut PathBuf, visitor: &mut dyn FnMut(&Path, &Node)) {
        for (name, node) in &self.entries {
            path.push(OsStr::from_bytes(name));
            visitor(path, node);
            if let Node::Folder(folder) = node {
                folder.visit(path, visitor);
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
    /// When the last walk of the whole tree began. What has been taken over from it is no surer.
    pub(super) walked: i64,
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
        State::Folder { mode: folder.details.stat.mode }
    }

    pub(super) fn node(&self, path: &Path) -> Option<&Node> {
        let mut names = path.parent()?.iter();
        let folder = names.try_fold(&*self.root, |it, name| it.get(name.as_bytes())?.folder())?;
        folder.get(path.file_name()?.as_bytes())
    }

    /// The metadata of what was at `path`.
    pub fn stat(&self, path: &Path) -> Option<Stat> {
        self.node(path)?.stat()
    }

    /// When the scan began, as a [`Stat`] gives times.
    pub fn started(&self) -> i64 {
        self.started
    }

    /// The mode of the root; `None` if it has been removed.
    pub fn root_mode(&self) -> Option<u32> {
        Some(self.root.details.stat).filter(|stat| *stat != Stat::default()).map(|stat| stat.mode)
    }

    /// Whether the scan was neither narrowed nor interrupted.
    pub fn is_whole(&self) -> bool {
        self.root.unlisted.is_none()
    }

    /// Calls `visitor` with each covered regular file, the hash of its contents and its metadata.
    pub fn for_each_file(&self, mut visitor: impl FnMut(&Path, &Digest, &Stat)) {
        self.root.visit(&mut PathBuf::new(), &mut |path, node| {
            if let Node::File(details, digest) = node {
                visitor(path, digest, &details.stat);
            }
        });
    }

    /// What is not covered although no rule leaves it out, with its size and the reason.
    pub fn left_out(&self) -> Vec<(PathBuf, u64, Omission)> {
        let mut left_out = Vec::new();
        if !self.root.leaves_out_any() {
            return left_out;
        }
        self.root.visit(&mut PathBuf::new(), &mut |path, node| match node {
            Node::Skipped(stat, why) if why.hides_a_file() => {
                left_out.push((path.into(), stat.size, *why))
            }
            Node::Folder(folder) if folder.unlisted == Some(Omission::Unreadable) => {
                left_out.push((path.into(), 0, Omission::Unreadable));
            }
            _ => {}
        });
        left_out
    }

    /// One hash of the files and links for which `include` holds: their names, contents and modes.
    /// A file that could not be read counts by its metadata; ignored files do not count.
    pub fn digest(&self, mut include: impl FnMut(&Path) -> bool) -> Digest {
        let mut hasher = Sha256::new();
        self.root.visit(&mut PathBuf::new(), &mut |path, node| {
            let (kind, number, contents): (u8, i64, &[u8]) = match node {
                Node::File(details, digest) => (b'f', details.stat.mode.into(), &digest.0),
                Node::Link(_, target) => (b'l', 0, target.as_bytes()),
                Node::Skipped(stat, why) if why.hides_a_file() => (b's', stat.changed, &[]),
                Node::Pending(stat) => (b's', stat.changed, &[]),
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
