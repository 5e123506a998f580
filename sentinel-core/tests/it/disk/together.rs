//! What belongs together goes back whole, or is left and named.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use sentinel_core::checkpoint::Reason;

use super::project::{Scene, is_root, names, reasons};

#[test]
fn a_database_and_its_journal_go_back_together() {
    let scene = Scene::new("echo old > app.db; echo old log > app.db-wal");
    let first = scene.picture();
    assert!(scene.rewind(scene.run("echo new > app.db; rm app.db-wal")).is_complete());
    assert_eq!(scene.picture(), first);
}

#[test]
fn a_database_stays_whole_if_a_part_is_ignored_too_large_or_changed_since() {
    for (setup, run, later) in [
        ("echo '*-wal' > .gitignore", "echo new > db; echo new > db-wal", ""),
        ("echo '*-journal' > .gitignore", "echo new > db", "echo hot > db-journal"),
        ("seq 100 > db; echo old > db-wal", "seq 101 > db; rm db-wal", ""),
        ("echo old > db.wal", "echo new > db; echo new > db.wal", "echo later >> db.wal"),
        ("mkdir kv; touch kv/CURRENT kv/LOCK", "echo 2 > kv/CURRENT; seq 100 > kv/2.sst", ""),
    ] {
        let mut scene = Scene::new(&format!("echo old > db; echo old > a; {setup}"));
        scene.config.limits.max_file_bytes = 100;
        let id = scene.run(run);
        scene.sh(later);
        let before = scene.picture();
        let report = scene.rewind(id);
        assert_eq!(scene.picture(), before, "{run}");
        assert!(report.conflicts.iter().any(|it| it.reason == Reason::Together), "{report}");
    }
}

#[test]
fn a_repository_under_any_name_keeps_its_history() {
    for (init, store) in [
        ("git init -q --separate-git-dir history .", "history"),
        (
            "git init -q --bare vault/main; echo 'gitdir: vault/main' > .git; git config core.bare false",
            "vault/main",
        ),
    ] {
        let scene = Scene::new(&format!("{init}; echo 1 > a; git add a; git commit -qm first"));
        let id = scene.run("echo 2 > a; git commit -qm second a");
        scene.sh("git commit -qm third --allow-empty");
        let report = scene.force(id);
        assert_eq!(reasons(&report.also_changed), [(store, Reason::History)]);
        assert_eq!(
            scene.sh("git fsck --full; cat a; git log --format=%s"),
            "1\nthird\nsecond\nfirst"
        );
    }
}

#[test]
fn a_repository_that_the_run_makes_is_left_and_named() {
    for (setup, run) in
        [("", "git init -q --bare mirror"), ("mkdir mirror", "git init -q --bare mirror")]
    {
        let scene = Scene::new(setup);
        let id = scene.run(run);
        let before = scene.picture();
        assert_eq!(names(&scene.force(id).unrecoverable), ["mirror"]);
        assert_eq!(scene.picture(), before);
    }
}

#[test]
fn a_file_that_a_process_is_writing_is_left_until_that_has_closed_it() {
    let scene = Scene::new("echo first > written; echo first > read");
    let id = scene.run("echo agent > written; echo agent > read; echo new > log");
    let append = |name| File::options().append(true).open(scene.root.join(name)).unwrap();
    let writers = [append("written"), append("log")];
    let _reader = File::open(scene.root.join("read")).unwrap();

    let report = scene.force(id);
    assert_eq!(reasons(&report.conflicts), [("log", Reason::InUse), ("written", Reason::InUse)]);
    assert_eq!(report.restored, [Path::new("read")]);
    drop(writers);
    // A child that another test has just forked holds these files until it starts its program.
    assert!((0..100).any(|_| scene.rewind(id).is_complete()));
    assert_eq!(scene.read("written"), "first");
}

fn are_one_file(scene: &Scene, names: [&str; 2]) -> bool {
    let [one, other] = names.map(|name| scene.root.join(name).metadata().unwrap().ino());
    one == other
}

#[test]
fn hard_links_in_the_project_are_one_file_again() {
    for run in ["echo agent >> a", "rm a", "rm a b", "echo agent > new; mv new b", "cp a c; mv c a"]
    {
        let scene = Scene::new("echo first > a; ln a b");
        let report = scene.rewind(scene.run(run));
        assert!(report.is_complete() && are_one_file(&scene, ["a", "b"]), "{run}: {report}");
        assert_eq!(scene.read("a"), "first");
    }
}

#[test]
fn a_hard_link_that_leads_outside_is_kept_or_its_parting_is_named() {
    let scene = Scene::new("echo first > a; ln a ../other");
    let id = scene.run("echo agent > a");
    assert_eq!(reasons(&scene.rewind(id).conflicts), [("a", Reason::HardLinked)]);
    assert!(are_one_file(&scene, ["a", "../other"]));
    assert_eq!(reasons(&scene.force(id).unrecoverable), [("a", Reason::Unlinked)]);
    assert_eq!([scene.read("a"), scene.read("../other")], ["first", "agent"]);
}

/// Linux's form of a list that lets user 4321 write, and the file's group do nothing.
#[cfg(target_os = "linux")]
fn access_list() -> Vec<u8> {
    let entries = [
        (1u16, 6u16, u32::MAX),
        (2, 6, 4321),
        (4, 0, u32::MAX),
        (16, 6, u32::MAX),
        (32, 0, u32::MAX),
    ];
    let entry = |(tag, rights, id): (u16, u16, u32)| {
        [&tag.to_le_bytes()[..], &rights.to_le_bytes(), &id.to_le_bytes()].concat()
    };
    2u32.to_le_bytes().into_iter().chain(entries.into_iter().flat_map(entry)).collect()
}

#[test]
#[cfg(target_os = "linux")]
fn access_lists_and_attributes_come_back() {
    for run in
        ["echo agent >> a", "rm a", "echo agent > b; mv b a", "cat a > b; chmod 660 b; mv b a"]
    {
        let scene = Scene::new("echo first > a");
        let (file, list) = (scene.root.join("a"), "system.posix_acl_access");
        xattr::set(&file, list, &access_list()).unwrap();
        xattr::set(&file, "user.origin", b"scanner").unwrap();
        assert!(scene.rewind(scene.run(run)).is_complete(), "{run}");
        let found = [list, "user.origin"].map(|name| xattr::get(&file, name).unwrap());
        assert_eq!(found, [Some(access_list()), Some(b"scanner".into())], "{run}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_restored_file_does_not_inherit_a_list_that_it_never_had() {
    let scene = Scene::new("echo first > a");
    xattr::set(&scene.root, "system.posix_acl_default", &access_list()).unwrap();
    assert!(scene.rewind(scene.run("rm a")).is_complete());
    assert_eq!(xattr::get(scene.root.join("a"), "system.posix_acl_access").unwrap(), None);
}

#[test]
fn owners_come_back_and_with_them_the_set_id_bits() {
    if !is_root() {
        return eprintln!("skipped: only root can give a file away");
    }
    let setup =
        "mkdir d; echo 1 > d/tool; ln -s tool d/link; chown -hR 4321:8765 d; chmod 6755 d/tool";
    for run in ["rm -r d", "chown -hR 0:0 d", "echo 2 > d/tool"] {
        let scene = Scene::new(setup);
        let first = scene.picture();
        assert!(scene.rewind(scene.run(run)).is_complete(), "{run}");
        assert_eq!(scene.picture(), first, "{run}");
        for name in ["d", "d/tool", "d/link"] {
            let now = scene.root.join(name).symlink_metadata().unwrap();
            assert_eq!((now.uid(), now.gid()), (4321, 8765), "{run}: {name}");
        }
    }
}

#[test]
fn a_restored_file_of_the_same_size_has_a_later_second() {
    let scene = Scene::new("echo x = 1 > m.py");
    let id = scene.run("echo x = 2 > m.py");
    let second = || fs::metadata(scene.root.join("m.py")).unwrap().mtime();
    let of_the_run = second();
    let undo = scene.rewind(id).undo.unwrap();
    let of_the_rewind = second();
    scene.rewind(undo);
    assert!(of_the_run < of_the_rewind && of_the_rewind < second());
}
