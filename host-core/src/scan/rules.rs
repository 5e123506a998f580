//! What a scan leaves out, and the sets of paths that it covers regardless.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::git::Repository;
use super::read::read_text;

/// In rising order of precedence.
pub(super) const IGNORE_FILES: [&str; 2] = [".gitignore", ".ignore"];

/// Folders that tools fill and can fill again.
const DEPENDENCY_FOLDERS: &[&str] = &[
    ".dart_tool",
    ".gradle",
    ".hypothesis",
    ".mypy_cache",
    ".next",
    ".nox",
    ".nuxt",
    ".parcel-cache",
    ".pnpm-store",
    ".pytest_cache",
    ".ruff_cache",
    ".svelte-kit",
    ".terraform",
    ".tox",
    ".turbo",
    ".venv",
    "__pycache__",
    "bower_components",
    "node_modules",
];

/// Files that mark such a folder whatever its name, as in Cargo's `target` and Python's `venv`.
pub(super) const DEPENDENCY_MARKERS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

pub(super) fn is_dependency_folder(name: &[u8]) -> bool {
    DEPENDENCY_FOLDERS.iter().any(|folder| folder.as_bytes() == name)
}

/// The ignore rules of a folder and those above it. Cheap to clone.
#[derive(Clone, Debug, Default)]
pub(super) struct Rules(Option<Arc<(Gitignore, Rules)>>);

impl Rules {
    /// The rules that `repository` has for `root` from outside it. If they ignore the root itself,
    /// as a repository of dotfiles does, they were not written for this project and do not count.
    pub fn above(root: &Path, repository: &Repository) -> Self {
        let mut rules = Self::of_repository(repository);
        let mut folder = repository.top.clone();
        for name in root.strip_prefix(&repository.top).unwrap_or(Path::new("")) {
            rules = rules.with(&folder, IGNORE_FILES.map(|file| folder.join(file)));
            folder.push(name);
            if rules.ignore(&folder, true) {
                return Self::default();
            }
        }
        rules
    }

    pub fn of_repository(repository: &Repository) -> Self {
        Self::default().with(&repository.top, [repository.exclude_file()])
    }

    /// These rules, overridden by those in `files`, which are relative to `folder`.
    pub fn with(&self, folder: &Path, files: impl IntoIterator<Item = PathBuf>) -> Self {
        let mut texts = files.into_iter().filter_map(|file| read_text(&file)).peekable();
        if texts.peek().is_none() {
            return self.clone();
        }
        let mut builder = GitignoreBuilder::new(folder);
        for text in texts {
            for line in text.trim_start_matches('\u{feff}').lines() {
                // Git passes over a malformed pattern too.
                let _ = builder.add_line(None, line);
            }
        }
        match builder.build() {
            Ok(own) if !own.is_empty() => Self(Some(Arc::new((own, self.clone())))),
            _ => self.clone(),
        }
    }

    pub fn ignore(&self, path: &Path, is_folder: bool) -> bool {
        let mut rules = self;
        while let Some((own, outer)) = rules.0.as_deref() {
            let verdict = own.matched(path, is_folder);
            if !verdict.is_none() {
                return verdict.is_ignore();
            }
            rules = outer;
        }
        false
    }
}

/// Relative paths, sorted as bytes.
#[derive(Debug, Default)]
pub(super) struct PathSet(Vec<Vec<u8>>);

impl PathSet {
    pub fn new(mut paths: Vec<Vec<u8>>) -> Self {
        paths.sort();
        Self(paths)
    }

    pub fn insert(&mut self, path: &[u8]) {
        if let Err(index) = self.search(path) {
            self.0.insert(index, path.to_vec());
        }
    }

    pub fn contains(&self, path: &[u8]) -> bool {
        self.search(path).is_ok()
    }

    /// The names directly inside `folder` that are, or lead to, a member; some more than once.
    pub fn names_in(&self, folder: &[u8]) -> impl Iterator<Item = &[u8]> {
        let prefix = if folder.is_empty() { Vec::new() } else { [folder, b"/"].concat() };
        let (Ok(start) | Err(start)) = self.search(&prefix);
        self.0[start..]
            .iter()
            .map_while(move |path| path.strip_prefix(&prefix[..]))
            .filter_map(|rest| rest.split(|byte| *byte == b'/').next())
            .filter(|name| !matches!(*name, b"" | b"." | b".."))
    }

    fn search(&self, path: &[u8]) -> Result<usize, usize> {
        self.0.binary_search_by(|member| member[..].cmp(path))
    }
}
