//! The second half of a scan: reading the files that the walk could not vouch for.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rayon::prelude::*;
use rustix::fs::{Mode, OFlags};

use super::tree::{Digest, Folder, Node, Omission, Stat};
use super::walk::GROWTH;
use super::{Keeper, Limits, ScanError};

const MAX_TEXT_BYTES: u64 = 16 << 20;

pub(super) fn read_pending(
    folder: &mut Folder,
    path: &Path,
    limits: &Limits,
    keeper: &dyn Keeper,
) -> Result<(), ScanError> {
    folder.entries.par_iter_mut().try_for_each(|(name, node)| {
        let path = || path.join(OsStr::from_bytes(name));
        match node {
            Node::Folder(inner) => read_pending(inner, &path(), limits, keeper)?,
            Node::Pending(stat) if !keeper.interrupted() => {
                *node = read_file(&path(), *stat, limits, keeper)?;
            }
            _ => {}
        }
        Ok(())
    })
}

fn read_file(
    path: &Path,
    stat: Stat,
    limits: &Limits,
    keeper: &dyn Keeper,
) -> Result<Node, ScanError> {
    let contents = read(path, OFlags::NOFOLLOW, limits.max_file_bytes.saturating_mul(GROWTH));
    // Whoever interrupted may be writing already, so what was just read proves nothing.
    if keeper.interrupted() {
        return Ok(Node::Pending(stat));
    }
    Ok(match contents {
        Ok(contents) => {
            let digest = Digest::of(&contents);
            keeper.keep(&digest, &contents).map_err(ScanError::Keep)?;
            Node::File(stat, digest)
        }
        Err(error) => match error.kind() {
            ErrorKind::NotFound => Node::Absent,
            ErrorKind::FileTooLarge => Node::Skipped(stat, Omission::TooLarge),
            _ => Node::Skipped(stat, Omission::Unreadable),
        },
    })
}

/// Reads a regular file of at most `cap` bytes, without waiting if it turns out to be a pipe.
fn read(path: &Path, flags: OFlags, cap: u64) -> io::Result<Vec<u8>> {
    let flags = flags | OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(ErrorKind::InvalidInput.into());
    }
    let mut contents = Vec::new();
    if metadata.len() <= cap {
        contents.reserve_exact(usize::try_from(metadata.len()).unwrap_or(0));
        if file.take(cap.saturating_add(1)).read_to_end(&mut contents)? as u64 <= cap {
            return Ok(contents);
        }
    }
    Err(ErrorKind::FileTooLarge.into())
}

pub(super) fn read_whole(path: &Path, cap: u64) -> io::Result<Vec<u8>> {
    read(path, OFlags::empty(), cap)
}

pub(super) fn read_text(path: &Path) -> Option<String> {
    Some(String::from_utf8_lossy(&read_whole(path, MAX_TEXT_BYTES).ok()?).into_owned())
}
