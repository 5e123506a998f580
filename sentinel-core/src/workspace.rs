//! What a [`Session`](crate::Session) needs of the place where a project lives.

use std::collections::BTreeSet;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use host_core::async_trait;
use serde::{Deserialize, Serialize, Serializer};
use sha2::{Digest, Sha256};

use crate::{Check, Config, Files, Globs};

/// Identifies one state of a project's files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TreeId([u8; 32]);

impl TreeId {
    /// From any bytes that are equal exactly when the trees are, such as a git tree's hash.
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(Sha256::digest(bytes).into())
    }
}

/// Which files changed. There is no third answer, so matches need no wildcard.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Changed {
    /// These, relative to the project.
    #[serde(serialize_with = "as_text")]
    Paths(BTreeSet<PathBuf>),
    /// Any may have, so every check applies.
    Unknown,
}

/// One name that is not UTF-8 must not keep a whole session from being saved.
fn as_text<S: Serializer>(paths: &BTreeSet<PathBuf>, to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(paths.iter().map(|path| path.to_string_lossy()))
}

impl Default for Changed {
    fn default() -> Self {
        Self::Paths(BTreeSet::new())
    }
}

impl<P: Into<PathBuf>> FromIterator<P> for Changed {
    fn from_iter<I: IntoIterator<Item = P>>(paths: I) -> Self {
        Self::Paths(paths.into_iter().map(Into::into).collect())
    }
}

impl Changed {
    /// Whether `check` should run for these changes.
    pub fn concerns(&self, check: &Check) -> bool {
        match self {
            Self::Paths(_) if check.files.patterns().is_empty() => !self.is_empty(),
            Self::Paths(paths) => paths.iter().any(|path| check.files.matches(path)),
            Self::Unknown => true,
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        matches!(self, Self::Paths(paths) if paths.is_empty())
    }

    /// Those that are known.
    pub(crate) fn paths(&self) -> &BTreeSet<PathBuf> {
        static NONE: BTreeSet<PathBuf> = BTreeSet::new();
        if let Self::Paths(paths) = self { paths } else { &NONE }
    }

    pub(crate) fn without(mut self, excluded: &Globs) -> Self {
        if let Self::Paths(paths) = &mut self {
            paths.retain(|path| !excluded.matches(path));
        }
        self
    }

    pub(crate) fn merge(&mut self, other: Self) {
        const MAX_PATHS: usize = 200_000;
        match (&mut *self, other) {
            (Self::Paths(ours), Self::Paths(theirs)) if ours.len() + theirs.len() <= MAX_PATHS => {
                ours.extend(theirs);
            }
            _ => *self = Self::Unknown,
        }
    }
}

/// Why a session is scanning. A workspace without checkpoints need not care.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Moment {
    /// The user has sent a prompt: a new run begins.
    #[non_exhaustive]
    Prompt {
        /// The prompt, without secrets.
        label: String,
        /// The calendar time.
        at: SystemTime,
        /// The settings for the run.
        config: Arc<Config>,
        /// Whether all the agent's earlier changes have passed the gate.
        is_verified: bool,
    },
    /// The agent or a check is about to write. What changed until now was someone else's doing.
    #[non_exhaustive]
    Before {
        /// A file that will be written, as the tool names it.
        file: Option<PathBuf>,
        /// Whether it is a call of the agent's, for which speed counts more than certainty.
        is_call: bool,
    },
    /// The agent is writing, and one more of its tools is about to write `file`.
    #[non_exhaustive]
    Also {
        /// As the tool names it; `None` for any file.
        file: Option<PathBuf>,
        /// If set, the tools so far write only these.
        only: Option<BTreeSet<PathBuf>>,
    },
    /// The agent has written.
    #[non_exhaustive]
    AfterTools {
        /// If set, its tools wrote only these.
        only: Option<BTreeSet<PathBuf>>,
    },
    /// Earlier scans have gone [by events](Scan::by_events). Give only the changes that those lacked.
    Recheck,
    /// Checks have run.
    AfterChecks,
    /// The agent has nothing more to do for now.
    Settled,
}

/// The difference from the scan before.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Scan {
    /// What changed.
    pub changed: Changed,
    /// Those of the changed files that are new.
    pub created: BTreeSet<PathBuf>,
    /// The ignored files that changed, of those that lie in no ignored folder.
    pub ignored: BTreeSet<PathBuf>,
    /// Whether it has relied on file events, and so calls for a [`Moment::Recheck`] before a verdict.
    pub by_events: bool,
    /// Something that the user must be told, such as that checkpoints have failed.
    pub warning: Option<String>,
}

impl From<Changed> for Scan {
    fn from(changed: Changed) -> Self {
        Self { changed, ..Self::default() }
    }
}

/// Receives a check's whole output. Dropped without [`keep`](Self::keep), it is discarded.
pub trait Log: Send {
    /// One line, already redacted.
    fn line(&mut self, line: &str);

    /// Keeps the log, and gives the path under which the agent can read it.
    fn keep(self: Box<Self>) -> Option<String>;
}

/// A project's files, wherever they are. `Disk` is the one for this machine; for a sandbox or a
/// remote executor, implement the three required methods.
#[async_trait]
pub trait Workspace: Files + Send + Sync {
    /// The project's folder, as the host's executor understands paths.
    fn root(&self) -> &Path;

    /// What has changed since the previous call.
    async fn scan(&self, moment: Moment) -> Scan;

    /// Identifies the files for which `include` holds, as of the latest scan; `None` if unknown.
    fn tree(&self, include: &dyn Fn(&Path) -> bool) -> Option<TreeId>;

    /// The same for the ignored files, apart from caches, as they are now.
    async fn ignored_files(
        &self,
        _include: &(dyn for<'a> Fn(&'a Path) -> bool + Sync),
    ) -> Option<TreeId> {
        None
    }

    /// Whether version control holds the project. A file that it does not ignore is then somebody's
    /// work, even in a folder such as `build`.
    fn is_versioned(&self) -> bool {
        self.exists(".git")
    }

    /// Itself, if it is this machine's disk, which has checkpoints.
    #[cfg(all(feature = "disk", unix))]
    fn disk(&self) -> Option<&crate::Disk> {
        None
    }

    /// Says that what the next scan finds may be the work of the agent's background processes.
    fn expect_background_writes(&self) {}

    /// Asks a scan that is taking too long to end with what it has.
    fn hurry(&self) {}

    /// The file that a tool means by `path`, relative to the root; `None` if it is outside.
    fn locate(&self, path: &Path) -> Option<PathBuf> {
        Some(inside(self.root(), path).ok()?.strip_prefix(self.root()).ok()?.to_owned())
    }

    /// Takes the project's turn to run the gate, until the value is dropped; `None` if another
    /// gate has it.
    fn try_turn(&self) -> Option<Box<dyn Send + Sync>> {
        Some(Box::new(()))
    }

    /// A log for a run of `check`.
    fn log(&self, _check: &str) -> Option<Box<dyn Log>> {
        None
    }

    /// Removes the caches that might make a check judge an earlier version of a file.
    async fn before_checks(&self) {}

    /// A path, as the executor understands it, to which a test runner can write a report.
    fn report_file(&self) -> Option<PathBuf> {
        None
    }

    /// The reports that a check in `cwd` has written `since` it began. `place` is a
    /// [`report_file`](Self::report_file), or a folder that each of the project's modules may have.
    fn reports(&self, _cwd: &Path, _place: &Path, _since: SystemTime) -> Vec<String> {
        Vec::new()
    }

    /// The text last given to [`remember`](Self::remember), by any session.
    fn recall(&self) -> Option<String> {
        None
    }

    /// Whether the user has agreed to run the project's configuration; `None` if never asked.
    fn consent(&self) -> Option<bool> {
        None
    }

    /// Remembers their answer.
    fn set_consent(&self, _given: bool) -> io::Result<()> {
        Ok(())
    }

    /// Stores the project's known failures. Without it they last as long as the session.
    fn remember(&self, _text: &str) -> io::Result<()> {
        Ok(())
    }
}

pub(crate) fn outside(path: &Path) -> io::Error {
    io::Error::other(format!("the working folder {} is outside the project", path.display()))
}

/// `path` under `root`, going by names alone.
pub(crate) fn inside(root: &Path, path: &Path) -> io::Result<PathBuf> {
    let mut relative = PathBuf::new();
    for component in path.strip_prefix(root).unwrap_or(path).components() {
        match component {
            Component::Normal(name) => relative.push(name),
            Component::CurDir => {}
            Component::ParentDir if relative.pop() => {}
            _ => return Err(outside(path)),
        }
    }
    Ok(root.components().chain(relative.components()).collect())
}
