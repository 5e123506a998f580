//! `deckwatch wait` with real ports, servers, files and commands.

use std::fs;
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

/// Answers 503 until the file `up` exists, and never ends the body of `/events`.
const SERVER: &str = r#"
import http.server, os, sys, time
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if os.path.exists("up") else 503)
        self.end_headers()
        if self.path == "/events": time.sleep(600)
        self.wfile.write(b'{"padding": "' + b"x" * 2_000_000 + b'", "state": "ok"}')
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
with open("port.tmp", "w") as file: file.write(str(server.server_port))
os.rename("port.tmp", "port")
print("Listening")
server.serve_forever()
"#;

struct Server(Child);

impl Server {
    fn start(command: &mut Command) -> Self {
        Self(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

/// The exit status, and the JSON printed or else standard error.
fn wait(folder: &Path, arguments: &[&str]) -> (i32, Value) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_deckwatch"));
    command.args(["wait", "--json"]).args(arguments).env_remove("PYTHONUNBUFFERED");
    let output = command.current_dir(folder).output().unwrap();
    let stderr = || String::from_utf8_lossy(&output.stderr).into();
    (
        output.status.code().unwrap(),
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| stderr()),
    )
}

fn wait_for_spec(folder: &Path, spec: Value) -> (i32, Value) {
    fs::write(folder.join("spec.json"), spec.to_string()).unwrap();
    wait(folder, &["spec.json"])
}

#[track_caller]
fn assert_says((status, json): (i32, Value), expected_status: i32, words: &str) {
    assert!(status == expected_status && json.to_string().contains(words), "{status}: {json}");
}

#[test]
fn an_http_server_is_awaited_in_one_line() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let server = Server::start(Command::new("python3").args(["-c", SERVER]).current_dir(folder));
    assert_says(wait(folder, &["--file", "port"]), 0, "file port");
    let port = fs::read_to_string(folder.join("port")).unwrap();
    let url = format!("127.0.0.1:{port}/health");

    let unhealthy = wait(folder, &["--port", &port, "--url", &url, "--timeout", "3"]);
    assert_says(unhealthy, 124, &format!("not ready in 3s; http://{url}: status 503"));
    fs::write(folder.join("up"), "").unwrap();
    assert_says(wait(folder, &["--port", &port, "--url", &url]), 0, r#""status":200"#);
    assert_says(wait(folder, &["--url", &format!("127.0.0.1:{port}/events")]), 0, "success");
    let spec = json!({"goal": "g", "poll": {"url": url}, "success": {"json.state": {"eq": "ok"}}, "timeoutMs": 60_000});
    assert_says(wait_for_spec(folder, spec), 0, "success");

    assert_says(
        wait(folder, &["--gone", "--port", &port, "--timeout", "1"]),
        124,
        "not gone in 1s",
    );
    drop(server);
    assert_says(wait(folder, &["--gone", "--port", &port]), 0, "connection refused");
}

#[test]
#[ignore = "needs Redis, which .ci/suites/database installs"]
fn a_database_server_is_awaited_in_one_line() {
    let folder = tempfile::tempdir().unwrap();
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
    let late = format!("sleep 1; exec redis-server --bind 127.0.0.1 --port {port} --save ''");
    let _server = Server::start(Command::new("sh").args(["-c", &late]).current_dir(&folder));
    let (status, json) =
        wait(folder.path(), &["--port", &port, "--", "redis-cli", "-p", &port, "ping"]);
    assert_eq!((status, &json["tail"]), (0, &json!("PONG")), "{json}");
}

#[test]
fn a_command_is_polled_until_it_succeeds() {
    let folder = tempfile::tempdir().unwrap();
    let third = wait(folder.path(), &["--", "echo >> runs; test $(wc -l < runs) = 3"]);
    assert_eq!((third.0, &third.1["observation"]["attempt"]), (0, &json!(3)));
    let failing =
        ["--timeout", "3", "--", "sh", "-c", "PGPASSWORD=blue-heron; echo no: blue-heron; exit 7"];
    let (status, json) = wait(folder.path(), &failing);
    assert!(!json.to_string().contains("blue-heron"), "{json}");
    assert_says((status, json), 124, "exit status 7, no: [REDACTED]");
    assert_says(
        wait(folder.path(), &["--timeout", "0.2", "--", "sleep", "600"]),
        124,
        "no answer yet",
    );
    assert_says(wait(folder.path(), &["--", "no-such-program"]), 3, "command not found");
}

#[test]
fn bad_flags_are_named() {
    for (arguments, expected) in [
        (&[][..], "expected --port, --url, --file, -- CMD or a SPEC"),
        (&["--port", "70000"], "--port: expected a number from 1 to 65535"),
        (&["--url", "postgres://localhost"], "--url: expected an address in http or https"),
        (&["--file", "a", "--timeout", "soon"], "expected a number of seconds"),
        (&["spec.json", "--port", "1"], "cannot be used with"),
        (&["--", "pgrep", "-f", "my-server"], "pgrep would always find"),
    ] {
        assert_says(wait(Path::new("/"), arguments), 2, expected);
    }
}

#[test]
fn a_poll_does_not_find_its_own_shell() {
    let folder = tempfile::tempdir().unwrap();
    let cmd = format!(
        "pgrep -f export-job-{} > /dev/null && echo running || echo gone",
        std::process::id()
    );
    let spec = json!({"goal": "g", "poll": {"cmd": cmd}, "success": {"stdout": {"eq": "gone"}}, "timeoutMs": 60_000});
    assert_says(wait_for_spec(folder.path(), spec), 0, r#""attempt":1"#);
}

#[test]
fn the_ready_line_of_python_is_seen() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("server.py"), SERVER).unwrap();
    let watch = json!({"goal": "g", "success": {"line": {"eq": "Listening"}}, "timeoutMs": 60_000});
    assert_says(
        wait_for_spec(folder.path(), json!({"cmd": "python3 server.py", "watch": watch})),
        0,
        "success",
    );
}
