//! Stands in for an agent: it calls hooks, in a throwaway home and project.

use std::cell::Cell;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_deckwatch");
/// Its check passes while `answer.txt` holds 42, and counts its runs.
pub const ANSWER: [(&str, &str); 2] =
    [("Makefile", "test:\n\t@echo >> ../runs\n\t@grep 42 answer.txt\n"), ("answer.txt", "42\n")];

pub struct Host {
    top: TempDir,
    pub agent: &'static str,
    pub root: PathBuf,
    last_id: Cell<u32>,
}

impl Host {
    pub fn claude(files: &[(&str, &str)]) -> Self {
        let top = tempfile::tempdir().unwrap();
        let root = top.path().canonicalize().unwrap().join("project");
        let host = Self { root, top, agent: "claude", last_id: Cell::new(0) };
        fs::create_dir_all(host.root.join(".git")).unwrap();
        files.iter().for_each(|(path, text)| host.write(path, text));
        host
    }

    /// With full access, so that no sandbox is needed.
    pub fn codex(files: &[(&str, &str)]) -> Self {
        let host = Self { agent: "codex", ..Self::claude(files) };
        host.set_turn(json!({"sandbox_policy": {"type": "danger-full-access"}}));
        host
    }

    pub fn set_turn(&self, context: Value) {
        self.write(
            "../transcript",
            &format!("{}\n", json!({"type": "turn_context", "payload": context})),
        );
    }

    /// With `config`, which the user has approved.
    pub fn configured(self, config: &str) -> Self {
        self.write("sentinel.config.toml", config);
        assert!(reason(&self.prompt(":sentinel approve")).contains("approved, until"));
        self
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap_or_default()
    }

    pub fn runs(&self) -> usize {
        self.read("../runs").lines().count()
    }

    pub fn wait_for(&self, path: &str) {
        let deadline = Instant::now() + Duration::from_secs(60);
        while !self.root.join(path).exists() {
            assert!(Instant::now() < deadline, "{path} never came");
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    pub fn command(&self, program: &str) -> Command {
        let path = format!("{}:/usr/bin:/bin", Path::new(BINARY).parent().unwrap().display());
        let mut command = Command::new(program);
        command.current_dir(&self.root).env_clear().env("PATH", path);
        command
            .env("HOME", self.top.path().join("home"))
            .env("DECKWATCH_HOME", self.top.path().join("state"));
        command
    }

    pub fn sh(&self, script: &str) -> Output {
        self.command("sh").args(["-c", script]).output().unwrap()
    }

    pub fn json(&self, args: &str) -> Value {
        let output = self.sh(&format!("deckwatch {args} --json"));
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
    }

    pub fn feed(&self, input: &[u8]) -> Child {
        let mut command = self.command(BINARY);
        command.args(["hook", self.agent]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        child
    }

    pub fn start(&self, event: &str, mut payload: Value) -> Child {
        payload["hook_event_name"] = event.into();
        payload["session_id"] = "one".into();
        payload["cwd"] = self.root.to_str().into();
        payload["transcript_path"] = self.root.join("../transcript").to_str().into();
        self.feed(payload.to_string().as_bytes())
    }

    pub fn hook(&self, event: &str, payload: Value) -> Value {
        reply_of(self.start(event, payload))
    }

    pub fn at_once<const N: usize>(&self, event: &str, payloads: [Value; N]) {
        for hook in payloads.map(|payload| self.start(event, payload)) {
            reply_of(hook);
        }
    }

    fn new_id(&self) -> String {
        self.last_id.replace(self.last_id.get() + 1).to_string()
    }

    pub fn prompt(&self, text: &str) -> Value {
        let id = self.new_id();
        self.hook("UserPromptSubmit", json!({"prompt": text, "prompt_id": id, "turn_id": id}))
    }

    pub fn stop(&self) -> Value {
        self.hook("Stop", json!({}))
    }

    pub fn shell_call(&self, command: &str) -> Value {
        json!({"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": self.new_id()})
    }

    pub fn edit_call(&self, path: &str) -> Value {
        let (tool, input) = match self.agent {
            "claude" => ("Write", json!({"file_path": self.root.join(path)})),
            _ => (
                "apply_patch",
                json!({"command": format!("*** Begin Patch\n*** Add File: {path}\n*** End Patch")}),
            ),
        };
        json!({"tool_name": tool, "tool_input": input, "tool_use_id": self.new_id()})
    }

    /// The agent runs `script`.
    pub fn shell(&self, script: &str) {
        let call = self.shell_call(script);
        assert_eq!(self.hook("PreToolUse", call.clone())["hookSpecificOutput"], Value::Null);
        assert!(self.sh(script).status.success());
        self.hook("PostToolUse", call);
    }

    /// The agent writes a file. Gives what it is told afterwards.
    pub fn edit(&self, path: &str, text: &str) -> String {
        let call = self.edit_call(path);
        self.hook("PreToolUse", call.clone());
        self.write(path, text);
        context(&self.hook("PostToolUse", call)).to_owned()
    }
}

/// Also checks what holds for every reply.
pub fn reply_of(hook: Child) -> Value {
    let output = hook.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(0));
    let reply: Value = serde_json::from_slice(&output.stdout).unwrap();
    let known =
        ["decision", "reason", "continue", "stopReason", "systemMessage", "hookSpecificOutput"];
    assert!(reply.as_object().unwrap().keys().all(|key| known.contains(&key.as_str())), "{reply}");
    reply
}

pub fn reason(reply: &Value) -> &str {
    reply["reason"].as_str().or(reply["stopReason"].as_str()).unwrap_or_default()
}

pub fn told(reply: &Value) -> &str {
    reply["systemMessage"].as_str().unwrap_or_default()
}

pub fn context(reply: &Value) -> &str {
    reply["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default()
}
