//! What the lookout adds to a harness's own shell tool.

pub use host_core::ToolSpec;
use serde_json::{Value, json};

pub(crate) const RERUN_HINT: &str =
    "To collect the full output anyway, run it again with lookout: false.";

/// One spec, for `bash`, with only what the lookout adds. See [`extend`].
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

/// Your own `shell` tool, with the lookout's sentence and arguments added.
///
/// ```
/// use lookout_core::serde_json::json;
/// use lookout_core::tools::{ToolSpec, extend};
///
/// let schema = json!({"type": "object", "properties": {"command": {"type": "string"}}});
/// let bash = extend(ToolSpec::new("bash", "Run a command.", schema));
/// assert!(bash.description.starts_with("Run a command. A lookout"));
/// assert_eq!(bash.parameters["properties"]["command"]["type"], "string");
/// assert_eq!(bash.parameters["properties"]["purpose"]["type"], "string");
/// ```
pub fn extend(mut shell: ToolSpec) -> ToolSpec {
    for added in specs() {
        shell.description = format!("{} {}", shell.description, added.description);
        let ours = shell.parameters.get_mut("properties").and_then(Value::as_object_mut);
        if let Some((ours, theirs)) = ours.zip(added.parameters["properties"].as_object()) {
            ours.extend(theirs.clone());
        }
    }
    shell
}

/// The lookout's part of a shell call's arguments.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Arguments {
    /// For [`Config::purpose`](crate::Config::purpose).
    pub purpose: Option<String>,
    /// For [`Config::enabled`](crate::Config::enabled).
    pub lookout: bool,
}

impl Arguments {
    /// Reads them from the call. A `lookout` that is present and not `true` turns it off, which is the safe side.
    pub fn from_json(arguments: &Value) -> Self {
        Self {
            purpose: arguments["purpose"].as_str().map(str::to_owned),
            lookout: matches!(arguments["lookout"], Value::Null | Value::Bool(true)),
        }
    }
}
