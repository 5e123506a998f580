//! Output that has nowhere to go.

use std::io::Read;
use std::process::Stdio;

use crate::project::{BINARY, Project, is_running, wait_until};

#[test]
#[cfg(target_os = "linux")]
fn output_that_is_lost_is_no_success() {
    let project = Project::new();
    let wait = project.words("wait", "true");
    let commands: [&[&str]; 7] = [
        &["run", "--", "echo", "hello"],
        &["wait", &wait[2]],
        &["checks", "--json"],
        &["rewind", "--list"],
        &["guard", "--", "ls"],
        &["completions", "bash"],
        &["--help"],
    ];
    for args in commands {
        let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
        let output = project.command(BINARY).args(args).stdout(full).output().unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(2), "{args:?}");
        assert!(said.contains("No space left"), "{args:?}: {said}");
    }
}

#[test]
fn output_to_a_closed_stream_is_no_success_but_silence_is() {
    let project = Project::new();
    let succeeds = |words: &str| {
        let mut shell = project.command("sh");
        shell.args(["-c", &format!("\"$0\" {words}"), BINARY]).output().unwrap().status.success()
    };
    for lost in [
        "run -- echo hello >&-",
        "run -- sh -c 'echo hello >&2' 2>&-",
        "checkpoint -- echo hello >&-",
        "checks --json >&-",
        "rewind --list 1</dev/null",
        "--version <&- >&-",
    ] {
        assert!(!succeeds(lost), "{lost}");
    }
    assert!(succeeds("run -- true <&- >&- 2>&-"));
    assert!(succeeds("run -- echo hello >/dev/null"));
}

#[test]
fn a_reader_that_leaves_closes_the_commands_pipe() {
    let project = Project::new();
    let mut command = project.command(BINARY);
    let mut run = command.args(["run", "--", "yes"]).stdout(Stdio::piped()).spawn().unwrap();
    run.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
    assert_eq!(run.wait().unwrap().code(), Some(141));
}

#[test]
fn the_timeout_holds_under_a_flood_that_nobody_reads() {
    let project = Project::new();
    let mut command = project.command(BINARY);
    command.args(["run", "--timeout", "2", "--", "sh", "-c", "echo $$ > pid; exec yes"]);
    let run = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let pid = project.pid("pid");
    wait_until(|| !is_running(pid));
    let output = run.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(124));
    assert_eq!(output.stderr, b"deckwatch: timed out after 2s\n");
}
