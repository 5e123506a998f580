//! How a command ended, where Claude Code shows all of that.

use serde_json::Value;
use supervisor_core::per_hook::Ran;
use text_core::{Rule, shell};

use crate::text;

/// From this length on, an output may have been cut.
const SHOWN_OF_SUCCESS: usize = 29_000;
const SHOWN_OF_FAILURE: usize = 9_000;
const MAX_FILE_BYTES: u64 = 4 << 20;
/// Claude Code counts their exit status 1 as a success.
const EXCUSED: [&str; 6] = ["[", "diff", "find", "grep", "rg", "test"];

pub(super) fn of_success(payload: &Value) -> Option<Ran> {
    let response = &payload["tool_response"];
    let commands = shell::commands(payload["tool_input"]["command"].as_str()?).ok()?;
    let is_unknown = response["interrupted"] != false
        || response["backgroundTaskId"].is_string()
        || response["returnCodeInterpretation"].is_string()
        || commands.last().is_none_or(|last| EXCUSED.contains(&last.program()));
    if is_unknown {
        return None;
    }
    let output = match text(response, "persistedOutputPath") {
        Some(file) => read(&file)?,
        None => {
            let shown =
                format!("{}\n{}", response["stdout"].as_str()?, response["stderr"].as_str()?);
            (shown.len() < SHOWN_OF_SUCCESS).then_some(shown)?
        }
    };
    Some(Ran { code: 0, output })
}

pub(super) fn of_failure(payload: &Value) -> Option<Ran> {
    let error = payload["error"].as_str().filter(|error| error.len() < SHOWN_OF_FAILURE)?;
    let (first, output) = error.split_once('\n').unwrap_or((error, ""));
    let code = first
        .strip_prefix("Exit code ")?
        .parse()
        .ok()
        .filter(|_| payload["is_interrupt"] != true)?;
    Some(Ran { code, output: output.to_owned() })
}

/// From the `news` with which the end of a background task wakes the agent, with the id of its call.
pub(super) fn of_task(news: &str) -> Option<(String, Ran)> {
    static STATUS: Rule = Rule::any(&[r"exit code (\d+)\)?$"]);
    let field = |name| {
        let (_, rest) = news.split_once(&format!("<{name}>"))?;
        Some(rest.split_once(&format!("</{name}>"))?.0)
    };
    let code = STATUS.group(field("summary")?)?.parse().ok()?;
    Some((field("tool-use-id")?.to_owned(), Ran { code, output: read(field("output-file")?)? }))
}

/// The result of one `call` of a batch.
pub(super) fn as_shown(call: &Value) -> Result<String, String> {
    let shown = text(call, "tool_response").unwrap_or_else(|| call["tool_response"].to_string());
    let has_failed = shown.starts_with("<tool_use_error>") || shown.starts_with("Exit code ");
    if has_failed { Err(shown) } else { Ok(shown) }
}

fn read(file: &str) -> Option<String> {
    std::fs::metadata(file)
        .ok()
        .filter(|about| about.is_file() && about.len() <= MAX_FILE_BYTES)?;
    Some(String::from_utf8_lossy(&std::fs::read(file).ok()?).into_owned())
}
