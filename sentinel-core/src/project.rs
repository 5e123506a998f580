//! A project on this machine's disk, and the private folder that holds its state.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use host_core::scan::Digest;

const NAME_CHARS: usize = 40;
const HASH_CHARS: usize = 16;

/// A project's folder, and where its checkpoints, logs and known failures are kept.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Project {
    root: PathBuf,
    state_home: PathBuf,
    state: PathBuf,
}

/// A file or folder could not be used.
#[derive(Debug, thiserror::Error)]
#[error("{}: {source}", path.display())]
#[non_exhaustive]
pub struct DiskError {
    /// Which one.
    pub path: PathBuf,
    /// The cause.
    pub source: io::Error,
}

/// Names the path in an I/O error.
pub(crate) trait At<T> {
    fn at(self, path: &Path) -> Result<T, DiskError>;
}

impl<T, E: Into<io::Error>> At<T> for Result<T, E> {
    fn at(self, path: &Path) -> Result<T, DiskError> {
        self.map_err(|source| DiskError { path: path.to_owned(), source: source.into() })
    }
}

impl Project {
    /// The project in `root`. Its state goes in a folder of its own under `state_home`, which is
    /// made when first needed.
    pub fn open(root: impl AsRef<Path>, state_home: impl AsRef<Path>) -> Result<Self, DiskError> {
        let root = root.as_ref();
        Self::at(root.canonicalize().at(root)?, state_home.as_ref())
    }

    /// The project in `root`, a path without links that need not exist.
    pub(crate) fn at(root: PathBuf, state_home: &Path) -> Result<Self, DiskError> {
        Ok(Self::new(root, resolve(&std::path::absolute(state_home).at(state_home)?)))
    }

    /// Another project with its state in the same place.
    pub(crate) fn beside(&self, root: PathBuf) -> Self {
        Self::new(root, self.state_home.clone())
    }

    fn new(root: PathBuf, state_home: PathBuf) -> Self {
        let plain = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
        let name = root.file_name().unwrap_or_default().to_string_lossy();
        let name: String = name.chars().take(NAME_CHARS).map(plain).collect();
        let hash = Digest::of(root.as_os_str().as_bytes()).to_string();
        let state = state_home.join("sentinel").join(format!("{name}-{}", &hash[..HASH_CHARS]));
        Self { root, state_home, state }
    }

    /// The project's folder, without symbolic links.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The folder of this project's state.
    pub fn state_folder(&self) -> &Path {
        &self.state
    }

    /// The state folders, relative to the root, if the user put them inside the project.
    pub(crate) fn state_inside(&self) -> Option<&Path> {
        let inside = [self.state_home.as_path(), self.state.parent()?].into_iter();
        inside.filter_map(|it| it.strip_prefix(&self.root).ok()).find(|it| it.file_name().is_some())
    }

    /// The file that a write to `path` would reach: relative to the root, or else absolute.
    pub(crate) fn locate(&self, path: &Path) -> PathBuf {
        let target = resolve(&self.root.join(path));
        target.strip_prefix(&self.root).map(Path::to_owned).unwrap_or(target)
    }
}

/// Follows the links in an absolute path whose end need not exist.
pub(crate) fn resolve(path: &Path) -> PathBuf {
    const MAX_LINKS: usize = 40;
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Some(existing) = path.ancestors().find(|it| it.symlink_metadata().is_ok()) else {
            break;
        };
        let rest = path.strip_prefix(existing).unwrap_or(Path::new(""));
        path = match (existing.canonicalize(), fs::read_link(existing)) {
            (Ok(real), _) => return append(real, rest),
            (_, Ok(dangling)) => existing.with_file_name("").join(dangling).join(rest),
            _ => break,
        };
    }
    path
}

/// `path` and then `rest`, whose `..` are taken as spelt.
pub(crate) fn append(mut path: PathBuf, rest: &Path) -> PathBuf {
    for name in rest {
        if name == ".." {
            path.pop();
        } else {
            path.push(name);
        }
    }
    path
}

pub(crate) fn make_private(folder: &Path) -> Result<(), DiskError> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder).at(folder)
}

/// Opens a private file, creating it and its folder if need be, and leaves its contents.
pub(crate) fn open_private(path: &Path) -> Result<File, DiskError> {
    path.parent().map_or(Ok(()), make_private)?;
    File::options().write(true).create(true).truncate(false).mode(0o600).open(path).at(path)
}

/// Replaces `path` with a private file, wholly or not at all, by way of `scratch`.
pub(crate) fn write_durably(path: &Path, scratch: &Path, bytes: &[u8]) -> Result<(), DiskError> {
    let mut file = tempfile::NamedTempFile::new_in(scratch).at(scratch)?;
    file.write_all(bytes).at(path)?;
    publish(file, path)
}

/// Gives `file` its final name once its contents would survive a power cut.
pub(crate) fn publish(file: tempfile::NamedTempFile, path: &Path) -> Result<(), DiskError> {
    file.as_file().sync_all().at(path)?;
    file.persist(path).at(path)?;
    path.parent().map_or(Ok(()), sync_folder)
}

pub(crate) fn sync_folder(folder: &Path) -> Result<(), DiskError> {
    File::open(folder).and_then(|it| it.sync_all()).at(folder)
}

/// The names in `folder` that are text, sorted; none if it does not exist.
pub(crate) fn names_in(folder: &Path) -> Result<Vec<String>, DiskError> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.at(folder)?,
    };
    let mut names = Vec::new();
    for entry in entries {
        names.extend(entry.at(folder)?.file_name().into_string());
    }
    names.sort();
    Ok(names)
}
