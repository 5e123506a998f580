//! A copy of the project in which some files are as they were, to run checks in.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use host_core::Command;
use host_core::scan::{Omission, Stat, State, Tree};
use tempfile::TempDir;

use super::elsewhere::entries;
use super::{dependencies, repository};
use crate::checkpoint::{Contents, Store};
use crate::products::{Products, is_scratch};

/// For the files that no scan covers.
const MAX_UNCOVERED_BYTES: u64 = 1 << 30;
const MAX_BUILD_BYTES: u64 = 256 << 20;
/// What a build has made may be of the new code, and may name the real folder.
const BUILDS: [&str; 9] =
    [".build", "_build", "bin", "build", "dist", "obj", "out", "target", "tmp"];
/// What checks write as they run, and can do without.
const REPORTS: [&str; 7] =
    ["TestResults", "coverage", "htmlcov", "log", "logs", "playwright-report", "test-results"];
/// What a tool keeps for itself, and makes anew.
const TOOLS_OWN: [&str; 6] = [".gradle", ".nox", ".nyc_output", ".tap", ".tox", "__pycache__"];

#[derive(Clone)]
pub(crate) enum Version {
    /// From the checkpoints.
    Saved(State),
    Text(String),
}

pub(crate) struct Plan {
    pub root: PathBuf,
    pub present: Tree,
    pub replaced: BTreeMap<PathBuf, Version>,
    /// If set, the copy is to be of that moment, so what no scan covers must not have changed since.
    pub as_of: Option<i64>,
    pub products: Products,
}

pub(crate) struct Replica {
    pub root: PathBuf,
    /// Shell lines that keep a check's tools inside the copy.
    pub prelude: String,
    /// Its files that are not of the moment that it stands for.
    pub too_new: Vec<PathBuf>,
    /// The folders of build output that it began without.
    left_out: Vec<PathBuf>,
    begun: SystemTime,
    _folder: TempDir,
}

struct Copier<'a> {
    plan: &'a Plan,
    copy: &'a Path,
    room: u64,
    left_out: Vec<PathBuf>,
}

impl Replica {
    /// Fails if the copy would not be faithful.
    pub fn build(plan: &Plan, scratch: &Path, store: &Store) -> io::Result<Self> {
        let folder = TempDir::new_in(scratch)?;
        let begun = folder.path().metadata()?.modified()?;
        let root = folder.path().join(plan.root.file_name().unwrap_or("project".as_ref()));
        let mut copier =
            Copier { plan, copy: &root, room: MAX_UNCOVERED_BYTES, left_out: Vec::new() };
        copier.folder(Path::new(""))?;
        let left_out = copier.left_out;
        let mut too_new = Vec::new();
        if plan.root.join(".git/objects").is_dir() {
            repository::lend(&plan.root.join(".git"), &root.join(".git"))?;
            too_new
                .extend(plan.as_of.iter().flat_map(|it| repository::newer_than(&plan.root, *it)));
        }
        // A member of a workspace may have its packages in a folder above it.
        if let Some(above) =
            plan.root.ancestors().skip(1).map(|it| it.join("node_modules")).find(|it| it.is_dir())
        {
            dependencies::link(
                &above,
                &folder.path().join("node_modules"),
                &plan.root,
                &root,
                plan.as_of,
            )?;
        }

        let replace_all = |contents: &Contents<'_>| {
            let mut replaced = plan.replaced.iter();
            replaced.try_for_each(|(path, to)| replace(&root, path, to, contents, &plan.root))
        };
        store.with_contents(replace_all).map_err(io::Error::other)??;
        let prelude = prelude(plan, &root, scratch);
        Ok(Self { root, prelude, too_new, left_out, begun, _folder: folder })
    }

    /// Puts the times of its files in the order that those of `root` had `then`, for
    /// make and its like. All stay recent, or Cargo would keep what it built from an earlier copy.
    pub fn order_times(&self, root: &Path, then: &Tree) -> io::Result<()> {
        let (mut folders, mut by_time) = (vec![PathBuf::new()], BTreeMap::<_, Vec<_>>::new());
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(self.root.join(&folder))? {
                let (path, kind) =
                    entry.and_then(|it| Ok((folder.join(it.file_name()), it.file_type()?)))?;
                let real = || root.join(&path).metadata().ok().map(|it| Stat::of(&it));
                if kind.is_dir() && !path.ends_with(".git") {
                    folders.push(path);
                } else if kind.is_file()
                    && let Some(stat) = then.stat(&path).or_else(real)
                {
                    by_time.entry(stat.modified).or_default().push(path);
                }
            }
        }
        let mut time = self.begun;
        for paths in by_time.values() {
            time += Duration::from_micros(1);
            paths.iter().try_for_each(|it| File::open(self.root.join(it))?.set_modified(time))?;
        }
        Ok(())
    }

    /// The folders of build output that it lacks, and that no check has made anew. What fails in it
    /// may fail for want of them.
    pub fn missing_builds(&self) -> impl Iterator<Item = &PathBuf> {
        self.left_out.iter().filter(|folder| !self.root.join(folder).exists())
    }
}

pub(super) fn names_folder(contents: &[u8], folder: &Path) -> bool {
    String::from_utf8_lossy(contents).contains(&*folder.to_string_lossy())
}

/// Whether the build output at `path` is as it was at `moment`, and would work in another place.
/// What it has read is taken from `room`.
fn can_be_moved(path: &Path, root: &Path, moment: i64, room: &mut u64) -> bool {
    let Ok(metadata) = path.symlink_metadata() else { return false };
    if Stat::of(&metadata).changed > moment {
        return false;
    }
    if metadata.is_dir() {
        return entries(path).iter().all(|it| can_be_moved(it, root, moment, room));
    }
    *room = room.saturating_sub(metadata.len());
    *room > 0 && (!metadata.is_file() || fs::read(path).is_ok_and(|it| !names_folder(&it, root)))
}

fn replace(
    copy: &Path,
    path: &Path,
    version: &Version,
    contents: &Contents<'_>,
    root: &Path,
) -> io::Result<()> {
    let target = copy.join(path);
    // A write through a link could reach the user's files.
    if path.ancestors().skip(1).any(|above| copy.join(above).is_symlink()) {
        return Err(io::ErrorKind::Unsupported.into());
    }
    let is_folder = target.symlink_metadata().is_ok_and(|it| it.is_dir());
    match version {
        Version::Saved(State::Folder { .. }) if is_folder => return Ok(()),
        _ if is_folder => fs::remove_dir_all(&target)?,
        _ => _ = fs::remove_file(&target),
    }
    if !matches!(version, Version::Saved(State::Absent)) {
        target.parent().map_or(Ok(()), fs::create_dir_all)?;
    }
    match version {
        Version::Text(text) => File::create_new(&target)?.write_all(text.as_bytes()),
        Version::Saved(State::Absent) => Ok(()),
        Version::Saved(State::Folder { .. }) => fs::create_dir(&target),
        Version::Saved(State::Link(to)) => {
            symlink(dependencies::redirected(&root.join(path), to.as_ref(), root, copy), &target)
        }
        Version::Saved(State::File { digest, mode }) => {
            contents.copy(digest, &mut File::create_new(&target)?)?;
            fs::set_permissions(&target, PermissionsExt::from_mode(*mode))
        }
        Version::Saved(_) => Err(io::ErrorKind::NotFound.into()),
    }
}

impl Copier<'_> {
    fn folder(&mut self, folder: &Path) -> io::Result<()> {
        fs::create_dir(self.copy.join(folder))?;
        for entry in fs::read_dir(self.plan.root.join(folder))? {
            let path = folder.join(entry?.file_name());
            match self.plan.present.get(&path) {
                // The host's own files, or one that is newer than the scan.
                State::Absent | State::Unrecorded(Omission::Git | Omission::Special) => {}
                State::Unrecorded(why) => self.uncovered(&path, why == Omission::Cache)?,
                State::Folder { .. } => self.folder(&path)?,
                _ => self.file(&path)?,
            }
        }
        Ok(())
    }

    fn file(&mut self, path: &Path) -> io::Result<()> {
        let (source, target) = (self.plan.root.join(path), self.copy.join(path));
        match fs::read_link(&source) {
            Ok(to) => {
                symlink(dependencies::redirected(&source, &to, &self.plan.root, self.copy), target)
            }
            Err(_) => fs::copy(source, target).map(drop),
        }
    }

    fn takes_output(&self, folder: &Path) -> bool {
        let mut room = self.room.min(MAX_BUILD_BYTES);
        match self.plan.as_of {
            Some(moment) => can_be_moved(folder, &self.plan.root, moment, &mut room),
            // Earlier tests of the new code may need what was built from it.
            None => folder.ends_with("dist") || folder.ends_with("out"),
        }
    }

    fn uncovered(&mut self, path: &Path, is_cache: bool) -> io::Result<()> {
        let (source, plan) = (self.plan.root.join(path), self.plan);
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if dependencies::are_in(&source) {
            return dependencies::link(
                &source,
                &self.copy.join(path),
                &plan.root,
                self.copy,
                plan.as_of,
            );
        }
        let metadata = source.symlink_metadata()?;
        let is_tools = name.starts_with('.') && name.ends_with("cache")
            || TOOLS_OWN.contains(&&*name)
            || name.ends_with(".egg-info") && plan.as_of.is_some();
        if is_cache
            || is_tools && metadata.is_dir()
            || plan.products.contains(path)
            || is_scratch(path)
            || source.join(".git").exists()
        {
            return Ok(());
        }
        let is_build = BUILDS.contains(&&*name);
        if metadata.is_dir()
            && (is_build || REPORTS.contains(&&*name))
            && !self.takes_output(&source)
        {
            self.left_out.extend(is_build.then(|| path.to_owned()));
            return Ok(());
        }
        if plan.as_of.is_some_and(|moment| Stat::of(&metadata).changed > moment) {
            return Err(io::Error::other(format!("{} has changed", path.display())));
        }
        if metadata.is_dir() {
            fs::create_dir(self.copy.join(path))?;
            return fs::read_dir(source)?
                .try_for_each(|entry| self.uncovered(&path.join(entry?.file_name()), false));
        }
        self.room = self.room.checked_sub(metadata.len()).ok_or(io::ErrorKind::QuotaExceeded)?;
        if metadata.is_file() || metadata.is_symlink() { self.file(path) } else { Ok(()) }
    }
}

fn prelude(plan: &Plan, copy: &Path, scratch: &Path) -> String {
    // An editable install names the real folder, so the copy's packages must be found first.
    let mut imports = Vec::new();
    plan.present.for_each_file(|path, _, _| {
        if path.ends_with("pyproject.toml") || path.ends_with("setup.py") {
            let project = copy.join(path).with_file_name("");
            let layouts = ["src", "lib", "python"].map(|it| project.join(it)).into_iter();
            let sources: Vec<_> =
                layouts.filter(|it| it.is_dir() && !it.join("__init__.py").exists()).collect();
            imports.extend(if sources.is_empty() { vec![project] } else { sources });
        }
    });
    imports.dedup();
    let export =
        |name: &str, value: &Path| format!("export {name}={}\n", Command::exec(value, [""; 0]));
    let mut lines = String::from("export UV_NO_SYNC=1 PYTHONDONTWRITEBYTECODE=1\n");
    // A shared folder would leave the real project with programs built from the copy.
    lines += &export("CARGO_TARGET_DIR", &scratch.join(super::scratch::BUILDS));
    // Zig's shared cache would answer with the program that was built from the real files.
    lines += &export("ZIG_LOCAL_CACHE_DIR", &copy.with_file_name(".zig-cache"));
    lines += &export("GIT_CEILING_DIRECTORIES", scratch);
    for folder in imports {
        lines += &format!(
            "export PYTHONPATH={}${{PYTHONPATH:+:$PYTHONPATH}}\n",
            Command::exec(folder, [""; 0])
        );
    }
    lines
}
