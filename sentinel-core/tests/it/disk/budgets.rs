//! Trees that are larger than a checkpoint may be.

use std::path::Path;
use std::time::SystemTime;

use sentinel_core::checkpoint::{CheckpointError, Omission, Reason, ScanError};

use super::project::{Scene, names, picture, reasons};

#[test]
fn home_and_trees_too_large_to_list_are_refused_before_anything_is_copied() {
    let mut scene = Scene::new("seq 20 | xargs touch; echo 1 > a");
    let refusal = |scene: &Scene| {
        let mut recorder = scene.store().recorder();
        recorder.begin("", SystemTime::now());
        let error = recorder.snapshot().unwrap_err();
        let packs = scene.store_folder().join("packs");
        assert!(!packs.exists() || picture(&packs).is_empty());
        error
    };
    scene.config.home = Some(scene.root.clone());
    assert!(matches!(refusal(&scene), CheckpointError::Home(_)));
    (scene.config.home, scene.config.limits.max_listed) = (None, 10);
    assert!(matches!(refusal(&scene), CheckpointError::Scan(ScanError::TooManyFiles(10))));
}

#[test]
fn ignored_files_use_up_no_budget_however_the_rule_is_written() {
    for rule in ["photos/", "photos/*", "*.raw", "photos/**/*.raw"] {
        let mut scene = Scene::new(&format!(
            "echo '{rule}' > .gitignore; echo first > a; mkdir photos
             for n in $(seq 30); do seq 100 > photos/$n.raw; done"
        ));
        let limits = &mut scene.config.limits;
        (limits.max_files, limits.max_listed, limits.max_bytes) = (5, 5, 100);
        assert_eq!(scene.begin().left_out(), None, "{rule}");
        assert!(scene.rewind(scene.run("echo agent > a")).is_complete(), "{rule}");
        assert_eq!(scene.read("a"), "first");
    }
}

#[test]
fn a_large_file_comes_back_and_so_does_its_undo() {
    let scene = Scene::new("head -c 9000000 /dev/urandom > video; cp video edited");
    let first = scene.picture();
    let id = scene.run("rm video; echo more >> edited");
    let second = scene.picture();
    let report = scene.rewind(id);
    assert!(report.is_complete() && scene.picture() == first, "{report}");
    scene.rewind(report.undo.unwrap());
    assert!(scene.picture() == second);
}

#[test]
fn over_the_byte_budget_source_is_covered_first_and_the_rest_is_named_beforehand() {
    let mut scene = Scene::new(
        "git init -q; mkdir art; for n in 1 2 3; do seq $n 200 > art/$n.png; done
         seq 300 > main.py; git add .",
    );
    scene.config.limits.max_bytes = 2000;
    let left_out = scene.begin().left_out().unwrap();
    assert_eq!(left_out.over_budget, ["art/1.png", "art/2.png"].map(Path::new));
    let notice = left_out.to_string();
    assert!(
        notice.contains("checkpoints.maxMegabytes") && !notice.contains("maxFiles"),
        "{notice}"
    );

    let run = scene.finished(|| _ = scene.sh("rm main.py art/1.png art/3.png"));
    assert_eq!(run.uncovered().unwrap().lost, [Path::new("art/1.png")]);
    let report = scene.rewind_newest();
    assert_eq!(report.restored, ["art/3.png", "main.py"].map(Path::new));
    assert_eq!(
        reasons(&report.unrecoverable),
        [("art/1.png", Reason::Unrecorded(Omission::TooLarge))]
    );
}

#[test]
fn over_the_file_budget_the_notice_names_the_folder_and_that_setting() {
    let mut scene =
        Scene::new("mkdir shots; seq 40 | sed 's,^,shots/,' | xargs touch; seq 9 > z.rs");
    scene.config.limits.max_files = 10;
    let notice = scene.begin().left_out().unwrap().to_string();
    assert!(notice.contains("31 in shots/") && notice.contains("checkpoints.maxFiles"), "{notice}");
    assert_eq!(scene.rewind(scene.run("rm z.rs")).restored, [Path::new("z.rs")]);
}

#[test]
fn a_run_that_outgrows_a_budget_is_recorded_and_what_stays_is_named() {
    let mut scene = Scene::new("echo first > a; echo first > b");
    scene.config.limits.max_bytes = 1000;
    scene.run("echo wanted > b");
    scene.run("echo agent > a; echo new > load.py; seq 1000 > dump");
    let report = scene.rewind_newest();
    assert_eq!([scene.read("a"), scene.read("b")], ["first", "wanted"]);
    assert_eq!(report.deleted, [Path::new("load.py")]);
    assert_eq!(names(&report.unrecoverable), ["dump"]);
}

#[test]
fn a_run_that_outgrows_even_a_listing_keeps_what_it_had_and_says_so() {
    let mut scene = Scene::new("echo first > a; echo first > b");
    scene.config.limits.max_listed = 10;
    let report = scene.rewind(scene.run("echo agent > a; rm b; seq 20 | xargs touch"));
    assert_eq!(report.restored, ["a", "b"].map(Path::new));
    assert_eq!(reasons(&report.unrecoverable), [(".", Reason::Incomplete)]);
}
