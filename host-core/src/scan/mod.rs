//! Which files of a work tree changed between two moments, by any means, with git or without.
//!
//! ```
//! use std::path::Path;
//! use host_core::scan::Scanner;
//!
//! let project = tempfile::tempdir()?;
//! let mut scanner = Scanner::new(project.path());
//! let before = scanner.scan()?;
//! std::fs::write(project.path().join("notes.txt"), "hello")?;
//! assert_eq!(scanner.scan()?.changed_files(&before), [Path::new("notes.txt")]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A scan blocks, uses every core and writes nothing. It reads only the files whose metadata has
//! changed, or is too recent to prove anything. It leaves out what git would ignore, what
//! `.ignore` names, and dependency and cache folders, unless git tracks the file. To find the user's
//! global rules it reads git's configuration, and the environment variables that git reads for that.

mod budget;
mod census;
mod details;
mod diff;
mod encoding;
mod git;
mod kinds;
mod listing;
mod moves;
mod paths;
mod read;
mod rules;
mod tree;
mod walk;

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::time::SystemTime;

pub use diff::Change;
pub use tree::{Digest, Omission, State, Tree};
// What is hidden here serves checkpoints alone, which require this exact version. It is not public API.
#[doc(hidden)]
pub use {
    census::{Census, Difference, Survey},
    details::{Details, Stat, nanos, wait_for_stamps_after},
    git::head,
    kinds::{is_store, is_store_name},
    moves::Arrivals,
    read::is_exhaustion,
};

use paths::PathSet;

/// Walking recurses once for each level of folders, and a waiting thread takes on other walks.
const STACK_BYTES: usize = 32 << 20;

/// Absent if the system has no threads to spare; rayon's shared pool then does the work.
static POOL: LazyLock<Option<rayon::ThreadPool>> =
    LazyLock::new(|| rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build().ok());

fn in_pool<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    match &*POOL {
        Some(pool) => pool.install(work),
        None => work(),
    }
}

/// How much a scan takes on. What is ignored does not count.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The covered files and links. A checkpoint covers those that fit; a plain scan refuses a tree
    /// with more, before any file is read.
    pub max_files: u64,
    /// The bytes of all covered files; likewise.
    pub max_bytes: u64,
    /// A larger file is left out, unless it is covered already. By default there is no such cap.
    pub max_file_bytes: u64,
    /// A tree with more files and folders than this is refused, even for a checkpoint.
    pub max_listed: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_files: 200_000,
            max_bytes: 1 << 30,
            max_file_bytes: u64::MAX,
            max_listed: 2_000_000,
        }
    }
}

/// Why a scan gave no tree.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ScanError {
    /// The root cannot be listed.
    #[error("cannot read {}: {source}", path.display())]
    #[non_exhaustive]
    Root {
        /// The root.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },
    /// Over [`Limits::max_files`] or [`Limits::max_listed`].
    #[error("the folder holds more than {0} files that are not ignored")]
    TooManyFiles(u64),
    /// Over [`Limits::max_bytes`].
    #[error("the folder holds more than {0} bytes in files that are not ignored")]
    TooManyBytes(u64),
    /// A copy for a checkpoint could not be saved.
    #[error("cannot save a copy: {0}")]
    Keep(#[source] io::Error),
    /// An ignore file or git's configuration cannot be used, so what is ignored is unknown.
    #[error("cannot tell what git ignores: {}: {cause}", path.display())]
    #[non_exhaustive]
    Rules {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// The process has run out of file descriptors or memory.
    #[error("cannot read all files: {0}")]
    Exhausted(#[source] io::Error),
}

impl ScanError {
    fn rules(path: &Path, cause: impl std::fmt::Display) -> Self {
        Self::Rules { path: path.to_owned(), cause: cause.to_string() }
    }
}

/// Receives the contents that a scan reads, from several threads at once.
#[doc(hidden)]
pub trait Keeper: Sync {
    /// Whether these contents are kept already. If not, the file is read even though unchanged.
    fn has(&self, digest: &Digest) -> bool;

    /// Keeps the contents of a file.
    fn keep(&self, digest: &Digest, contents: &[u8]) -> io::Result<()>;

    /// Keeps those of a file too large for memory. Returns whether they still had this hash.
    fn keep_large(&self, _: &Digest, _: &mut io::Take<&std::fs::File>) -> io::Result<bool> {
        Ok(true)
    }

    /// Once true, the scan ends early, and what it had not finished is [`Omission::Late`].
    fn interrupted(&self) -> bool {
        false
    }
}

struct KeepNothing;

impl Keeper for KeepNothing {
    fn has(&self, _: &Digest) -> bool {
        true
    }

    fn keep(&self, _: &Digest, _: &[u8]) -> io::Result<()> {
        Ok(())
    }
}

/// Scans one folder again and again.
///
/// Its scans form a series in which coverage only grows: a change to the ignore rules hides
/// nothing that the first scan would have seen. [`restart`](Self::restart) begins a new series.
#[derive(Debug)]
pub struct Scanner {
    root: PathBuf,
    limits: Limits,
    /// If set, a tree over the limits is covered in part, and these files come first.
    is_source: Option<fn(&Path) -> bool>,
    avoided: Vec<PathBuf>,
    pinned: PathSet,
    narrow: bool,
    first: Option<Tree>,
    latest: Option<Tree>,
}

impl Scanner {
    /// A scanner of `root` with the default limits.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self {
            root: root.into(),
            limits: Limits::default(),
            is_source: None,
            avoided: Vec::new(),
            pinned: PathSet::default(),
            narrow: false,
            first: None,
            latest: None,
        }
    }

    /// Sets the limits.
    #[must_use]
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// Covers what fits instead of refusing a tree over the limits, small files for which
    /// `is_source` holds first. The rest is [`Omission::TooLarge`].
    #[must_use]
    #[doc(hidden)]
    pub fn in_part(mut self, is_source: fn(&Path) -> bool) -> Self {
        self.is_source = Some(is_source);
        self
    }

    /// Never looks at `path`, a file or folder given relative to the root.
    #[must_use]
    pub fn avoid(mut self, path: impl Into<PathBuf>) -> Self {
        self.avoided.push(path.into());
        self
    }

    fn avoids(&self, path: &Path) -> bool {
        self.avoided.iter().any(|avoided| avoided == path)
    }

    fn avoids_entry(&self, folder: &Path, name: &[u8]) -> bool {
        self.avoided.iter().any(|avoided| {
            avoided.file_name().is_some_and(|it| it.as_bytes() == name)
                && avoided.parent() == Some(folder)
        })
    }

    /// Goes on with a series that another process began, and whose last scan was `last`.
    #[must_use]
    #[doc(hidden)]
    pub fn resumed(mut self, last: Tree) -> Self {
        self.narrow = last.root.unlisted == Some(Omission::Narrowed);
        self.first = Some(last.clone());
        self.primed(last)
    }

    /// Spares the first scan from reading the files that `earlier` knows and that are unchanged.
    #[must_use]
    #[doc(hidden)]
    pub fn primed(mut self, earlier: Tree) -> Self {
        self.latest = Some(earlier);
        self
    }

    /// Covers `file`, given relative to the root, for the rest of the series even if it is ignored.
    #[doc(hidden)]
    pub fn pin(&mut self, file: &Path) {
        self.pinned.insert(file.as_os_str().as_bytes());
    }

    fn is_pinned(&self, file: &Path) -> bool {
        self.pinned.contains(file.as_os_str().as_bytes())
    }

    /// For the rest of the series, looks only at pinned files and those already covered. This is
    /// the way on when a tree is over the limits.
    #[doc(hidden)]
    pub fn narrow(&mut self) {
        self.narrow = true;
    }

    /// Begins a new series, under the ignore rules of that moment.
    pub fn restart(&mut self) {
        self.pinned = PathSet::default();
        self.narrow = false;
        self.first = None;
    }

    /// The tree as it is now.
    pub fn scan(&mut self) -> Result<Tree, ScanError> {
        self.scan_into(&KeepNothing)
    }

    /// Like [`scan`](Self::scan); afterwards `keeper` has the contents of every covered file.
    #[doc(hidden)]
    pub fn scan_into(&mut self, keeper: &dyn Keeper) -> Result<Tree, ScanError> {
        let started = nanos(SystemTime::now());
        let root = in_pool(|| {
            let mut root = walk::walk(self, keeper)?;
            read::read_pending(&mut root, &self.root, keeper).map(|()| root)
        })?;
        let tree = Tree { root: Arc::new(root), started };
        self.first.get_or_insert_with(|| tree.clone());
        self.latest = Some(tree.clone());
        Ok(tree)
    }
}
