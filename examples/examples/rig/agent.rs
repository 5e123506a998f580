//! What the agent has without Deckwatch: two tools, a scripted model and a demo project.

#[path = "../harness/demo.rs"]
mod demo;

use std::io;

pub use demo::PROMPT;
use rig_agent::core::test_utils::{MockCompletionModel, MockTurn};
use serde_json::{Value, json};
use supervisor_core::ToolSpec;

pub fn enter_project() -> io::Result<tempfile::TempDir> {
    let project = demo::project()?;
    std::env::set_current_dir(&project)?;
    Ok(project)
}

pub fn tools() -> Vec<ToolSpec> {
    let object = |properties| json!({"type": "object", "properties": properties});
    let text = json!({"type": "string"});
    vec![
        ToolSpec::new("run_command", "Run a shell command.", object(json!({"cmd": text}))),
        ToolSpec::new("save_file", "Write a file.", object(json!({"file": text, "text": text}))),
    ]
}

pub async fn save_file(args: &Value) -> io::Result<String> {
    let text = |name| args[name].as_str().ok_or(io::Error::other(format!("{name}: expected text")));
    std::fs::write(text("file")?, text("text")?)?;
    Ok("Saved.".into())
}

pub fn model() -> MockCompletionModel {
    let shell = |cmd: &str| ("run_command", json!({"cmd": cmd}));
    let write = |file: &str, text: &str| ("save_file", json!({"file": file, "text": text}));
    let turns = demo::script(shell, write).into_iter().enumerate().map(|(id, reply)| match reply {
        demo::Reply::Call((tool, args)) => MockTurn::tool_call(id.to_string(), tool, args),
        demo::Reply::Say(text) => MockTurn::text(text),
    });
    MockCompletionModel::from_turns(turns)
}
