//! A series of scans and its settings.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::events::Events;
use super::paths::PathSet;
use super::shortcut::Shortcut;
use super::tree::{Omission, Tree};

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

/// Scans one folder again and again.
///
/// Its scans form a series in which coverage only grows: a change to the ignore rules hides
/// nothing that the first scan would have seen. [`restart`](Self::restart) begins a new series.
#[derive(Debug)]
pub struct Scanner {
    pub(super) root: PathBuf,
    pub(super) limits: Limits,
    /// If set, a tree over the limits is covered in part, and these files come first.
    pub(super) is_source: Option<fn(&Path) -> bool>,
    avoided: Vec<PathBuf>,
    pub(super) pinned: PathSet,
    /// How the next scan may spare itself a walk.
    pub(super) shortcut: Option<Shortcut>,
    pub(super) events: Option<Events>,
    /// Whether the latest scan has relied on them.
    pub(super) went_by_events: bool,
    pub(super) narrow: bool,
    pub(super) first: Option<Tree>,
    pub(super) latest: Option<Tree>,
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
            shortcut: None,
            events: None,
            went_by_events: false,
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

    pub(super) fn avoids(&self, path: &Path) -> bool {
        self.avoided.iter().any(|avoided| avoided == path)
    }

    pub(super) fn avoids_entry(&self, folder: &Path, name: &[u8]) -> bool {
        self.avoided.iter().any(|avoided| {
            avoided.file_name().is_some_and(|it| it.as_bytes() == name)
                && avoided.parent() == Some(folder)
        })
    }

    /// Goes on with a series that another process began, and whose last scan was `last`.
    #[must_use]
    pub fn resumed(mut self, last: Tree) -> Self {
        self.narrow = last.root.unlisted == Some(Omission::Narrowed);
        self.first = Some(last.clone());
        self.primed(last)
    }

    /// Spares the first scan from reading the files that `earlier` knows and that are unchanged.
    #[must_use]
    pub fn primed(mut self, earlier: Tree) -> Self {
        self.latest = Some(earlier);
        self
    }

    /// Covers `file`, given relative to the root, for the rest of the series even if it is ignored.
    pub fn pin(&mut self, file: &Path) {
        self.pinned.insert(file.as_os_str().as_bytes());
    }

    pub(super) fn is_pinned(&self, file: &Path) -> bool {
        self.pinned.contains(file.as_os_str().as_bytes())
    }

    /// For the rest of the series, looks only at pinned files and those already covered. This is
    /// the way on when a tree is over the limits.
    pub fn narrow(&mut self) {
        self.narrow = true;
    }

    /// Begins a new series, under the ignore rules of that moment.
    pub fn restart(&mut self) {
        self.pinned = PathSet::default();
        self.shortcut = None;
        self.narrow = false;
        self.first = None;
    }
}
