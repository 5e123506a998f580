//! Whose a change is when runs overlap, die, or share the folder with the agent's own files.

use std::path::Path;
use std::time::SystemTime;

use sentinel_core::checkpoint::Reason;

use super::project::{Scene, names, reasons};

#[test]
fn a_file_that_a_run_wrote_meanwhile_is_not_this_runs() {
    let scene = Scene::new("echo first > mine; echo first > theirs");
    let long = scene.run_with(|| {
        scene.sh("echo agent > mine");
        scene.run("echo other > theirs; echo other > new");
    });
    let report = scene.rewind(long.unwrap());
    assert_eq!(
        (names(&report.conflicts), scene.read("mine")),
        (vec!["new", "theirs"], "first".into())
    );
    assert_eq!([scene.read("theirs"), scene.read("new")], ["other", "other"]);
}

#[test]
fn of_runs_that_cross_each_keeps_what_only_it_can_have_written() {
    let scene = Scene::new("for f in early both late; do echo first > $f; done");
    let mut one = scene.begin();
    scene.sh("echo one > early");
    let mut two = scene.begin();
    scene.sh("echo either > both");
    one.record(|_| true).unwrap();
    let one = one.finish().unwrap().unwrap();
    scene.sh("echo two > late");
    two.record(|_| true).unwrap();
    let two = two.finish().unwrap().unwrap();

    for (id, own) in [(one, "early"), (two, "late")] {
        let report = scene.rewind(id);
        assert_eq!(report.restored, [Path::new(own)]);
        assert_eq!(reasons(&report.conflicts), [("both", Reason::Overlapped)]);
    }
}

#[test]
fn a_run_that_dies_gives_back_what_it_had_recorded_and_the_rest_by_force() {
    let scene = Scene::new("for f in earlier recorded unrecorded; do echo first > $f; done");
    scene.run("echo wanted > earlier");
    let mut run = scene.begin();
    scene.sh("echo agent > recorded");
    run.record(|_| true).unwrap();
    run.snapshot().unwrap();
    scene.sh("rm unrecorded");
    drop(run);

    let report = scene.rewind_newest();
    assert_eq!(report.restored, [Path::new("recorded")]);
    assert_eq!(reasons(&report.conflicts), [("unrecorded", Reason::Unwatched)]);
    assert!(scene.force(report.id).is_complete());
    assert_eq!([scene.read("earlier"), scene.read("unrecorded")], ["wanted", "first"]);
}

#[test]
fn a_dead_run_is_not_blamed_for_the_next_and_outlives_its_collection() {
    let scene = Scene::new("echo first > a; echo first > b");
    let dead = scene.begin();
    scene.sh("rm a");
    drop(dead);
    scene.run("echo next > b");

    let checkpoints = scene.store().list().unwrap();
    assert_eq!(checkpoints[1].files, [Path::new("a")]);
    scene.force(checkpoints[1].id);
    assert_eq!([scene.read("a"), scene.read("b")], ["first", "next"]);
}

#[test]
fn a_dead_run_that_changed_nothing_is_passed_over() {
    let scene = Scene::new("echo first > a");
    let id = scene.run("echo agent > a");
    drop(scene.begin());
    assert_eq!(scene.rewind_newest().id, id);
}

#[test]
fn an_agents_own_files_are_neither_rewound_nor_named() {
    let mut scene = Scene::new("echo first > a");
    scene.config.host_files.push(scene.root.join("talks/today"));
    let transcripts = [
        "talks/today",
        ".pi/sessions/s.jsonl",
        "2026-01-02T03-04-05-678Z_id.jsonl",
        ".codex/sessions/r",
    ];
    let write_transcripts = || {
        transcripts
            .map(|file| scene.sh(&format!("mkdir -p $(dirname {file}); echo line >> {file}")))
    };

    let mut run = scene.store().recorder();
    run.begin("", SystemTime::now());
    for batch in ["echo agent > a", "touch b"] {
        run.snapshot().unwrap();
        scene.sh(batch);
        write_transcripts();
        run.record(|_| true).unwrap();
        write_transcripts();
    }
    let report = scene.rewind(run.finish().unwrap().unwrap());
    assert!(report.is_complete() && scene.read("a") == "first", "{report}");
    assert!(transcripts.iter().all(|file| scene.read(file).lines().count() == 4));
}
