//! `bash`, `read` and `probe`, without an agent harness.

use host_core::Command;
use monitor_core::{
    Direct, Grant, Host, PROBE, Policy, Query, QueryError, Refusal, Shell, ToolResult, Tools,
    async_trait,
};
use serde_json::Value;
use watch_core::SelfMatch;

pub struct Local {
    shell: Shell,
    direct: Direct,
    policy: Policy,
}

impl Local {
    pub fn new(host: &Host, policy: Policy) -> Self {
        Self { shell: Shell::new(host), direct: Direct::new(host, ""), policy }
    }
}

#[async_trait]
impl Tools for Local {
    async fn admit(&self, tool: &str, args: &Value) -> Result<Grant, Refusal> {
        match tool {
            "bash" => {
                let command = Command::shell(args["command"].as_str().unwrap_or_default());
                SelfMatch::check(&command.unlisted())
                    .map_err(|it| Refusal::Host(it.to_string()))?;
            }
            "read" | PROBE => drop(self.direct.admit(tool, args).await?),
            _ => {
                return Err(Refusal::Host(
                    "on the command line, tool is probe, bash or read".into(),
                ));
            }
        }
        self.policy.decide(tool, args, None)
    }

    async fn call(&self, query: Query<'_>) -> Result<ToolResult, QueryError> {
        if query.tool == "bash" {
            self.shell.call(query).await
        } else {
            self.direct.call(query).await
        }
    }
}
