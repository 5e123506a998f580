//! Opening what is expected to be a regular file.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use rustix::fs::{Mode, OFlags};

use super::details::Stat;

/// Opens a regular file, without waiting if it turns out to be a pipe.
pub(super) fn open(path: &Path, flags: OFlags) -> io::Result<(File, Stat)> {
    let flags = flags | OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    let metadata = file.metadata()?;
    if metadata.is_file() {
        Ok((file, Stat::of(&metadata)))
    } else {
        Err(ErrorKind::InvalidInput.into())
    }
}

/// Reads a regular file of at most `cap` bytes.
pub(super) fn read_whole(path: &Path, cap: u64) -> io::Result<Vec<u8>> {
    let (file, stat) = open(path, OFlags::empty())?;
    if stat.size > cap {
        return Err(ErrorKind::FileTooLarge.into());
    }
    let mut contents = Vec::new();
    file.take(cap).read_to_end(&mut contents).map(|_| contents)
}
