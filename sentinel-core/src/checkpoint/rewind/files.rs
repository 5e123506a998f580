//! The only way by which a rewind reaches a project. Each path is walked from the root one folder
//! at a time and never through a link, so nothing can land outside the project or in a `.git`.

use std::cell::RefCell;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use host_core::scan::{Details, Digest, Omission, Stat, State, is_exhaustion, is_store_name};
use rustix::fs::{self as at, AtFlags, Mode, OFlags};
use rustix::io::Errno;

const FOLDER: OFlags =
    OFlags::RDONLY.union(OFlags::DIRECTORY).union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);
pub const OWNER_ACCESS: u32 = 0o700;

/// A project's folder. Threads make their own [`Files`] from it.
pub struct Root {
    pub path: PathBuf,
    /// Absent if the folder is.
    opened: Option<Arc<OwnedFd>>,
}

pub struct Files<'a> {
    root: &'a Root,
    /// The folder that was walked to last. Paths come sorted, so it is mostly the next one too.
    last: RefCell<Option<(PathBuf, Arc<OwnedFd>)>>,
}

/// What is at a path now.
#[derive(Clone, Debug)]
pub struct Present {
    pub state: State,
    pub details: Option<Details>,
}

impl From<State> for Present {
    fn from(state: State) -> Self {
        Self { state, details: None }
    }
}

pub fn mode(bits: u32) -> Mode {
    Mode::from_raw_mode(bits as _)
}

impl Root {
    pub fn open(path: &Path) -> io::Result<Self> {
        let opened = match at::open(path, FOLDER, Mode::empty()) {
            Err(Errno::NOENT) => None,
            opened => Some(Arc::new(opened?)),
        };
        Ok(Self { path: path.to_owned(), opened })
    }

    pub fn exists(&self) -> bool {
        self.opened.is_some()
    }

    pub fn files(&self) -> Files<'_> {
        Files { root: self, last: RefCell::default() }
    }
}

impl Files<'_> {
    /// The folder that holds `path`, and its name there.
    pub fn parent<'a>(&self, path: &'a Path) -> Result<(Arc<OwnedFd>, &'a OsStr), Errno> {
        let name = plain_name(path.components().next_back())?;
        let parent = path.parent().unwrap_or(Path::new(""));
        if let Some((_, folder)) = self.last.borrow().as_ref().filter(|(last, _)| last == parent) {
            return Ok((folder.clone(), name));
        }
        let mut folder = self.root.opened.clone().ok_or(Errno::NOENT)?;
        for step in parent.components() {
            folder = Arc::new(at::openat(&folder, plain_name(Some(step))?, FOLDER, Mode::empty())?);
        }
        self.last.replace(Some((parent.to_owned(), folder.clone())));
        Ok((folder, name))
    }

    /// The metadata at `path`. There is none if the way there leads through a file or a link.
    pub fn metadata(&self, path: &Path) -> io::Result<std::fs::Metadata> {
        self.parent(path)?;
        self.root.path.join(path).symlink_metadata()
    }

    /// What is at `path`. A file over `max_bytes` is not read.
    pub fn look(&self, path: &Path, max_bytes: u64) -> io::Result<Present> {
        self.try_look(path, max_bytes).or_else(|error| match Errno::from_io_error(&error) {
            _ if is_exhaustion(&error) => Err(error),
            Some(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => Ok(State::Absent.into()),
            _ => Ok(State::Unrecorded(Omission::Unreadable).into()),
        })
    }

    fn try_look(&self, path: &Path, max_bytes: u64) -> io::Result<Present> {
        let metadata = self.metadata(path)?;
        let stat = Stat::of(&metadata);
        let (state, details) = if metadata.is_dir() {
            let opened = self.open_folder(path).map(|folder| Details::of(&folder, stat));
            (State::Folder { mode: stat.mode }, opened.unwrap_or(stat.into()))
        } else if metadata.is_symlink() {
            let (folder, name) = self.parent(path)?;
            (
                State::Link(OsString::from_vec(at::readlinkat(&folder, name, [])?.into_bytes())),
                stat.into(),
            )
        } else if !metadata.is_file() {
            (State::Unrecorded(Omission::Special), stat.into())
        } else if stat.size > max_bytes {
            (State::Unrecorded(Omission::TooLarge), stat.into())
        } else {
            let file = self.open_file(path)?;
            let digest = Digest::of_copy(&mut (&file).take(stat.size), &mut io::sink())?;
            (State::File { digest, mode: stat.mode }, Details::of(&file, stat))
        };
        Ok(Present { state, details: Some(details) })
    }

    pub fn open_file(&self, path: &Path) -> io::Result<File> {
        let (folder, name) = self.parent(path)?;
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        Ok(at::openat(&folder, name, flags, Mode::empty())?.into())
    }

    pub fn open_folder(&self, path: &Path) -> io::Result<File> {
        if path.file_name().is_none() {
            let root = self.root.opened.as_ref().ok_or(Errno::NOENT)?;
            return Ok(at::openat(root, ".", FOLDER, Mode::empty())?.into());
        }
        let (folder, name) = self.parent(path)?;
        Ok(at::openat(&folder, name, FOLDER, Mode::empty())?.into())
    }

    /// The names in `folder`, as the disk spells them.
    pub fn names(&self, folder: &Path) -> io::Result<Vec<OsString>> {
        let mut names = Vec::new();
        for entry in at::Dir::new(self.open_folder(folder)?)? {
            let name = OsStr::from_bytes(entry?.file_name().to_bytes()).to_owned();
            if name != "." && name != ".." {
                names.push(name);
            }
        }
        Ok(names)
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
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                let (folder, name) = self.parent(path)?;
                Ok(at::chmodat(&folder, name, mode(bits), AtFlags::empty())?)
            }
            opened => Ok(at::fchmod(opened?, mode(bits))?),
        }
    }

    /// Gives the file at `existing` the further name `new`.
    pub fn hard_link(&self, existing: &Path, new: &Path) -> io::Result<()> {
        let ((from, old_name), (to, new_name)) = (self.parent(existing)?, self.parent(new)?);
        Ok(at::linkat(&from, old_name, &to, new_name, AtFlags::empty())?)
    }

    /// Puts the file `draft`, of the same folder, at `path` in one step.
    pub fn replace(&self, path: &Path, draft: &str) -> io::Result<()> {
        let (folder, name) = self.parent(path)?;
        Ok(at::renameat(&folder, draft, &folder, name)?)
    }
}

fn plain_name(step: Option<Component<'_>>) -> Result<&OsStr, Errno> {
    match step {
        Some(Component::Normal(name)) if !is_store_name(name.as_bytes()) => Ok(name),
        _ => Err(Errno::PERM),
    }
}
