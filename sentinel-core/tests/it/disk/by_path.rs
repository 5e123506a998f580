//! Rewinding some of a run's paths.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use proptest::prelude::*;
use proptest::sample::select;
use sentinel_core::checkpoint::{CheckpointError, Reason, Report, Rewind};

use super::project::{Scene, names, reasons};
use super::random_changes::{DATABASE, Uncovering, apply, operations};

fn only(paths: &[&str]) -> Rewind {
    let mut request = Rewind::newest();
    request.paths = paths.iter().map(PathBuf::from).collect();
    request
}

fn try_rewind(scene: &Scene, paths: &[&str]) -> Result<Report, CheckpointError> {
    scene.store().rewind(&only(paths), SystemTime::now()).map(Option::unwrap)
}

fn rewind(scene: &Scene, paths: &[&str]) -> Report {
    try_rewind(scene, paths).unwrap()
}

#[test]
fn the_rest_stays_and_can_follow() {
    let scene = Scene::new("mkdir src; echo first | tee src/a src.txt b");
    let first = scene.picture();
    scene.run("echo run | tee src/a src/new src.txt b");
    scene.sh("echo user > b");
    let report = rewind(&scene, &["src/"]);
    assert!(report.is_complete(), "{report}");
    assert_eq!(scene.sh("cat src/* src.txt"), "first\nrun");

    scene.sh("echo run > b");
    assert_eq!(scene.rewind_newest().restored, ["b", "src.txt"].map(PathBuf::from));
    assert!(scene.picture() == first);
}

#[test]
fn work_on_a_rewound_file_is_the_users_until_it_is_forced_by_name() {
    let scene = Scene::new("echo first | tee a b");
    let id = scene.run("echo run | tee a b");
    rewind(&scene, &["a"]);
    scene.sh("echo user | tee a b");
    let report = scene.force(id);
    assert!(report.is_complete() && report.already_rewound == [Path::new("a")], "{report}");
    assert_eq!(scene.sh("cat a b"), "user\nfirst");

    let mut by_name = only(&["a"]);
    by_name.force = true;
    scene.store().rewind(&by_name, SystemTime::now()).unwrap();
    assert_eq!(scene.read("a"), "first");
}

#[test]
fn a_path_that_was_brought_back_is_the_runs_again() {
    let scene = Scene::new("echo first > a");
    scene.run("echo run > a");
    scene.rewind(rewind(&scene, &["a"]).undo.unwrap());
    scene.sh("echo user >> a");
    assert_eq!(reasons(&scene.rewind_newest().conflicts), [("a", Reason::ChangedSince)]);
}

#[test]
fn one_wrong_path_stops_all() {
    let scene = Scene::new("echo first | tee a b c");
    scene.run("echo run > b");
    scene.run("echo run > a");
    for (path, message) in [
        ("b", "checkpoint 2 has no change to b; the newest run that changed it is checkpoint 1"),
        ("c", "checkpoint 2 has no change to c"),
        ("../a", "../a is outside the project"),
    ] {
        let error = try_rewind(&scene, &["a", path]).unwrap_err().to_string();
        assert!(error.starts_with(message), "{error}");
    }
    assert_eq!(scene.read("a"), "run");
}

#[test]
fn a_link_means_itself_before_its_target() {
    let scene = Scene::new("mkdir d; echo first | tee a d/b; ln -s d old; ln -s project ../door");
    scene.run("echo run | tee a d/b; ln -s a new");
    assert_eq!(rewind(&scene, &["new"]).deleted, [Path::new("new")]);
    assert_eq!(rewind(&scene, &["old/b"]).restored, [Path::new("d/b")]);
    assert_eq!(rewind(&scene, &["../door/a"]).restored, [Path::new("a")]);
}

#[test]
fn a_removed_folder_comes_back_with_its_mode_and_only_the_named_file() {
    let scene = Scene::new("mkdir -m 700 d; touch d/a d/b");
    let first = scene.picture();
    scene.run("rm -r d");
    rewind(&scene, &["d/a"]);
    assert_eq!(scene.sh("ls d; find d -perm 700"), "a\nd");
    assert!(scene.rewind_newest().is_complete() && scene.picture() == first);
}

#[test]
fn a_loss_is_told_only_to_who_asks_for_it() {
    let scene = Scene::new("echo data > .gitignore; mkdir data; echo x | tee data/x a");
    scene.run("rm -r data a");
    assert!(rewind(&scene, &["a"]).is_complete());
    assert_eq!(names(&rewind(&scene, &["data/x"]).unrecoverable), ["data"]);
}

#[test]
fn what_belongs_together_goes_whole_or_not_at_all() {
    for (setup, script, one, other) in [
        ("echo 1 | tee db db-wal", "echo 2 | tee db db-wal", "db", "db-wal"),
        ("echo 1 > db", "echo 2 | tee db db-journal", "db-journal", "db"),
        (
            "mkdir d; echo 1 | tee d/CURRENT d/LOCK",
            "echo 2 | tee d/CURRENT d/9",
            "d/9",
            "d/CURRENT",
        ),
        ("echo 1 > a; ln a b", "echo 2 > a", "a", "b"),
        ("echo 1 > a; ln a b", "rm a b", "b", "a"),
    ] {
        let scene = Scene::new(setup);
        let first = scene.picture();
        scene.run(script);
        let second = scene.picture();
        let report = rewind(&scene, &[one]);
        assert_eq!(reasons(&report.conflicts), [(one, Reason::NotAlone)]);
        assert!(report.companions == [Path::new(other)] && scene.picture() == second, "{report}");
        assert!(rewind(&scene, &[one, other]).is_complete() && scene.picture() == first);
    }
}

proptest! {
    #![proptest_config(crate::seeded(100))]

    #[test]
    fn any_part_touches_no_other_file_can_be_undone_and_leaves_the_rest_for_later(
        setup in operations(Uncovering::Nothing),
        batch in operations(Uncovering::Nothing),
        path in select(vec!["a", "b", "a/a", "a/b", "b/c", "c/a/b", DATABASE[0], DATABASE[1]]),
    ) {
        let scene = Scene::new("");
        apply(&scene.root, &setup);
        let first = scene.picture();
        let Some(id) = scene.run_with(|| apply(&scene.root, &batch)) else { return Ok(()) };
        let second = scene.picture();
        let report = try_rewind(&scene, &[path]);
        let partly = scene.picture();
        let Ok(report) = report else {
            prop_assert!(partly == second && first.get(Path::new(path)) == second.get(Path::new(path)));
            return Ok(());
        };
        // A path through a link stands for another one.
        let is_direct = Path::new(path).ancestors().all(|it| second.get(it).is_none_or(|it| it.0 >> 12 != 0o12));
        for name in first.keys().chain(second.keys()).filter(|_| is_direct) {
            if name.starts_with(path) {
                prop_assert!(!report.is_complete() || partly.get(name) == first.get(name), "{report}");
            } else if !Path::new(path).starts_with(name) {
                prop_assert!(partly.get(name) == second.get(name), "{report}");
            }
        }
        if let Some(undo) = report.undo {
            let redo = scene.rewind(undo).undo.unwrap();
            prop_assert!(scene.picture() == second, "{report}");
            scene.rewind(redo);
        }
        let rest = scene.rewind(id);
        prop_assert!(rest.is_complete() && scene.picture() == first, "{report}\n{rest}");
    }
}
