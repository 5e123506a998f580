//! Pi's tools, as a monitor calls them: in the context of the call that started it.

use serde_json::Value;
use supervisor_core::monitor_core::{Query, QueryError, ToolResult};
use supervisor_core::{PolledTools, async_trait};

use crate::pi::Pi;
use crate::protocol::{Action, Polled};

const FILE_TOOLS: [&str; 4] = ["read", "grep", "find", "ls"];
/// How their errors begin for a file, or a line of one, that is not there.
const NOT_THERE: [&str; 3] = ["ENOENT:", "Path not found:", "Offset "];
const MORE_LINES: &str = " more lines in file. ";

pub struct Polls {
    pi: Pi,
    call: String,
}

impl Polls {
    pub fn new(pi: &Pi, call: &str) -> Self {
        pi.act(Action::Retain { call: call.into() });
        Self { pi: pi.clone(), call: call.into() }
    }
}

#[async_trait]
impl PolledTools for Polls {
    async fn annotations(&self, tool: &str) -> Option<Value> {
        let [annotations] =
            self.pi.ask(Action::Inspect { call: self.call.clone(), tool: tool.into() }).await?;
        Some(annotations)
    }

    async fn call(&self, query: Query<'_>) -> Result<ToolResult, QueryError> {
        let (call, tool, args) = (self.call.clone(), query.tool.to_owned(), query.args.clone());
        let monitor_id = query.monitor.map(ToString::to_string).unwrap_or_default();
        let polled: Option<Polled> =
            self.pi.ask(Action::Poll { call, monitor_id, tool, args }).await;
        let polled = polled.ok_or_else(|| {
            QueryError::Unavailable(format!("{} is no longer available", query.tool))
        })?;
        let is_of_files = FILE_TOOLS.contains(&query.tool);
        if is_of_files && polled.is_error && NOT_THERE.iter().any(|it| polled.text.starts_with(it))
        {
            return Err(QueryError::NotThere(polled.text));
        }
        // With a `limit`, `read` adds a line of its own.
        let text = match polled.text.rsplit_once("\n\n[") {
            Some((text, remark))
                if is_of_files && remark.contains(MORE_LINES) && !remark.contains('\n') =>
            {
                text
            }
            _ => &polled.text,
        };
        let mut result = ToolResult::text(text);
        result.structured = Some(polled.structured).filter(|value| !value.is_null());
        (result.is_error, result.truncated) = (polled.is_error, polled.truncated);
        Ok(result)
    }
}

impl Drop for Polls {
    fn drop(&mut self) {
        self.pi.act(Action::Release { call: self.call.clone() });
    }
}
