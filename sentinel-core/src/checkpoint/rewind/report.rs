//! What a rewind did and what it left.

use std::fmt;
use std::path::{Path, PathBuf};

use super::plan::Plan;
use super::reason::Reason;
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
    /// Files and links that are rid of the run's change.
    pub restored: Vec<PathBuf>,
    /// Those of the restored files that keep a later edit. The others are as they were.
    pub merged: Vec<PathBuf>,
    /// Files and links that the run had created.
    pub deleted: Vec<PathBuf>,
    /// Folders that were made, removed or given their old mode.
    pub folders: Vec<PathBuf>,
    /// What was left because it holds work that is not the run's.
    pub conflicts: Vec<Left>,
    /// Those of the conflicts that [merging](crate::checkpoint::Rewind::merge) would settle.
    pub mergeable: Vec<PathBuf>,
    /// The files that must be asked for too, since one that was belongs together with them.
    pub companions: Vec<PathBuf>,
    /// What an earlier rewind by path or by merging took back, and that holds other work now. It is
    /// left, and the rewind counts as complete.
    pub already_rewound: Vec<PathBuf>,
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
    /// Whether only some paths were asked for.
    pub by_path: bool,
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

impl Report {
    pub(super) fn new(id: CheckpointId, label: String, plan: Plan, dry_run: bool) -> Self {
        let (mut restored, mut deleted, mut folders) = (Vec::new(), Vec::new(), Vec::new());
        let merged = plan.merged.into_keys().filter(|it| plan.moves.contains_key(it)).collect();
        let mergeable =
            plan.mergeable.into_iter().filter(|it| plan.left.contains_key(it)).collect();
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
        let mut already_rewound = Vec::new();
        for (path, reason) in plan.left {
            use Reason::*;
            let list = match reason {
                AlreadyRewound => {
                    already_rewound.push(path);
                    continue;
                }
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
            merged,
            deleted,
            folders,
            conflicts,
            mergeable,
            companions: plan.companions.into_iter().collect(),
            already_rewound,
            unrecoverable,
            also_changed,
            previous: None,
            undo: None,
            head_moved: false,
            by_path: false,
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
                    | Unmergeable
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

pub fn section<T>(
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
        let part = if self.by_path { "the named paths of " } else { "" };
        write!(f, "{verb} {part}checkpoint {} ({}).", self.id, self.label)?;
        let (restore, merge, delete) = if self.dry_run {
            ("To restore", "To merge, keeping later edits", "To delete")
        } else {
            ("Restored", "Merged, keeping later edits", "Deleted")
        };
        let whole: Vec<_> =
            self.restored.iter().filter(|it| self.merged.binary_search(it).is_err()).collect();
        let with_reason = |left: &Left| format!("{} ({})", printable(&left.path), left.reason);
        section(f, restore, &whole, |path| printable(path))?;
        section(f, merge, &self.merged, |path| printable(path))?;
        section(f, delete, &self.deleted, |path| printable(path))?;
        section(f, "Folders", &self.folders, |path| printable(path))?;
        section(f, "Conflicts, left alone", &self.conflicts, with_reason)?;
        section(f, "To rewind those, name these too", &self.companions, |path| printable(path))?;
        section(f, "Rewound earlier, left alone", &self.already_rewound, |path| printable(path))?;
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
