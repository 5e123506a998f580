//! A copy of the project in which some files are as they were, to run checks in.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use host_core::Command;
use host_core::scan::{Omission, Stat, State, Tree};
use tempfile::TempDir;

use super::dependencies;
use crate::checkpoint::{Contents, Store};
use crate::products::{Products, is_scratch};

/// For the files that no scan covers.
const MAX_UNCOVERED_BYTES: u64 = 1 << 30;
/// What a build has made is of the new code, and may name the real folder.
const OUTPUTS: [&str; 14] = [
    ".cache",
    ".nyc_output",
    "_build",
    "bin",
    "build",
    "coverage",
    "dist",
    "htmlcov",
    "log",
    "logs",
    "obj",
    "out",
    "target",
    "tmp",
];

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
    /// The folders of build output that it began without.
    left_out: Vec<PathBuf>,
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
        let root = folder.path().join(plan.root.file_name().unwrap_or("project".as_ref()));
        let mut copier =
            Copier { plan, copy: &root, room: MAX_UNCOVERED_BYTES, left_out: Vec::new() };
        copier.folder(Path::new(""))?;
        let left_out = copier.left_out;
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
        Ok(Self { root, prelude, left_out, _folder: folder })
    }

    /// Whether `output` names a folder that the copy lacks. What failed may then need what was built.
    pub fn lacks_what_is_named_in(&self, output: &str) -> bool {
        let output = output.replace(&*self.root.to_string_lossy(), "");
        let lacking = self.left_out.iter().filter(|folder| !self.root.join(folder).exists());
        lacking.filter_map(|folder| folder.file_name()?.to_str()).any(|name| {
            output
                .split(|it: char| !it.is_alphanumeric() && !"._-/".contains(it))
                .any(|word| word.contains('/') && word.split('/').any(|part| part == name))
        })
    }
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
        // Earlier tests of the new code may need what was built from it, if that can be moved.
        let is_wanted = plan.as_of.is_none() && ["dist", "out"].contains(&&*name);
        let is_tools = name.starts_with('.') && name.ends_with("cache")
            || name == "__pycache__"
            || name.ends_with(".egg-info") && plan.as_of.is_some();
        let is_made = metadata.is_dir() && (is_tools || OUTPUTS.contains(&&*name) && !is_wanted);
        if is_made && !is_tools {
            self.left_out.push(path.to_owned());
        }
        if is_cache
            || is_made
            || plan.products.contains(path)
            || is_scratch(path)
            || source.join(".git").exists()
        {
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
    lines += &export("CARGO_TARGET_DIR", &scratch.join("cargo"));
    lines += &export("GIT_CEILING_DIRECTORIES", scratch);
    for folder in imports {
        lines += &format!(
            "export PYTHONPATH={}${{PYTHONPATH:+:$PYTHONPATH}}\n",
            Command::exec(folder, [""; 0])
        );
    }
    lines
}
