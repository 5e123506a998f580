//! `run` on real programs that wait, serve or work in silence.
//!
//! The ignored tests need the programs that scripts/suites/lookout installs.
#![cfg(target_os = "linux")]

use std::fs::{self, File};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

/// Runs its arguments on a terminal of their own, as `script` does.
const ON_A_TERMINAL: &str = "python3 -c 'import pty, sys; pty.spawn(sys.argv[1:])'";

/// A command under the lookout, with an open pipe for input and nobody writing to it.
struct Run {
    child: Child,
    folder: TempDir,
}

impl Run {
    fn start(files: &[(&str, &str)], script: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let tools = Path::new(env!("CARGO_MANIFEST_DIR")).join("../.tools/lookout/node_modules");
        std::os::unix::fs::symlink(tools, folder.path().join("node_modules")).unwrap();
        files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
        let output = |name| File::create(folder.path().join(name)).unwrap();
        // The suite may have been started with SIGINT ignored, which a command would inherit.
        let child = Command::new("env")
            .args([
                "--default-signal=INT",
                env!("CARGO_BIN_EXE_deckwatch"),
                "run",
                "--",
                "sh",
                "-c",
                script,
            ])
            .current_dir(&folder)
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", folder.path())
            .env("TERM", "xterm")
            .stdin(Stdio::piped())
            .stdout(output("out"))
            .stderr(output("err"))
            .spawn()
            .unwrap();
        Self { child, folder }
    }

    fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.folder.path().join(name)).unwrap()).into_owned()
    }

    /// Waits until the lookout has said `words` of a command that goes on.
    #[track_caller]
    fn is_told(&mut self, words: &str) {
        let deadline = Instant::now() + Duration::from_secs(90);
        while !self.read("err").contains(words) {
            let is_running = self.child.try_wait().unwrap().is_none();
            assert!(is_running && Instant::now() < deadline, "{}", self.read("err"));
            std::thread::sleep(Duration::from_millis(100));
        }
    }
}

impl Drop for Run {
    /// The command and its descendants end with `deckwatch`.
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

#[test]
fn a_silent_read_is_reported_however_it_waits() {
    let waits = [
        "sys.stdin.readline()",
        "select.select([0], [], [])",
        "p = select.poll(); p.register(0, select.POLLIN); p.poll()",
        "p = select.epoll(); p.register(0, select.EPOLLIN); p.poll()",
        "threading.Thread(target=input).start()",
    ];
    let start =
        |wait| Run::start(&[], &format!("python3 -c 'import select, sys, threading; {wait}'"));
    for mut run in waits.map(start) {
        run.is_told("It is waiting for input: python");
    }
}

#[test]
fn working_sleeping_and_testing_ones_own_server_raise_nothing() {
    let own_server = "import http.server, threading, time, urllib.request
server = http.server.HTTPServer(('127.0.0.1', 0), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
time.sleep(16)
urllib.request.urlopen(f'http://127.0.0.1:{server.server_port}')";
    let computing = "import hashlib, time
print('Does it match? ', end='', flush=True)
end = time.time() + 16
while time.time() < end:
    hashlib.pbkdf2_hmac('sha256', b'', b'', 100_000)
    time.sleep(0.1)";
    let runs = [
        Run::start(&[("smoke.py", own_server)], "python3 smoke.py"),
        Run::start(&[("sum.py", computing)], "python3 sum.py"),
        Run::start(&[], "printf 'Password: '; sleep 16"),
        Run::start(&[], "bash -c 'read -t 16; true'"),
        Run::start(&[], "python3 -m http.server -b 127.0.0.1 0 & sleep 16; kill $!"),
    ];
    for mut run in runs {
        // Waiting would close its input.
        let _input = run.child.stdin.take();
        assert!(run.child.wait().unwrap().success());
        assert!(!run.read("err").contains("deckwatch:"), "{}", run.read("err"));
    }
}

#[test]
fn a_server_and_a_runner_that_outlives_its_tests_are_reported() {
    let test = "import threading, time, unittest
class Queue(unittest.TestCase):
    def test_worker(self): threading.Thread(target=time.sleep, args=(600,)).start()";
    let port = free_port();
    let mut server = Run::start(&[], &format!("python3 -m http.server -b 127.0.0.1 {port}"));
    let mut runner = Run::start(&[("test_queue.py", test)], "python3 -m unittest");
    server.is_told(&format!("listens on port {port}."));
    runner.is_told("Its tests have ended, with 1 passed and 0 failed");
}

#[test]
fn a_stopped_command_runs_its_teardown() {
    let suite = "import time
try:
    for n in range(600):
        print(f'test_{n} ... ERROR: connection refused', flush=True)
        time.sleep(0.5)
finally:
    time.sleep(4)
    open('restored', 'w').write('yes')";
    let mut run = Run::start(&[("suite.py", suite)], "python3 suite.py");
    assert_eq!(run.child.wait().unwrap().code(), Some(123));
    assert_eq!(run.read("restored"), "yes");
}

#[test]
#[ignore = "needs vim"]
fn an_editor_is_reported() {
    let git = "git -c user.name=A -c user.email=a@example.test -c core.editor='vim -u NONE'";
    let mut run = Run::start(&[], &format!("git init -q && {git} commit --allow-empty"));
    run.is_told("It is waiting in an editor, vim");
}

#[test]
#[ignore = "needs less"]
fn a_pager_is_reported() {
    let mut run = Run::start(&[], &format!("seq 500 > lines; {ON_A_TERMINAL} less lines"));
    run.is_told("It is waiting in a pager, less");
}

#[test]
#[ignore = "needs a menu library"]
fn a_menu_is_reported() {
    let menu = "import { select } from '@clack/prompts';
await select({ message: 'Choose a starter', options: [{ value: 'Blog' }, { value: 'Shop' }] });";
    let mut run = Run::start(&[("menu.mjs", menu)], "node menu.mjs");
    run.is_told("waiting for input");
}

#[test]
#[ignore = "needs Vite"]
fn a_development_server_is_reported_with_its_port() {
    let port = free_port();
    let scripts = format!(r#"{{"scripts": {{"dev": "vite --host 127.0.0.1 --port {port}"}}}}"#);
    let mut run = Run::start(&[("package.json", &scripts)], "npm run --no-update-notifier dev");
    run.is_told(&format!("listens on port {port}."));
}
