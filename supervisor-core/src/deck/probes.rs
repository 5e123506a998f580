//! A probe may do for the agent what a command of its own may do.

use std::path::Path;

use host_core::{FilePart, Http, HttpError, ProbeError, Probes, Request, Response, async_trait};
use watch_core::Probe;

use super::core::Core;
use super::permission::{CLOSED, WhileAllowed};

impl Core {
    /// No shell is there to do it.
    pub fn expand_home(&self, probe: &mut Probe) {
        if let (Probe::File(path), Some(home)) = (probe, self.settings.home())
            && let Ok(rest) = path.strip_prefix("~")
        {
            *path = home.join(rest);
        }
    }

    /// Whether the state of the agent's tools allows `probe` now. It asks no rule, and no user.
    pub async fn may_probe(&self, probe: &Probe, with_content: bool) -> Result<(), String> {
        match probe {
            Probe::File(_) => self.may_look_at_files(with_content).await,
            _ => self.refusal_of_commands().await.map_or(Ok(()), Err),
        }
    }

    /// An agent that has no shell, but reads files, may still learn whether one exists.
    async fn may_look_at_files(&self, with_content: bool) -> Result<(), String> {
        match self.refusal_of_commands().await {
            Some(refusal) if with_content || !self.harness.has_local_tool("read").await => {
                Err(refusal)
            }
            _ => Ok(()),
        }
    }

    /// Puts a command that would do the same to the host's rules, on behalf of the tool call `call`.
    pub async fn approve_probe(
        &self,
        call: &str,
        probe: &Probe,
        with_content: bool,
    ) -> Result<(), String> {
        if self.harness.withholds_shell().await.is_some() {
            return self.may_probe(probe, with_content).await;
        }
        let script = probe.as_command(with_content).to_string();
        if self.harness.approve(call, script.clone()).await? == script {
            return Ok(());
        }
        Err(format!(
            "the rules for commands change how `{script}` is run, which a probe cannot follow; poll \
             such a command instead"
        ))
    }
}

#[async_trait]
impl Http for WhileAllowed {
    async fn send(&self, request: Request) -> Result<Response, HttpError> {
        let core = self.0.upgrade().ok_or_else(|| HttpError::Refused(CLOSED.into()))?;
        match core.refusal_of_commands().await {
            Some(refusal) => Err(HttpError::Refused(refusal)),
            None => core.host.probes().send(request).await,
        }
    }
}

#[async_trait]
impl Probes for WhileAllowed {
    async fn connect(&self, host: &str, port: u16) -> Result<(), ProbeError> {
        let core = self.0.upgrade().ok_or_else(|| ProbeError::Refused(CLOSED.into()))?;
        match core.refusal_of_commands().await {
            Some(refusal) => Err(ProbeError::Refused(refusal)),
            None => core.host.probes().connect(host, port).await,
        }
    }

    async fn read(&self, path: &Path, from: u64, max_bytes: usize) -> Result<FilePart, ProbeError> {
        let core = self.0.upgrade().ok_or_else(|| ProbeError::Refused(CLOSED.into()))?;
        core.may_look_at_files(max_bytes > 0).await.map_err(ProbeError::Refused)?;
        core.host.probes().read(path, from, max_bytes).await
    }
}
