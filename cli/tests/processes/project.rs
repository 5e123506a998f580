//! A folder to run scripts in, and ways to follow their processes.

use std::cell::RefCell;
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_deckwatch");
pub const WRAPPERS: [&str; 3] = ["run", "checkpoint", "wait"];
/// Shell code that goes on until the test writes the file `go`, or removes the folder.
pub const UNTIL_GO: &str = "while [ ! -e go ] && [ -e ../project ]; do sleep 0.05; done";

pub struct Project {
    root: TempDir,
    followed: RefCell<Vec<Pid>>,
}

impl Project {
    pub fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir(root.path().join("project")).unwrap();
        Self { root, followed: RefCell::default() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join("project").join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    /// Waits for a line in the file.
    #[track_caller]
    pub fn line(&self, name: &str) -> String {
        wait_until(|| self.read(name).ends_with('\n'));
        self.read(name).trim().to_owned()
    }

    /// Waits for a script to write a process id. That process does not outlive the test.
    #[track_caller]
    pub fn pid(&self, name: &str) -> Pid {
        let pid = Pid::from_raw(self.line(name).parse().unwrap()).unwrap();
        self.followed.borrow_mut().push(pid);
        pid
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path("")).env_clear().env("PATH", "/usr/bin:/bin");
        command.env("DECKWATCH_HOME", self.root.path().join("state")).stdin(Stdio::null());
        command
    }

    /// The words that run `script` under `wrapper`; `wait` waits for it to succeed.
    pub fn words(&self, wrapper: &str, script: &str) -> Vec<String> {
        let watch = json!({"goal": "g", "success": {"exitCode": {"eq": 0}}, "timeoutMs": 600_000});
        self.write("../spec.json", &json!({"cmd": script, "watch": watch}).to_string());
        let rest: &[&str] =
            if wrapper == "wait" { &["../spec.json"] } else { &["--", "bash", "-c", script] };
        [BINARY, wrapper].iter().chain(rest).map(ToString::to_string).collect()
    }

    /// Starts `words` in a process group of their own, with the output going to `../log`.
    pub fn start(&self, words: &[String]) -> Child {
        let log = fs::File::create(self.path("../log")).unwrap();
        // The test itself may have been started with some signals ignored.
        let mut command = self.command("perl");
        command.args(["-e", "$SIG{$_} = 'DEFAULT' for qw(HUP INT QUIT); exec @ARGV"]).args(words);
        command.stderr(log.try_clone().unwrap()).stdout(log).process_group(0).spawn().unwrap()
    }
}

impl Drop for Project {
    fn drop(&mut self) {
        for pid in self.followed.take().into_iter().filter(|&pid| is_running(pid)) {
            let _ = kill_process(pid, Signal::KILL);
        }
    }
}

#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < Duration::from_secs(60), "gave up waiting");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// A zombie with threads left, marked `l`, still runs.
pub fn is_running(pid: Pid) -> bool {
    let ps = Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output().unwrap();
    let state = ps.stdout.trim_ascii();
    !state.is_empty() && (!state.starts_with(b"Z") || state.contains(&b'l'))
}
