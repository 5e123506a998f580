use serde_json::Value;

/// A tool as a model is told of it. Each engine's `tools::specs` lists its own.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ToolSpec {
    /// The name that the model calls.
    pub name: &'static str,
    /// What the model reads.
    pub description: String,
    /// The JSON Schema of the arguments.
    pub parameters: Value,
}

impl ToolSpec {
    /// Describes a tool.
    pub fn new(name: &'static str, description: impl Into<String>, parameters: Value) -> Self {
        Self { name, description: description.into(), parameters }
    }
}
