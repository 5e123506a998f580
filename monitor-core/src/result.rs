//! A tool's result, and finding its text and its fields.

use serde_json::{Value, json};
use text_core::readable;
use text_core::tools::{self, Role};
use watch_core::{JsonReader, Sighting};

const MCP_RESULT_KEYS: [&str; 4] = ["content", "structuredContent", "isError", "_meta"];
const STRUCTURED_HEADING: &str = "structuredContent:";
/// What Pi's shell tool says for exit status 1 and no output.
const SILENT_FAILURE: &str = "(no output)\n\nCommand exited with code 1";

/// What a tool returned.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ToolResult {
    /// Its text.
    pub text: String,
    /// Its structured content. That of a shell (`output`, `exit_code`) and a whole MCP result are
    /// recognised and opened.
    pub structured: Option<Value>,
    /// Whether the tool reported a failure.
    pub is_error: bool,
    /// Whether the host cut the text short.
    pub truncated: bool,
    pub(crate) is_of_shell: bool,
    pub(crate) sighting: Option<Sighting>,
}

/// Why a query gave nothing to judge.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum QueryError {
    /// The tool failed.
    #[error("{0}")]
    Failed(String),
    /// What it looks at is not there yet. This is a miss, and no failure.
    #[error("{0}")]
    NotThere(String),
    /// It did not answer in time.
    #[error("the query did not end within its time limit")]
    TimedOut,
    /// Part of its result is missing.
    #[error("the result was truncated, so it cannot be judged; ask for less")]
    Truncated,
    /// The tool is gone, or no longer permitted. This is not retried.
    #[error("{0}")]
    Unavailable(String),
}

/// A result that can be judged.
#[derive(Debug, Default)]
pub(crate) struct Sample {
    /// As a terminal would show it, and trimmed.
    pub text: String,
    /// The same as it came, for a digest.
    pub raw: String,
    pub fields: Option<Value>,
    /// Whether the fields are a shell's `output` and `exit_code`.
    pub is_plain_output: bool,
    pub sighting: Option<Sighting>,
}

impl Sample {
    /// A probe that has found nothing has not found an empty text.
    pub fn has_text(&self) -> bool {
        self.sighting.as_ref().is_none_or(|sighting| sighting.content().is_some())
    }
}

impl ToolResult {
    /// A successful result of plain text, which may be JSON.
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// A successful result with structured content.
    pub fn json(value: Value) -> Self {
        Self { text: value.to_string(), structured: Some(value), ..Self::default() }
    }

    /// What a shell command printed, and its exit status.
    pub fn shell(output: impl Into<String>, exit_code: i32) -> Self {
        let structured = Some(json!({"output": output.into(), "exit_code": exit_code}));
        Self { structured, is_error: exit_code != 0, is_of_shell: true, ..Self::default() }
    }

    /// The sample; `None` for a shell command that exited 1 in silence, which is a miss.
    pub(crate) fn sample(
        self,
        from_shell: bool,
        reader: &JsonReader,
    ) -> Result<Option<Sample>, QueryError> {
        let Self { mut text, mut structured, is_error, mut truncated, is_of_shell, sighting } =
            self;
        if let Some(sighting) = sighting {
            let text = sighting.content().unwrap_or_default().to_owned();
            let fields = Some(sighting.fields(reader));
            return Ok(Some(Sample {
                raw: text.clone(),
                text,
                fields,
                sighting: Some(sighting),
                ..Sample::default()
            }));
        }
        let from_shell = from_shell || is_of_shell;
        if let Some(envelope) = &structured
            && let (Some(output), Some(code)) =
                (envelope["output"].as_str(), envelope["exit_code"].as_i64())
            && from_shell
        {
            let cut = envelope["truncated"].as_bool().unwrap_or(truncated);
            return shell_sample(output, code, is_error.then_some(&text), cut, reader);
        }
        if is_error {
            let silent = from_shell && text == SILENT_FAILURE;
            return if silent { Ok(None) } else { Err(QueryError::Failed(text)) };
        }
        if let Some(mut whole) = structured.take_if(|value| is_mcp_result(value)) {
            let blocks = whole["content"].as_array().into_iter().flatten();
            text = blocks.filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n");
            (structured, truncated) = (Some(whole["structuredContent"].take()), false);
        }
        let shown = readable(text.as_bytes());
        let json = reader.read(&shown);
        if truncated || json.is_none() && has_cut_notice(&shown) {
            return Err(QueryError::Truncated);
        }
        let fields =
            structured.filter(is_composite).or(json).or_else(|| after_heading(&shown, reader));
        Ok(Some(Sample { text: shown, raw: text, fields, ..Sample::default() }))
    }
}

fn shell_sample(
    output: &str,
    code: i64,
    error: Option<&String>,
    cut: bool,
    reader: &JsonReader,
) -> Result<Option<Sample>, QueryError> {
    let text = readable(output.as_bytes());
    match (code, error) {
        (1, _) if text.is_empty() => Ok(None),
        (1 | 2, _) if !text.is_empty() && text.lines().all(misses_a_file) => {
            Err(QueryError::NotThere(text))
        }
        (0, Some(error)) => Err(QueryError::Failed(error.clone())),
        (0, None) if cut => Err(QueryError::Truncated),
        (0, None) => {
            let json = reader.read(&text).filter(is_composite);
            let is_plain_output = json.is_none();
            // The wall time is left out, or no two digests would be equal.
            let fields = Some(json.unwrap_or_else(|| json!({"output": text, "exit_code": 0})));
            Ok(Some(Sample {
                text,
                raw: output.to_owned(),
                fields,
                is_plain_output,
                sighting: None,
            }))
        }
        _ => Err(QueryError::Failed(format!("exit status {code}\n{text}"))),
    }
}

/// Whether a program that only reads, such as `cat`, says here that its file is missing.
fn misses_a_file(line: &str) -> bool {
    let program = line.split(':').next().unwrap_or_default();
    let only_reads = |tool: &tools::Tool| {
        matches!(tool.role, Role::Reader | Role::Lister) && tool.calls.contains(&program)
    };
    line.contains("No such file or directory") && tools::all().any(only_reads)
}

fn is_composite(value: &Value) -> bool {
    value.is_object() || value.is_array()
}

fn is_mcp_result(value: &Value) -> bool {
    let is_blocks = |blocks: &Vec<Value>| blocks.iter().all(|block| block["type"].is_string());
    value["content"].as_array().is_some_and(is_blocks)
        && value
            .as_object()
            .is_some_and(|fields| fields.keys().all(|key| MCP_RESULT_KEYS.contains(&key.as_str())))
}

/// Whether the last line is a host's remark, in brackets, that some of the text is missing.
fn has_cut_notice(text: &str) -> bool {
    let last = text.trim_end().lines().next_back().unwrap_or_default();
    let Some(remark) = last.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) else {
        return false;
    };
    let remark = remark.to_lowercase();
    let says_so = remark.starts_with("showing l")
        || remark.contains("truncated")
        || remark.contains("timed out");
    says_so && !remark.contains(['[', ']'])
}

fn after_heading(text: &str, reader: &JsonReader) -> Option<Value> {
    let mut read = 0;
    let is_heading = |line: &&str| {
        read += line.len();
        line.trim() == STRUCTURED_HEADING
    };
    text.split_inclusive('\n').find(is_heading)?;
    reader.read(&text[read..])
}
