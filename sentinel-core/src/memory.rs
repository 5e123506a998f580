//! What is remembered about a project between sessions: the failures that the user has accepted,
//! and the files that its checks write.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{CheckResult, CheckStatus, Fingerprint};

const VERSION: u32 = 1;
const MAX_PRODUCTS: usize = 2000;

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

pub(crate) fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|found| SOURCE.iter().any(|known| found == *known))
}

/// The failures that the user has accepted, by check.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Known(BTreeMap<String, Vec<Fingerprint>>);

impl Known {
    /// The sorted fingerprints that are accepted for the check called `name`.
    pub fn of(&self, name: &str) -> &[Fingerprint] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }

    /// The names of the checks that have any.
    pub fn checks(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// Accepts the failures of `result`, if its output could be split into any.
    pub fn accept(&mut self, result: &CheckResult) {
        if let Some(failures) = result.failures() {
            self.0.insert(result.check.name.clone(), failures.fingerprints.clone());
        }
    }

    /// Forgets the failures that `result` shows to be fixed.
    pub fn forget_fixed(&mut self, result: &CheckResult) {
        let name = &result.check.name;
        if result.status == CheckStatus::Passed {
            self.0.remove(name);
        } else if let Some(failures) = result.failures() {
            let remaining = common(self.of(name), &failures.fingerprints);
            // If none shows, the tests may not have run at all, as after a syntax error.
            if !remaining.is_empty() {
                self.0.insert(name.clone(), remaining);
            }
        }
    }
}

/// What two sorted lists share, counting repeats.
pub(crate) fn common(mut left: &[Fingerprint], right: &[Fingerprint]) -> Vec<Fingerprint> {
    let mut shared = Vec::new();
    for fingerprint in right {
        left = &left[left.partition_point(|it| it < fingerprint)..];
        if left.first() == Some(fingerprint) {
            shared.extend(left.split_off_first());
        }
    }
    shared
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Memory {
    pub known: Known,
    products: BTreeSet<PathBuf>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    known: BTreeMap<String, Vec<String>>,
    products: Vec<String>,
}

impl Memory {
    /// Text that is damaged or of another version accepts nothing, so every failure counts.
    pub fn decode(text: &str) -> Self {
        let stored = serde_json::from_str(text).ok().filter(|it: &Stored| it.version == VERSION);
        let Some(stored) = stored else { return Self::default() };
        let parse = |list: Vec<String>| {
            let numbers = list.iter().filter_map(|hex| u128::from_str_radix(hex, 16).ok());
            let mut fingerprints: Vec<_> = numbers.map(Fingerprint).collect();
            fingerprints.sort();
            fingerprints
        };
        Self {
            known: Known(
                stored.known.into_iter().map(|(name, list)| (name, parse(list))).collect(),
            ),
            products: stored.products.into_iter().map(PathBuf::from).collect(),
        }
    }

    pub fn encode(&self) -> String {
        let hex = |list: &[Fingerprint]| list.iter().map(Fingerprint::to_string).collect();
        let stored = Stored {
            version: VERSION,
            known: self.known.0.iter().map(|(name, list)| (name.clone(), hex(list))).collect(),
            products: self
                .products
                .iter()
                .filter_map(|it| it.to_str().map(str::to_owned))
                .collect(),
        };
        serde_json::to_string(&stored).unwrap_or_default()
    }

    /// Whether a check writes `path`.
    pub fn is_product(&self, path: &Path) -> bool {
        looks_generated(path) || self.products.contains(path)
    }

    /// Whether `path` was taken for one.
    pub fn forget_product(&mut self, path: &Path) -> bool {
        self.products.remove(path)
    }

    /// Source is never taken for a product: that could hide a save by the user.
    pub fn learn_product(&mut self, path: &Path) {
        if !is_source(path) && !looks_generated(path) {
            if self.products.len() >= MAX_PRODUCTS {
                self.products.pop_first();
            }
            self.products.insert(path.to_owned());
        }
    }
}
