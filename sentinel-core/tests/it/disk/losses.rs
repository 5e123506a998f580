//! Uncovered data: its loss is named, and no file that may be its only copy is deleted.

use std::path::Path;

use sentinel_core::checkpoint::Reason;

use super::project::{Scene, names, reasons};

const UNCOVERED: &str =
    "printf '.env\\ndata/\\ndist/\\n/d/k.db' > .gitignore; echo secret > .env; echo 1 > a
    mkdir data d dist node_modules; echo secret > data/x; echo secret > d/k.db; echo 2 > d/plain
    echo built > dist/app; echo code > node_modules/lib
    { seq 100; echo secret; } > big";

fn with_uncovered_files() -> Scene {
    let mut scene = Scene::new(UNCOVERED);
    scene.config.limits.max_file_bytes = 100;
    scene
}

#[test]
fn a_loss_is_named_when_the_run_ends_and_at_its_rewind_and_no_earlier_run_goes_instead() {
    for (run, lost) in [
        ("rm .env", ".env"),
        ("rm data/x", "data/x"),
        ("echo public > data/x", "data/x"),
        ("rm -r data", "data"),
        ("rm big", "big"),
    ] {
        let scene = with_uncovered_files();
        let earlier = scene.run("echo wanted > a");
        let notice = scene.finished(|| _ = scene.sh(run)).uncovered().unwrap();
        assert_eq!(notice.lost, [Path::new(lost)], "{run}");

        let report = scene.rewind_newest();
        assert_eq!((names(&report.unrecoverable), report.previous), (vec![lost], Some(earlier)));
        assert_eq!(scene.read("a"), "wanted");
    }
}

#[test]
fn a_run_that_changes_only_what_is_not_covered_is_still_the_newest() {
    for (run, noted) in [
        ("echo new > data/y", ("data", Reason::AddedTo)),
        ("rm node_modules/lib", ("node_modules", Reason::Cache)),
        ("git tag v1", (".git", Reason::History)),
        ("git config pull.rebase true", (".git", Reason::History)),
    ] {
        let scene = with_uncovered_files();
        scene.sh("git init -q; git commit -qm first --allow-empty");
        scene.run("echo wanted > a");
        scene.run(run);
        let report = scene.rewind_newest();
        assert_eq!(
            (reasons(&report.also_changed), scene.read("a")),
            (vec![noted], "wanted".into())
        );
    }
}

#[test]
fn a_run_that_only_reads_is_passed_over() {
    let scene = with_uncovered_files();
    scene.sh("git init -q; git add a; git commit -qm first");
    let id = scene.run("echo agent > a");
    assert_eq!(scene.run_with(|| _ = scene.sh("git status; grep -r secret .")), None);
    assert_eq!(scene.rewind_newest().id, id);
}

#[test]
fn a_moved_file_stays_even_under_force() {
    for (run, kept) in [
        ("mv .env env.bak", "env.bak"),
        ("mv .env a", "a"),
        ("mv .env b; echo secret >> b", "b"),
        ("cp .env b; rm .env", "b"),
        ("mv data data2", "data2/x"),
        ("cp -R data data2; rm -r data", "data2/x"),
        ("mv data/x x", "x"),
        ("mv d e", "e/k.db"),
    ] {
        let scene = with_uncovered_files();
        let report = scene.force(scene.run(&format!("{run}; echo new > other")));
        assert_eq!(reasons(&report.conflicts), [(kept, Reason::MovedIn)], "{run}");
        assert!(scene.read(kept).ends_with("secret"), "{run}");
        assert!(!scene.root.join("other").exists(), "{run}");
    }
}

#[test]
fn after_a_loss_a_new_file_goes_only_with_proof_or_by_force() {
    for run in [
        "tail -1 big > kept; rm big",
        "gzip -c data/x > kept; rm -r data",
        "base64 data/x > kept; rm data/x",
        "base64 .env > kept; : > .env",
    ] {
        let scene = with_uncovered_files();
        let id = scene.run(&format!("{run}; mv a renamed; touch empty"));
        let report = scene.rewind(id);
        assert_eq!(reasons(&report.conflicts), [("kept", Reason::MayBeCopy)], "{run}");
        assert_eq!(report.deleted, ["empty", "renamed"].map(Path::new), "{run}");
        assert_eq!(scene.force(id).deleted, [Path::new("kept")], "{run}");
    }
}

#[test]
fn a_copy_stays_when_a_later_run_has_removed_its_original() {
    let scene = with_uncovered_files();
    let copying = scene.run("cp -R data backup");
    scene.run("rm -r data");
    assert_eq!(names(&scene.rewind(copying).conflicts), ["backup/x"]);
}

#[test]
fn a_rebuild_or_a_reinstall_keeps_no_new_file() {
    for run in
        ["rm -r dist; mkdir dist; echo again > dist/app2", "rm -r node_modules", "mv big huge"]
    {
        let scene = with_uncovered_files();
        let report = scene.rewind(scene.run(&format!("{run}; echo new > n")));
        assert_eq!(report.deleted, [Path::new("n")], "{run}");
        assert_eq!(scene.root.join("huge").exists(), run.ends_with("huge"));
    }
}

#[test]
fn a_moved_file_is_followed_through_later_batches() {
    let scene = with_uncovered_files();
    let mut recorder = scene.begin();
    for batch in ["mv .env b", "mv b c"] {
        recorder.snapshot().unwrap();
        scene.sh(batch);
        recorder.record(|_| true).unwrap();
    }
    let report = scene.rewind(recorder.finish().unwrap().unwrap());
    assert_eq!((names(&report.conflicts), scene.read("c")), (vec!["c"], "secret".into()));
}

#[test]
fn a_folder_that_the_run_stops_ignoring_is_left_and_named() {
    let scene = Scene::new("echo out/ > .gitignore; mkdir out; echo old > out/k");
    let report = scene.rewind(scene.run("rm .gitignore; echo new > out/n"));
    assert_eq!(names(&report.also_changed), ["out"]);
    assert_eq!((scene.read("out/k"), scene.read("out/n")), ("old".into(), "new".into()));
}

#[test]
fn source_beside_a_virtual_environment_is_covered() {
    let scene = Scene::new(
        "mkdir -p api/lib/python3/site-packages; echo 'home = /usr' > api/pyvenv.cfg
         echo first > api/views.py",
    );
    assert!(scene.rewind(scene.run("echo agent > api/views.py")).is_complete());
    assert_eq!(scene.read("api/views.py"), "first");
}
