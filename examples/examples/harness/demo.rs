//! The demo project, and what the scripted model does in it.

use serde_json::{Value, json};
use tempfile::TempDir;

pub const PROMPT: &str = "Get the tests (sh test.sh) running, then put the answer in answer.txt";

const FILES: [(&str, &str); 4] = [
    (
        "test.sh",
        r#"test -e db.ready && echo "120 passed" && exit
for n in $(seq 120); do echo "test_$n ... ERROR: connection refused"; sleep 0.5; done; exit 1"#,
    ),
    ("db.sh", "sleep 1; touch db.ready; echo Listening on :5432; exec sleep 600"),
    ("check.sh", "grep -qs 42 answer.txt || { echo 'FAIL answer.txt is not 42'; exit 1; }"),
    ("sentinel.config.toml", "[[checks.beforeDone]]\nname = 'answer'\ncmd = 'sh check.sh'"),
];

pub fn project() -> std::io::Result<TempDir> {
    let folder = tempfile::tempdir()?;
    for (name, text) in FILES {
        std::fs::write(folder.path().join(name), text)?;
    }
    Ok(folder)
}

/// A tool's name and its arguments.
type Call = (&'static str, Value);

pub enum Reply {
    Call(Call),
    Say(&'static str),
}

/// `shell` and `write` make the calls of the agent's own tools.
pub fn script(shell: impl Fn(&str) -> Call, write: impl Fn(&str, &str) -> Call) -> Vec<Reply> {
    use Reply::{Call, Say};
    let listens = json!({
        "goal": "the database listens",
        "success": {"line": {"contains": "Listening"}},
        "timeoutMs": 60_000,
    });
    let (tool, args) = shell(r#"test -e db.ready && echo '{"pending": 0}'"#);
    let migrated = json!({
        "tool": tool,
        "args": args,
        "condition": {"field": "pending", "equals": 0},
        "description": "The migrations are through",
    });
    vec![
        Call(shell("sh test.sh")),
        Call(shell("sh db.sh & sleep 30")),
        Call(("process_start", json!({"cmd": "sh db.sh", "watch": listens}))),
        Say("Waiting for the database."),
        Call(("monitor_start", migrated)),
        Say("Waiting for its migrations."),
        Call(shell("sh test.sh")),
        Call(write("answer.txt", "41\n")),
        Say("Done."),
        Call(write("answer.txt", "42\n")),
        Say("Mended."),
    ]
}
