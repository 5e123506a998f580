//! What a store offers its callers.

use std::path::PathBuf;
use std::time::SystemTime;

use super::diff::{Diff, diff};
use super::record::{Recorder, record_abandoned, record_abandoned_and_parked};
use super::rewind::progress::{Meter, Progress};
use super::rewind::report::Report;
use super::rewind::{rewind, sweep};
use super::store::manifest::Manifest;
use super::{Checkpoint, CheckpointError, CheckpointId, Interrupt, Rewind, Store};

impl Store {
    /// Something to record runs with.
    pub fn recorder(&self) -> Recorder {
        Recorder::new(self.clone())
    }

    /// The checkpoints, newest first.
    pub fn list(&self) -> Result<Vec<Checkpoint>, CheckpointError> {
        self.layout.check_format()?;
        if self.layout.peek_at_claims()?.iter().any(|claim| claim.is_abandoned) {
            // On a disk that is still full, the other checkpoints are worth listing all the same.
            let _ = record_abandoned(self, &self.layout.lock(&Interrupt::default())?);
        }
        let describe = |id| match Manifest::load(&self.layout, id) {
            Ok(manifest) => Some(manifest.describe(id)),
            Err(CheckpointError::NotFound(_)) => None,
            Err(_) => Some(Checkpoint { damaged: true, ..Manifest::default().describe(id) }),
        };
        Ok(self.layout.ids()?.into_iter().rev().filter_map(describe).collect())
    }

    /// What checkpoint `id` changed, or else the newest run: at `paths`, which are as in
    /// [`Rewind::paths`]. Gives `None` if no id was named and there is no run.
    pub fn diff(
        &self,
        id: Option<CheckpointId>,
        paths: &[PathBuf],
    ) -> Result<Option<Diff>, CheckpointError> {
        if self.is_unused()? {
            return id.map_or(Ok(None), |id| Err(CheckpointError::NotFound(id)));
        }
        let lock = self.layout.lock(&Interrupt::default())?;
        sweep(self, &lock)?;
        record_abandoned(self, &lock)?;
        diff(self, &lock, id, paths)
    }

    /// Puts the files that a checkpoint changed back as they were, having saved what is there now.
    /// Gives `None` if no id was named and there is no run to rewind.
    pub fn rewind(
        &self,
        request: &Rewind,
        now: SystemTime,
    ) -> Result<Option<Report>, CheckpointError> {
        self.rewind_with_progress(request, now, |_| {})
    }

    /// Like [`rewind`](Self::rewind). `progress` is called for each file, from several threads.
    pub fn rewind_with_progress(
        &self,
        request: &Rewind,
        now: SystemTime,
        progress: impl Fn(Progress) + Sync,
    ) -> Result<Option<Report>, CheckpointError> {
        if self.is_unused()? {
            return request.id.map_or(Ok(None), |id| Err(CheckpointError::NotFound(id)));
        }
        let lock = self.layout.lock(&Interrupt::default())?;
        let attempts = sweep(self, &lock)?;
        record_abandoned_and_parked(self, &lock)?;
        rewind(self, lock, attempts, request, now, Meter(&progress))
    }

    /// Taking the lock of such a store would create it.
    fn is_unused(&self) -> Result<bool, CheckpointError> {
        let layout = &self.layout;
        Ok(layout.check_format()?.is_none()
            && layout.ids()?.is_empty()
            && layout.peek_at_claims()?.is_empty())
    }
}
