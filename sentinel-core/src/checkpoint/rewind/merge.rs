//! Taking a run's lines out of a file that has been edited since.

use std::path::Path;

use host_core::scan::{Details, Digest, State};
use similar::TextMerge;

use super::files::Files;
use super::files::Present;
use crate::checkpoint::contents::{Contents, is_binary};
use crate::checkpoint::store::manifest::Entry;

/// A file with the later edit and without the run's.
pub struct Merged {
    pub planned: Entry,
    pub digest: Digest,
    pub bytes: Vec<u8>,
}

/// `None` unless the run's change and the later one keep clear of each other. As in git, changes to
/// lines that touch do not.
pub fn merge(
    contents: &Contents<'_>,
    files: &Files<'_>,
    path: &Path,
    entry: &Entry,
    now: &Present,
) -> Option<Merged> {
    let (before, old_mode) = regular(&entry.before)?;
    let (after, new_mode) = regular(&entry.after)?;
    let (present, present_mode) = regular(&now.state)?;
    // The other names of such a file would be parted from it.
    if [&entry.old, &now.details].into_iter().flatten().any(|it| it.stat.links > 1) {
        return None;
    }

    let mode = pick(old_mode, new_mode, present_mode)?;
    let access = access(entry, now.details.as_ref()?)?;
    let read = |digest| contents.read_or_present(files, path, digest).ok();
    let bytes = match pick(before, after, present) {
        Some(whole) => read(whole)?,
        None => merge_lines(&read(before)?, &read(after)?, &read(present)?)?,
    };
    let digest = Digest::of(&bytes);
    let planned = Entry {
        old: now.details.clone(),
        new: Some(access.clone()),
        ..Entry::new(now.state.clone(), State::File { digest, mode })
    };
    Some(Merged { planned, digest, bytes })
}

fn regular(state: &State) -> Option<(&Digest, u32)> {
    match state {
        State::File { digest, mode } => Some((digest, *mode)),
        _ => None,
    }
}

/// Merges a value that has no parts.
fn pick<T: PartialEq>(before: T, after: T, present: T) -> Option<T> {
    if present == after {
        Some(before)
    } else {
        (before == after || before == present).then_some(present)
    }
}

/// Whose owner and attributes the merged file gets.
fn access<'a>(entry: &'a Entry, present: &'a Details) -> Option<&'a Details> {
    match entry.old.as_ref().zip(entry.new.as_ref()) {
        Some((old, new)) if entry.changes_access() && !old.same_access(present) => {
            new.same_access(present).then_some(old)
        }
        _ => Some(present),
    }
}

fn merge_lines(before: &[u8], after: &[u8], present: &[u8]) -> Option<Vec<u8>> {
    if [before, after, present].into_iter().any(is_binary) {
        return None;
    }
    let merged = take_back(before, after, present)?;
    // If the later edit copied a block with the run's lines in it, either copy can pass for the
    // run's. Reading from the other end then picks the other one.
    let from_the_end = take_back(&flipped(before), &flipped(after), &flipped(present));
    from_the_end.is_none_or(|it| it == flipped(&merged)).then_some(merged)
}

/// The lines of `text`, the last first. One that has no end is given a NUL, which no other has.
fn flipped(text: &[u8]) -> Vec<u8> {
    let mut flipped = Vec::with_capacity(text.len());
    for line in text.split_inclusive(|byte| *byte == b'\n').rev() {
        flipped.extend(line);
        if !line.ends_with(b"\n") {
            flipped.extend(b"\0\n");
        }
    }
    flipped
}

fn take_back(before: &[u8], after: &[u8], present: &[u8]) -> Option<Vec<u8>> {
    let merge = TextMerge::configure().merge_lines(after, present, before);
    if merge.is_conflicted() {
        return None;
    }
    let mut bytes = Vec::new();
    merge.to_writer(&mut bytes).ok()?;
    Some(bytes)
}
