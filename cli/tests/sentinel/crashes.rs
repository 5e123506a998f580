//! Kills and a full disk, in the middle of snapshots and rewinds.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::{Project, wait_for};

/// A folder has no contents.
type Picture = BTreeMap<PathBuf, Option<Vec<u8>>>;

fn paths(root: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(root).into_iter().flatten().flatten().map(|entry| entry.path());
    entries.flat_map(|path| paths(&path).into_iter().chain([path])).collect()
}

fn picture(root: &Path) -> Picture {
    paths(root).into_iter().map(|path| (path.clone(), fs::read(path).ok())).collect()
}

/// A project after a run that edits, deletes, creates and swaps kinds; with its two states.
fn after_a_large_run() -> (Project, Picture, Picture) {
    let project = Project::new(&[]);
    project.sh("for n in $(seq 12); do mkdir d$n; for f in e$n g$n f$n d$n/a; do seq $n 20000 > $f; done; done");
    let first = picture(&project.root);
    let run = "for n in $(seq 12); do rm -r d$n f$n g$n; mkdir f$n; for f in e$n d$n f$n/a n$n; do seq $n 30000 > $f; done; done";
    assert!(project.sh(&format!("deckwatch checkpoint -- sh -c '{run}'")).status.success());
    let second = picture(&project.root);
    (project, first, second)
}

#[track_caller]
fn assert_whole(now: &Picture, first: &Picture, second: &Picture) {
    let is_draft = |path: &Path| path.to_string_lossy().contains(".deckwatch-rewind-");
    for (path, contents) in now.iter().filter(|(path, _)| !is_draft(path)) {
        assert!([first.get(path), second.get(path)].contains(&Some(contents)), "{path:?} is torn");
    }
    let is_file_in = |picture: &Picture, path| picture.get(path).is_some_and(Option::is_some);
    for path in first.keys().filter(|path| is_file_in(first, *path) && is_file_in(second, *path)) {
        assert!(now.contains_key(path), "{path:?} is missing");
    }
}

fn kill(mut process: Child) {
    process.kill().unwrap();
    process.wait().unwrap();
}

#[test]
fn a_rewind_killed_at_any_point_is_finished_by_repeating_it() {
    let (project, first, second) = after_a_large_run();
    // Some kills follow a change to one path, and others come at a set time before any.
    let on_change = first.keys().chain(second.keys()).step_by(4).map(|path| (Some(path), 0));
    let mut halfway = 0;
    for (watched, delay) in on_change.chain((0..12).map(|step| (None, step * 6))) {
        let size = || watched.map(|path| path.metadata().map(|it| it.len()).ok());
        let before = size();
        let rewind = project.command(&["rewind", "1"]).stdout(Stdio::null()).spawn().unwrap();
        wait_for(|| watched.is_none() || size() != before);
        std::thread::sleep(Duration::from_millis(delay));
        kill(rewind);

        let now = picture(&project.root);
        assert_whole(&now, &first, &second);
        halfway += usize::from(now != first && now != second);

        let (status, report) = project.json("rewind 1");
        assert!(status == 0 && picture(&project.root) == first, "{report}");
        let undo = project.json("rewind --list").1["checkpoints"][0]["id"].clone();
        assert!(report["undo"] == undo || now == first);
        let (status, report) = project.json(&format!("rewind {}", undo.as_str().unwrap()));
        assert!(status == 0 && picture(&project.root) == second, "{report}");
    }
    assert!(halfway > 0, "no kill came halfway");
}

#[test]
fn a_snapshot_killed_at_any_point_leaves_the_store_usable_and_swept() {
    const ROUNDS: u32 = 24;
    let project = Project::new(&[("a", "first")]);
    let has_leftovers = || {
        let paths = paths(&project.root.join("../state"));
        paths.iter().any(|path| path.file_name().unwrap().to_string_lossy().starts_with(".tmp"))
    };
    let start = |round| {
        (0..40).for_each(|n| {
            project.write(&format!("d/{n}"), &format!("{round}-{n}\n").repeat(20_000))
        });
        (
            Instant::now(),
            project.command(&["checkpoint", "--", "true"]).stderr(Stdio::null()).spawn().unwrap(),
        )
    };
    let (started, mut whole_run) = start(ROUNDS);
    whole_run.wait().unwrap();
    let whole = started.elapsed();

    let mut littered = 0;
    for round in 0..ROUNDS {
        let (_, mut run) = start(round);
        if round % 4 == 0 {
            wait_for(|| has_leftovers() || run.try_wait().unwrap().is_some());
        } else {
            std::thread::sleep(whole * round / ROUNDS);
        }
        kill(run);
        littered += usize::from(has_leftovers());

        let before = picture(&project.root);
        project.sh("deckwatch checkpoint -- rm a d/7");
        assert!(project.json("rewind").0 == 0 && picture(&project.root) == before);
        assert!(!has_leftovers());
    }
    assert!(littered > 0, "no kill came halfway");
}

/// A limit on the size of files fails a write just as a full disk does.
#[test]
fn a_full_disk_tears_nothing_and_the_rewind_can_be_repeated() {
    let (project, first, second) = after_a_large_run();
    let limited = |args: &str| project.sh(&format!("trap '' XFSZ; ulimit -f 64; deckwatch {args}"));

    project.sh("cp e1 ..; seq 100000 > e1");
    assert_eq!(limited("rewind --force").status.code(), Some(2), "there is no room for the undo");
    assert_eq!(limited("checkpoint -- rm e1").status.code(), Some(2));
    project.sh("cat ../e1 > e1");
    assert!(picture(&project.root) == second);

    assert_eq!(limited("rewind").status.code(), Some(1));
    let now = picture(&project.root);
    assert!(
        now != second
            && now.keys().all(|path| first.contains_key(path) || second.contains_key(path))
    );
    assert_whole(&now, &first, &second);

    let (status, report) = project.json("rewind");
    assert!(status == 0 && picture(&project.root) == first, "{report}");
    project.json(&format!("rewind {}", report["undo"].as_str().unwrap()));
    assert!(picture(&project.root) == second);
}

#[test]
fn a_rewind_without_an_id_does_not_pass_over_an_open_run() {
    let project = Project::new(&[]);
    project.sh("deckwatch checkpoint -- touch b");
    let output = project.sh("deckwatch checkpoint -- deckwatch rewind");
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(message.contains("is still open") && message.contains("name its id: 1"), "{message}");
    assert!(!output.status.success() && project.root.join("b").exists());
}

#[test]
fn a_killed_run_is_the_newest_and_comes_back_by_force() {
    let project = Project::new(&[("a", "first"), ("gone", "first")]);
    project.sh("deckwatch checkpoint -- touch wanted");
    project.sh("deckwatch checkpoint -- sh -c 'echo bad > a; rm gone; kill -9 $PPID'");
    project.write("a", "the user's");

    let (status, report) = project.json("rewind");
    assert_eq!((status, &report["conflicts"]), (1, &json!(["a", "gone"])));
    assert_eq!(project.read("a"), "the user's");
    assert_eq!(project.json("rewind --force").0, 0);
    assert_eq!(["a", "gone", "wanted"].map(|it| project.read(it)), ["first", "first", ""]);
}

#[test]
fn a_run_whose_checkpoint_could_not_be_saved_is_still_the_newest() {
    let project = Project::new(&[]);
    project.sh("deckwatch checkpoint -- touch wanted");
    let run = "trap '' XFSZ; ulimit -f 8; deckwatch checkpoint -- sh -c 'seq 500 | xargs touch'";
    assert!(project.stderr(run).contains("could not be saved"));
    assert_eq!(project.json("rewind").0, 1);
    assert_eq!(project.json("rewind --force").0, 0);
    assert_eq!(paths(&project.root), [project.root.join("wanted")]);
}

#[test]
fn a_lack_of_file_descriptors_is_an_error_and_never_thinner_cover() {
    let project = Project::new(&[]);
    project.sh("for n in $(seq 30); do mkdir -p d$n/e; echo $n > d$n/e/f; done; git init -q");
    let first = picture(&project.root);
    let mut statuses = Vec::new();
    for limit in 4..24 {
        let run =
            project.sh(&format!("ulimit -n {limit}; deckwatch checkpoint -- sh -c 'rm -r d*'"));
        if picture(&project.root) != first {
            project.json("rewind --force");
        }
        assert!(picture(&project.root) == first, "{limit}: {run:?}");
        statuses.push(run.status.code());
    }
    assert!(statuses.contains(&Some(2)) && statuses.contains(&Some(0)), "{statuses:?}");
}
