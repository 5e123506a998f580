//! `checks`, `verify`, `prune`, `checkpoint` and `rewind`, as a user runs them.

mod checkpoints;
mod crashes;
mod detection;
mod evidence;
mod ignore_rules;
mod in_part;
mod known;
mod memory;
mod old;
mod project;
mod recorded;
mod reports;
mod secrets;
mod weakened;

use std::fs;
use std::time::{Duration, Instant};

use project::Project;
use serde_json::json;

fn gated(step: &str) -> Project {
    Project::new(&[(
        "sentinel.config.toml",
        &format!("[[checks.beforeDone]]\nname = 'test'\n{step}"),
    )])
}

fn wait_for(mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "gave up waiting");
        std::thread::sleep(Duration::from_micros(200));
    }
}

#[test]
fn checks_lists_both_moments_with_reasons() {
    let (status, checks) = Project::new(&[("go.mod", "")]).json("checks");
    assert_eq!((status, &checks["afterEdit"][0]["cmd"]), (0, &json!("go vet ./...")));
    assert_eq!(checks["beforeDone"][0]["why"], "go.mod exists");
}

#[test]
fn verify_has_a_status_for_each_outcome() {
    for (project, args, status, outcome) in [
        (gated("cmd = '[ \"$CI\" ] && ! read line'"), "verify", 0, "passed"),
        (gated("cmd = 'echo not ok 1 - old; exit 1'"), "verify --accept", 0, "known_failures"),
        (gated("cmd = 'echo 5 passed; exit 1'"), "verify test", 1, "failed"),
        (gated("cmd = 'no-such-runner'"), "verify --accept", 3, "environment"),
        (gated("cmd = 'true'\ncwd = 'missing'"), "verify", 3, "environment"),
        (gated("cmd = 'echo x >> main.c'"), "verify", 3, "environment"),
        (Project::new(&[]), "verify", 3, "no_checks"),
    ] {
        let (actual, verdict) = project.json(args);
        assert_eq!((actual, verdict["outcome"].as_str().unwrap()), (status, outcome), "{verdict}");
    }
}

#[test]
fn what_a_check_writes_does_not_make_it_run_twice() {
    let project = gated("cmd = 'echo ran >> count.txt'");
    assert_eq!([project.json("verify").0, project.json("verify").0], [0, 0]);
    assert_eq!(project.read("count.txt"), "ran\nran\n");
}

#[test]
fn a_timeout_ends_the_whole_tree_and_says_how_to_raise_it() {
    let project =
        gated("cmd = 'trap \"exit 0\" TERM; sleep 600 & echo $! > ../pid; wait'\ntimeoutMs = 2000");
    let (status, verdict) = project.json("verify");
    assert!(
        status == 3 && verdict["text"].as_str().unwrap().contains("timeoutMs = 4000"),
        "{verdict}"
    );
    let probe = format!("ps -o stat= -p {} | grep -qv Z", project.read("../pid").trim());
    wait_for(|| !project.sh(&probe).status.success());
}

#[test]
fn a_working_folder_cannot_lead_outside() {
    let project = gated("cmd = 'touch ran'\ncwd = 'link'");
    project.sh("ln -s .. link");
    let (status, verdict) = project.json("verify");
    assert!(status == 3 && verdict["text"].as_str().unwrap().contains("outside the project"));
    assert!(!project.root.join("../ran").exists());
}

#[test]
fn the_whole_output_is_logged_without_its_secrets() {
    let secret = ["ghp", "_", &"aB3dE6gH9j".repeat(4)[..36]].concat();
    let project = gated(&format!("cmd = 'seq 5000; echo error: bad {secret}; printf end; exit 1'"));
    let (_, verdict) = project.json("verify");
    let log = fs::read_to_string(verdict["steps"][0]["log"].as_str().unwrap()).unwrap();
    assert!(log.starts_with("1\n2\n") && log.ends_with("5000\nerror: bad [REDACTED]\nend\n"));
    assert!(!format!("{verdict}{}", project.json("checks").1).contains(&secret));
}

#[test]
fn bad_input_is_status_2_with_its_cause() {
    for (project, args, cause) in [
        (
            gated("cmd = 'true'\nwarn = true"),
            "verify",
            "checks.beforeDone[0].warn, line 4: unknown field",
        ),
        (gated("cmd = 'true'"), "verify tests", "expected one of: test"),
        (Project::new(&[("sentinel.config.ts", "")]), "checks", "can only be loaded in Pi"),
        (Project::new(&[]), "rewind 7", "there is no checkpoint 7"),
        (Project::new(&[]), "rewind last", "expected a number"),
    ] {
        let output = project.sh(&format!("deckwatch {args}"));
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && message.contains(cause), "{args}: {message}");
    }
}

#[test]
fn requirements_saved_by_powershell_are_read() {
    let project = Project::new(&[]);
    let utf16: Vec<u8> = "\u{feff}ruff==1\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    fs::write(project.root.join("requirements.txt"), utf16).unwrap();
    assert_eq!(project.json("checks").1["beforeDone"][0]["name"], "ruff");
}

#[test]
fn prune_reads_standard_input() {
    let project = Project::new(&[("log", "ok 1\nsh: 1: tsc: not found\n")]);
    let (status, pruned) = project.json("prune --exit-code 127 --command 'npm test' < log");
    assert_eq!((status, &pruned["kind"]), (0, &json!("environment")));
    assert!(pruned["text"].as_str().unwrap().ends_with("tsc: not found"));
}
