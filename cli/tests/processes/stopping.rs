//! What ends with a command, and what goes on.

use serde_json::json;

use crate::project::{BINARY, Project, UNTIL_GO, WRAPPERS, is_running, wait_until};

/// Runs `script` under a `wait` that ends, and so stops it, once it prints `ready`.
fn stop_when_ready(project: &Project, script: &str) {
    let watch = json!({"goal": "g", "success": {"line": {"eq": "ready"}}, "timeoutMs": 60_000});
    project.write("spec.json", &json!({"cmd": script, "watch": watch}).to_string());
    let output = project.command(BINARY).args(["wait", "spec.json"]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn a_server_that_is_left_behind_goes_on_and_can_still_print() {
    let script = format!("({UNTIL_GO}; echo request && echo late >&2 && echo > served) &");
    for wrapper in WRAPPERS {
        let project = Project::new();
        assert!(project.start(&project.words(wrapper, &script)).wait().unwrap().success());
        project.write("go", "");
        project.line("served");
        if wrapper != "wait" {
            wait_until(|| project.read("../log").ends_with("request\nlate\n"));
        }
    }
}

#[test]
fn a_stop_reaches_work_in_another_process_group() {
    let project = Project::new();
    project.write("work.sh", "echo $$ > pid; echo ready; exec sleep 600");
    stop_when_ready(&project, "set -m; sh work.sh & wait");
    assert!(!is_running(project.pid("pid")));
}

#[test]
fn a_timeout_reaches_every_group_and_passes_on_the_last_words() {
    let project = Project::new();
    let work = "trap 'sleep 0.3; echo cleaned up; exit' TERM; echo $$ > pid; sleep 600 & wait";
    project.write("work.sh", work);
    let mut command = project.command(BINARY);
    command.args(["run", "--timeout", "3", "--", "bash", "-c", "set -m; sh work.sh & wait"]);
    let output = command.output().unwrap();
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(124), &b"cleaned up\n"[..]));
    assert!(!is_running(project.pid("pid")));
}

#[test]
#[cfg(target_os = "linux")]
fn a_stop_ends_a_process_whose_main_thread_has_left() {
    let program = r#"
import ctypes, os, signal, threading, time
def work():
    while open("/proc/self/stat").read().rsplit(")")[-1].split()[0] != "Z":
        time.sleep(0.02)
    os.system(f"echo {os.getpid()} > pid; echo ready")
    time.sleep(600)
signal.signal(signal.SIGTERM, signal.SIG_IGN)
threading.Thread(target=work).start()
ctypes.CDLL(None).pthread_exit(None)
"#;
    let project = Project::new();
    project.write("work.py", program);
    stop_when_ready(&project, "python3 work.py; true");
    assert!(!is_running(project.pid("pid")));
}
