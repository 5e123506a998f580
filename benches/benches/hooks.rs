//! What the hooks add to a call in Claude Code or Codex.

mod support;

use std::cell::Cell;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use support::{deckwatch, make_tree, report_ratio, shell, side_by_side};

struct Session {
    binary: PathBuf,
    root: PathBuf,
    calls: Cell<u32>,
}

impl Session {
    fn run(&self, args: &[&str], input: &str) {
        let mut command = Command::new(&self.binary);
        command.args(args).env("DECKWATCH_HOME", self.root.with_file_name("state"));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(input.is_empty() || output.stdout == b"{}\n", "{output:?}");
    }

    fn hook(&self, event: &str, mut payload: Value) {
        payload["hook_event_name"] = event.into();
        payload["session_id"] = "bench".into();
        payload["cwd"] = self.root.to_str().into();
        self.run(&["hook", "claude"], &payload.to_string());
    }

    /// All three hooks of a call that changes one file.
    fn writing_call(&self, tool: &str) {
        let number = self.calls.replace(self.calls.get() + 1);
        let file = self.root.join(format!("d{number}/f{}.rs", number * 100));
        let input = json!({"file_path": file, "command": "./generate.sh"});
        let call =
            json!({"tool_name": tool, "tool_input": input, "tool_use_id": number.to_string()});
        self.hook("PreToolUse", call.clone());
        std::fs::write(file, format!("changed {number}\n")).unwrap();
        self.hook("PostToolUse", call.clone());
        self.hook("PostToolBatch", json!({"tool_calls": [call]}));
    }
}

fn main() {
    let scratch = tempfile::tempdir().unwrap();
    let session =
        Session { binary: deckwatch(), root: scratch.path().join("project"), calls: Cell::new(0) };

    for (what, tool, input) in [
        ("a read", "Read", json!({"file_path": "a.rs"})),
        ("a command that only reads", "Bash", json!({"command": "git log --oneline | head"})),
    ] {
        let call = json!({"tool_name": tool, "tool_input": input, "tool_use_id": "1"});
        let times = side_by_side(
            301,
            || session.hook("PreToolUse", call.clone()),
            || session.run(&["--version"], ""),
        );
        report_ratio(&format!("the hook before {what}, against --version"), times, 2.0);
    }

    make_tree(&session.root, 50_000);
    let commit =
        "git -c gc.auto=0 -c user.name=bench -c user.email=bench@example.com commit -qm all";
    shell(&format!(
        "cd '{}'; git init -q; git add -A; {commit}; sync; sleep 1; git status",
        session.root.display()
    ));
    session.hook("UserPromptSubmit", json!({"prompt": "Change it"}));
    let git_status = || {
        let status = Command::new("git").arg("status").current_dir(&session.root).output().unwrap();
        assert!(status.status.success());
    };
    for (what, tool) in [("an edit", "Write"), ("a command that writes", "Bash")] {
        let times = side_by_side(21, || session.writing_call(tool), git_status);
        report_ratio(
            &format!("the hooks of {what} on 50,000 files, against git status"),
            times,
            2.0,
        );
    }
}
