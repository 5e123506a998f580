//! Where `HEAD` points.

use std::path::Path;

use super::reftable::{self, Target};
use super::repository::Repository;
use crate::scan::open::read_whole;

const MAX_REFS_BYTES: u64 = 256 << 20;
/// Git follows no longer chain of symbolic references.
const MAX_HOPS: usize = 5;

/// Where `HEAD` points in the repository around `folder`, as text that differs after a commit,
/// a reset or a change of branch. `None` outside a repository.
pub fn head(folder: &Path) -> Option<String> {
    let repository = Repository::around(folder).ok()??;
    Some(match repository.target(&repository.own, "HEAD")? {
        Target::Object(commit) => commit,
        Target::Reference(branch) => {
            format!("{branch} {}", repository.commit(&branch).unwrap_or_default())
        }
    })
}

impl Repository {
    /// The full name of the branch that is checked out.
    pub(super) fn branch(&self) -> Option<String> {
        match self.target(&self.own, "HEAD")? {
            Target::Reference(branch) => Some(branch),
            Target::Object(_) => None,
        }
    }

    fn commit(&self, branch: &str) -> Option<String> {
        let mut name = branch.to_owned();
        for _ in 0..MAX_HOPS {
            match self.target(&self.common, &name)? {
                Target::Object(commit) => return Some(commit),
                Target::Reference(next) => name = next,
            }
        }
        None
    }

    fn target(&self, git_folder: &Path, name: &str) -> Option<Target> {
        let text = |file: &str| {
            let bytes = read_whole(&git_folder.join(file), MAX_REFS_BYTES).ok()?;
            Some(String::from_utf8_lossy(&bytes).into_owned())
        };
        if let Some(tables) = text("reftable/tables.list") {
            let read = |table: &str| {
                read_whole(&git_folder.join("reftable").join(table), MAX_REFS_BYTES).ok()
            };
            return tables.lines().rev().find_map(|table| reftable::find(&read(table)?, name))?;
        }
        let packed = || {
            let id = |line: &str| Some(line.strip_suffix(name)?.strip_suffix(' ')?.to_owned());
            text("packed-refs")?.lines().find_map(id)
        };
        let value = text(name).or_else(packed)?;
        Some(match value.trim().strip_prefix("ref: ") {
            Some(reference) => Target::Reference(reference.to_owned()),
            None => Target::Object(value.trim().to_owned()),
        })
    }
}
