//! What is on disk: the records of checkpoints, the saved contents, and the claims of open runs.

pub(super) mod collect;
pub(super) mod layout;
pub(super) mod lazy;
pub(super) mod lease;
pub(super) mod manifest;
pub(super) mod manifest_format;
pub(super) mod pack;
mod soundness;

use std::path::Path;

use host_core::scan::{Scanner, Tree};

use super::Config;
use crate::Project;
use crate::products::is_source;
use layout::Layout;

/// One project's checkpoints.
#[derive(Clone, Debug)]
pub struct Store {
    pub(super) project: Project,
    pub(super) config: Config,
    pub(super) layout: Layout,
}

impl Store {
    /// The store of `project`. Nothing is written until there is something to keep.
    pub fn new(project: Project, config: Config) -> Self {
        Self { layout: Layout::new(&project), project, config }
    }

    /// Its project.
    pub fn project(&self) -> &Project {
        &self.project
    }

    /// Whether the project is the home folder or holds it.
    pub(super) fn is_too_wide(&self) -> bool {
        let (root, home) = (self.project.root(), self.config.home.as_ref());
        let home = home.and_then(|home| home.canonicalize().ok());
        root.parent().is_none() || home.is_some_and(|home| home.starts_with(root))
    }

    pub(super) fn scanner(&self) -> Scanner {
        let scanner = Scanner::new(self.project.root()).limits(self.config.limits.clone());
        let host_files = self.config.host_files.iter().map(|path| self.project.locate(path));
        let avoided = host_files.chain(self.project.state_inside().map(Path::to_owned));
        avoided.filter(|path| path.is_relative()).fold(scanner.in_part(is_source), Scanner::avoid)
    }

    /// A scanner that need not read the files which an earlier process has.
    pub(super) fn primed_scanner(&self) -> Scanner {
        let cached = std::fs::read(self.layout.tree()).ok().and_then(|bytes| Tree::decode(&bytes));
        cached.into_iter().fold(self.scanner(), Scanner::primed)
    }
}
