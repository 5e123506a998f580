//! Scans that take shortcuts, against scans that take none.
#![cfg(all(feature = "scan", target_os = "linux"))]

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use host_core::scan::{Scanner, State, Tree};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[derive(Clone, Debug)]
enum Deed {
    Write(PathBuf, u8),
    MakeFolder(PathBuf),
    Remove(PathBuf),
    Move(PathBuf, PathBuf),
    HardLink(PathBuf, PathBuf),
    Link(PathBuf, PathBuf),
    SetMode(PathBuf, u32),
    Ignore(PathBuf, &'static str),
    /// More events than the system queues.
    Overflow,
}

fn path() -> impl Strategy<Value = PathBuf> {
    let name = prop::sample::select(vec!["a", "a", "b", "b", "c.log", "ignored"]);
    prop::collection::vec(name, 1..4).prop_map(PathBuf::from_iter)
}

fn deed() -> impl Strategy<Value = Deed> {
    prop_oneof![
        30 => (path(), 0..3u8).prop_map(|(path, byte)| Deed::Write(path, byte)),
        10 => path().prop_map(Deed::MakeFolder),
        10 => path().prop_map(Deed::Remove),
        20 => (path(), path()).prop_map(|(from, to)| Deed::Move(from, to)),
        4 => (path(), path()).prop_map(|(from, to)| Deed::HardLink(from, to)),
        4 => (path(), path()).prop_map(|(target, at)| Deed::Link(target, at)),
        6 => (path(), prop::sample::select(vec![0o700, 0o755])).prop_map(|(path, mode)| Deed::SetMode(path, mode)),
        3 => (path(), prop::sample::select(vec!["", "b", "!*.log"])).prop_map(|(path, rule)| Deed::Ignore(path, rule)),
        1 => Just(Deed::Overflow),
    ]
}

fn overflow(root: &Path) {
    let limit: usize = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events")
        .unwrap()
        .trim()
        .parse()
        .unwrap();
    // Equal events in a row would count as one.
    let files = ["one", "two"].map(|name| fs::File::create(root.join(name)).unwrap());
    files.iter().cycle().take(limit + 1).for_each(|file| file.set_len(0).unwrap());
}

/// Many deeds fail, as for want of a file, and that changes nothing.
fn carry_out(root: &Path, deed: &Deed) {
    let made = |path: &PathBuf| {
        let _ = fs::create_dir_all(root.join(path).parent().unwrap());
        root.join(path)
    };
    let _ = match deed {
        Deed::Write(path, byte) => fs::write(made(path), [*byte]),
        Deed::MakeFolder(path) => fs::create_dir_all(root.join(path)),
        Deed::Remove(path) => {
            fs::remove_file(root.join(path)).or_else(|_| fs::remove_dir_all(root.join(path)))
        }
        Deed::Move(from, to) => fs::rename(root.join(from), made(to)),
        Deed::HardLink(from, to) => {
            fs::hard_link(root.join(from), root.join(to.file_name().unwrap()))
        }
        Deed::Link(target, at) => symlink(root.join(target), made(at)),
        Deed::SetMode(path, mode) => {
            fs::set_permissions(root.join(path), fs::Permissions::from_mode(*mode))
        }
        Deed::Ignore(path, rule) => fs::write(made(path).with_file_name(".gitignore"), rule),
        Deed::Overflow => return overflow(root),
    };
}

fn project() -> tempfile::TempDir {
    let project = tempfile::tempdir().unwrap();
    fs::write(project.path().join(".gitignore"), "*.log\nignored\n").unwrap();
    ["a/a/a", "a/b", "b/a"]
        .iter()
        .for_each(|path| carry_out(project.path(), &Deed::Write(path.into(), 9)));
    project
}

fn changes(later: &Tree, earlier: &Tree) -> Vec<(PathBuf, State, State)> {
    later.changes_since(earlier).into_iter().map(|it| (it.path, it.before, it.after)).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(21), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn events_and_a_walk_give_the_same_changes(calls in prop::collection::vec(prop::collection::vec(deed(), 0..5), 1..8)) {
        let project = project();
        let mut by_events = Scanner::new(project.path()).following_events();
        let mut by_walks = Scanner::new(project.path());
        let base = by_events.scan().unwrap();
        let mut earlier = [base.clone(), by_walks.scan().unwrap()];
        for call in &calls {
            call.iter().for_each(|deed| carry_out(project.path(), deed));
            by_events.trust_events();
            let later = [by_events.scan().unwrap(), by_walks.scan().unwrap()];
            prop_assert_eq!(changes(&later[0], &earlier[0]), changes(&later[1], &earlier[1]));
            prop_assert_eq!(later[0].digest(|_| true), later[1].digest(|_| true));
            if let Some(delta) = later[0].encode_since(&base) {
                prop_assert_eq!(base.plus(&delta).unwrap().encode(), later[0].encode());
            }
            earlier = later;
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(19), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_walk_that_passes_over_untouched_folders_misses_nothing(deeds in prop::collection::vec(deed(), 1..4)) {
        let project = project();
        // Times prove nothing until they are a little old.
        std::thread::sleep(std::time::Duration::from_millis(60));
        let mut scanner = Scanner::new(project.path());
        let base = scanner.scan().unwrap();
        // A series covers more than a new scan once the rules change.
        for deed in deeds.iter().filter(|it| !matches!(it, Deed::Ignore(..))) {
            carry_out(project.path(), deed);
        }
        let later = scanner.scan().unwrap();
        let fresh = Scanner::new(project.path()).scan().unwrap();
        prop_assert_eq!(changes(&later, &base), changes(&fresh, &base));
        prop_assert_eq!(base.plus(&later.encode_since(&base).unwrap()).unwrap().encode(), later.encode());
    }
}

#[test]
fn events_serve_until_some_are_lost_and_again_after_a_walk() {
    let project = project();
    let mut scanner = Scanner::new(project.path()).following_events();
    let mut earlier = scanner.scan().unwrap();
    for (overflows, byte) in [(false, 1), (true, 2), (false, 3)] {
        if overflows {
            overflow(project.path());
        }
        carry_out(project.path(), &Deed::Write("a/a/a".into(), byte));
        scanner.trust_events();
        let later = scanner.scan().unwrap();
        assert_eq!(scanner.went_by_events(), !overflows);
        assert!(later.changed_files(&earlier).contains(&"a/a/a".into()));
        earlier = later;
    }
}

#[test]
fn a_file_system_without_events_is_walked() {
    let mut scanner = Scanner::new("/proc/sys/fs/inotify").following_events();
    scanner.scan().unwrap();
    scanner.trust_events();
    scanner.scan().unwrap();
    assert!(!scanner.went_by_events());
}

#[test]
fn a_root_that_has_been_replaced_is_walked() {
    let (old, new, away) = (project(), project(), tempfile::tempdir().unwrap());
    let mut scanner = Scanner::new(old.path()).following_events();
    let earlier = scanner.scan().unwrap();
    carry_out(new.path(), &Deed::Write("a/b".into(), 1));
    fs::rename(old.path(), away.path()).unwrap();
    fs::rename(new.path(), old.path()).unwrap();
    scanner.trust_events();
    assert_eq!(scanner.scan().unwrap().changed_files(&earlier), [Path::new("a/b")]);
}
