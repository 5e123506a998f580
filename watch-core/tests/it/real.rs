//! With this machine's processes and disk.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use watch_core::{Command, Config, Host};

use crate::harness::{Agent, seconds, with_agent};

const LOG_BYTES: usize = 256 * 1024;

async fn in_folder(folder: &Path, test: impl AsyncFnOnce(&Agent)) {
    let mut config = Config::default();
    (config.cwd, config.log_root) = (Some(folder.into()), Some(folder.join("logs")));
    config.max_log_bytes = LOG_BYTES;
    with_agent(Host::real(), config, test).await;
}

fn until_line(command: &str, part: &str, timeout_ms: u64) -> Value {
    json!({"cmd": command, "watch": {"goal": "g", "success": {"line": {"contains": part}}, "timeoutMs": timeout_ms}})
}

/// Without the outbox's pause.
async fn outcome(agent: &Agent, arguments: Value) -> Value {
    agent.call("process_start", arguments).await;
    agent.session.idle(watch_core::Time::ZERO).await;
    agent.outbox.take().unwrap().notices.remove(0).details
}

#[tokio::test]
async fn an_endless_printer_stays_at_the_cap_and_misses_no_deadline() {
    for command in ["yes ''", "seq inf"] {
        let folder = tempfile::tempdir().unwrap();
        in_folder(folder.path(), async |agent| {
            assert_eq!(
                outcome(agent, until_line(command, "never", 300)).await["outcome"],
                "timeout"
            );
            let id = "p1".parse().unwrap();
            while agent.session.logs(id, Some(1), None).unwrap().dropped_bytes == 0 {
                agent.pause(Duration::from_millis(50)).await;
            }
            assert_eq!(
                agent.call("process_kill", json!({"id": "p1"})).await.text,
                "Stopped p1: signal SIGTERM."
            );

            let logs = agent.session.logs(id, Some(2), None).unwrap();
            let on_disk = fs::read_to_string(logs.process.log_path.unwrap()).unwrap();
            assert!((LOG_BYTES / 3..=LOG_BYTES).contains(&on_disk.len()));
            assert!(on_disk.ends_with(&format!("{}\n", logs.text)));
            if let Ok(number) = logs.text.lines().next().unwrap_or_default().parse::<u64>() {
                assert_eq!(number + 1, logs.total_lines);
            }
        })
        .await;
    }
}

#[tokio::test]
async fn the_end_of_a_huge_line_is_seen() {
    let folder = tempfile::tempdir().unwrap();
    in_folder(folder.path(), async |agent| {
        let command =
            "head -c 1000000 /dev/zero; head -c 5000000 /dev/zero | tr '\\0' x; printf END";
        let details = outcome(agent, until_line(command, "END", 120_000)).await;
        let line = details["observation"]["line"].as_str().unwrap();
        assert!(line.ends_with("END") && line.contains("bytes clipped") && line.len() < 70_000);
    })
    .await;
}

#[tokio::test]
async fn folders_and_variables_reach_the_command() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("web")).unwrap();
    in_folder(folder.path(), async |agent| {
        let mut start = until_line("echo $GREETING ${PWD##*/}", "hello", 60_000);
        (start["cwd"], start["env"]) = (json!("web"), json!({"GREETING": "hello"}));
        assert_eq!(outcome(agent, start).await["tail"], "hello web");
        let refusal = agent.refusal("process_start", json!({"cmd": "true", "cwd": "gone"})).await;
        assert!(refusal.ends_with("gone does not exist"), "{refusal}");
    })
    .await;
}

#[tokio::test]
async fn logs_are_private_and_old_sessions_are_swept() {
    let folder = tempfile::tempdir().unwrap();
    let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
    fs::create_dir_all(folder.path().join("logs/session-of-mine")).unwrap();
    fs::write(folder.path().join("logs/session-of-mine/notes.log"), "kept").unwrap();
    for _ in 0..23 {
        in_folder(folder.path(), async |agent| {
            agent.call("process_start", json!({"cmd": "true"})).await;
            let log = agent.session.processes().remove(0).log_path.unwrap();
            assert_eq!((mode(&log), mode(log.parent().unwrap())), (0o600, 0o700));
        })
        .await;
    }
    assert_eq!(fs::read_dir(folder.path().join("logs")).unwrap().count(), 21);
    assert!(folder.path().join("logs/session-of-mine/notes.log").exists());
}

#[tokio::test]
async fn the_log_that_the_agent_is_told_of_holds_no_secret() {
    let folder = tempfile::tempdir().unwrap();
    in_folder(folder.path(), async |agent| {
        // The other stream's line comes in the middle of a secret of several lines.
        let script = "echo \"as $SHOP_PASSWORD\"; echo 'passphrase: |'; sleep 0.2; echo busy >&2; \
                      sleep 0.2; echo '  grey goose'; echo 'key=1'";
        let mut start = until_line(script, "key=1", 60_000);
        start["env"] = json!({"SHOP_PASSWORD": "blueheron"});
        outcome(agent, start).await;
        let shown = agent.call("process_logs", json!({"id": "p1"})).await.text;
        let path = shown.split_once("log: ").and_then(|it| it.1.split_once("]\n")).unwrap().0;
        assert_eq!(
            fs::read_to_string(path).unwrap(),
            "as [REDACTED]\npassphrase: |\nbusy\n  [REDACTED]\nkey=1\n"
        );
    })
    .await;
}

#[tokio::test]
async fn a_log_that_cannot_be_written_stays_in_memory() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("logs"), "a file").unwrap();
    in_folder(folder.path(), async |agent| {
        outcome(agent, until_line("echo kept", "kept", 60_000)).await;
        assert!(
            agent.call("process_logs", json!({"id": "p1"})).await.text.ends_with("in all]\nkept")
        );
    })
    .await;
}

#[tokio::test]
async fn what_a_process_leaves_behind_lives_until_shutdown() {
    let (folder, host) = (tempfile::tempdir().unwrap(), Host::real());
    let is_alive = async || {
        let state = Command::shell("ps -o stat= -p $(cat pid) | grep -v Z").cwd(folder.path());
        host.output(&state, seconds(60), 100).await.unwrap().exit.success()
    };
    in_folder(folder.path(), async |agent| {
        outcome(agent, until_line("sleep 600 & echo $! > pid", "never", 60_000)).await;
        assert!(is_alive().await);
    })
    .await;
    let ended = async { while is_alive().await {} };
    assert!(host.until(host.now() + seconds(60), ended).await.is_some());
}
