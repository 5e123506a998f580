//! Any run on any tree can be rewound, and the rewind undone.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::sample::select;

use super::project::Scene;

#[derive(Clone, Debug)]
enum Operation {
    Write(PathBuf, u8),
    Chmod(PathBuf, u32),
    Rename(PathBuf, PathBuf),
    Delete(PathBuf),
    Link(PathBuf, PathBuf),
    Folder(PathBuf),
    Ignore(PathBuf, &'static str),
}

fn operations(ignoring: bool) -> impl Strategy<Value = Vec<Operation>> {
    let path = || {
        proptest::collection::vec(select(vec!["a", "b", "c"]), 1..4).prop_map(PathBuf::from_iter)
    };
    let rule = select(vec!["", "a", "b/", "*", "/c\n!a"]);
    let operation = prop_oneof![
        5 => (path(), 0..4u8).prop_map(|(path, byte)| Operation::Write(path, byte)),
        2 => (path(), select(vec![0o700, 0o755, 0o775])).prop_map(|(path, mode)| Operation::Chmod(path, mode)),
        2 => (path(), path()).prop_map(|(from, to)| Operation::Rename(from, to)),
        2 => path().prop_map(Operation::Delete),
        2 => (path(), path()).prop_map(|(path, target)| Operation::Link(path, target)),
        2 => path().prop_map(Operation::Folder),
        u32::from(ignoring) * 2 => (path(), rule).prop_map(|(path, rule)| Operation::Ignore(path, rule)),
    ];
    proptest::collection::vec(operation, 0..14)
}

fn remove(path: &Path) {
    let _ = fs::remove_dir_all(path).or_else(|_| fs::remove_file(path));
}

/// Makes room at `path`, swapping any file or link on the way there for a folder.
fn vacate(root: &Path, path: &Path) -> PathBuf {
    let mut at = root.to_owned();
    for name in path {
        if !at.symlink_metadata().is_ok_and(|it| it.is_dir()) {
            remove(&at);
            fs::create_dir(&at).unwrap();
        }
        at.push(name);
    }
    remove(&at);
    at
}

fn apply(root: &Path, operations: &[Operation]) {
    for operation in operations {
        match operation {
            Operation::Write(path, byte) => fs::write(vacate(root, path), [*byte]).unwrap(),
            Operation::Chmod(path, mode) => {
                _ = fs::set_permissions(root.join(path), Permissions::from_mode(*mode))
            }
            Operation::Rename(from, to) => _ = fs::rename(root.join(from), vacate(root, to)),
            Operation::Delete(path) => remove(&root.join(path)),
            Operation::Link(path, target) => symlink(target, vacate(root, path)).unwrap(),
            Operation::Folder(path) => fs::create_dir(vacate(root, path)).unwrap(),
            Operation::Ignore(beside, rule) => {
                _ = fs::write(root.join(beside).with_file_name(".gitignore"), rule)
            }
        }
    }
}

proptest! {
    #![proptest_config(crate::seeded(120))]

    #[test]
    fn the_rewind_gives_the_first_tree_and_its_undo_the_second(
        setup in operations(false),
        batches in proptest::collection::vec(operations(true), 1..4),
    ) {
        let scene = Scene::new("");
        apply(&scene.root, &setup);
        let first = scene.picture();
        let mut run = scene.begin();
        for batch in &batches {
            run.snapshot().unwrap();
            apply(&scene.root, batch);
            run.record(|_| true).unwrap();
        }
        let second = scene.picture();
        let Some(id) = run.finish().unwrap() else {
            prop_assert_eq!(first, second);
            return Ok(());
        };
        let report = scene.rewind(id);
        prop_assert!(report.is_complete(), "{report}");
        prop_assert_eq!(scene.picture(), first);
        prop_assert!(scene.rewind(report.undo.unwrap()).is_complete());
        prop_assert_eq!(scene.picture(), second);
    }

    /// With files ignored from the start and edits after the run, not all can be restored.
    #[test]
    fn whatever_is_left_nothing_is_lost(
        setup in operations(true),
        run in operations(true),
        later in operations(true),
        force: bool,
    ) {
        let scene = Scene::new("");
        apply(&scene.root, &setup);
        let first = scene.picture();
        let Some(id) = scene.run_with(|| apply(&scene.root, &run)) else { return Ok(()) };
        apply(&scene.root, &later);
        let second = scene.picture();

        let report = if force { scene.force(id) } else { scene.rewind(id) };
        let rewound = scene.picture();
        for path in report.restored.iter().chain(&report.deleted) {
            prop_assert_eq!(rewound.get(path).map(|it| &it.1), first.get(path).map(|it| &it.1));
        }
        if let Some(undo) = report.undo {
            prop_assert!(scene.rewind(undo).is_complete());
        }
        prop_assert_eq!(scene.picture(), second);
    }
}
