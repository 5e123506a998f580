//! What the lookout adds to a harness's own shell tool.

use host_core::ToolSpec;
use serde_json::{Value, json};

pub(crate) const RERUN_HINT: &str =
    "To collect the full output anyway, run it again with lookout: false.";

/// One spec, for `bash`: append its description to your shell tool's, and add its properties.
pub fn specs() -> Vec<ToolSpec> {
    let properties = json!({
        "purpose": {
            "type": "string",
            "description": "For slow commands: what the run should achieve, and whether you need every failure",
        },
        "lookout": { "type": "boolean", "description": "false: never stop this command early" },
    });
    let description =
        "A lookout stops a command whose output shows that it is stuck, and returns the evidence.";
    vec![ToolSpec::new("bash", description, json!({ "type": "object", "properties": properties }))]
}

/// The lookout's part of a shell call's arguments.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Arguments {
    /// For [`Config::purpose`](crate::Config::purpose).
    pub purpose: Option<String>,
    /// Whether to supervise the command.
    pub lookout: bool,
}

impl Arguments {
    /// Reads them from the call. A `lookout` that is present and not `true` turns it off, which is the safe side.
    pub fn parse(arguments: &Value) -> Self {
        Self {
            purpose: arguments["purpose"].as_str().map(str::to_owned),
            lookout: matches!(arguments["lookout"], Value::Null | Value::Bool(true)),
        }
    }
}
