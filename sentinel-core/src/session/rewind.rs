//! Rewinding in the middle of a session.

use super::Session;
use crate::checkpoint::{Checkpoint, CheckpointError, Report, Rewind};
use crate::tools::{self, RewindCall};
use crate::{Disk, Moment};

impl Session<Disk> {
    /// All of the project's checkpoints, newest first.
    pub async fn checkpoints(&self) -> Result<Vec<Checkpoint>, CheckpointError> {
        self.workspace.checkpoints().await
    }

    /// Rewinds for the user. If the run is still open, what it does next gets a new checkpoint.
    pub async fn rewind(&self, request: Rewind) -> Result<Option<Report>, CheckpointError> {
        let turn = self.scan_turn().await;
        let writing = self.state().spans.is_open();
        if writing {
            self.catch_up(&turn).await;
        }
        let report = self.workspace.rewind(request, self.host.clock().wall()).await;
        if writing {
            self.scan(&turn, Moment::Before { file: None }).await;
        }
        let report = report?;
        if let Some(report) = report.as_ref().filter(|report| report.undo.is_some()) {
            let paths = report.restored.iter().chain(&report.deleted).collect();
            self.state().repair.taken_back(&paths, report.is_complete());
            self.set_standing(
                if self.is_owed() { tools::NOT_YET } else { tools::NOT_RUN }.to_owned(),
            );
        }
        Ok(report)
    }

    /// Answers the agent's `sentinel_rewind`, which cannot force and sees only this session's
    /// checkpoints. `running` names the background processes that could write again.
    pub(crate) async fn rewind_tool(
        &self,
        call: RewindCall,
        running: &[String],
    ) -> Result<String, CheckpointError> {
        let session = Some(self.workspace.session().to_owned());
        let RewindCall::Restore(id) = call else {
            let mut own = self.checkpoints().await?;
            own.retain(|checkpoint| checkpoint.session == session);
            return Ok(tools::checkpoint_list(&own, self.host.clock().wall()));
        };
        let id = id.map(|id| id.parse()).transpose()?;
        let report = self.rewind(Rewind { id, session, ..Rewind::default() }).await?;
        self.note_changes(
            report.iter().flat_map(|it| it.restored.iter().chain(&it.deleted)).collect(),
        );
        Ok(tools::rewound(report.as_ref(), running))
    }
}
