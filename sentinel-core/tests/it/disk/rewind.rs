//! What a rewind restores, and what it leaves.

use std::path::Path;
use std::time::SystemTime;

use sentinel_core::checkpoint::{Reason, Report, Rewind};

use super::project::{Scene, names, picture};

const COMMITTED: &str = "git init -q; echo committed > a; git add a; git commit -qm first";

/// The rewind gives the first tree, and its undo the second. No `.git` is written to.
#[track_caller]
fn round_trip(setup: &str, run: &str) -> Report {
    let scene = Scene::new(setup);
    let is_git = |path: &Path| path.iter().any(|name| name == ".git");
    let mut expected = scene.picture();
    let id = scene.run(run);
    let second = scene.picture();
    expected.retain(|path, _| !is_git(path));
    expected.extend(second.clone().into_iter().filter(|(path, _)| is_git(path)));

    let report = scene.rewind(id);
    assert!(report.is_complete(), "{report}");
    assert_eq!(scene.picture(), expected);
    assert!(scene.rewind(report.undo.unwrap()).is_complete());
    assert_eq!(scene.picture(), second);
    report
}

#[test]
fn uncommitted_changes_come_back() {
    let dirty = format!("{COMMITTED}; echo uncommitted > a");
    assert!(!round_trip(&dirty, "echo shell >> a").head_moved);
    round_trip(&dirty, "git checkout -q a");
    round_trip(&dirty, "git stash -q");
}

#[test]
fn renamed_files_get_their_names_back() {
    let report = round_trip(&format!("{COMMITTED}; echo mine > new"), "git mv a b; mv new NEW");
    assert_eq!(
        (report.restored, report.deleted),
        (vec!["a".into(), "new".into()], vec!["NEW".into(), "b".into()])
    );
}

#[test]
fn emptying_gitignore_endangers_nothing() {
    let setup =
        "printf '.env\nout/' > .gitignore; echo secret > .env; mkdir out; echo built > out/a";
    assert_eq!(round_trip(setup, ": > .gitignore; echo new > b").deleted, [Path::new("b")]);
}

#[test]
fn ignoring_a_file_does_not_uncover_it() {
    round_trip(
        "mkdir src; echo 1 > src/a",
        "echo src > .gitignore; echo 2 > src/a; echo 3 > src/b",
    );
    let tracked = "git init -q; echo '*.gen' > .gitignore; echo 1 > a.gen; git add -f a.gen";
    round_trip(tracked, "git rm -qf a.gen");
}

#[test]
fn a_run_that_does_nothing_beside_many_untracked_files_leaves_no_checkpoint() {
    let scene = Scene::new("git init -q; seq 6000 | xargs touch");
    let before = scene.picture();
    assert_eq!(scene.run_with(|| {}), None);
    assert_eq!(scene.store().rewind(&Rewind::newest(), SystemTime::now()).unwrap(), None);
    assert_eq!(scene.picture(), before);
}

#[test]
fn modes_links_and_folders_come_back() {
    let setup =
        "echo 1 > run; chmod 755 run; ln -s run link; mkdir -p d/empty; chmod 750 d; echo 2 > f";
    round_trip(
        setup,
        "rm run; echo 3 > run; ln -sfn nowhere link; rm -r d f; echo 4 > d; mkdir -p f/g; echo 5 > f/g/h",
    );
    round_trip(
        "mkdir d; echo 1 > d/a; chmod 555 d",
        "chmod 755 d; echo 2 > d/a; echo 3 > d/b; chmod 555 d",
    );
}

#[test]
#[cfg(target_os = "linux")]
fn odd_names_come_back() {
    round_trip(
        r#"echo 1 > "$(printf 'caf\351')"; echo 2 > '100%25'; ln -s "$(printf '\377%%')" 'a
b'"#,
        "rm ./*",
    );
}

#[test]
fn a_commit_stays_and_is_mentioned() {
    let report =
        round_trip(COMMITTED, "echo 2 > a; git commit -qam second; echo 3 > a; git stash -q");
    assert!(report.head_moved && report.to_string().contains("HEAD has moved"));
}

#[test]
fn nested_repositories_and_submodules_are_covered() {
    let setup = format!(
        "mkdir inner; cd inner; {COMMITTED}; cd ..; git init -q; git -c protocol.file.allow=always submodule -q add ./inner sub"
    );
    round_trip(&setup, "echo 2 > inner/a; echo 3 > sub/a; echo 4 > sub/b");
}

#[test]
fn what_is_not_covered_stays_and_is_named() {
    let mut scene = Scene::new(
        "echo '*.log' > .gitignore; echo 1 > a.log; seq 100 > big; echo 1 > grows; git init -q old",
    );
    scene.config.limits.max_file_bytes = 100;
    let id = scene.run("mkdir d; seq 100 > d/huge; echo 2 > a.log; rm big; seq 100 > grows; mkfifo pipe; rm -rf old");
    let report = scene.force(id);
    insta::assert_snapshot!(report);
    assert_eq!(names(&report.unrecoverable), ["a.log", "big", "d/huge", "old/.git", "pipe"]);
    assert_eq!((scene.read("a.log"), scene.read("grows")), ("2".into(), "1".into()));
    assert!(scene.read("d/huge").ends_with("100"));
}

#[test]
fn a_later_edit_is_a_conflict_and_forcing_can_be_undone() {
    let scene = Scene::new("echo first > a; echo first > b");
    let id = scene.run("echo agent > a; echo agent > b; mkdir new; echo agent > new/c");
    scene.sh("echo user > a; echo user > new/d");

    let before = scene.picture();
    let mut preview = Rewind::newest();
    preview.dry_run = true;
    let preview = scene.store().rewind(&preview, SystemTime::now()).unwrap().unwrap();
    assert_eq!((scene.picture(), preview.undo), (before, None));

    let report = scene.rewind(id);
    assert_eq!((&report.restored, &report.conflicts), (&preview.restored, &preview.conflicts));
    assert_eq!(names(&report.conflicts), ["a", "new"]);
    assert_eq!([scene.read("a"), scene.read("b")], ["user", "first"]);

    let forced = scene.force(id);
    assert_eq!([scene.read("a"), scene.read("new/d")], ["first", "user"]);
    scene.rewind(forced.undo.unwrap());
    assert_eq!(scene.read("a"), "user");
}

#[test]
fn repeating_a_rewind_does_not_undo_it() {
    let scene = Scene::new("echo first > a");
    scene.run("echo agent > a");
    let rewind = || scene.store().rewind(&Rewind::newest(), SystemTime::now()).unwrap().unwrap();
    assert!(rewind().changes_anything());
    assert!(!rewind().changes_anything());
    assert_eq!(scene.read("a"), "first");
}

#[test]
fn changes_between_the_runs_own_are_not_the_runs() {
    let scene = Scene::new("for f in a c mixed later; do echo first > $f; done");
    let mut run = scene.begin();
    scene.sh("echo agent > mixed");
    run.record(|_| true).unwrap();
    scene.sh("echo user > a; echo user > b; echo user >> mixed; echo user > later");
    run.snapshot().unwrap();
    scene.sh("echo agent > c; echo agent >> mixed; echo agent > later");
    run.record(|_| true).unwrap();
    let id = run.finish().unwrap().unwrap();

    let reasons: Vec<_> = scene.rewind(id).conflicts.iter().map(|left| left.reason).collect();
    assert_eq!(reasons, [Reason::NotThisRun, Reason::NotThisRun, Reason::Mixed]);
    assert_eq!(names(&scene.force(id).conflicts), ["a", "b"]);
    assert_eq!(
        ["a", "b", "c", "later", "mixed"].map(|it| scene.read(it)),
        ["user", "user", "first", "user", "first"]
    );
}

#[test]
fn nothing_is_written_through_a_link() {
    let scene = Scene::new(
        "mkdir d ../outside; echo first > d/a; echo first > b; echo theirs > ../outside/a",
    );
    let id = scene.run("rm d/a; echo agent > b");
    scene.sh("rmdir d; ln -s ../outside d; ln ../outside/a c; mv c b");
    let outside = picture(&scene.top.path().join("outside"));
    let report = scene.force(id);
    assert_eq!((report.conflicts[0].reason, scene.read("b")), (Reason::Blocked, "first".into()));
    assert_eq!(picture(&scene.top.path().join("outside")), outside);

    round_trip("mkdir d ../out; echo 1 > d/a; echo 2 > ../out/a", "rm -r d; ln -s ../out d");
}

#[test]
fn a_folder_that_has_gone_since_is_made_again() {
    let scene = Scene::new("mkdir -p d/e; echo first > d/e/a");
    let id = scene.run("rm d/e/a");
    scene.sh("rm -r d");
    let undo = scene.rewind(id).undo.unwrap();
    assert_eq!(scene.read("d/e/a"), "first");
    scene.rewind(undo);
    assert!(scene.picture().is_empty());
}

/// Root can read anything, so for root these files are covered like any others.
#[test]
fn unreadable_files_and_folders_are_never_lost() {
    let scene = Scene::new("echo first > a; mkdir d; echo first > d/b; chmod 0 a d");
    let id = scene.run("chmod 700 a d; echo agent > a; echo new > c; chmod 0 c");
    let report = scene.force(id);
    scene.sh("chmod -R u+rwx .");
    let states = (scene.read("a"), scene.root.join("c").exists(), names(&report.unrecoverable));
    let (for_root, for_others) =
        (("first".into(), false, vec![]), ("agent".into(), true, vec!["a", "c", "d"]));
    assert!(states == for_root || states == for_others, "{states:?}");
    assert_eq!(scene.read("d/b"), "first");
}
