//! Recording a run that was killed, or could not be saved, from what its lease holds.

use std::time::Duration;

use host_core::scan::{ScanError, Tree};

use super::run::{Author, Run, scan_or_narrow};
use crate::checkpoint::store::layout::Lock;
use crate::checkpoint::store::lease::{Claim, Unrecorded};
use crate::checkpoint::store::manifest::{Manifest, since_epoch};
use crate::checkpoint::store::pack::Catalog;
use crate::checkpoint::{CheckpointError, Store};

/// Must come before anything else writes to the project or takes an id.
pub fn record_abandoned(store: &Store, lock: &Lock) -> Result<(), CheckpointError> {
    record_if(store, lock, |claim| claim.is_abandoned)
}

/// The same for a rewind, which cannot wait for an interrupted agent's next hook. That session goes
/// on under a new checkpoint.
pub fn record_abandoned_and_parked(store: &Store, lock: &Lock) -> Result<(), CheckpointError> {
    let is_parked =
        |claim: &Claim| claim.terms.parked.is_some() && claim.terms.unrecorded.is_some();
    record_if(store, lock, |claim| claim.is_abandoned || is_parked(claim))
}

fn record_if(
    store: &Store,
    lock: &Lock,
    is_over: impl Fn(&Claim) -> bool,
) -> Result<(), CheckpointError> {
    for claim in store.layout.claims(lock)?.iter().filter(|claim| is_over(claim)) {
        if let Some(unrecorded) = &claim.terms.unrecorded {
            reconstruct(store, claim, unrecorded)?.save(store, lock, &mut Catalog::default())?;
        }
        claim.files.remove()?;
    }
    Ok(())
}

fn reconstruct(
    store: &Store,
    claim: &Claim,
    unrecorded: &Unrecorded,
) -> Result<Run, CheckpointError> {
    let saved =
        claim.checkpoint().and_then(|id| Some((id, Manifest::load(&store.layout, id).ok()?)));
    let mut run = match saved {
        Some((id, manifest)) => Run::new(Some(id), manifest),
        None => Run::new(
            None,
            Manifest {
                at: unrecorded.at_seconds.map_or(since_epoch(claim.renewed), Duration::from_secs),
                began: unrecorded.began,
                label: unrecorded.label.clone(),
                session: unrecorded.session.clone(),
                head: unrecorded.head.clone(),
                ..Manifest::default()
            },
        ),
    };
    let (root, snapshot) = (store.project.root(), claim.files.tree());
    if !unrecorded.resting {
        let scans =
            snapshot.as_ref().map(|it| scan_again(store, it).map(|now| (it, now))).transpose()?;
        if let Some((snapshot, now)) = &scans {
            run.mark = snapshot.started();
            run.advance(root, (snapshot, now), |_| Author::Unwatched);
        }
        if !scans.is_some_and(|(snapshot, now)| snapshot.is_whole() && now.is_whole()) {
            run.mark_incomplete();
        }
    }
    let survey = claim.files.census().get().map(|it| store.scanner().survey(it)).transpose()?;
    run.conclude(root, &survey.unwrap_or_default(), snapshot.as_ref());
    Ok(run)
}

fn scan_again(store: &Store, snapshot: &Tree) -> Result<Tree, ScanError> {
    scan_or_narrow(&mut store.scanner().resumed(snapshot.clone()))
}
