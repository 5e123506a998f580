//! The second half of a scan: reading the files that the walk could not vouch for.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rayon::prelude::*;
use rustix::fs::OFlags;

use super::details::{Details, Stat};
use super::error::{ScanError, if_possible};
use super::open::open;
use super::tree::{Digest, Folder, Node, Omission};

/// A larger file is streamed.
const IN_MEMORY_BYTES: u64 = 1 << 20;
/// How often a file is read that changes meanwhile.
const ATTEMPTS: usize = 3;

/// Receives the contents that a scan reads, from several threads at once.
pub trait Keeper: Sync {
    /// Whether these contents are kept already. If not, the file is read even though unchanged.
    fn has(&self, digest: &Digest) -> bool;

    /// Keeps the contents of a file.
    fn keep(&self, digest: &Digest, contents: &[u8]) -> io::Result<()>;

    /// Keeps those of a file too large for memory. Returns whether they still had this hash.
    fn keep_large(&self, _: &Digest, _: &mut io::Take<&File>) -> io::Result<bool> {
        Ok(true)
    }

    /// Once true, the scan ends early, and what it had not finished is [`Omission::Late`].
    fn interrupted(&self) -> bool {
        false
    }
}

pub(super) struct KeepNothing;

impl Keeper for KeepNothing {
    fn has(&self, _: &Digest) -> bool {
        true
    }

    fn keep(&self, _: &Digest, _: &[u8]) -> io::Result<()> {
        Ok(())
    }
}

pub(super) fn read_pending(
    folder: &mut Folder,
    path: &Path,
    keeper: &dyn Keeper,
) -> Result<(), ScanError> {
    folder.entries.par_iter_mut().try_for_each(|(name, node)| {
        let path = || path.join(OsStr::from_bytes(name));
        if let Some(inner) = node.own_folder() {
            read_pending(inner, &path(), keeper)?;
        } else if let Node::Pending(stat) = node
            && !keeper.interrupted()
        {
            *node = read_file(&path(), *stat, keeper)?;
        }
        Ok(())
    })
}

fn read_file(path: &Path, mut stat: Stat, keeper: &dyn Keeper) -> Result<Node, ScanError> {
    for _ in 0..ATTEMPTS {
        let read = Reading::of(path);
        // Whoever interrupted may be writing already, so what was just read proves nothing.
        if keeper.interrupted() {
            return Ok(Node::Pending(stat));
        }
        if read.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound) {
            return Ok(Node::Absent);
        }
        let Some(mut read) = if_possible(read)? else {
            return Ok(Node::Skipped(stat, Omission::Unreadable));
        };
        stat = read.details.stat;
        if read.is_whole && read.give_to(keeper).map_err(ScanError::Keep)? {
            return Ok(Node::File(read.details, read.digest));
        }
    }
    Ok(Node::Skipped(stat, Omission::Changing))
}

struct Reading {
    file: File,
    details: Details,
    digest: Digest,
    /// Absent if the file is large.
    contents: Option<Vec<u8>>,
    /// Whether the file held still. If not, the contents may never have been there all at once.
    is_whole: bool,
}

impl Reading {
    fn of(path: &Path) -> io::Result<Self> {
        let (file, stat) = open(path, OFlags::NOFOLLOW)?;
        let mut source = (&file).take(stat.size);
        let (digest, contents) = if stat.size <= IN_MEMORY_BYTES {
            let mut contents = Vec::with_capacity(stat.size as usize);
            source.read_to_end(&mut contents)?;
            (Digest::of(&contents), Some(contents))
        } else {
            (Digest::of_copy(&mut source, &mut io::sink())?, None)
        };
        let details = Details::of(&file, Stat::of(&file.metadata()?));
        Ok(Self { is_whole: details.stat == stat, file, details, digest, contents })
    }

    fn give_to(&mut self, keeper: &dyn Keeper) -> io::Result<bool> {
        if let Some(contents) = &self.contents {
            return keeper.keep(&self.digest, contents).map(|()| true);
        }
        self.file.rewind()?;
        keeper.keep_large(&self.digest, &mut (&self.file).take(self.details.stat.size))
    }
}
