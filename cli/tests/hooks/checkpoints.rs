//! One checkpoint for each prompt, although no process lasts from its first hook to its last.

use serde_json::{Value, json};

use crate::host::{ANSWER, Host, context, reason};

fn files_by_checkpoint(host: &Host) -> Value {
    let list = host.json("rewind --list");
    list["checkpoints"].as_array().unwrap().iter().map(|it| it["files"].clone()).collect()
}

#[test]
fn a_rewind_takes_back_the_agents_changes_and_leaves_the_users() {
    let host = Host::claude(&[
        ("a.txt", "a\n"),
        ("mine.txt", "mine\n"),
        (".gitignore", ".env\n"),
        (".env", "KEY=1\n"),
    ]);
    host.prompt("Change it");
    host.edit("a.txt", "changed\n");
    host.write("mine.txt", "mine, later\n");
    host.edit(".env", "KEY=2\n");
    host.shell("echo new > new.txt");
    host.stop();
    assert_eq!(files_by_checkpoint(&host), json!([[".env", "a.txt", "new.txt"]]));

    assert_eq!(host.json("rewind")["conflicts"], json!(["mine.txt"]));
    let texts = ["a.txt", ".env", "new.txt", "mine.txt"].map(|path| host.read(path));
    assert_eq!(texts, ["a\n", "KEY=1\n", "", "mine, later\n"]);
}

#[test]
fn the_users_edit_is_not_blamed_on_a_call_that_joins_an_open_edit() {
    let host = Host::codex(&[("a.txt", "a\n"), ("b.txt", "b\n")]);
    host.prompt("Change it");
    host.write("a.txt", "by hand\n");
    host.write("b.txt", "by hand\n");
    host.hook("PreToolUse", host.edit_call("missing.txt"));
    host.edit("a.txt", "changed\n");
    host.hook("PreToolUse", host.edit_call("missing.txt"));
    host.shell("echo new > new.txt");
    host.stop();
    host.json("rewind");
    assert_eq!(
        ["a.txt", "b.txt", "new.txt"].map(|it| host.read(it)),
        ["by hand\n", "by hand\n", ""]
    );
}

#[test]
fn a_new_ignore_rule_hides_nothing_of_the_same_run() {
    let host = Host::claude(&[("sub/.gitignore", "*.tmp\n")]);
    host.prompt("Change it");
    host.shell("echo '*.txt' >> sub/.gitignore");
    host.shell("echo a > sub/hidden.txt");
    host.stop();
    assert_eq!(files_by_checkpoint(&host), json!([["sub/.gitignore", "sub/hidden.txt"]]));
}

#[test]
fn parallel_hooks_share_one_checkpoint() {
    let host = Host::codex(&[]);
    host.prompt("Change it");
    let names = ["a.txt", "b.txt", "c.txt", "d.txt"];
    let calls = names.map(|name| host.edit_call(name));
    host.at_once("PreToolUse", calls.clone());
    names.iter().for_each(|name| host.write(name, "new\n"));
    host.at_once("PostToolUse", calls);
    host.stop();
    assert_eq!(files_by_checkpoint(&host), json!([names]));
}

#[test]
fn a_run_can_be_rewound_right_after_escape_and_the_session_goes_on() {
    let host = Host::claude(&ANSWER);
    host.prompt("Change it");
    host.edit("answer.txt", "41\n");
    host.hook("PreToolUse", host.shell_call("./slow.sh"));
    assert_eq!(host.json("rewind")["restored"], json!(["answer.txt"]));

    host.prompt("Try again");
    host.edit("answer.txt", "40\n");
    assert!(reason(&host.stop()).contains("repair 1"));
    assert_eq!(host.json("rewind --list")["checkpoints"][0]["label"], "Try again");
}

#[test]
fn what_the_user_writes_after_denying_a_call_is_not_rewound() {
    for is_batch_reported in [false, true] {
        let host = Host::claude(&[("a.txt", "a\n"), ("b.txt", "b\n")]);
        host.prompt("Change it");
        host.edit("a.txt", "changed\n");
        let denied = host.edit_call("b.txt");
        host.hook("PreToolUse", denied.clone());
        host.write("b.txt", "by hand\n");
        if is_batch_reported {
            host.hook("PostToolBatch", json!({"tool_calls": [denied]}));
        }
        host.prompt("I did that myself");
        host.json("rewind");
        assert_eq!([host.read("a.txt"), host.read("b.txt")], ["a\n", "by hand\n"]);
    }
}

#[test]
fn another_run_in_between_neither_ends_the_checkpoint_nor_takes_its_contents() {
    let host = Host::claude(&[("a.txt", "a\n"), ("b.txt", "b\n")]);
    host.prompt("Change it");
    let call = host.shell_call("./replace.sh");
    host.hook("PreToolUse", call.clone());
    host.write("a.txt", "changed\n");
    assert!(host.sh("deckwatch checkpoint -- true && deckwatch rewind --list").status.success());
    host.hook("PostToolUse", call);
    host.edit("b.txt", "changed\n");
    host.stop();
    host.hook("SessionEnd", json!({}));
    assert_eq!(host.json("rewind")["restored"], json!(["a.txt", "b.txt"]));
}

#[test]
fn a_rewind_by_prompt_is_told_to_the_agent() {
    let host = Host::claude(&[("a.txt", "a\n")]);
    host.prompt("Change it");
    host.edit("a.txt", "changed\n");
    host.stop();
    assert!(reason(&host.prompt(":sentinel rewind 1")).contains("a.txt"));
    assert!(context(&host.prompt("Again")).contains("a.txt"));
    assert_eq!(host.read("a.txt"), "a\n");
}
