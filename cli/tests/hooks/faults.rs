//! Nothing that goes wrong in a hook stops the agent.

use std::fs;
use std::path::PathBuf;

use serde_json::json;

use crate::host::{ANSWER, Host, reason, reply_of, told};

fn state_file(host: &Host) -> PathBuf {
    let files =
        fs::read_dir(host.root.join("../state/hooks/claude")).unwrap().map(|it| it.unwrap().path());
    files.into_iter().find(|file| file.extension().is_some_and(|it| it == "json")).unwrap()
}

#[test]
fn bad_input_gets_an_empty_reply() {
    let deep = "[".repeat(100_000);
    let inputs: [&[u8]; 8] = [
        b"",
        b"\xff\xfe",
        b"null",
        b"{\"hook_event_name\": \"Stop\"",
        b"{\"hook_event_name\": 5, \"cwd\": [], \"session_id\": {}}",
        b"{\"hook_event_name\": \"OfTheFuture\", \"cwd\": \"/\", \"session_id\": \"1\"}",
        b"{\"hook_event_name\": \"PreToolUse\", \"cwd\": \"/no/such\", \"session_id\": \"../1\", \"tool_name\": \"Bash\", \"tool_input\": 5}",
        deep.as_bytes(),
    ];
    for host in [Host::claude(&[]), Host::codex(&[])] {
        inputs.iter().for_each(|input| assert_eq!(reply_of(host.feed(input)), json!({})));
    }
    assert!(Host::claude(&[]).sh("deckwatch hook && deckwatch hook other --flag").status.success());
}

#[test]
fn half_a_character_does_not_hide_a_stop() {
    let host = Host::claude(&ANSWER);
    host.prompt("Change it");
    host.edit("answer.txt", "41\n");
    let stop = r#"{"hook_event_name": "Stop", "cwd": "/", "session_id": "one", "last_assistant_message": "\ud83d"}"#;
    assert!(reason(&reply_of(host.feed(stop.as_bytes()))).contains("repair 1"));
}

#[test]
fn a_name_that_is_not_utf8_does_not_lose_the_count() {
    let host = Host::claude(&ANSWER);
    host.prompt("Change it");
    host.shell(r#"echo 41 > answer.txt; touch "$(printf 'caf\351')" || true"#);
    assert!(reason(&host.stop()).contains("repair 1"));
    assert!(told(&host.stop()).contains("Gave up"));
}

#[test]
fn without_room_for_the_state_nobody_is_sent_back_and_the_user_is_told() {
    let host = Host::claude(&ANSWER);
    host.prompt("Change it");
    host.edit("answer.txt", "41\n");
    let stop = json!({"hook_event_name": "Stop", "cwd": host.root, "session_id": "one"});
    let output =
        host.sh(&format!("trap '' XFSZ; ulimit -f 0; echo '{stop}' | deckwatch hook claude"));
    let reply = serde_json::from_slice(&output.stdout).unwrap();
    assert!(output.status.success() && told(&reply).contains("not verified"), "{output:?}");
    assert_eq!(reason(&reply), "");
    assert!(reason(&host.stop()).contains("repair 1"), "the gate stays owed");
}

#[test]
fn without_a_state_folder_the_guard_still_works() {
    let host = Host::claude(&ANSWER);
    host.write("../state", "a file in its place");
    assert!(told(&host.prompt("Wait")).contains("cannot keep"));
    let reply = host.hook("PreToolUse", host.shell_call("sleep 600"));
    assert_eq!(reply["hookSpecificOutput"]["permissionDecision"], "deny");
}

#[test]
fn damaged_state_has_the_work_checked() {
    let host = Host::claude(&ANSWER);
    host.prompt("Change it");
    host.edit("answer.txt", "41\n");
    fs::write(state_file(&host), "{\"version\": 1, \"sta").unwrap();
    let reply = host.stop();
    assert!(
        reason(&reply).contains("repair 1") && told(&reply).contains("starts afresh"),
        "{reply}"
    );
}

#[test]
fn state_of_a_later_version_is_left_alone() {
    let host = Host::claude(&ANSWER);
    host.prompt("Change it");
    fs::write(state_file(&host), r#"{"version": 2}"#).unwrap();
    assert!(told(&host.prompt("Again")).contains("later version"));
    assert_eq!(fs::read_to_string(state_file(&host)).unwrap(), r#"{"version": 2}"#);
}

#[test]
fn state_of_version_1_keeps_its_count() {
    let host = Host::claude(&ANSWER);
    host.prompt("Change it");
    let stored = include_str!("state-1.json").replace("/project", host.root.to_str().unwrap());
    fs::write(state_file(&host), stored).unwrap();
    host.edit("answer.txt", "40\n");
    assert!(reason(&host.stop()).contains("repair 2 of 3"));
}
