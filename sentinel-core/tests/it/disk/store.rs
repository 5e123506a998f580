//! The store: damage, collection, sharing and its format.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use sentinel_core::Project;
use sentinel_core::checkpoint::{CheckpointError, Rewind, Store};

use super::project::{Scene, names, picture};

fn files_in(folder: PathBuf) -> Vec<PathBuf> {
    picture(&folder).into_keys().map(|name| folder.join(name)).collect()
}

fn ids(scene: &Scene) -> Vec<String> {
    scene.store().list().unwrap().iter().map(|checkpoint| checkpoint.id.to_string()).collect()
}

fn pack_bytes(scene: &Scene) -> usize {
    picture(&scene.store_folder().join("packs")).values().map(|(_, bytes)| bytes.len()).sum()
}

#[test]
fn the_store_is_private_and_the_project_untouched() {
    let scene = Scene::new("echo first > a");
    scene.run("echo agent > a");
    assert_eq!(scene.picture().len(), 1);
    let state = picture(&scene.top.path().join("state"));
    assert!(state.len() > 8 && state.values().all(|(mode, _)| mode & 0o077 == 0));
}

#[test]
fn a_store_inside_the_project_is_not_part_of_it() {
    let scene = Scene::new("echo first > a");
    let store = Store::new(
        Project::open(&scene.root, scene.root.join("state")).unwrap(),
        scene.config.clone(),
    );
    let mut run = store.recorder();
    run.begin("", SystemTime::now());
    run.snapshot().unwrap();
    scene.sh("echo agent > a");
    assert_eq!(run.record(|_| true).unwrap().len(), 1);
}

#[test]
fn damage_to_any_byte_is_harmless_or_found_before_a_file_is_touched() {
    let scene = Scene::new("echo first a > a; echo first b > b");
    let first = scene.picture();
    scene.run("echo agent > a; echo agent > b");
    let second = scene.picture();
    scene.sh("cp -a ../state ../sound");

    let folder = scene.store_folder();
    let vital = [
        files_in(folder.join("packs")),
        files_in(folder.join("manifests")),
        vec![folder.join("format")],
    ];
    let mut refusals = 0;
    for file in vital.concat() {
        let sound = fs::read(&file).unwrap();
        for at in (0..sound.len()).step_by(11) {
            let mut flipped = sound.clone();
            flipped[at] ^= 1;
            for damaged in [&flipped[..], &sound[..at]] {
                fs::write(&file, damaged).unwrap();
                match scene.store().rewind(&Rewind::newest(), SystemTime::now()) {
                    Ok(_) => assert_eq!(scene.picture(), first),
                    Err(CheckpointError::Damaged { .. } | CheckpointError::Format(_)) => {
                        assert_eq!(scene.picture(), second);
                        refusals += 1;
                    }
                    Err(error) => panic!("{error}"),
                }
                scene.sh("rm -r ../state; cp -a ../sound ../state; echo agent > a; echo agent > b");
            }
        }
    }
    assert!(refusals > 80, "{refusals}");
}

#[test]
fn later_runs_do_not_rely_on_a_damaged_copy() {
    for damage in ["s/first/worst/", "$d"] {
        let scene = Scene::new("echo first > a");
        let id = scene.run("echo agent > a");
        let pack = files_in(scene.store_folder().join("packs")).remove(0);
        scene.sh(&format!("LC_ALL=C sed -i.old '{damage}' {0}; rm {0}.old", pack.display()));
        assert!(scene.store().rewind(&Rewind::of(id), SystemTime::now()).is_err());

        scene.sh("echo first > a");
        scene.rewind(scene.run("echo agent > a"));
        assert_eq!(scene.read("a"), "first");
    }
}

#[test]
fn damage_that_no_rewind_has_met_yet_spoils_no_new_checkpoint() {
    for size in [3_000, 3_000_000] {
        let scene = Scene::new(&format!("head -c {size} /dev/urandom > kept; sleep 0.1"));
        let first = fs::read(scene.root.join("kept")).unwrap();
        scene.run("touch other");
        let pack = files_in(scene.store_folder().join("packs")).remove(0);
        let mut bytes = fs::read(&pack).unwrap();
        bytes[size / 2] ^= 1;
        fs::write(&pack, bytes).unwrap();

        assert!(scene.rewind(scene.run("echo spoilt > kept")).is_complete());
        assert!(fs::read(scene.root.join("kept")).unwrap() == first);
    }
}

#[test]
fn a_store_of_a_later_format_is_left_alone() {
    let scene = Scene::new("echo first > a");
    scene.run("echo agent > a");
    fs::write(scene.store_folder().join("format"), "deckwatch checkpoints 99\n").unwrap();
    let before = picture(&scene.store_folder());

    let mut run = scene.store().recorder();
    run.begin("", SystemTime::now());
    assert!(matches!(run.snapshot(), Err(CheckpointError::Format(_))));
    assert!(matches!(scene.store().list(), Err(CheckpointError::Format(_))));
    drop(run);
    assert_eq!(picture(&scene.store_folder()), before);
}

#[test]
fn retention_spares_the_newest_undo_and_packs_are_merged() {
    let mut scene = Scene::new("seq 1000 > a");
    scene.config.retention = 3;
    let first = scene.run("echo agent > a");
    scene.sh("echo user > a");
    let undo = scene.force(first).undo.unwrap();
    for round in 0..80 {
        scene.run(&format!("echo {round} > new{round}; seq {round} 1000 > b"));
    }
    assert_eq!(ids(&scene), ["82", "81", "80", "2", "1"]);
    assert!(
        files_in(scene.store_folder().join("packs")).len() <= 33 && pack_bytes(&scene) < 40_000
    );
    scene.rewind(undo);
    assert_eq!(scene.read("a"), "user");
}

#[test]
fn the_byte_budget_drops_the_oldest() {
    let mut scene = Scene::new("");
    scene.config.max_store_bytes = 45_000;
    let contents = |round: usize| round.to_string().repeat(10_000);
    let runs = (0..8)
        .map(|round| scene.run_with(|| fs::write(scene.root.join("a"), contents(round)).unwrap()));
    let runs: Vec<_> = runs.flatten().collect();
    assert_eq!(ids(&scene), ["8", "7", "6"]);
    assert!(pack_bytes(&scene) < 45_000);
    scene.force(runs[5]);
    assert_eq!(scene.read("a"), contents(4));
}

#[test]
fn collection_spares_an_open_run() {
    let mut scene = Scene::new("echo first > a; echo first b > b");
    scene.config.retention = 1;
    let mut open = scene.begin();
    scene.sh("echo open > a");
    open.record(|_| true).unwrap();
    open.snapshot().unwrap();
    scene.sh("rm b");
    for round in 0..3 {
        scene.run(&format!("echo {round} > other"));
    }
    open.record(|change| change.path == Path::new("b")).unwrap();
    let report = scene.rewind(open.finish().unwrap().unwrap());
    assert_eq!(
        ([scene.read("a"), scene.read("b")], names(&report.conflicts)),
        (["first", "first b"].map(String::from), vec!["other"])
    );
}

#[test]
fn several_agents_share_one_store() {
    let mut scene = Scene::new("for n in 0 1 2 3; do echo $n-start > $n; done");
    scene.config.retention = 4;
    std::thread::scope(|threads| {
        for agent in 0..4 {
            let (scene, file) = (&scene, agent.to_string());
            threads.spawn(move || {
                for round in 0..8 {
                    let (before, mut run) = (scene.read(&file), scene.begin());
                    run.cover(Path::new(&file));
                    fs::write(scene.root.join(&file), format!("{agent}-{round}")).unwrap();
                    run.record(|change| change.path == Path::new(&file)).unwrap();
                    let undo = scene.rewind(run.finish().unwrap().unwrap()).undo;
                    assert!(undo.is_some() && scene.read(&file) == before);
                    fs::write(scene.root.join(&file), format!("{agent}-{round}-kept")).unwrap();
                }
            });
        }
    });
    assert!(scene.store().list().unwrap().iter().all(|checkpoint| !checkpoint.damaged));
}

#[test]
fn what_an_interrupted_snapshot_missed_is_named_and_not_deleted() {
    let scene = Scene::new("echo first > a; echo first > b; sleep 0.1");
    let mut run = scene.store().recorder();
    run.begin("", SystemTime::now());
    run.interrupt().set();
    run.snapshot().unwrap();
    scene.sh("sleep 0.1; echo agent > a");
    run.record(|_| true).unwrap();
    let report = scene.force(run.finish().unwrap().unwrap());
    assert_eq!((names(&report.unrecoverable), scene.picture().len()), (vec![".", "a"], 2));
}

/// `tests/store-1` was written by version 0.1.0 and must never be regenerated.
#[test]
fn a_store_of_format_1_opens() {
    let scene = Scene::new(
        "echo changed > text; echo new > added; ln -s added link; chmod 644 text added; mkdir node_modules",
    );
    let (fixture, store) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/store-1"), scene.store_folder());
    fs::create_dir_all(store.parent().unwrap()).unwrap();
    scene.sh(&format!("cp -R '{}' '{}'", fixture.display(), store.display()));

    let report = scene.store().rewind(&Rewind::newest(), SystemTime::now()).unwrap().unwrap();
    assert_eq!(names(&report.unrecoverable), ["node_modules"]);
    scene.sh("rmdir node_modules");
    let picture: Vec<_> = scene
        .picture()
        .into_iter()
        .map(|(path, (mode, bytes))| (path, mode & 0o7700, bytes))
        .collect();
    let link_mode = picture[2].1;
    let expected = [
        ("bin", 0o700, ""),
        ("bin/100%", 0o700, "script\n"),
        ("link", link_mode, "text"),
        ("text", 0o600, "first\n"),
    ];
    assert_eq!(picture, expected.map(|(path, mode, text)| (path.into(), mode, text.into())));
    scene.rewind(scene.run("echo again > text"));
    assert_eq!(scene.read("text"), "first");
    assert_eq!(fs::read(store.join("format")).unwrap(), b"deckwatch checkpoints 2\n");
}
