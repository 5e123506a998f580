use serde_json::Value;
use watch_core::{Blocked, Guard, LongCommands, Pattern};

use crate::harness::seconds;

fn assert_verdicts(guard: &Guard, blocked: &[&str], allowed: &[&str]) {
    for command in blocked {
        assert!(guard.check(command, None).is_some(), "should block: {command}");
    }
    for command in allowed {
        assert_eq!(guard.check(command, None), None, "should allow: {command}");
    }
}

/// The labels are model-labelled.
#[test]
fn the_corpus() {
    let cases: Vec<Value> = serde_json::from_str(include_str!("guard.json")).unwrap();
    let mut strict = Guard::default();
    strict.long_commands = LongCommands::BuiltIn;
    let mut table = String::new();
    for case in cases {
        let command = case["command"].as_str().unwrap();
        let block = Guard::default().check(command, None);
        assert_eq!(block.is_some(), case["expect"] == "block", "{case}");
        table += &format!("{command:?}: {:?}\n", strict.check(command, None));
    }
    insta::assert_snapshot!("verdicts_with_long_commands", table);
}

#[test]
fn further_sleeps() {
    let blocked = [
        "\\sleep 30",
        "s\"lee\"p 1e2",
        "sleep -- 15",
        "time sleep 20",
        "! sleep 20",
        "nohup nice -n 5 env A=1 sleep 20",
        "sudo -u app sleep 20",
        "exec sleep 600",
        "N=45; sleep $N",
        "sleep $((2 * 60))",
        "sleep \"${WAIT:-30}\"",
        "pause() { sleep \"$1\"; }; pause 20",
        "nap() { sleep 1; }; until test -f x; do nap; done",
        "eval 'sleep 20'",
        "echo 'sleep 20' | sh",
        "cat <<'E' | bash -s\nsleep 20\nE",
        "cat <<E\n$(sleep 20)\nE",
        "cat <<E; sleep 20\nx\nE",
        "python3 - <<E 2>&1 | tail\nprint(1)\nE\nsleep 20",
        "ps aux | grep x | head\nsleep 20 2>&1",
        "diff <(sleep 20; ls) old",
        "for ((i = 0; i < 9; i++)); do sleep 1; done",
        "seq 9 | while read n; do timeout 1 sleep 5; done",
        "for a in 1 2; do for b in 1 2; do :; done; sleep 1; done",
        "(sleep 20; touch x) & pid=$!; wait $pid",
        "timeout --signal=KILL 30s sleep 60",
        "[[ -f x ]] || sleep 20\r\n",
    ];
    let allowed = [
        "sleep",
        "sleep $UNKNOWN",
        "sleep --help",
        "command -v sleep; which sleep; man sleep",
        "pause() { sleep 60; }",
        "alias nap='sleep 60'",
        "bash -n <<E\nsleep 60\nE",
        "cat <<'E'\n$(sleep 60)\nE",
        "docker run -d alpine sleep infinity",
        "nohup sh -c 'while :; do sleep 5; done' >/dev/null &",
        "sleep 300 & pid=$!; kill $pid; wait $pid",
        "sleep 300 & make & wait $!",
        "timeout 9 sleep 60",
        "for f in $(sleep 1; ls); do echo $f; done",
        "case x in sleep) echo 60;; esac",
        "words=(sleep 60); echo done",
        "echo x > sleep 60",
        "sleep 60 'unclosed",
    ];
    assert_verdicts(&Guard::default(), &blocked, &allowed);
}

#[test]
fn a_high_timeout() {
    let guard = Guard::default();
    assert_eq!(guard.check("make", Some(seconds(120))), None);
    assert_eq!(guard.check("make", Some(seconds(600))), Some(Blocked::Timeout(seconds(600))));
    assert_eq!(guard.check("sudo make install", Some(seconds(600))), None);
}

#[test]
fn long_commands_are_opt_in() {
    let long = [
        "npm test",
        "cd web && CI=1 pnpm --filter api run test:unit | tail",
        "yarn jest",
        "bun test",
        "uv run python -m pytest",
        "make test",
        "npx vitest run",
        "./node_modules/.bin/stryker run",
        "cargo +nightly test -p core",
        "cargo build --release",
        "docker build .",
        "docker compose -f ci.yml build",
        "gh run watch 12",
    ];
    let short = [
        "npm view test",
        "echo npm test",
        "cat jest.config.js",
        "jest --version",
        "pytest --collect-only",
        "sudo docker build .",
        "npm test &",
    ];
    let mut guard = Guard::default();
    assert_verdicts(&guard, &[], &long);
    guard.long_commands = LongCommands::BuiltIn;
    assert_verdicts(&guard, &long, &short);
    guard.long_commands = LongCommands::Matching(Pattern::new("^make e2e|gradle").unwrap());
    assert_verdicts(
        &guard,
        &["cd x; env make e2e", "./gradlew b"],
        &["npm test", "git commit -m 'use gradle'"],
    );
}

#[test]
fn each_block_names_the_tool_to_call() {
    for block in [Blocked::Sleep(seconds(60)), Blocked::SleepingLoop] {
        assert!(block.to_string().contains("Call watch_create"));
    }
    for block in [Blocked::Timeout(seconds(600)), Blocked::LongCommand("npm".into())] {
        assert!(block.to_string().contains("Call process_start"));
    }
}

#[test]
fn the_hint_outlives_blocking() {
    let mut guard = Guard::default();
    guard.blocking = false;
    assert_eq!(guard.check("sleep 60", Some(seconds(600))), None);
    assert_eq!(guard.hint("make", seconds(30)), None);
    assert_eq!(guard.hint("sudo make", seconds(72)), None);
    assert!(guard.hint("make", seconds(72)).unwrap().contains("1m12s"));
}

#[test]
fn a_huge_command_is_allowed() {
    for unit in ["a | ", "$(", "sleep 60; ", ")"] {
        assert_eq!(Guard::default().check(&unit.repeat((1 << 20) / unit.len()), None), None);
    }
}
