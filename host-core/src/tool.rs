use serde_json::Value;

/// A tool as a model is told of it. Each engine's `tools::specs` lists its own.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ToolSpec {
    /// The name that the model calls.
    pub name: String,
    /// What the model reads.
    pub description: String,
    /// The JSON Schema of the arguments.
    pub parameters: Value,
}

impl ToolSpec {
    /// Describes a tool.
    pub fn new(name: impl Into<String>, description: impl Into<String>, parameters: Value) -> Self {
        Self { name: name.into(), description: description.into(), parameters }
    }
}

/// A tool's result, from an engine's `tools::call`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Reply {
    /// What the model reads.
    pub text: String,
    /// The same facts, for a program; null if there are none.
    pub details: Value,
}

impl Reply {
    /// A result.
    pub fn new(text: impl Into<String>, details: Value) -> Self {
        Self { text: text.into(), details }
    }
}

/// An argument of a tool that is missing, unknown or out of range.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field}: {problem}")]
#[non_exhaustive]
pub struct ArgumentError {
    /// Its name, such as `poll.intervalMs`.
    pub field: String,
    /// What was expected.
    pub problem: String,
}

impl ArgumentError {
    /// An error about `field`.
    pub fn new(field: impl Into<String>, problem: impl Into<String>) -> Self {
        Self { field: field.into(), problem: problem.into() }
    }
}
