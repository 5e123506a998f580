//! Pi's tools, as a monitor calls them.

use std::path::PathBuf;

use host_core::async_trait;
use monitor_core::{
    Annotations, Grant, Query, QueryError, Refusal, ToolResult, Tools, Trust, tools,
};
use serde_json::Value;

use super::settings::{PROJECT_TRUST_FILE, policy_from_env};
use crate::context::Context;
use crate::errands::Errands;
use crate::protocol::{Action, Level, from_json, wire};

wire! {
    /// `call` is the id of the `monitor_start` call, whose context runs the polls.
    #[serde(tag = "type")]
    pub enum MonitorAction {
        /// The reply is a `Callable`, or null.
        Inspect { call: String, tool: String },
        /// The reply is a `Polled`, or null if the tool is gone.
        Poll { call: String, monitor_id: String, tool: String, args: Value },
        Release { call: String },
    }

    pub struct Callable {
        pub annotations: Value,
        /// Whether the user has said that they trust the project.
        pub consent: bool,
    }

    pub struct Polled {
        pub text: String,
        pub structured: Value,
        pub is_error: bool,
        pub truncated: bool,
    }
}

pub struct PiTools {
    pub call: String,
    pub project: PathBuf,
    pub errands: Errands,
}

impl PiTools {
    async fn ask(&self, action: MonitorAction) -> Value {
        self.errands.ask(Context::for_engine(tools::NOTICE_KIND, action)).await
    }
}

#[async_trait]
impl Tools for PiTools {
    async fn admit(&self, tool: &str, args: &Value) -> Result<Grant, Refusal> {
        let callable =
            self.ask(MonitorAction::Inspect { call: self.call.clone(), tool: tool.into() }).await;
        let Callable { annotations, consent } = from_json(callable).ok_or(Refusal::NoSuchTool)?;
        let project = self.project.clone();
        let reading = tokio::task::spawn_blocking(move || policy_from_env(&project, consent)).await;
        let warn = |text: String| {
            self.errands.tell(Action::Notify { level: Level::Warning, text: text.clone() });
            text
        };
        let (policy, unread) = reading
            .map_err(|error| Refusal::Host(error.to_string()))?
            .map_err(|broken| Refusal::Host(warn(broken.to_string())))?;

        let mut remarks = Vec::from_iter(unread.map(|error| warn(error.to_string())));
        if !consent && Trust::locate(&self.project.join(PROJECT_TRUST_FILE)).is_some() {
            remarks.push(format!(
"The Allow rules in {PROJECT_TRUST_FILE} count only once the user has trusted this project with /trust"
));
        }
        match policy.decide(tool, args, Annotations::from_json(&annotations)) {
            Err(refusal @ Refusal::Unproven) if !remarks.is_empty() => {
                Err(Refusal::Host(format!("{refusal}. {}", remarks.join(". "))))
            }
            decision => decision,
        }
    }

    async fn call(&self, query: Query<'_>) -> Result<ToolResult, QueryError> {
        let (call, tool, args) = (self.call.clone(), query.tool.to_owned(), query.args.clone());
        let monitor_id = query.monitor.map(ToString::to_string).unwrap_or_default();
        let polled: Option<Polled> =
            from_json(self.ask(MonitorAction::Poll { call, monitor_id, tool, args }).await);
        let polled = polled.ok_or_else(|| {
            QueryError::Unavailable(format!("{} is no longer available", query.tool))
        })?;
        let mut result = ToolResult::text(polled.text);
        result.structured = Some(polled.structured).filter(|value| !value.is_null());
        (result.is_error, result.truncated) = (polled.is_error, polled.truncated);
        Ok(result)
    }
}

impl Drop for PiTools {
    fn drop(&mut self) {
        self.errands.tell(Context::for_engine(
            tools::NOTICE_KIND,
            MonitorAction::Release { call: self.call.clone() },
        ));
    }
}

#[test]
fn typescript_is_current() {
    crate::typescript::check("monitor-protocol.ts", declarations());
}
