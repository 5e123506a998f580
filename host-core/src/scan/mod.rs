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
//! changed, or is too recent to prove anything. It leaves out what `.gitignore`, `.ignore` and
//! `.git/info/exclude` name, and dependency and cache folders, unless git tracks the file.

mod cache;
mod diff;
mod git;
mod moves;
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
pub use {git::head, moves::Arrivals};

use rules::PathSet;

/// Walking recurses once for each level of folders, and a waiting thread takes on other walks.
const STACK_BYTES: usize = 32 << 20;

/// Absent if the system has no threads to spare; rayon's shared pool then does the work.
static POOL: LazyLock<Option<rayon::ThreadPool>> =
    LazyLock::new(|| rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build().ok());

/// How much a scan takes on.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Files and folders; a tree with more is refused before any file is read.
    pub max_files: u64,
    /// The bytes of all covered files; likewise.
    pub max_bytes: u64,
    /// A larger file is left out. One that is already covered may grow to 16 times this.
    pub max_file_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_files: 200_000, max_bytes: 1 << 30, max_file_bytes: 8 << 20 }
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
    /// Over [`Limits::max_files`].
    #[error("the folder holds more than {0} files that are not ignored")]
    TooManyFiles(u64),
    /// Over [`Limits::max_bytes`].
    #[error("the folder holds more than {0} bytes in files that are not ignored")]
    TooManyBytes(u64),
    /// A copy for a checkpoint could not be saved.
    #[error("cannot save a copy: {0}")]
    Keep(#[source] io::Error),
}

/// Receives the contents that a scan reads, from several threads at once.
#[doc(hidden)]
pub trait Keeper: Sync {
    /// Whether these contents are kept already. If not, the file is read even though unchanged.
    fn has(&self, digest: &Digest) -> bool;

    /// Keeps the contents of a file.
    fn keep(&self, digest: &Digest, contents: &[u8]) -> io::Result<()>;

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
    avoided: Option<PathBuf>,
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
            avoided: None,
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

    /// Never enters `folder`, given relative to the root.
    #[must_use]
    pub fn avoid(mut self, folder: impl Into<PathBuf>) -> Self {
        self.avoided = Some(folder.into());
        self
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
        let started = tree::nanos(SystemTime::now());
        let work = || {
            let mut root = walk::walk(self, keeper)?;
            read::read_pending(&mut root, &self.root, &self.limits, keeper)?;
            Ok(root)
        };
        let root = match &*POOL {
            Some(pool) => pool.install(work),
            None => work(),
        }?;
        let tree = Tree { root: Arc::new(root), started };
        self.first.get_or_insert_with(|| tree.clone());
        self.latest = Some(tree.clone());
        Ok(tree)
    }
}
