//! What `verify` needs before it passes, and whose fault it says that a failure is.

use std::fs;
use std::process::Stdio;

use serde_json::json;

use crate::project::Project;
use crate::{gated, wait_for};

const FAILED_TEST: &str = "not ok 1 - rounds the total\n1..1\n# tests 1\n# pass 0\n# fail 1\n";

#[test]
fn a_pipe_hides_no_failure() {
    for cmd in ["sh test.sh | tee ../copy", "sh test.sh 2>&1 | tail -5", "sh test.sh | sed s/x/y/"]
    {
        let project = gated(&format!("cmd = '{cmd}'"));
        project.write("test.sh", &format!("printf '{FAILED_TEST}'; exit 1"));
        assert_eq!(project.outcome("verify"), "failed", "{cmd}");
        project.write("test.sh", "echo ok 1 - rounds the total");
        assert_eq!(project.outcome("verify"), "passed", "{cmd}");
    }
}

#[test]
fn a_pipe_that_is_meant_to_decide_still_does() {
    let project = gated("cmd = '(echo usage: shop; exit 2) | grep -q usage'");
    assert_eq!(project.outcome("verify"), "passed");
}

#[test]
fn a_failure_before_the_time_limit_is_a_failure() {
    let project = gated("cmd = 'cat unit.out; sleep 600'\ntimeoutMs = 2000");
    project.write("unit.out", FAILED_TEST);
    let (status, verdict) = project.json("verify");
    assert_eq!((status, &verdict["steps"][0]["complete"]), (1, &json!(false)), "{verdict}");
    assert_eq!(project.outcome("verify --accept"), "failed");
}

#[test]
fn the_result_counts_the_tests_and_all_skipped_is_not_verified() {
    let project = gated("cmd = 'cat test.out'");
    project.write("test.out", "=== 4 passed, 2 skipped in 0.10s ===\n");
    let (status, verdict) = project.json("verify");
    let counts = json!({"passed": 4, "failed": 0, "skipped": 2});
    assert_eq!((status, &verdict["steps"][0]["tests"]), (0, &counts));

    project.write("test.out", "=== 6 skipped in 0.10s ===\n");
    let (status, verdict) = project.json("verify");
    assert_eq!(
        (status, &verdict["text"]),
        (3, &json!("Not verified: every test was skipped (6)."))
    );

    project.write("test.out", "all is well\n");
    let (status, verdict) = project.json("verify");
    assert_eq!((status, &verdict["steps"][0]["tests"]), (0, &json!(null)));
}

#[test]
fn a_missing_script_of_the_project_is_the_codes_and_a_missing_program_is_not() {
    for (cmd, outcome) in [
        ("./bin/seed && true", "failed"),
        ("tools/seed.sh", "failed"),
        ("seed-the-shop", "environment"),
        ("node_modules/.bin/seed", "environment"),
    ] {
        assert_eq!(gated(&format!("cmd = '{cmd}'")).outcome("verify"), outcome, "{cmd}");
    }
}

#[test]
fn checks_names_every_variable_that_a_check_is_given() {
    let project = gated("cmd = 'env | sort > ../in-the-gate'");
    for (language, variables) in
        [("en", json!({"CI": "1"})), ("fr", json!({"CI": "1", "LANGUAGE": "en"}))]
    {
        let added = project.sh(&format!(
            "export LANG=C.UTF-8 LANGUAGE={language}; unset LC_ALL LC_MESSAGES
             deckwatch checks --json > ../checks; deckwatch verify > /dev/null
             sh -c 'env | sort' | comm -13 - ../in-the-gate | grep -v -e ^_= -e ^SHLVL= -e ^DECKWATCH_"
        ));
        let listed: serde_json::Value = serde_json::from_str(&project.read("../checks")).unwrap();
        assert_eq!(listed["variables"], variables);
        let added = String::from_utf8(added.stdout).unwrap();
        let added = added.lines().filter_map(|line| line.split_once('='));
        assert_eq!(json!(added.collect::<std::collections::BTreeMap<_, _>>()), variables);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_the_machines_in_any_language() {
    let project = gated("cmd = 'cp sentinel.config.toml /dev/full'");
    for language in ["en", "es", "ja"] {
        let verify = format!("LC_ALL=C.UTF-8 LANGUAGE={language} deckwatch verify");
        assert_eq!(project.sh(&verify).status.code(), Some(3), "{language}");
    }
}

#[test]
fn in_a_git_hook_a_tests_own_repository_stays_its_own() {
    let project =
        gated("cmd = 'git init -q ../own && cd ../own && touch sample && git add sample'");
    let files = project.sh("export GIT_CONFIG_GLOBAL=/dev/null
         commit() { git -c user.name=dev -c user.email=dev@example.com commit -qam \"$1\" >&2; }
         git init -q && git add . && commit first && mkdir -p .git/hooks
         printf '#!/bin/sh\\nexec deckwatch verify\\n' > .git/hooks/pre-commit
         chmod +x .git/hooks/pre-commit; echo >> sentinel.config.toml
         commit second && git ls-tree --name-only HEAD && git -C ../own ls-files");
    assert_eq!(
        String::from_utf8_lossy(&files.stdout),
        "sentinel.config.toml\nsample\n",
        "{files:?}"
    );
}

#[test]
fn a_check_that_writes_thousands_of_files_passes_and_runs_once() {
    let project = gated("cmd = 'sh pages.sh'");
    let pages =
        "echo ran >> ../runs; mkdir -p site; for n in $(seq 3000); do echo $$ > site/$n.html; done";
    project.write("pages.sh", pages);
    assert_eq!([project.outcome("verify"), project.outcome("verify")], ["passed", "passed"]);
    assert_eq!(project.read("../runs"), "ran\nran\n");
}

/// What `verify` says if `path` is spoilt just after the check has read it.
fn spoilt_during_the_checks(project: &Project, path: &str) -> (bool, String) {
    let check = "grep -rq --include='*.py' --include='*.yml' spoilt . && exit 1
                 touch ../read; until [ -e ../saved ]; do sleep 0.05; done";
    project.write("check.sh", check);
    let verify = project.command(&["verify"]).stdout(Stdio::piped()).spawn().unwrap();
    wait_for(|| project.root.join("../read").exists());
    project.write(path, "spoilt");
    project.write("../saved", "");
    let output = verify.wait_with_output().unwrap();
    (output.status.success(), String::from_utf8(output.stdout).unwrap())
}

#[test]
fn a_new_data_file_beside_its_like_counts_as_the_users_save() {
    let project = gated("cmd = 'sh check.sh'");
    project.write("rates/eur.yml", "sound");
    let (has_passed, text) = spoilt_during_the_checks(&project, "rates/chf.yml");
    assert!(!has_passed && text.contains("rates/chf.yml"), "{text}");
}

#[test]
fn a_save_is_seen_beside_more_media_than_a_checkpoint_holds() {
    let project = gated("cmd = 'sh check.sh'");
    project.write("shop.py", "sound");
    for film in 0..3 {
        let file = fs::File::create(project.root.join(format!("{film}.mov"))).unwrap();
        file.set_len(600 << 20).unwrap();
    }
    let (has_passed, text) = spoilt_during_the_checks(&project, "shop.py");
    assert!(!has_passed && text.contains("shop.py"), "{text}");
}
