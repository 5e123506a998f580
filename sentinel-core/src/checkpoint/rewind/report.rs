//! What a rewind did and what it left.

use std::fmt;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use host_core::scan::Omission;

use super::plan::Plan;
use crate::checkpoint::CheckpointId;
use crate::checkpoint::store::manifest::is_file;

/// How many paths of each kind the text shows.
const SHOWN: usize = 20;

/// The result of a rewind. Paths are relative to the project. It displays as a summary for people.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// The checkpoint.
    pub id: CheckpointId,
    /// Its label.
    pub label: String,
    /// Files and links that are as they were.
    pub restored: Vec<PathBuf>,
    /// Files and links that the run had created.
    pub deleted: Vec<PathBuf>,
    /// Folders that were made, removed or given their old mode.
    pub folders: Vec<PathBuf>,
    /// What was left because it holds work that is not the run's.
    pub conflicts: Vec<Left>,
    /// What was left because it could not be put back.
    pub unrecoverable: Vec<Left>,
    /// The caches, version control stores and ignored folders that the run changed without a known
    /// loss. They are left too, and the rewind counts as complete.
    pub also_changed: Vec<Left>,
    /// The run before this one, if no id was named and this one has nothing to restore.
    pub previous: Option<CheckpointId>,
    /// The checkpoint that takes this rewind back; `None` if nothing was written.
    pub undo: Option<CheckpointId>,
    /// Whether git's `HEAD` differs from when the run began. A rewind never moves it.
    pub head_moved: bool,
    /// Whether this only says what would happen.
    pub dry_run: bool,
}

/// A path that a rewind left alone.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Left {
    /// Which.
    pub path: PathBuf,
    /// Why.
    pub reason: Reason,
}

/// Why a rewind left a path alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// It was changed after the run changed it. Forcing overrides this.
    ChangedSince,
    /// Something else changed it between the run's changes. Forcing overrides this.
    Mixed,
    /// A background process of the run changed it, or someone else did meanwhile. Forcing overrides this.
    Background,
    /// Something else changed it while the run was open, and the run did not.
    NotThisRun,
    /// The run may have moved it here from a place that is not covered, so it may be the only copy.
    MovedIn,
    /// It is a folder with other things in it.
    Occupied,
    /// A file or link stands where one of its folders should be.
    Blocked,
    /// There is no copy of what was there, or none could be made of what is.
    Unrecorded(Omission),
    /// The run wrote it, but it is not in the project.
    OutsideProject,
    /// Writing failed. Repeating the rewind tries again.
    Failed(ErrorKind),
    /// It changed after the last record of a run that was killed or could not be saved. Forcing overrides this.
    Unwatched,
    /// It changed while another run was writing too. Forcing overrides this.
    Overlapped,
    /// It is new, and uncovered data has gone of which it may be a copy. Forcing overrides this.
    MayBeCopy,
    /// It has hard links that would keep the run's contents. Forcing overrides this.
    HardLinked,
    /// This user cannot give a new file its owner or attributes. Forcing overrides this.
    Ownership,
    /// A running process has it open for writing.
    InUse,
    /// It is part of a database of which another part cannot go back.
    Together,
    /// It was restored, but is no longer one file with its other hard links.
    Unlinked,
    /// It was restored without its owner or some attribute.
    AccessLost,
    /// The path is the project: the run may have changed files that no scan saw.
    Incomplete,
    /// It is a cache, or holds dependencies.
    Cache,
    /// It is a version control store.
    History,
    /// It is an ignored folder that has gained files.
    AddedTo,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ChangedSince => "changed since",
            Self::Mixed => "also changed by something else during the run",
            Self::Background => {
                "changed by a background process of the run, or by someone meanwhile"
            }
            Self::NotThisRun => "changed by something other than the run",
            Self::MovedIn => "may be the only copy of a moved file that is not covered",
            Self::Occupied => "the folder holds other files",
            Self::Blocked => "a file or link is in place of its folder",
            Self::Unrecorded(Omission::Ignored) => "ignored",
            Self::Unrecorded(Omission::Git) => "version control data",
            Self::Unrecorded(Omission::Cache) | Self::Cache => "a cache or dependencies",
            Self::Unrecorded(Omission::Changing) => "was being written during the snapshot",
            Self::Unrecorded(Omission::TooLarge) => "over the budget",
            Self::Unrecorded(Omission::Unreadable) => "unreadable",
            Self::Unrecorded(Omission::Special) => "not a regular file",
            Self::Unrecorded(_) => "no copy was saved",
            Self::OutsideProject => "outside the project",
            Self::Unwatched => {
                "changed by a run that was not recorded to its end, or by someone since"
            }
            Self::Overlapped => "changed while another run was writing too",
            Self::MayBeCopy => "may be the only copy of uncovered data that has gone",
            Self::HardLinked => "has other hard links, which would keep the run's contents",
            Self::Ownership => "this user cannot keep its owner or attributes",
            Self::InUse => "in use: a running process has it open for writing",
            Self::Together => "part of a database of which another part cannot go back",
            Self::Unlinked => "restored, but parted from its other hard links",
            Self::AccessLost => "restored, but without its owner or some attribute",
            Self::Incomplete => "the run may have changed files that were not covered",
            Self::History => "version control data",
            Self::AddedTo => "ignored; files were added",
            Self::Failed(kind) => return write!(f, "could not be written: {kind}"),
        })
    }
}

impl Report {
    pub(super) fn new(id: CheckpointId, label: String, plan: Plan, dry_run: bool) -> Self {
        let (mut restored, mut deleted, mut folders) = (Vec::new(), Vec::new(), Vec::new());
        for (path, done) in plan.moves {
            if is_file(&done.after) {
                restored.push(path);
            } else if is_file(&done.before) {
                deleted.push(path);
            } else if done.before != done.after || done.changes_access() {
                folders.push(path);
            }
        }
        let (mut conflicts, mut unrecoverable, mut also_changed) =
            (Vec::new(), Vec::new(), Vec::new());
        for (path, reason) in plan.left {
            use Reason::*;
            let list = match reason {
                Unrecorded(_) | OutsideProject | Failed(_) | Unlinked | AccessLost | Incomplete => {
                    &mut unrecoverable
                }
                Cache | History | AddedTo => &mut also_changed,
                _ => &mut conflicts,
            };
            list.push(Left { path, reason });
        }
        Self {
            id,
            label,
            restored,
            deleted,
            folders,
            conflicts,
            unrecoverable,
            also_changed,
            previous: None,
            undo: None,
            head_moved: false,
            dry_run,
        }
    }

    /// Whether nothing was left.
    pub fn is_complete(&self) -> bool {
        self.conflicts.is_empty() && self.unrecoverable.is_empty()
    }

    /// Whether any file or folder was, or would be, changed.
    pub fn changes_anything(&self) -> bool {
        !(self.restored.is_empty() && self.deleted.is_empty() && self.folders.is_empty())
    }

    /// Whether forcing would do more.
    pub fn can_force(&self) -> bool {
        use Reason::*;
        self.conflicts.iter().any(|it| {
            matches!(
                it.reason,
                ChangedSince
                    | Mixed
                    | Background
                    | Unwatched
                    | Overlapped
                    | MayBeCopy
                    | HardLinked
                    | Ownership
            )
        })
    }
}

/// A name may hold a newline or a terminal's escape codes.
pub fn printable(path: &Path) -> String {
    let visible = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
    path.to_string_lossy().chars().map(visible).collect()
}

fn section<T>(
    f: &mut fmt::Formatter<'_>,
    title: &str,
    items: &[T],
    line: impl Fn(&T) -> String,
) -> fmt::Result {
    if !items.is_empty() {
        write!(f, "\n{title}:")?;
    }
    items.iter().take(SHOWN).try_for_each(|item| write!(f, "\n  {}", line(item)))?;
    if items.len() > SHOWN {
        write!(f, "\n  and {} more", items.len() - SHOWN)?;
    }
    Ok(())
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = match (self.changes_anything(), self.dry_run, self.is_complete()) {
            (false, ..) => "Nothing to restore for",
            (true, true, _) => "Preview of rewinding",
            (true, false, true) => "Rewound",
            (true, false, false) => "Partly rewound",
        };
        write!(f, "{verb} checkpoint {} ({}).", self.id, self.label)?;
        let (restore, delete) =
            if self.dry_run { ("To restore", "To delete") } else { ("Restored", "Deleted") };
        let with_reason = |left: &Left| format!("{} ({})", printable(&left.path), left.reason);
        section(f, restore, &self.restored, |path| printable(path))?;
        section(f, delete, &self.deleted, |path| printable(path))?;
        section(f, "Folders", &self.folders, |path| printable(path))?;
        section(f, "Conflicts, left alone", &self.conflicts, with_reason)?;
        let is_restored =
            |left: &&Left| matches!(left.reason, Reason::Unlinked | Reason::AccessLost);
        let (altered, lost): (Vec<_>, Vec<_>) = self.unrecoverable.iter().partition(is_restored);
        section(f, "Not recoverable, left alone", &lost, |left| with_reason(left))?;
        section(f, "Not quite as before", &altered, |left| with_reason(left))?;
        section(f, "Also changed by the run, left alone", &self.also_changed, with_reason)?;
        if self.head_moved {
            write!(
                f,
                "\nHEAD has moved since the run began. Commits and the index are untouched."
            )?;
        }
        if let Some(previous) = self.previous {
            write!(f, "\nThe run before it is checkpoint {previous}.")?;
        }
        match self.undo {
            Some(undo) => write!(f, "\nTo take this back, rewind checkpoint {undo}."),
            None => Ok(()),
        }
    }
}
