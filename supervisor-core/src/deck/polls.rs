//! The tools that a monitor polls, under the user's policy.

use std::sync::{Arc, OnceLock, Weak};

use host_core::{Command, Role, async_trait};
use monitor_core::{Annotations, Grant, Query, QueryError, Refusal, Shell, ToolResult, Tools};
use sentinel_core::Level;
use serde_json::{Value, json};

use super::core::Core;
use super::permission::WhileAllowed;
use crate::{PolledTools, Settings, Trust};

pub(super) struct Polls {
    core: Weak<Core>,
    /// The tool call that starts the monitor.
    call: String,
    /// Without them, the shell is polled.
    of_host: Option<Arc<dyn PolledTools>>,
    shell: Shell,
    /// The arguments for that, as the host's rules have approved them.
    approved: OnceLock<Value>,
}

impl Polls {
    pub fn new(core: &Arc<Core>, call: &str) -> Self {
        Self {
            core: Arc::downgrade(core),
            call: call.to_owned(),
            of_host: core.harness.polled_tools(call),
            shell: Shell::new(&core.host.with_process(WhileAllowed(Arc::downgrade(core)))),
            approved: OnceLock::new(),
        }
    }
}

#[async_trait]
impl Tools for Polls {
    async fn admit(&self, tool: &str, args: &Value) -> Result<Grant, Refusal> {
        let core = self.core.upgrade().ok_or(Refusal::NoSuchTool)?;
        if let Some(tools) = &self.of_host {
            let annotations = tools.annotations(tool).await.ok_or(Refusal::NoSuchTool)?;
            return core.decide(tool, args, &annotations).await;
        }
        let Role::Shell { command, timeout } = core.roles.of(tool, args) else {
            return Err(Refusal::Host("only the shell tool can be monitored here".into()));
        };
        let grant = core.decide(tool, args, &Value::Null).await?;
        let command = Command::shell(command);
        let instead =
            core.approve(&self.call, &command).await.map_err(|it| Refusal::Host(it.to_string()))?;
        let script = format!(
            "{} || exit\n{}",
            Command::exec("cd", [&core.folder]),
            instead.unwrap_or(command)
        );
        self.approved.get_or_init(
            || json!({"command": script, "timeout": timeout.map(|it| it.as_secs_f64())}),
        );
        Ok(grant)
    }

    async fn call(&self, query: Query<'_>) -> Result<ToolResult, QueryError> {
        if let Some(tools) = &self.of_host {
            return tools.call(query).await;
        }
        let mut query: Query<'_> = query;
        query.args = self.approved.get().unwrap_or(&Value::Null);
        self.shell.call(query).await
    }
}

impl Core {
    async fn decide(
        &self,
        tool: &str,
        args: &Value,
        annotations: &Value,
    ) -> Result<Grant, Refusal> {
        let is_trusted = self.harness.trust().await == Trust::Trusted;
        let reading = self.settings.monitor_policy(&self.folder, is_trusted);
        let (mut policy, unread) =
            reading.inspect_err(|refusal| self.notify(Level::Warning, refusal))?;
        policy.roles = self.roles.clone();

        let mut remarks = Vec::from_iter(unread.map(|error| error.to_string()));
        remarks.iter().for_each(|remark| self.notify(Level::Warning, remark));
        let file = Settings::PROJECT_TRUST_FILE;
        if !is_trusted && monitor_core::Trust::locate(&self.folder.join(file)).is_some() {
            remarks.push(format!(
                "The Allow rules in {file} count only once the user has trusted this project"
            ));
        }
        match policy.decide(tool, args, Annotations::from_json(annotations)) {
            Err(refusal @ Refusal::Unproven) if !remarks.is_empty() => {
                Err(Refusal::Host(format!("{refusal}. {}", remarks.join(". "))))
            }
            decision => decision,
        }
    }
}
