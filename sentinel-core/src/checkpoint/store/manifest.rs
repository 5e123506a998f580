//! A checkpoint's record.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Not;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use host_core::scan::{Details, Digest, Omission, State};
use serde::{Deserialize, Serialize};

use crate::checkpoint::{Checkpoint, CheckpointId};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Manifest {
    /// Since the Unix epoch, by the caller's clock.
    pub at: Duration,
    /// When its first scan began, by the clock that stamps files.
    pub began: i64,
    pub label: String,
    pub session: Option<String>,
    pub rewind_of: Option<CheckpointId>,
    /// It is a rewind of some paths only, or one that merged.
    pub in_part: bool,
    pub head: Option<String>,
    pub entries: BTreeMap<PathBuf, Entry>,
    /// Files that something else changed while the run was open.
    pub foreign: BTreeSet<PathBuf>,
    /// Files outside the project that the run wrote.
    pub outside: BTreeSet<PathBuf>,
    /// Caches and version control stores that changed, and ignored folders that only gained files.
    pub touched: BTreeMap<PathBuf, Omission>,
    pub moved_head: bool,
    /// Uncovered data has gone, and any new file may be a copy of it.
    pub lost_data: bool,
    /// Whether the uncovered folders have been looked at since the run last wrote.
    pub surveyed: bool,
    /// The run may have changed files that no scan saw.
    pub incomplete: bool,
    /// The mode of the project's folder, if the run removed it.
    pub removed_root: Option<u32>,
}

/// What the run did to one path.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub before: State,
    pub after: State,
    /// The details of `before`, if they are known.
    pub old: Option<Details>,
    /// The details of `after`, if they are known.
    pub new: Option<Details>,
    /// It was a folder with entries that were not recorded.
    pub lost_entries: Option<Omission>,
    pub marks: Marks,
}

/// What is known about whose change an entry is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Marks {
    /// Something else changed it between two of the run's changes, so `after` holds that work too.
    #[serde(skip_serializing_if = "Not::not")]
    pub mixed: bool,
    /// It changed while only a background process of the run can have written, or someone else did.
    #[serde(skip_serializing_if = "Not::not")]
    pub background: bool,
    /// It may have been moved here from an uncovered place, and so be the only copy.
    #[serde(skip_serializing_if = "Not::not")]
    pub moved_in: bool,
    /// The change was first seen some time after the run had died or failed to record it.
    #[serde(skip_serializing_if = "Not::not")]
    pub unwatched: bool,
    /// Another run saw the change too.
    #[serde(skip_serializing_if = "Not::not")]
    pub overlapped: bool,
    /// The run said beforehand that it would write this file, as an edit tool does.
    #[serde(skip_serializing_if = "Not::not")]
    pub named: bool,
}

impl Entry {
    pub fn new(before: State, after: State) -> Self {
        Self { before, after, old: None, new: None, lost_entries: None, marks: Marks::default() }
    }

    /// Why something that was there cannot come back, if so.
    pub fn loss(&self) -> Option<Omission> {
        if let State::Unrecorded(why) = self.before { Some(why) } else { self.lost_entries }
    }

    /// Whether it changed the owner or attributes of something that was there and still is.
    pub fn changes_access(&self) -> bool {
        self.old.as_ref().zip(self.new.as_ref()).is_some_and(|(old, new)| !old.same_access(new))
    }
}

pub fn is_file(state: &State) -> bool {
    matches!(state, State::File { .. } | State::Link(_))
}

pub fn is_folder(state: &State) -> bool {
    matches!(state, State::Folder { .. })
}

pub fn since_epoch(time: SystemTime) -> Duration {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
}

impl Manifest {
    /// Whether the run is known to have changed nothing.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
            && self.outside.is_empty()
            && self.touched.is_empty()
            && !(self.moved_head || self.incomplete || self.removed_root.is_some())
    }

    /// Whether a rewind could do anything.
    pub fn is_restorable(&self) -> bool {
        let is_recorded = |state: &State| !matches!(state, State::Unrecorded(_));
        self.entries.values().any(|it| {
            is_recorded(&it.before) && (it.before != State::Absent || is_recorded(&it.after))
        })
    }

    /// The entries at and below `folder`.
    pub fn entries_in<'a>(
        &'a self,
        folder: &'a Path,
    ) -> impl Iterator<Item = (&'a PathBuf, &'a Entry)> {
        self.entries
            .range(folder.to_owned()..)
            .take_while(move |(path, _)| path.starts_with(folder))
    }

    /// The contents that a rewind would need.
    pub fn digests(&self) -> impl Iterator<Item = Digest> {
        self.entries.values().filter_map(|entry| match entry.before {
            State::File { digest, .. } => Some(digest),
            _ => None,
        })
    }

    /// The contents that it left, which only a diff and a merge need.
    pub fn results(&self) -> impl Iterator<Item = Digest> {
        self.entries.values().filter_map(|entry| match entry.after {
            State::File { digest, .. } => Some(digest),
            _ => None,
        })
    }

    pub fn describe(self, id: CheckpointId) -> Checkpoint {
        let only_folder = |it: &Entry| {
            [&it.before, &it.after].into_iter().all(|it| is_folder(it) || *it == State::Absent)
        };
        let files = self.entries.into_iter().filter(|(_, entry)| !only_folder(entry));
        Checkpoint {
            id,
            at: SystemTime::UNIX_EPOCH.checked_add(self.at).unwrap_or(SystemTime::UNIX_EPOCH),
            label: self.label,
            session: self.session,
            rewind_of: self.rewind_of,
            files: files.map(|(path, _)| path).collect(),
            damaged: false,
        }
    }
}
