//! Preparing a file beside its final place, with all that belongs to it.

use std::fs::{File, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;
use std::time::{Duration, SystemTime};

use host_core::scan::{Details, Digest, Stat, State};
use rustix::fs::{self as at, AtFlags, Gid, OFlags, Uid};
use xattr::FileExt;

use super::files::{Files, mode};
use crate::checkpoint::CheckpointId;
use crate::checkpoint::store::manifest::Entry;

const SET_ID_BITS: u32 = 0o6000;
const GROUP_BITS: u32 = 0o070;
const NANOS_PER_SECOND: i64 = 1_000_000_000;
/// A file that is dated further ahead was not written by this machine's clock.
const NEAR_FUTURE_SECONDS: i64 = 60;

/// How the names of a rewind's drafts begin.
pub fn draft_prefix(undo: CheckpointId) -> String {
    format!(".deckwatch-rewind-{undo}.")
}

/// Whether a file has got its owner and attributes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    AsWanted,
    Altered,
}

/// Writes the file that `planned` leads to as `draft`. It is not yet on the disk.
pub fn write_file(
    files: &Files<'_>,
    draft: &Path,
    planned: &Entry,
    contents: &mut dyn Read,
) -> io::Result<(File, Access)> {
    let State::File { digest, mode: bits } = &planned.after else {
        return Err(io::ErrorKind::InvalidInput.into());
    };
    let (folder, name) = files.parent(draft)?;
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    let mut file = File::from(at::openat(&folder, name, flags, mode(0o600))?);
    if Digest::of_copy(contents, &mut file)? != *digest {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let stat = Stat::of(&file.metadata()?);
    if let Some(replaced) = &planned.old {
        date_after(&file, stat, replaced.stat);
    }
    let access = set_access(&file, stat, planned.new.as_ref(), *bits)?;
    Ok((file, access))
}

pub fn write_link(files: &Files<'_>, draft: &Path, planned: &Entry) -> io::Result<Access> {
    let State::Link(target) = &planned.after else {
        return Err(io::ErrorKind::InvalidInput.into());
    };
    let (folder, name) = files.parent(draft)?;
    at::symlinkat(target, &folder, name)?;
    let made = files.metadata(draft)?;
    let Some(wanted) = planned
        .new
        .as_ref()
        .filter(|it| (it.stat.owner, it.stat.group) != (made.uid(), made.gid()))
    else {
        return Ok(Access::AsWanted);
    };
    let (owner, group) =
        (Uid::from_raw_unchecked(wanted.stat.owner), Gid::from_raw_unchecked(wanted.stat.group));
    let given = at::chownat(&folder, name, Some(owner), Some(group), AtFlags::SYMLINK_NOFOLLOW);
    Ok(if given.is_ok() { Access::AsWanted } else { Access::Altered })
}

/// Python's bytecode cache and its like go by size and whole seconds, and would miss the change.
fn date_after(file: &File, stat: Stat, replaced: Stat) {
    let [now, theirs] = [stat, replaced].map(|it| it.modified / NANOS_PER_SECOND);
    if stat.size == replaced.size && (now..now + NEAR_FUTURE_SECONDS).contains(&theirs) {
        // A file system that keeps no dates has no such caches.
        let _ = file
            .set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(theirs.unsigned_abs() + 1));
    }
}

/// Gives an open file or folder, which is now as `stat` says, its owner, attributes and mode. Where
/// that fails, the mode gives nobody more than before.
pub fn set_access(
    file: &File,
    stat: Stat,
    wanted: Option<&Details>,
    mut bits: u32,
) -> io::Result<Access> {
    let mut access = Access::AsWanted;
    let mut withhold = |unsafe_bits: u32| (bits, access) = (bits & !unsafe_bits, Access::Altered);
    if let Some(wanted) = wanted {
        // The order matters: a change of owner clears capabilities and the set-id bits.
        if wanted.stat.group != stat.group && fchown(file, None, Some(wanted.stat.group)).is_err() {
            withhold(SET_ID_BITS | GROUP_BITS);
        }
        if wanted.stat.owner != stat.owner && fchown(file, Some(wanted.stat.owner), None).is_err() {
            withhold(SET_ID_BITS);
        }
        if !set_attributes(file, stat, wanted) {
            withhold(GROUP_BITS);
        }
    }
    file.set_permissions(Permissions::from_mode(bits))?;
    Ok(access)
}

/// Returns whether they are all as `wanted`.
fn set_attributes(file: &File, stat: Stat, wanted: &Details) -> bool {
    // A new file may have inherited an access list from its folder.
    let present = Details::of(file, stat).attributes;
    let unwanted =
        present.iter().filter(|(name, _)| wanted.attributes.iter().all(|it| it.0 != *name));
    // The access list sorts early and comes late, since it may take away the right to write.
    let missing = wanted.attributes.iter().rev().filter(|it| !present.contains(it));
    let removals = unwanted.map(|(name, _)| file.remove_xattr(name));
    removals
        .chain(missing.map(|(name, value)| file.set_xattr(name, value)))
        .filter(Result::is_err)
        .count()
        == 0
}
