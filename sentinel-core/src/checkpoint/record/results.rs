//! Keeping the files as a run left them. A diff and a merge need them once someone has edited on.

use host_core::scan::State;

use crate::DiskError;
use crate::checkpoint::Store;
use crate::checkpoint::contents::{MAX_FILE_BYTES, MAX_TOTAL_BYTES, read_present};
use crate::checkpoint::rewind::files::Root;
use crate::checkpoint::store::layout::Lock;
use crate::checkpoint::store::manifest::Manifest;
use crate::checkpoint::store::pack::{Catalog, PackWriter};
use crate::project::At;

/// Saves those that have no copy yet, the smallest first. The next snapshot would save them too.
pub fn keep_results(
    store: &Store,
    lock: &Lock,
    catalog: &mut Catalog,
    run: &Manifest,
) -> Result<(), DiskError> {
    let mut wanted = Vec::new();
    for (path, entry) in &run.entries {
        if let (State::File { digest, .. }, Some(new)) = (&entry.after, &entry.new)
            && new.stat.size <= MAX_FILE_BYTES
            && !matches!(entry.before, State::Unrecorded(_))
            && !catalog.has(digest)
        {
            wanted.push((new.stat.size, path, digest));
        }
    }
    wanted.sort();

    let root = Root::open(store.project.root()).at(store.project.root())?;
    let files = root.files();
    let pack = PackWriter::new(&store.layout, lock);
    let mut room = MAX_TOTAL_BYTES;
    for (size, path, digest) in wanted {
        let Some(rest) = room.checked_sub(size) else { break };
        room = rest;
        if let Ok(bytes) = read_present(&files, path, digest) {
            pack.add(digest, &bytes).at(&store.layout.scratch)?;
        }
    }
    pack.finish(catalog, lock)
}
