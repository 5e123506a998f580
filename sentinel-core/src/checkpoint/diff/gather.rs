//! Reading both versions of each file that a checkpoint changed.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use host_core::scan::{Omission, State, is_ignored};

use super::{Diff, EXECUTABLE, FileDiff, Gap, GapKind, LINK, PLAIN, Version};
use crate::checkpoint::contents::{Contents, MAX_TOTAL_BYTES, Unavailable};
use crate::checkpoint::rewind::choose;
use crate::checkpoint::rewind::files::{Files, Root};
use crate::checkpoint::rewind::reason::{beyond_entries, doubt};
use crate::checkpoint::selection::Selection;
use crate::checkpoint::store::layout::Lock;
use crate::checkpoint::store::manifest::{Entry, Manifest, is_file, is_folder};
use crate::checkpoint::store::pack::Catalog;
use crate::checkpoint::{CheckpointError, CheckpointId, Reason, Rewind, Store};
use crate::project::At;

const OWNER_MAY_EXECUTE: u32 = 0o100;
const ANYONE_MAY_EXECUTE: u32 = 0o111;

pub(in crate::checkpoint) fn diff(
    store: &Store,
    lock: &Lock,
    id: Option<CheckpointId>,
    paths: &[PathBuf],
) -> Result<Option<Diff>, CheckpointError> {
    let request = Rewind { id, ..Rewind::default() };
    let Some((id, checkpoint)) = choose(store, lock, &request)? else { return Ok(None) };
    let selection = Selection::of(store, id, &checkpoint, paths)?;
    let root = Root::open(store.project.root()).at(store.project.root())?;
    let mut catalog = Catalog::default();
    catalog.refresh(&store.layout, lock)?;

    let mut gatherer = Gatherer {
        id,
        checkpoint: &checkpoint,
        contents: Contents { layout: &store.layout, catalog: &catalog },
        present: root.files(),
        room: MAX_TOTAL_BYTES,
        files: Vec::new(),
        gaps: Vec::new(),
    };
    for (path, entry) in &checkpoint.entries {
        if selection.concerns(&checkpoint, path) {
            gatherer.add(path, entry)?;
        }
    }
    for (path, reason) in beyond_entries(&checkpoint) {
        if reason != Reason::NotThisRun && selection.concerns(&checkpoint, &path) {
            gatherer.note(&path, GapKind::Uncovered(reason));
        }
    }
    let Gatherer { mut files, gaps, .. } = gatherer;
    for file in &mut files {
        // Only an edit tool brings an ignored file into a checkpoint.
        let was_edited = checkpoint.entries.get(&file.path).is_some_and(|it| it.marks.named);
        file.is_private = was_edited
            && !selection.names(&file.path)
            && is_ignored(store.project.root(), &file.path).unwrap_or(true);
    }
    let prefix = place_in_repository(store.project.root()).to_owned();
    Ok(Some(Diff { id, label: checkpoint.label, files, gaps, prefix }))
}

fn place_in_repository(root: &Path) -> &Path {
    let top = root.ancestors().find(|folder| folder.join(".git").exists());
    top.and_then(|top| root.strip_prefix(top).ok()).unwrap_or(Path::new(""))
}

struct Gatherer<'a> {
    id: CheckpointId,
    checkpoint: &'a Manifest,
    contents: Contents<'a>,
    present: Files<'a>,
    /// How many more bytes the diff may hold.
    room: u64,
    files: Vec<FileDiff>,
    gaps: Vec<Gap>,
}

impl Gatherer<'_> {
    fn add(&mut self, path: &Path, entry: &Entry) -> Result<(), CheckpointError> {
        let uncovered = |why: Omission| GapKind::Uncovered(Reason::Unrecorded(why));
        if let (State::Unrecorded(why), _) | (_, State::Unrecorded(why)) =
            (&entry.before, &entry.after)
        {
            self.note(path, uncovered(*why));
            return Ok(());
        }
        if let Some(why) = entry.lost_entries {
            self.note(path, uncovered(why));
        } else if self.is_inexpressible(path, entry) {
            self.note(path, GapKind::Inexpressible);
        }
        if entry.before == entry.after {
            return Ok(());
        }

        let versions = (self.version(path, &entry.before), self.version(path, &entry.after));
        match versions {
            (Ok(before), Ok(after)) if before == after => {}
            (Ok(before), Ok(after)) => self.add_file(
                FileDiff { path: path.to_owned(), before, after, is_private: false },
                entry,
            ),
            (Err(Unavailable::Gone), _) => {
                return Err(CheckpointError::Damaged { id: self.id, path: path.to_owned() });
            }
            (_, Err(Unavailable::Gone)) => self.note(path, GapKind::NotKept),
            _ => self.note(path, GapKind::TooLarge),
        }
        Ok(())
    }

    fn add_file(&mut self, file: FileDiff, entry: &Entry) {
        let size = file.before.iter().chain(&file.after).map(|it| it.bytes.len() as u64).sum();
        let Some(rest) = self.room.checked_sub(size) else {
            return self.note(&file.path, GapKind::TooLarge);
        };
        self.room = rest;
        if let Some(reason) = doubt(entry.marks) {
            self.note(&file.path, GapKind::Shared(reason));
        }
        self.files.push(file);
    }

    /// `None` for what is neither a file nor a link.
    fn version(&self, path: &Path, state: &State) -> Result<Option<Version>, Unavailable> {
        Ok(match state {
            State::File { digest, mode } => Some(Version {
                mode: if mode & OWNER_MAY_EXECUTE == 0 { PLAIN } else { EXECUTABLE },
                bytes: self.contents.read_or_present(&self.present, path, digest)?,
            }),
            State::Link(target) => Some(Version { mode: LINK, bytes: target.as_bytes().into() }),
            _ => None,
        })
    }

    fn is_inexpressible(&self, path: &Path, entry: &Entry) -> bool {
        match (&entry.before, &entry.after) {
            (State::File { mode: old, .. }, State::File { mode: new, .. }) => {
                let flipped = old ^ new;
                let told = if flipped & OWNER_MAY_EXECUTE == 0 { 0 } else { ANYONE_MAY_EXECUTE };
                flipped & !told != 0 || entry.changes_access()
            }
            (old, new) if is_folder(old) != is_folder(new) => {
                // Git makes and removes a folder along with what is in it.
                self.checkpoint.entries_in(path).nth(1).is_none()
            }
            (old, _) => is_folder(old) || (is_file(old) && entry.changes_access()),
        }
    }

    fn note(&mut self, path: &Path, kind: GapKind) {
        self.gaps.push(Gap { path: path.to_owned(), kind });
    }
}
