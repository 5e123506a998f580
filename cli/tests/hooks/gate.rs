//! The gate, when each hook is a process of its own.

use serde_json::{Value, json};

use crate::host::{ANSWER, Host, context, reason, reply_of, told};

/// Its check says when it has begun, and goes on until it is let go.
const HELD: &str = "[[checks.beforeDone]]\nname = 'held'\n\
    cmd = 'echo >> ../runs; until [ -e ../go ]; do sleep 0.05; done; grep 42 answer.txt'";
const HINTED: &str =
    "[[checks.afterEdit]]\nname = 'lint'\ncmd = 'echo >> ../runs; ! grep -n bad *.txt'";

#[test]
fn rounds_are_counted_across_processes_and_renewed_by_a_prompt() {
    for host in [Host::claude(&ANSWER), Host::codex(&ANSWER)] {
        host.prompt("Change it");
        for round in 1..=3 {
            host.edit("answer.txt", &format!("{round}\n"));
            assert!(reason(&host.stop()).contains(&format!("repair {round} of 3")));
        }
        host.edit("answer.txt", "4\n");
        let last = host.stop();
        assert!(last["decision"].is_null() && told(&last).contains("Gave up"), "{last}");

        assert!(context(&host.prompt("Try again")).contains("Gave up"));
        host.shell("echo 5 > answer.txt");
        assert!(reason(&host.stop()).contains("repair 1 of 3"));
    }
}

#[test]
fn the_users_own_changes_and_reading_calls_start_no_checks() {
    let host = Host::claude(&ANSWER);
    host.prompt("Look");
    host.write("answer.txt", "41\n");
    host.shell("cat answer.txt");
    host.shell("true");
    assert_eq!((host.stop(), host.runs()), (json!({}), 0));
}

#[test]
fn a_reader_that_writes_is_seen() {
    for script in [
        "sort -o answer.txt Makefile",
        "cat Makefile > answer.txt",
        "echo $(rm answer.txt)",
        "sed -n 'w answer.txt' Makefile",
    ] {
        let host = Host::claude(&ANSWER);
        host.write("Makefile", "test:\n\t@test $$(cat answer.txt | wc -c) = 3\n");
        host.prompt("Look");
        host.shell(script);
        assert!(reason(&host.stop()).contains("repair 1"), "{script}");
    }
}

#[test]
fn the_checks_stay_as_they_were_at_the_prompt() {
    let host = Host::claude(&ANSWER)
        .configured("[[checks.beforeDone]]\nname = 'own'\ncmd = 'grep 42 answer.txt'");
    host.prompt("Change it");
    host.edit("sentinel.config.toml", "enabled = false");
    host.edit("answer.txt", "41\n");
    assert!(reason(&host.stop()).contains("`own` failed"));
}

#[test]
fn a_hook_that_is_installed_twice_counts_once() {
    let host = Host::codex(&ANSWER).configured(HELD);
    let twice = |payload: Value| [payload.clone(), payload];
    host.at_once("UserPromptSubmit", twice(json!({"prompt": "Change it", "turn_id": "t"})));
    let call = host.edit_call("answer.txt");
    host.at_once("PreToolUse", twice(call.clone()));
    host.write("answer.txt", "41\n");
    host.at_once("PostToolUse", twice(call));

    let stops = twice(json!({})).map(|stop| host.start("Stop", stop));
    host.wait_for("../runs");
    std::thread::sleep(std::time::Duration::from_secs(1));
    host.write("../go", "");
    let replies = stops.map(reply_of);
    let reasons = replies.iter().map(reason).collect::<String>();
    assert!(reasons.contains("repair 1 of 3") && replies.contains(&json!({})), "{replies:?}");
    assert_eq!(host.json("rewind --list")["checkpoints"].as_array().unwrap().len(), 1);
}

#[test]
fn a_hint_follows_an_edit_even_after_a_patch_that_had_no_end() {
    let host = Host::codex(&ANSWER).configured(HINTED);
    host.prompt("Change it");
    host.hook("PreToolUse", host.edit_call("missing.txt"));
    assert!(host.edit("a.txt", "bad\n").contains("Hint: `lint` fails"));
    assert_eq!(host.edit("b.txt", "good\n"), "", "the same hint is not repeated");
}

#[test]
fn an_edit_whose_first_hook_was_missed_is_still_checked() {
    let host = Host::claude(&ANSWER);
    host.prompt("Change it");
    host.write("answer.txt", "41\n");
    host.shell("true");
    host.hook("PostToolUse", host.edit_call("answer.txt"));
    assert!(reason(&host.stop()).contains("repair 1"));
}

#[test]
fn running_checks_give_way_to_a_sub_agents_call_and_then_judge_it_too() {
    let host = Host::codex(&ANSWER).configured(HELD);
    host.prompt("Change it");
    host.edit("a.txt", "a\n");
    let stop = host.start("Stop", json!({}));
    host.wait_for("../runs");
    host.edit("answer.txt", "41\n");
    host.write("../go", "");
    assert!(reason(&reply_of(stop)).contains("repair 1 of 3"));
}

#[test]
fn a_new_prompt_ends_running_checks() {
    let host = Host::claude(&ANSWER).configured(HELD);
    host.prompt("Change it");
    host.edit("answer.txt", "41\n");
    let stop = host.start("Stop", json!({}));
    host.wait_for("../runs");
    host.prompt("Never mind");
    assert_eq!(reply_of(stop), json!({}));
}

#[test]
fn after_a_killed_gate_the_user_is_told_and_a_question_starts_no_checks() {
    let host = Host::claude(&ANSWER).configured(HELD);
    host.prompt("Change it");
    host.edit("answer.txt", "41\n");
    let mut stop = host.start("Stop", json!({}));
    host.wait_for("../runs");
    stop.kill().and_then(|()| stop.wait()).unwrap();

    assert!(told(&host.prompt("What now?")).contains("not verified"));
    assert_eq!((host.stop(), host.runs()), (json!({}), 1));
    host.write("../go", "");
    host.prompt("Go on");
    host.edit("a.txt", "a\n");
    assert!(reason(&host.stop()).contains("repair 1"));
}

#[test]
fn a_check_that_would_outlast_the_hook_ends_as_not_verified() {
    let host = Host::claude(&ANSWER).configured(HELD);
    let entry = json!({"type": "command", "command": "deckwatch hook claude", "timeout": 4});
    host.write(
        "../home/.claude/settings.json",
        &json!({"hooks": {"Stop": [{"hooks": [entry]}]}}).to_string(),
    );
    host.prompt("Change it");
    host.edit("a.txt", "a\n");
    let reply = host.stop();
    assert!(reply["decision"].is_null() && told(&reply).contains("not verified"), "{reply}");
    assert!(told(&reply).contains("time limit of 4s"), "{reply}");
    assert!(context(&host.prompt("And?")).contains("Do not claim"));
}

#[test]
fn only_a_new_task_that_will_end_holds_up_the_gate() {
    let host = Host::claude(&ANSWER);
    let stop_with = |id: &str, command: &str| {
        host.hook(
            "Stop",
            json!({"background_tasks": [{"id": id, "status": "running", "command": command}]}),
        )
    };
    host.prompt("Change it");
    host.edit("a.txt", "a\n");
    assert!(
        told(&stop_with("1", "./deploy.sh")).contains("wait for a background task: ./deploy.sh")
    );
    assert_eq!(host.runs(), 0);

    host.prompt("Leave that running");
    assert!(told(&stop_with("1", "./deploy.sh")).contains("Passed"));
    host.prompt("Start the server");
    host.edit("b.txt", "b\n");
    assert!(told(&stop_with("2", "npm run dev")).contains("Passed"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_task_that_listens_on_a_port_does_not_hold_up_the_gate() {
    let server = "import socket, sys\nit = socket.create_server(('127.0.0.1', 0))\nopen('../up', 'w')\nsys.stdin.read()";
    let host = Host::claude(&[ANSWER[0], ANSWER[1], ("app.py", server)]);
    let mut shell = host.command("sh");
    shell.args(["-c", "true && eval 'python3 app.py' && pwd -P >| ../cwd"]);
    let mut task = shell.stdin(std::process::Stdio::piped()).spawn().unwrap();
    host.wait_for("../up");
    host.prompt("Change it");
    host.edit("answer.txt", "41\n");
    let tasks = json!([{"id": "1", "status": "running", "command": "python3 app.py"}]);
    assert!(reason(&host.hook("Stop", json!({"background_tasks": tasks}))).contains("repair 1"));
    task.wait().unwrap();
}

#[test]
fn verify_in_a_project_below_is_not_the_gate() {
    let host =
        Host::claude(&[ANSWER[0], ANSWER[1], ("sub/Makefile", "test:\n\t@grep test Makefile\n")]);
    host.write("sub/.git/HEAD", "");
    host.prompt("Change it");
    host.edit("answer.txt", "41\n");
    let mut call = host.shell_call("deckwatch verify");
    call["session_id"] = "one".into();
    call["cwd"] = host.root.join("sub").to_str().into();
    call["hook_event_name"] = "PreToolUse".into();
    reply_of(host.feed(call.to_string().as_bytes()));
    let output = host.sh("cd sub; deckwatch verify 2>&1");
    assert!(output.status.success(), "{output:?}");
    call["tool_response"] =
        json!({"stdout": String::from_utf8_lossy(&output.stdout), "stderr": ""});
    call["hook_event_name"] = "PostToolUse".into();
    reply_of(host.feed(call.to_string().as_bytes()));
    assert!(reason(&host.stop()).contains("repair 1"));
}

#[test]
fn no_check_runs_that_a_rule_forbids_or_leaves_to_the_user() {
    let rule = r#"prefix_rule(pattern=["make"], decision="forbidden")"#;
    for host in [
        Host::codex(&[ANSWER[0], ("../home/.codex/rules/default.rules", rule)]),
        Host::claude(&[
            ANSWER[0],
            (".claude/settings.json", r#"{"permissions": {"ask": ["Bash(make *)"]}}"#),
        ]),
    ] {
        host.prompt("Change it");
        host.edit("answer.txt", "42\n");
        assert_ne!(host.stop(), json!({}));
        assert_eq!(host.runs(), 0);
    }
}

#[test]
fn a_success_that_hides_exit_status_1_is_no_pass() {
    let host = Host::claude(&ANSWER)
        .configured("[[checks.beforeDone]]\nname = 'own'\ncmd = 'grep 42 answer.txt'");
    host.prompt("Change it");
    host.edit("answer.txt", "41\n");
    let mut call = host.shell_call("cd . && grep 42 answer.txt");
    host.hook("PreToolUse", call.clone());
    call["tool_response"] = json!({"stdout": "", "stderr": "", "interrupted": false});
    host.hook("PostToolUse", call);
    assert!(reason(&host.stop()).contains("repair 1"));
}

#[test]
fn a_sandbox_that_cannot_be_matched_has_the_agent_asked_once() {
    let hidden = json!({"path": {"type": "path", "path": "/secrets"}, "access": "none"});
    let turns = [
        json!({"sandbox_policy": {"type": "read-only"}}),
        json!({"sandbox_policy": {"type": "of-the-future"}}),
        json!({"sandbox_policy": {"type": "workspace-write"}, "file_system_sandbox_policy": {"entries": [hidden]}}),
    ];
    for turn in turns {
        let host = Host::codex(&ANSWER);
        host.set_turn(turn);
        host.prompt("Change it");
        host.edit("a.txt", "a\n");
        assert!(reason(&host.stop()).ends_with("\nmake test"));
        let second = host.stop();
        assert!(second["decision"].is_null() && told(&second).contains("Not verified"), "{second}");
        assert_eq!(host.runs(), 0);
    }
}

#[test]
fn the_user_can_turn_the_gate_off_and_the_agent_cannot() {
    let host = Host::claude(&ANSWER);
    host.prompt("Change it");
    let scheduled = json!({"tool_name": "CronCreate", "tool_input": {"prompt": ":sentinel off"}, "tool_use_id": "c"});
    assert_eq!(
        host.hook("PreToolUse", scheduled)["hookSpecificOutput"]["permissionDecision"],
        "deny"
    );

    host.shell("grep -r ':sentinel off' . > ../found || cd .");

    assert!(reason(&host.prompt(":sentinel off")).contains("off for this session"));
    host.prompt("Change it");
    host.edit("answer.txt", "41\n");
    assert_eq!((host.stop(), host.runs()), (json!({}), 0));
}

#[test]
fn what_cargo_builds_in_a_copy_lasts_as_long_as_the_session() {
    let builds = "[ -z \"$CARGO_TARGET_DIR\" ] || mkdir \"$CARGO_TARGET_DIR\" 2>/dev/null || echo kept > ~/kept";
    let host = Host::claude(&[("tests/a.sh", "true\n"), ("../home/kept", "")]).configured(
        &format!("[[checks.beforeDone]]\nname = 'test'\ncmd = '{builds}; sh tests/a.sh'"),
    );
    for (text, kept) in [("true; true\n", ""), (": again\n", "kept\n")] {
        host.prompt("Change the test");
        host.edit("tests/a.sh", text);
        host.stop();
        assert_eq!(host.read("../home/kept"), kept);
    }
    host.hook("SessionEnd", json!({}));
    assert_eq!(host.sh("ls -A ../state/sentinel/*/copies").stdout, b"");
}

#[test]
fn a_work_tree_that_the_agent_enters_is_checked_by_itself() {
    let host = Host::claude(&ANSWER);
    let tree = host.root.join(".claude/worktrees/fix");
    host.write(".claude/worktrees/fix/.git", "gitdir: ../../../.git");
    ANSWER
        .iter()
        .for_each(|(path, text)| host.write(&format!(".claude/worktrees/fix/{path}"), text));
    let in_tree = |event: &str, mut payload: Value| {
        payload["hook_event_name"] = event.into();
        payload["session_id"] = "one".into();
        payload["cwd"] = tree.to_str().into();
        reply_of(host.feed(payload.to_string().as_bytes()))
    };
    host.prompt("Change it in a work tree");
    let call = host.shell_call("./change.sh");
    in_tree("PreToolUse", call.clone());
    host.write(".claude/worktrees/fix/answer.txt", "41\n");
    in_tree("PostToolUse", call);
    assert!(reason(&in_tree("Stop", json!({}))).contains("repair 1"));

    // Neither leaving nor entering it lets a change go unchecked.
    let call = host.shell_call("./change.sh");
    in_tree("PreToolUse", call.clone());
    host.write(".claude/worktrees/fix/answer.txt", "40\n");
    in_tree("PostToolUse", call);
    let left = host.stop();
    assert!(
        reason(&left).starts_with("In the work tree") && reason(&left).contains("repair 2"),
        "{left}"
    );
    host.prompt("Change it here");
    host.edit("answer.txt", "41\n");
    assert!(reason(&in_tree("Stop", json!({}))).starts_with("In the main checkout"));

    host.write(".claude/settings.local.json", r#"{"sandbox": {"enabled": true}}"#);
    let call = host.shell_call("./change.sh");
    in_tree("PreToolUse", call.clone());
    host.write(".claude/worktrees/fix/answer.txt", "42\n");
    in_tree("PostToolUse", call);
    assert!(reason(&in_tree("Stop", json!({}))).contains("in your sandbox"));
}

#[test]
fn no_secret_reaches_the_agent_or_the_state() {
    let token = format!("ghp_{}", "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hJ3kL6");
    let host = Host::claude(&ANSWER)
        .configured("[[checks.beforeDone]]\nname = 'own'\ncmd = '! cat ../token a.txt'");
    host.write("../token", &format!("error: rejected {token}\n"));
    host.prompt(&format!("Use {token}"));
    host.shell(&format!("echo {token} | wc -c > a.txt"));
    let reply = host.stop();
    assert!(reason(&reply).contains("rejected [REDACTED]"), "{reply}");
    assert_eq!(host.sh(&format!("grep -rl {token} ../state")).stdout, b"");
}
