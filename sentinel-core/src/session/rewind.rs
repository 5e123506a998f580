//! Rewinding in the middle of a session.

use std::path::PathBuf;

use blocking::unblock;

use super::Session;
use crate::checkpoint::{Checkpoint, CheckpointError, CheckpointId, Diff, Report, Rewind};
use crate::ledger::Ledger;
use crate::tools::{self, RewindCall};

impl<W: ?Sized> Session<W> {
    /// All of the project's checkpoints, newest first. Only a [`Disk`](crate::Disk) has any.
    pub async fn checkpoints(&self) -> Result<Vec<Checkpoint>, CheckpointError> {
        let Some(disk) = self.worker.workspace.disk() else { return Ok(Vec::new()) };
        disk.checkpoints().await
    }

    /// What a run changed; see [`Store::diff`](crate::checkpoint::Store::diff).
    pub async fn diff(
        &self,
        id: Option<CheckpointId>,
        paths: Vec<PathBuf>,
    ) -> Result<Option<Diff>, CheckpointError> {
        let Some(disk) = self.worker.workspace.disk() else { return Ok(None) };
        let store = disk.store().clone();
        unblock(move || store.diff(id, &paths)).await
    }

    /// Rewinds for the user. If the run is still open, what it does next gets a new checkpoint.
    pub async fn rewind(&self, request: Rewind) -> Result<Option<Report>, CheckpointError> {
        self.rewind_for(request, false).await
    }

    async fn rewind_for(
        &self,
        request: Rewind,
        by_agent: bool,
    ) -> Result<Option<Report>, CheckpointError> {
        let Some(disk) = self.worker.workspace.disk() else { return Ok(None) };
        let mut result = Ok(None);
        let rewind = async {
            result = disk.rewind(request, self.worker.host.clock().wall()).await;
            if let Ok(Some(report @ Report { undo: Some(_), .. })) = &result {
                let paths = report.restored.iter().chain(&report.deleted).collect();
                self.worker.update(|ledger| ledger.rewound(paths, by_agent, report.to_string()));
            }
        };
        self.worker.ask_holding(Ledger::rewind, rewind, |_| std::future::ready(true)).await;
        result
    }

    /// Answers the agent's `sentinel_rewind`, which cannot force and sees only this session's
    /// checkpoints. `running` names the background processes that could write again.
    pub(crate) async fn rewind_tool(
        &self,
        call: RewindCall,
        running: &[String],
    ) -> Result<String, CheckpointError> {
        let session = self.worker.workspace.disk().map(|disk| disk.session().to_owned());
        let RewindCall::Restore(id) = call else {
            let mut own = self.checkpoints().await?;
            own.retain(|checkpoint| checkpoint.session == session);
            return Ok(tools::checkpoint_list(&own, self.worker.host.clock().wall()));
        };
        let id = id.map(|id| id.parse()).transpose()?;
        let report = self.rewind_for(Rewind { id, session, ..Rewind::default() }, true).await?;
        Ok(tools::rewound(report.as_ref(), running))
    }
}
