//! `install`, `uninstall` and `doctor`.

use serde_json::{Value, json};

use crate::host::{BINARY, Host};

const CLAUDE: &str = "../home/.claude/settings.json";
const CODEX: &str = "../home/.codex/hooks.json";
const PREFIX: &str = "CLAUDE_CODE_SHELL_PREFIX";
/// As Claude Code wraps the agent's command.
const SCRIPT: &str =
    r#"true && eval '[[ a == a ]] && echo ran; exit 7' < /dev/null && pwd -P >| ../cwd"#;

fn settings(host: &Host, file: &str) -> Value {
    text_core::exact_json(&host.read(file)).unwrap()
}

fn succeed(host: &Host, script: &str) {
    let output = host.sh(script);
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn installing_twice_changes_nothing_and_uninstalling_gives_the_very_file_back() {
    let own = r#"{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}], "PreToolUse": []}}"#;
    let texts = ["", "\n", "{}", own, "\u{feff}{\r\n\t\"hooks\": {}\r\n}\r\n"];
    for (agent, file) in [("claude", CLAUDE), ("codex", CODEX)] {
        for text in texts {
            let host = Host::claude(&[(file, text)]);
            succeed(&host, &format!("deckwatch install {agent}"));
            let installed = host.read(file);
            assert!(
                settings(&host, file)["hooks"]["Stop"]
                    .to_string()
                    .contains(&format!("hook {agent}"))
            );
            assert_eq!(host.json(&format!("install {agent}"))["changed"], json!([]));
            assert_eq!(host.read(file), installed);
            succeed(&host, &format!("deckwatch uninstall {agent} && deckwatch uninstall {agent}"));
            assert_eq!(host.read(file), text);
        }
    }
}

#[test]
fn a_hook_of_the_users_that_looks_like_ours_stays() {
    for command in ["other hook claude 2>/dev/null || true", "deckwatch hook claude; say done"] {
        let group = json!({"matcher": "Bash", "hooks": [{"type": "command", "command": command}]});
        let before = json!({"hooks": {"PreToolUse": [group]}});
        let host = Host::claude(&[(CLAUDE, &before.to_string())]);
        succeed(&host, "deckwatch install claude");
        let groups = &settings(&host, CLAUDE)["hooks"]["PreToolUse"];
        assert!(groups[0] == group && groups[1].is_object(), "{groups}");
        succeed(&host, "deckwatch uninstall claude");
        assert_eq!(settings(&host, CLAUDE), before);
    }
}

#[test]
fn what_the_user_has_changed_since_stays() {
    let before = json!({"env": {PREFIX: "/opt/log"}, "hooks": {"PreToolUse": []}});
    let host = Host::claude(&[(CLAUDE, &before.to_string())]);
    succeed(&host, "deckwatch install claude");
    let mut changed = settings(&host, CLAUDE);
    changed["model"] = "small".into();
    changed["hooks"]["Stop"][0]["hooks"][0]["timeout"] = 5.into();
    changed["hooks"]["Stop"][0]["hooks"]
        .as_array_mut()
        .unwrap()
        .push(json!({"command": "say done"}));
    host.write(CLAUDE, &changed.to_string());

    succeed(&host, "deckwatch install claude");
    assert_eq!(settings(&host, CLAUDE), changed);
    succeed(&host, "deckwatch uninstall claude");
    let hooks = json!({"PreToolUse": [], "Stop": [{"hooks": [{"command": "say done"}]}]});
    assert_eq!(
        settings(&host, CLAUDE),
        json!({"env": {PREFIX: "/opt/log"}, "hooks": hooks, "model": "small"})
    );
}

#[test]
fn a_file_that_cannot_be_understood_is_refused_and_left() {
    for (text, cause) in [
        ("{\n  \"model\": \"small\",\n}", "line 3"),
        ("// mine\n{}", "line 1"),
        ("[]", "a JSON object"),
        (r#"{"hooks": []}"#, "`hooks`"),
        (r#"{"hooks": {"Stop": {}}}"#, "`hooks.Stop`"),
        (r#"{"env": "none"}"#, "`env`"),
    ] {
        let host = Host::claude(&[(CLAUDE, text)]);
        let output = host.sh("deckwatch install claude");
        assert_eq!(output.status.code(), Some(2), "{text}");
        assert!(String::from_utf8_lossy(&output.stderr).contains(cause), "{output:?}");
        assert_eq!(host.read(CLAUDE), text);
    }
}

#[test]
fn a_link_and_a_mode_stay_and_a_file_of_ours_goes() {
    let host = Host::claude(&[("../dotfiles/claude.json", "{}")]);
    succeed(
        &host,
        "chmod 640 ../dotfiles/*; mkdir -p ~/.claude; ln -s ../../dotfiles/claude.json ~/.claude/settings.json",
    );
    succeed(&host, "deckwatch install claude && CODEX_HOME=$HOME/other deckwatch install codex");
    succeed(
        &host,
        "test -L ~/.claude/settings.json && grep -q hook ../dotfiles/claude.json && test -e ~/other/hooks.json",
    );
    assert!(host.sh("ls -l ../dotfiles/claude.json").stdout.starts_with(b"-rw-r-----"));
    succeed(
        &host,
        "CODEX_HOME=$HOME/other deckwatch uninstall codex && ! test -e ~/other/hooks.json",
    );
}

#[test]
fn a_projects_shared_file_names_no_path_of_this_machine() {
    let host = Host::claude(&[]);
    succeed(&host, "deckwatch install claude --project");
    assert!(host.read(".claude/settings.json").contains("\"deckwatch hook claude"));
    assert_eq!(settings(&host, ".claude/settings.json")["env"], Value::Null);
    assert!(settings(&host, ".claude/settings.local.json")["env"][PREFIX].is_string());
    assert_eq!(host.read(CLAUDE), "");
    succeed(&host, "deckwatch uninstall claude --project && test -z \"$(ls .claude)\"");
}

#[test]
fn hooks_and_commands_work_with_an_older_binary_with_none_and_after_uninstall() {
    let host = Host::claude(&[]);
    let binary = "../it's here/deckwatch";
    host.write("../older", "#!/bin/sh\necho unrecognized subcommand >&2; exit 2\n");
    succeed(
        &host,
        &format!("mkdir \"../it's here\"; cp '{BINARY}' \"{binary}\"; \"{binary}\" install claude"),
    );
    let installed = settings(&host, CLAUDE);
    let prefix = installed["env"][PREFIX].as_str().unwrap();
    let hook = installed["hooks"]["PreToolUse"][0]["hooks"][0]["command"].as_str().unwrap();

    let older = format!("rm \"{binary}\"; cp ../older \"{binary}\"; chmod +x \"{binary}\"");
    for change in ["true", &older, &format!("rm \"{binary}\""), "deckwatch uninstall claude"] {
        succeed(&host, change);
        let through = |script: &str| host.command(prefix).arg(script).output().unwrap();
        let (command, hook) = (through(SCRIPT), through(hook));
        assert_eq!((command.status.code(), &*command.stdout), (Some(7), &b"ran\n"[..]), "{change}");
        assert_eq!((hook.status.code(), &*hook.stderr), (Some(0), &b""[..]), "{change}");
        assert_eq!(
            host.sh(&format!("echo in | '{prefix}' cat")).stdout,
            b"in\n",
            "an MCP server keeps its input"
        );
    }
}

#[test]
fn a_prefix_from_the_environment_is_called_and_not_written_to_the_settings() {
    let host = Host::claude(&[("../own", "#!/bin/sh\necho \"own $1\"\n")]);
    succeed(
        &host,
        &format!(
            "chmod +x ../own; {PREFIX}=\"$PWD/../own -v\" deckwatch install claude; deckwatch install claude"
        ),
    );
    let prefix = settings(&host, CLAUDE)["env"][PREFIX].clone();
    assert_eq!(
        host.command(prefix.as_str().unwrap()).arg(SCRIPT).output().unwrap().stdout,
        b"own -v\n"
    );
    succeed(&host, "deckwatch uninstall claude && ! test -e ~/.claude/settings.json");
}

#[test]
fn doctor_names_each_fault_with_its_fix() {
    let host = Host::claude(&[("../home/.pi/agent/settings.json", "{}")]);
    assert_eq!(host.sh("deckwatch doctor").status.code(), Some(1));
    succeed(&host, "deckwatch install claude && deckwatch doctor");
    host.prompt("Hello");
    let report = host.json("doctor");
    let (pi, claude) = (&report["agents"][0], &report["agents"][1]);
    assert_eq!((&pi["found"], &pi["on"]), (&json!(true), &json!([])));
    assert_eq!(claude["on"], json!(["lookout", "watch", "sentinel"]));
    assert!(
        claude["lastHookAt"].is_u64() && report["state"]["bytes"].as_u64() > Some(0),
        "{report}"
    );

    host.write(".claude/settings.local.json", r#"{"disableAllHooks": true}"#);
    succeed(&host, "rm -r ~/.claude/deckwatch");
    let output = host.sh("deckwatch doctor");
    let text = String::from_utf8_lossy(&output.stdout);
    assert_eq!(output.status.code(), Some(1));
    assert!(
        text.contains("disableAllHooks") && text.contains("run `deckwatch install claude`"),
        "{text}"
    );
}

#[test]
fn the_plugin_hooks_every_event_that_an_install_does() {
    let plugin =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../plugin/hooks/hooks.json"))
            .unwrap();
    let plugin: Value = serde_json::from_str(&plugin).unwrap();
    for (event, _) in hooks_adapter::Agent::ALL.into_iter().flat_map(|agent| agent.events()) {
        assert!(plugin["hooks"][event].is_array(), "{event}");
    }
}
