//! The only code that writes to a project. Each path is walked from the root one folder at a time
//! and never through a link, so nothing can land outside the project or in a `.git`.

use std::ffi::{OsStr, OsString};
use std::fs::{File, Permissions};
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Component, Path};

use host_core::scan::{Digest, Omission, State};
use rustix::fs::{self as at, AtFlags, FileType, Mode, OFlags};
use rustix::io::Errno;

use super::CheckpointId;

const FOLDER: OFlags =
    OFlags::RDONLY.union(OFlags::DIRECTORY).union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);
const PERMISSION_BITS: u32 = 0o7777;
pub(super) const OWNER_ACCESS: u32 = 0o700;

pub(super) struct Files {
    root: OwnedFd,
    max_bytes: u64,
}

/// The name under which a rewind prepares each file beside its final place.
pub(super) fn draft_name(undo: CheckpointId) -> String {
    format!(".deckwatch-rewind-{undo}.tmp")
}

fn mode(bits: u32) -> Mode {
    Mode::from_raw_mode(bits as _)
}

impl Files {
    /// Files over `max_bytes` count as too large to save.
    pub fn open(root: &Path, max_bytes: u64) -> io::Result<Self> {
        Ok(Self { root: at::open(root, FOLDER, Mode::empty())?, max_bytes })
    }

    /// The folder that holds `path`, and its name there.
    fn parent<'a>(&self, path: &'a Path) -> Result<(OwnedFd, &'a OsStr), Errno> {
        let mut folder = rustix::io::fcntl_dupfd_cloexec(&self.root, 0)?;
        let mut components = path.components().peekable();
        while let Some(Component::Normal(name)) = components.next() {
            if name.eq_ignore_ascii_case(".git") {
                break;
            }
            if components.peek().is_none() {
                return Ok((folder, name));
            }
            folder = at::openat(&folder, name, FOLDER, Mode::empty())?;
        }
        Err(Errno::PERM)
    }

    /// What is at `path`. Nothing is, if the way there leads through a file or a link.
    pub fn state(&self, path: &Path) -> State {
        self.read(path).0
    }

    /// The state of `path`, and its contents if it is a file.
    pub fn read(&self, path: &Path) -> (State, Vec<u8>) {
        let mut contents = Vec::new();
        let state = self.try_read(path, &mut contents).unwrap_or_else(|error| {
            match Errno::from_io_error(&error) {
                Some(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => State::Absent,
                _ => State::Unrecorded(Omission::Unreadable),
            }
        });
        (state, contents)
    }

    fn try_read(&self, path: &Path, contents: &mut Vec<u8>) -> io::Result<State> {
        let (folder, name) = self.parent(path)?;
        let stat = at::statat(&folder, name, AtFlags::SYMLINK_NOFOLLOW)?;
        Ok(match FileType::from_raw_mode(stat.st_mode) {
            FileType::Directory =>
            {
                #[allow(clippy::useless_conversion, reason = "the field is 16 bits on macOS")]
                State::Folder { mode: u32::from(stat.st_mode) & PERMISSION_BITS }
            }
            FileType::Symlink => {
                State::Link(OsString::from_vec(at::readlinkat(&folder, name, [])?.into_bytes()))
            }
            FileType::RegularFile => {
                let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
                let file = File::from(at::openat(&folder, name, flags, Mode::empty())?);
                let metadata = file.metadata()?;
                let room = self.max_bytes.saturating_add(1);
                if metadata.len() >= room || file.take(room).read_to_end(contents)? as u64 == room {
                    return Ok(State::Unrecorded(Omission::TooLarge));
                }
                State::File {
                    digest: Digest::of(contents),
                    mode: metadata.mode() & PERMISSION_BITS,
                }
            }
            _ => State::Unrecorded(Omission::Special),
        })
    }

    /// The names in `folder`, as the disk spells them.
    pub fn names(&self, folder: &Path) -> io::Result<Vec<OsString>> {
        let opened = match folder.file_name() {
            Some(_) => self.open_folder(folder)?,
            None => self.root.try_clone()?,
        };
        let mut names = Vec::new();
        for entry in at::Dir::read_from(&opened)? {
            let name = OsStr::from_bytes(entry?.file_name().to_bytes()).to_owned();
            if name != "." && name != ".." {
                names.push(name);
            }
        }
        Ok(names)
    }

    fn open_folder(&self, path: &Path) -> Result<OwnedFd, Errno> {
        let (folder, name) = self.parent(path)?;
        at::openat(&folder, name, FOLDER, Mode::empty())
    }

    pub fn remove_file(&self, path: &Path) -> io::Result<()> {
        let (folder, name) = self.parent(path)?;
        Ok(at::unlinkat(&folder, name, AtFlags::empty())?)
    }

    /// Fails unless the folder is empty.
    pub fn remove_folder(&self, path: &Path) -> io::Result<()> {
        let (folder, name) = self.parent(path)?;
        Ok(at::unlinkat(&folder, name, AtFlags::REMOVEDIR)?)
    }

    pub fn make_folder(&self, path: &Path) -> io::Result<()> {
        let (folder, name) = self.parent(path)?;
        Ok(at::mkdirat(&folder, name, mode(OWNER_ACCESS))?)
    }

    pub fn set_folder_mode(&self, path: &Path, bits: u32) -> io::Result<()> {
        match self.open_folder(path) {
            // Only a real folder gives this error; a link gives another.
            Err(Errno::ACCESS) => {
                let (folder, name) = self.parent(path)?;
                Ok(at::chmodat(&folder, name, mode(bits), AtFlags::empty())?)
            }
            opened => Ok(at::fchmod(opened?, mode(bits))?),
        }
    }

    /// Puts a file or link in place in one step, provided that `expected` is still there.
    /// Returns whether it was.
    pub fn replace(
        &self,
        path: &Path,
        expected: &State,
        (state, contents): (&State, &[u8]),
        draft: &str,
    ) -> io::Result<bool> {
        let (folder, name) = self.parent(path)?;
        let written = match state {
            State::Link(target) => at::symlinkat(target, &folder, draft).map_err(Into::into),
            State::File { mode, .. } => write_draft(&folder, draft, name, *mode, contents),
            _ => Err(io::ErrorKind::InvalidInput.into()),
        };
        if written.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::AlreadyExists) {
            return written.map(|()| false);
        }
        let replaced = written.and_then(|()| {
            if self.state(path) != *expected {
                return Ok(false);
            }
            at::renameat(&folder, draft, &folder, name)?;
            Ok(true)
        });
        if !matches!(replaced, Ok(true)) {
            let _ = at::unlinkat(&folder, draft, AtFlags::empty());
        }
        replaced
    }
}

fn write_draft(
    folder: &OwnedFd,
    draft: &str,
    name: &OsStr,
    bits: u32,
    contents: &[u8],
) -> io::Result<()> {
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    let mut file = File::from(at::openat(folder, draft, flags, mode(0o600))?);
    file.write_all(contents)?;
    if let Ok(old) = at::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW) {
        // Only root can keep another user's ownership, and only root would otherwise take it.
        let _ = std::os::unix::fs::fchown(&file, Some(old.st_uid), Some(old.st_gid));
    }
    file.set_permissions(Permissions::from_mode(bits))?;
    file.sync_all()
}
