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

pub fn script() -> Vec<Value> {
    let mut serial = 0;
    let mut call = |name: &str, args: Value| {
        serial += 1;
        let function = json!({"name": name, "arguments": args.to_string()});
        let call =
            json!({"id": format!("call_{serial}"), "type": "function", "function": function});
        json!({"role": "assistant", "tool_calls": [call]})
    };
    let say = |text: &str| json!({"role": "assistant", "content": text});
    let listens = json!({
        "goal": "the database listens",
        "success": {"line": {"contains": "Listening"}},
        "timeoutMs": 60_000,
    });
    let migrated = json!({
        "tool": "bash",
        "args": {"command": r#"test -e db.ready && echo '{"pending": 0}'"#},
        "condition": {"field": "pending", "equals": 0},
        "description": "The migrations are through",
    });
    vec![
        call("bash", json!({"command": "sh test.sh", "purpose": "Run the tests"})),
        call("bash", json!({"command": "sh db.sh & sleep 30"})),
        call("process_start", json!({"cmd": "sh db.sh", "watch": listens})),
        say("Waiting for the database."),
        call("monitor_start", migrated),
        say("Waiting for its migrations."),
        call("bash", json!({"command": "sh test.sh", "purpose": "Run the tests"})),
        call("write", json!({"path": "answer.txt", "content": "41\n"})),
        say("Done."),
        call("write", json!({"path": "answer.txt", "content": "42\n"})),
        say("Mended."),
    ]
}
