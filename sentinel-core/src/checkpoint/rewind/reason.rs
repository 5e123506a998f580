//! Why a rewind leaves a path alone.

use std::fmt;
use std::io::ErrorKind;
use std::path::PathBuf;

use host_core::scan::Omission;

use crate::checkpoint::store::manifest::{Manifest, Marks};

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
    /// It was changed after the run, and the two changes do not merge. Forcing overrides this.
    Unmergeable,
    /// It belongs together with a file that the run changed too and that was not asked for.
    NotAlone,
    /// An earlier rewind, by path or by merging, has taken the run's change out of it.
    AlreadyRewound,
}

/// Why an entry's change may not be the run's alone.
pub fn doubt(marks: Marks) -> Option<Reason> {
    let doubts = [
        (marks.unwatched, Reason::Unwatched),
        (marks.overlapped, Reason::Overlapped),
        (marks.mixed, Reason::Mixed),
        (marks.background, Reason::Background),
    ];
    doubts.into_iter().find_map(|(holds, reason)| holds.then_some(reason))
}

/// The changes that a checkpoint knows of and has no entry for.
pub fn beyond_entries(checkpoint: &Manifest) -> impl Iterator<Item = (PathBuf, Reason)> {
    let Manifest { entries, foreign, outside, touched, incomplete, .. } = checkpoint;
    let foreign = foreign.iter().filter(|it| !entries.contains_key(*it));
    let touched = touched.iter().map(|(folder, why)| match why {
        Omission::Git => (folder, Reason::History),
        Omission::Cache => (folder, Reason::Cache),
        _ => (folder, Reason::AddedTo),
    });
    foreign
        .map(|it| (it, Reason::NotThisRun))
        .chain(outside.iter().map(|it| (it, Reason::OutsideProject)))
        .chain(touched)
        .map(|(path, reason)| (path.clone(), reason))
        .chain(incomplete.then(|| (".".into(), Reason::Incomplete)))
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
            Self::MayBeCopy => "may be the only copy of removed data that the checkpoint lacks",
            Self::HardLinked => "has other hard links, which would keep the run's contents",
            Self::Ownership => "this user cannot keep its owner or attributes",
            Self::InUse => "in use: a running process has it open for writing",
            Self::Together => "part of a database of which another part cannot go back",
            Self::Unlinked => "restored, but parted from its other hard links",
            Self::AccessLost => "restored, but without its owner or some attribute",
            Self::Incomplete => "the run may have changed files that were not covered",
            Self::History => "version control data",
            Self::AddedTo => "ignored; files were added",
            Self::Unmergeable => "changed since, and the two changes do not merge",
            Self::NotAlone => "goes back only together with its database or its hard links",
            Self::AlreadyRewound => "rewound earlier",
            Self::Failed(kind) => return write!(f, "could not be written: {kind}"),
        })
    }
}
