//! Telling which of a run's changes another run may have made. Both runs' scans see them alike.

use std::collections::HashMap;

use host_core::scan::{Change, Stat};

use super::run::Run;
use crate::DiskError;
use crate::checkpoint::CheckpointId;
use crate::checkpoint::store::layout::{Layout, Lock};
use crate::checkpoint::store::lease::Lease;
use crate::checkpoint::store::manifest::Manifest;

/// No real chain of parent processes is longer.
const MAX_ANCESTORS: usize = 100;

#[derive(Debug, Default)]
pub struct Overlap {
    /// The records as they were at the last check.
    pub records: HashMap<CheckpointId, Stat>,
    /// The run's changes since then.
    pub unchecked: Vec<Change>,
}

impl Overlap {
    /// Marks the changes that a run which was writing at the same time has recorded, or will.
    pub fn check(
        &mut self,
        layout: &Layout,
        lock: &Lock,
        own: Option<&Lease>,
        run: &mut Run,
    ) -> Result<(), DiskError> {
        let stamp = |id| Some((id, Stat::of(&layout.manifest(id).metadata().ok()?)));
        let records: HashMap<_, _> = layout.ids()?.into_iter().filter_map(stamp).collect();
        self.unchecked.retain(|change| !run.named.contains(&change.path));
        if !self.unchecked.is_empty() {
            let written = records
                .iter()
                .filter(|(id, stat)| run.id != Some(**id) && self.records.get(id) != Some(stat));
            let recorded: Vec<_> =
                written.filter_map(|(id, _)| Manifest::load(layout, *id).ok()).collect();
            let mut snapshots = Vec::new();
            for claim in layout.claims(lock)?.iter().filter(|it| !own.is_some_and(|own| own.is(it)))
            {
                let writer = claim.terms.unrecorded.as_ref().filter(|other| !other.resting);
                // A run whose command started this one is waiting for it.
                if writer.is_some_and(|other| !ancestors().any(|it| it == other.process)) {
                    snapshots.push(claim.files.tree());
                }
            }
            for change in self.unchecked.drain(..) {
                let mut theirs =
                    recorded.iter().filter_map(|other| other.entries.get(&change.path));
                let is_shared = theirs.any(|it| !it.marks.background && it.after != change.before)
                    || snapshots.iter().any(|it| {
                        it.as_ref().is_none_or(|it| it.get(&change.path) != change.after)
                    });
                if let Some(entry) = run.manifest.entries.get_mut(&change.path) {
                    entry.marks.overlapped |= is_shared;
                }
            }
        }
        self.records = records;
        Ok(())
    }
}

/// Without `/proc`, only the parent is known.
fn ancestors() -> impl Iterator<Item = u32> {
    let parent_of = |process: &u32| {
        let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
        status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().parse().ok()
    };
    let chain = std::iter::successors(Some(std::os::unix::process::parent_id()), parent_of);
    chain.take_while(|process| *process != 0).take(MAX_ANCESTORS)
}
