//! Which files a shell command changed, by scanning the tree before and after it.

use std::collections::HashMap;
use std::path::Path;

use host_core::scan::{Limits, Scanner, Tree};

use crate::Event;

const MAX_FILES: u64 = 20_000;
const MAX_BYTES: u64 = 200 << 20;
/// A larger file counts by its metadata, and is not read.
const MAX_FILE_BYTES: u64 = 8 << 20;
const MAX_OPEN_CALLS: usize = 16;

/// Resolves the unknown mutations of one project. Its scans block.
///
/// On a tree of over 20,000 files or 200 MiB it gives up for good, and mutations stay unknown.
#[derive(Debug)]
pub struct ChangeTracker {
    scanner: Option<Scanner>,
    before: HashMap<String, Tree>,
}

impl ChangeTracker {
    /// For the project at `root`.
    pub fn new(root: &Path) -> Self {
        let mut limits = Limits::default();
        (limits.max_files, limits.max_bytes) = (MAX_FILES, MAX_BYTES);
        // Folders and large files cost time too.
        (limits.max_file_bytes, limits.max_listed) = (MAX_FILE_BYTES, 2 * MAX_FILES);
        Self {
            scanner: Some(Scanner::new(root).limits(limits).avoid(".pi")),
            before: HashMap::new(),
        }
    }

    /// Scans before the call `id` runs.
    pub fn before(&mut self, id: &str) {
        // Calls that were blocked never come back for theirs.
        if self.before.len() == MAX_OPEN_CALLS {
            self.before.clear();
        }
        let tree = self.scan();
        self.before.extend(tree.map(|tree| (id.to_owned(), tree)));
    }

    /// Scans after it, and gives the event to record after its result.
    pub fn after(&mut self, id: &str) -> Option<Event> {
        let before = self.before.remove(id)?;
        let files = self
            .scan()?
            .changed_files(&before)
            .iter()
            .map(|path| path.to_string_lossy().into_owned())
            .collect();
        Some(Event::Changed { id: id.to_owned(), files })
    }

    fn scan(&mut self) -> Option<Tree> {
        let tree = self.scanner.as_mut()?.scan().ok();
        if tree.is_none() {
            self.scanner = None;
        }
        tree
    }
}
