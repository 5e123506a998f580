//! `bash` and `read`, without an agent harness.

use std::fs::File;
use std::io::{self, Read};

use monitor_core::{
    Grant, Host, Policy, Query, QueryError, Refusal, Shell, ToolResult, Tools, async_trait,
};
use serde_json::Value;
use text_core::decode;

const MAX_FILE_BYTES: usize = 4 * 1024 * 1024;

pub struct Local {
    shell: Shell,
    policy: Policy,
}

impl Local {
    pub fn new(host: &Host, policy: Policy) -> Self {
        Self { shell: Shell::new(host), policy }
    }
}

#[async_trait]
impl Tools for Local {
    async fn admit(&self, tool: &str, args: &Value) -> Result<Grant, Refusal> {
        match tool {
            "read" if args["path"].as_str().is_none_or(str::is_empty) => {
                Err(Refusal::Host("args.path is required".into()))
            }
            "read" | "bash" => self.policy.decide(tool, args, None),
            _ => Err(Refusal::Host("on the command line, tool is bash or read".into())),
        }
    }

    async fn call(&self, query: Query<'_>) -> Result<ToolResult, QueryError> {
        if query.tool == "bash" {
            return self.shell.call(query).await;
        }
        let path = query.args["path"].as_str().unwrap_or_default();
        read(path, query.args).map_err(|error| QueryError::Failed(format!("{path}: {error}")))
    }
}

/// The file, or its `limit` lines from line `offset`.
fn read(path: &str, args: &Value) -> io::Result<ToolResult> {
    // Opening a named pipe would outlast every deadline.
    if !std::fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a file"));
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    let text = decode(&bytes).unwrap_or_else(|| String::from_utf8_lossy(&bytes).into_owned());
    let number = |name: &str| args[name].as_u64().and_then(|number| usize::try_from(number).ok());
    let lines = text.split_inclusive('\n').skip(number("offset").unwrap_or(1).saturating_sub(1));
    let mut result =
        ToolResult::text(lines.take(number("limit").unwrap_or(usize::MAX)).collect::<String>());
    result.truncated = bytes.len() > MAX_FILE_BYTES;
    Ok(result)
}
