//! Scans that look at some paths only, and take the rest from the scan before.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::details::{Details, Stat};
use super::error::ScanError;
use super::events::Events;
use super::paths::PathSet;
use super::read::{KeepNothing, Keeper};
use super::scanner::Scanner;
use super::tree::Tree;

#[derive(Debug)]
pub(super) enum Shortcut {
    Files(PathSet),
    Events,
}

impl Scanner {
    /// Has the system report changes from the next walk on, for [`trust_events`](Self::trust_events).
    /// That takes a watch for each folder, and does nothing but on Linux.
    #[must_use]
    pub fn following_events(mut self) -> Self {
        self.events = Events::new();
        self
    }

    /// Has the next scan look only at `files`, given relative to the root. Other changes show in a
    /// later scan.
    pub fn focus(&mut self, files: impl IntoIterator<Item = impl AsRef<Path>>) {
        self.shortcut = Some(Shortcut::Files(path_set(files)));
    }

    /// Lets the next scan look only where the system has reported a change. It still walks if any
    /// may have been lost. A write that causes no event, as through a mapping, shows in the next walk.
    pub fn trust_events(&mut self) {
        self.shortcut = Some(Shortcut::Events);
    }

    /// Whether the latest scan has relied on events.
    pub fn went_by_events(&self) -> bool {
        self.went_by_events
    }

    /// The tree as it is now.
    pub fn scan(&mut self) -> Result<Tree, ScanError> {
        self.scan_into(&KeepNothing)
    }

    /// Like [`scan`](Self::scan); afterwards `keeper` has the contents of every file that it looked at.
    pub fn scan_into(&mut self, keeper: &dyn Keeper) -> Result<Tree, ScanError> {
        self.went_by_events = false;
        let tree = match self.shortcut.take().filter(|_| self.has_base()) {
            Some(Shortcut::Files(files)) => self.walk(Some(&files), keeper)?,
            shortcut => self.scan_everything(shortcut.is_some(), keeper)?,
        };
        self.events.take_if(|events| events.is_spent());
        self.first.get_or_insert_with(|| tree.clone());
        self.latest = Some(tree.clone());
        Ok(tree)
    }

    fn has_base(&self) -> bool {
        self.first.is_some() && !self.narrow && self.latest.as_ref().is_some_and(Tree::is_whole)
    }

    fn scan_everything(
        &mut self,
        trusts_events: bool,
        keeper: &dyn Keeper,
    ) -> Result<Tree, ScanError> {
        let reported = self.events.as_mut().and_then(Events::take).filter(|_| trusts_events);
        let by_events =
            reported.map(|paths| self.walk(Some(&path_set(paths)), keeper)).transpose()?;
        let by_events = by_events
            .filter(|tree| self.latest.as_ref().is_some_and(|it| is_whole_story(it, tree)));
        self.went_by_events = by_events.is_some();
        let tree = by_events.map_or_else(|| self.walk(None, keeper), Ok)?;
        self.events.iter_mut().for_each(Events::caught_up);
        Ok(tree)
    }
}

/// No event tells that the root was replaced, nor of the other names of a file that has changed.
fn is_whole_story(earlier: &Tree, later: &Tree) -> bool {
    let inode = |tree: &Tree| tree.root.details.stat.inode;
    let has_links =
        |details: &Option<Details>| details.as_ref().is_some_and(|it| it.stat.links > 1);
    let changes = later.changes_since(earlier);
    later.root.details.stat != Stat::default()
        && inode(earlier) == inode(later)
        && !changes.iter().any(|change| has_links(&change.old) || has_links(&change.new))
}

fn path_set(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> PathSet {
    PathSet::new(
        paths.into_iter().map(|path| path.as_ref().as_os_str().as_bytes().to_vec()).collect(),
    )
}
