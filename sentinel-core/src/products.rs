//! Telling the files that checks write from those that people do.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

const MAX_PRODUCTS: usize = 20_000;
/// So many files of a kind in one folder are remembered as all files of that kind there.
const MANY: usize = 20;

/// Endings of files that tools write and people do not.
const GENERATED: &[&str] = &[
    ".lock",
    "-lock.json",
    "-lock.yaml",
    "go.sum",
    ".log",
    ".tsbuildinfo",
    ".eslintcache",
    ".coverage",
    "coverage.xml",
    "junit.xml",
    ".lcov",
    ".profraw",
    ".pyc",
    ".o",
    ".class",
    ".map",
];
/// Extensions of files that a check reads, whoever wrote them.
const SOURCE: &[&str] = &[
    "astro", "c", "cc", "cjs", "clj", "cpp", "cs", "css", "cts", "dart", "erl", "ex", "exs", "go",
    "h", "hpp", "hs", "java", "js", "jsx", "kt", "lua", "mjs", "ml", "mts", "php", "pl", "proto",
    "py", "pyi", "rb", "rs", "scala", "sh", "sql", "svelte", "swift", "toml", "ts", "tsx", "vue",
    "zig",
];

pub(crate) fn looks_generated(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    GENERATED.iter().any(|ending| name.ends_with(ending))
}

/// Whether a running program keeps it for itself.
#[cfg(all(feature = "disk", unix))]
pub(crate) fn is_scratch(path: &Path) -> bool {
    const SCRATCH: &[&str] =
        &[".DS_Store", ".pid", ".swp", ".swo", ".tmp", "-journal", "-shm", "-wal", "~"];
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    SCRATCH.iter().any(|ending| name.ends_with(ending))
}

pub(crate) fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|found| SOURCE.iter().any(|known| found == *known))
}

/// `report/*.html` for `report/index.html`; nothing for a file at the root.
pub(crate) fn kind_of(path: &Path) -> Option<PathBuf> {
    let folder = path.parent().filter(|folder| folder.file_name().is_some())?;
    Some(folder.join("*").with_extension(path.extension()?))
}

/// The files that a project's checks are known to write, by path or by [`kind_of`].
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Products(pub Arc<BTreeSet<PathBuf>>);

impl Products {
    pub fn contains(&self, path: &Path) -> bool {
        looks_generated(path)
            || self.0.contains(path)
            || kind_of(path).is_some_and(|it| self.0.contains(&it))
    }

    /// Whether `path` was taken for one.
    pub fn forget(&mut self, path: &Path) -> bool {
        let mut entries = kind_of(path).into_iter().chain([path.to_owned()]);
        entries.any(|entry| self.0.contains(&entry) && Arc::make_mut(&mut self.0).remove(&entry))
    }

    /// Source is never taken for a product: that could hide a save by the user.
    pub fn learn<'a>(&mut self, paths: impl IntoIterator<Item = &'a PathBuf>) {
        let mut by_kind: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for path in paths.into_iter().filter(|path| !is_source(path) && !self.contains(path)) {
            by_kind.entry(kind_of(path)).or_default().push(path.clone());
        }
        for (kind, paths) in by_kind {
            let entries = kind.filter(|_| paths.len() >= MANY).map_or(paths, |kind| vec![kind]);
            let products = Arc::make_mut(&mut self.0);
            while !products.is_empty() && products.len() + entries.len() > MAX_PRODUCTS {
                products.pop_first();
            }
            products.extend(entries);
        }
    }
}
