//! Running one monitor on a host.

use std::time::Duration;

use host_core::Command;
use serde_json::Value;

use crate::policy::is_shell;
use crate::{
    Config, Error, Grant, Host, Monitor, MonitorId, Outcome, Policy, QueryError, Refusal, Spec,
    Step, ToolResult, async_trait,
};

pub(crate) const MAX_OUTPUT_BYTES: usize = 4 * 1024 * 1024;

/// The tools that a host can run.
#[async_trait]
pub trait Tools: Send + Sync {
    /// Whether `tool` may be polled with `args`, asked once at the start. See [`Policy::decide`].
    async fn admit(&self, tool: &str, args: &Value) -> Result<Grant, Refusal>;

    /// Runs one query. Dropping the future must stop it.
    async fn call(&self, query: Query<'_>) -> Result<ToolResult, QueryError>;
}

/// One call of a tool.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Query<'a> {
    /// The tool's name.
    pub tool: &'a str,
    /// Its arguments.
    pub args: &'a Value,
    /// The monitor that asks, if it belongs to a [`Session`](crate::Session).
    pub monitor: Option<&'a MonitorId>,
}

impl<'a> Query<'a> {
    /// A call for no monitor in particular.
    pub fn new(tool: &'a str, args: &'a Value) -> Self {
        Self { tool, args, monitor: None }
    }
}

/// Polls until `spec` has an outcome.
pub async fn run(
    host: &Host,
    tools: &dyn Tools,
    spec: Spec,
    config: &Config,
) -> Result<Outcome, Error> {
    admit(tools, &spec).await?;
    let mut monitor = Monitor::new(host.now(), spec, config);
    loop {
        match monitor.step(host.now()) {
            Step::Done(outcome) => return Ok(outcome),
            Step::Wait(until) => host.clock().sleep_until(until).await,
            Step::Query { id, until } => {
                let Spec { tool, args, .. } = monitor.spec();
                if let Some(reply) = host.until(until, tools.call(Query::new(tool, args))).await {
                    monitor.answer(host.now(), id, reply);
                }
            }
        }
    }
}

pub(crate) async fn admit(tools: &dyn Tools, spec: &Spec) -> Result<Grant, Error> {
    let refused = |refusal| Error::Refused { tool: spec.tool.clone(), refusal };
    tools.admit(&spec.tool, &spec.args).await.map_err(refused)
}

/// The one tool `bash`, on a host. Its arguments are `command` and, in seconds, `timeout`.
#[derive(Clone, Debug)]
pub struct Shell {
    host: Host,
}

impl Shell {
    /// Runs commands in `host`'s shell.
    pub fn new(host: &Host) -> Self {
        Self { host: host.clone() }
    }
}

#[async_trait]
impl Tools for Shell {
    async fn admit(&self, tool: &str, args: &Value) -> Result<Grant, Refusal> {
        if is_shell(tool) {
            Policy::default().decide(tool, args, None)
        } else {
            Err(Refusal::NoSuchTool)
        }
    }

    async fn call(&self, query: Query<'_>) -> Result<ToolResult, QueryError> {
        let command = Command::shell(query.args["command"].as_str().unwrap_or_default())
            .merge_streams()
            .unlisted();
        let timeout = query.args["timeout"]
            .as_f64()
            .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let output =
            self.host.output(&command, timeout.unwrap_or(Duration::MAX), MAX_OUTPUT_BYTES).await;
        let output = output.map_err(|error| QueryError::Failed(error.to_string()))?;
        if output.timed_out {
            return Err(QueryError::TimedOut);
        }
        let mut result =
            ToolResult::shell(String::from_utf8_lossy(&output.stdout), output.exit.shell_status());
        result.truncated = output.truncated;
        Ok(result)
    }
}
