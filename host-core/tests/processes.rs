//! The real process layer, on real processes.
#![cfg(feature = "tokio")]

use std::time::Duration;

use host_core::real::{Family, LocalProcess, SystemClock};
use host_core::{Child, Command, Exit, Host, Input, Output, ProcessEvent, SpawnError};

/// Far less than the sleeps in these scripts, far more than a loaded machine needs.
const PATIENCE: Duration = Duration::from_secs(20);

fn local() -> LocalProcess {
    LocalProcess::new().grace(Duration::from_millis(200))
}

fn host() -> Host {
    Host::new(SystemClock::new(), local())
}

async fn run(script: &str) -> Output {
    host().output(&Command::shell(script), PATIENCE, 1 << 20).await.unwrap()
}

fn is_running(pid: &str) -> bool {
    let ps = std::process::Command::new("ps").args(["-o", "stat=", "-p", pid]).output().unwrap();
    ps.stdout.trim_ascii().first().is_some_and(|&state| state != b'Z')
}

fn kill(pid: &str) {
    std::process::Command::new("kill").args(["-9", pid]).status().unwrap();
}

async fn first_line(child: &mut dyn Child) -> String {
    let ProcessEvent::Output(_, bytes) = child.next().await else { panic!("it printed nothing") };
    String::from_utf8(bytes).unwrap().trim().to_owned()
}

async fn exit_of(child: &mut dyn Child) -> Exit {
    loop {
        if let ProcessEvent::Exit(exit) = child.next().await {
            return exit;
        }
    }
}

const IGNORES_TERM: &str = r#"bash -c 'trap "" TERM; echo $$; exec sleep 60' & wait"#;

#[tokio::test]
async fn a_child_in_a_new_session_that_holds_the_pipe_does_not_delay_the_exit() {
    let output = run("perl -MPOSIX -e 'setsid; sleep 60' & echo $! >&2; sleep 0.2; echo ok").await;
    kill(String::from_utf8(output.stderr).unwrap().trim());
    assert_eq!(
        (output.exit, &output.stdout[..], output.timed_out),
        (Exit::Code(0), &b"ok\n"[..], false)
    );
}

#[tokio::test]
async fn new_output_does_not_extend_the_drain() {
    let printer = r#"perl -MPOSIX -e 'setsid; $| = 1; for (1..3000) { print "x\n"; select undef, undef, undef, 0.02 }'"#;
    let output = run(&format!("{printer} & sleep 0.2; echo ok")).await;
    assert_eq!((output.exit, output.timed_out), (Exit::Code(0), false));
    assert!(String::from_utf8(output.stdout).unwrap().contains("ok\n"));
}

#[tokio::test]
async fn a_slow_reader_still_gets_the_last_output() {
    let host = host();
    let mut child = host
        .spawn(&Command::shell("sleep 60 & echo first; sleep 0.1; echo last >&2"))
        .await
        .unwrap();
    let mut seen = Vec::new();
    while let ProcessEvent::Output(_, bytes) = child.next().await {
        seen.extend(bytes);
        std::thread::sleep(Duration::from_millis(500));
    }
    assert!(String::from_utf8(seen).unwrap().contains("last\n"));
}

#[tokio::test]
async fn stop_kills_a_grandchild_that_ignores_sigterm() {
    let host = host();
    let mut child = host.spawn(&Command::shell(IGNORES_TERM)).await.unwrap();
    let grandchild = first_line(&mut *child).await;
    child.stop();
    assert_eq!(exit_of(&mut *child).await, Exit::Signal(15));
    assert!(!is_running(&grandchild));
}

#[tokio::test]
async fn dropping_ends_every_descendant_wherever_it_has_gone() {
    let orphan = r#"(env -i perl -MPOSIX -e 'setsid; $| = 1; print "$$\n"; sleep 60' &); sleep 60"#;
    let in_another_group = "set -m; sleep 60 & echo $!; wait";
    for script in [IGNORES_TERM, in_another_group, orphan] {
        let host = host();
        let mut child = host.spawn(&Command::shell(script)).await.unwrap();
        let descendant = first_line(&mut *child).await;
        drop((child, host));
        assert!(!is_running(&descendant), "{script}");
    }
}

#[tokio::test]
async fn a_variable_finds_the_orphans_of_a_command_that_has_exited() {
    let name = format!("JOB_{}", std::process::id());
    let orphans = ["1", "12"].map(|value| {
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", "sleep 60 >/dev/null 2>&1 & echo $!"]).env(&name, value);
        String::from_utf8(shell.output().unwrap().stdout).unwrap().trim().to_owned()
    });
    Family::find(None, Some(format!("{name}=1"))).kill();
    let running = orphans.each_ref().map(|pid| is_running(pid));
    kill(&orphans[1]);
    assert_eq!(running, [false, true]);
}

#[tokio::test]
async fn stopping_one_command_spares_another() {
    let host = host();
    let script = Command::shell("(sleep 60 & echo $!); sleep 60");
    let mut stopped = host.spawn(&script).await.unwrap();
    let mut spared = host.spawn(&script).await.unwrap();
    let orphans = [first_line(&mut *stopped).await, first_line(&mut *spared).await];
    stopped.stop();
    exit_of(&mut *stopped).await;
    assert_eq!(orphans.map(|pid| is_running(&pid)), [false, true]);
}

#[tokio::test]
async fn leftovers_end_on_drop_unless_released() {
    for release in [false, true] {
        let host = host();
        let mut child =
            host.spawn(&Command::shell("sleep 60 >/dev/null 2>&1 & echo $!")).await.unwrap();
        let leftover = first_line(&mut *child).await;
        assert_eq!(exit_of(&mut *child).await, Exit::Code(0));
        if release {
            child.release();
        }
        drop((child, host));
        assert_eq!(is_running(&leftover), release);
        if release {
            kill(&leftover);
        }
    }
}

#[tokio::test]
async fn a_flood_cannot_put_off_a_deadline_or_pass_the_cap() {
    for script in ["yes", "yes ''"] {
        let output =
            host().output(&Command::shell(script), Duration::from_millis(500), 1000).await.unwrap();
        assert!(output.timed_out && output.truncated);
        assert_eq!(output.stdout.len(), 1000);
    }
}

#[tokio::test]
async fn missing_folders_and_programs_are_named() {
    let error = host().spawn(&Command::shell("true").cwd("/no/such/folder")).await.err().unwrap();
    assert!(matches!(&error, SpawnError::NoSuchFolder(path) if path.ends_with("folder")));
    assert_eq!(error.to_string(), "the working folder /no/such/folder does not exist");
    let error = host().spawn(&Command::exec("no-such-program", ["x"])).await.err().unwrap();
    assert_eq!(error.to_string(), "command not found: no-such-program");
}

#[tokio::test]
async fn input_environment_prefix_and_merged_streams_reach_the_process() {
    let host = Host::new(SystemClock::new(), local().prefix("greeting=hello"));
    let command =
        Command::shell(r#"wc -c | tr -d ' '; echo "$greeting $NAME" >&2; echo "${HOME:-no home}""#)
            .clear_env()
            .env("NAME", "you")
            .input(Input::Bytes(vec![b'x'; 300_000]))
            .merge_streams();
    let output = host.output(&command, PATIENCE, 1000).await.unwrap();
    assert_eq!(String::from_utf8(output.stdout).unwrap(), "300000\nhello you\nno home\n");
}
