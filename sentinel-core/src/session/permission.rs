//! Letting the harness decide whether checks may run.

use std::sync::Arc;

use host_core::async_trait;

use super::Session;
use crate::{Check, Workspace};

/// A check runs code that the agent can edit. A harness that keeps the agent from running commands
/// decides here whether checks may.
#[async_trait]
pub trait Permission: Send + Sync {
    /// Gives the reason if `checks` may not run now. It may take its time, as for a question to
    /// the user: no check's time limit has begun.
    async fn may_run(&self, checks: &[Check]) -> Result<(), String>;
}

impl<W: Workspace> Session<W> {
    /// From now on, checks run only with `permission`. A refusal is never a pass.
    pub fn require(&self, permission: impl Permission + 'static) {
        self.state().permission = Some(Arc::new(permission));
    }

    pub(super) async fn may_run(&self, checks: &[Check]) -> Result<(), String> {
        let Some(permission) = self.state().permission.clone() else { return Ok(()) };
        permission.may_run(checks).await
    }
}
