//! Any run on any tree can be rewound, and the rewind undone.

use std::collections::{BTreeMap, HashMap};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use host_core::scan::{Digest, Scanner, State};
use proptest::prelude::*;
use proptest::sample::select;
use sentinel_core::checkpoint::CheckpointId;

use super::project::{Picture, Scene};
use super::random_changes::{DATABASE, Operation, Uncovering, apply, operations};

/// All that a rewind restores of a path.
#[derive(Debug, PartialEq)]
struct Whole {
    mode: u32,
    contents: Digest,
    owner: (u32, u32),
    attribute: Option<Vec<u8>>,
    /// The first of its hard links.
    first_name: PathBuf,
}

fn whole_picture(scene: &Scene) -> BTreeMap<PathBuf, Whole> {
    let mut first_names = HashMap::new();
    let describe = |(path, (mode, bytes)): (PathBuf, (u32, Vec<u8>))| {
        let metadata = scene.root.join(&path).symlink_metadata().unwrap();
        let whole = Whole {
            mode,
            contents: Digest::of(&bytes),
            owner: (metadata.uid(), metadata.gid()),
            attribute: xattr::get(scene.root.join(&path), "user.tag").unwrap_or_default(),
            first_name: first_names.entry(metadata.ino()).or_insert(path.clone()).clone(),
        };
        (path, whole)
    };
    scene.picture().into_iter().map(describe).collect()
}

/// Runs the batches as one run. If it is `killed`, that happens after the last has written.
fn run(scene: &Scene, batches: &[Vec<Operation>], killed: bool) -> Option<CheckpointId> {
    let mut run = scene.begin();
    for (n, batch) in batches.iter().enumerate() {
        run.snapshot().unwrap();
        apply(&scene.root, batch);
        if killed && n + 1 == batches.len() {
            drop(run);
            return scene.store().list().unwrap().first().map(|checkpoint| checkpoint.id);
        }
        run.record(|_| true).unwrap();
    }
    run.finish().unwrap()
}

fn holds(picture: &Picture, contents: &[u8]) -> bool {
    picture.values().any(|(_, bytes)| bytes == contents)
}

proptest! {
    #![proptest_config(crate::seeded(100))]

    #[test]
    fn the_rewind_gives_the_first_tree_and_its_undo_the_second(
        setup in operations(Uncovering::Nothing),
        mut batches in proptest::collection::vec(operations(Uncovering::IgnoreRules), 1..4),
        killed: bool,
    ) {
        if killed {
            // A killed run's first ignore rules and link counts die with it. Doubts are then named.
            batches.iter_mut().for_each(|batch| batch.retain(|it| !matches!(it, Operation::Ignore(..) | Operation::HardLink(..))));
        }
        let scene = Scene::new("");
        apply(&scene.root, &setup);
        let first = whole_picture(&scene);
        let id = run(&scene, &batches, killed);
        let second = whole_picture(&scene);
        let Some(id) = id else {
            prop_assert_eq!(first, second);
            return Ok(());
        };
        let report = if killed { scene.force(id) } else { scene.rewind(id) };
        prop_assert!(report.is_complete(), "{report}");
        prop_assert_eq!(whole_picture(&scene), first);
        if let Some(undo) = report.undo {
            let report = scene.rewind(undo);
            prop_assert!(report.is_complete(), "{report}");
        }
        prop_assert_eq!(whole_picture(&scene), second);
    }

    /// With files ignored from the start and edits after the run, not all can be restored.
    #[test]
    fn whatever_is_left_nothing_is_lost(
        setup in operations(Uncovering::Repositories),
        batch in operations(Uncovering::Repositories),
        later in operations(Uncovering::Repositories),
        killed: bool,
        force: bool,
    ) {
        let scene = Scene::new("");
        apply(&scene.root, &setup);
        let first = scene.picture();
        let Some(id) = run(&scene, &[batch], killed) else { return Ok(()) };
        apply(&scene.root, &later);
        let second = scene.picture();

        let report = if force { scene.force(id) } else { scene.rewind(id) };
        let rewound = scene.picture();
        for path in report.restored.iter().chain(&report.deleted) {
            prop_assert!(rewound.get(path).map(|it| &it.1) == first.get(path).map(|it| &it.1));
        }
        if let Some(undo) = report.undo {
            scene.rewind(undo);
        }
        prop_assert!(scene.picture() == second, "{report}");
    }

    #[test]
    fn what_does_not_go_back_is_named_and_uncovered_data_survives(
        setup in operations(Uncovering::Repositories),
        batch in operations(Uncovering::Repositories),
        max_bytes in select(vec![20, 1 << 20, 1 << 30]),
    ) {
        let mut scene = Scene::new("");
        scene.config.limits.max_bytes = max_bytes;
        apply(&scene.root, &setup);
        let (first, seen) = (scene.picture(), Scanner::new(&scene.root).scan().unwrap());
        let over_budget = scene.begin().left_out().map(|it| it.over_budget).unwrap_or_default();
        let is_covered = |path: &PathBuf| {
            !matches!(seen.get(path), State::Unrecorded(_)) && !over_budget.contains(path)
        };
        let id = run(&scene, &[batch], false);
        let second = scene.picture();
        let report = id.map(|id| scene.rewind(id));
        let rewound = scene.picture();

        let left = report.iter().flat_map(|it| [&it.conflicts, &it.unrecoverable, &it.also_changed]);
        let named: Vec<_> = left.flatten().map(|left| &left.path).collect();
        for path in first.keys().chain(rewound.keys()) {
            let [was, is] = [&first, &rewound].map(|it| it.get(path));
            let is_named = named.iter().any(|it| path.starts_with(it) || it.starts_with(path));
            let is_bare_folder = !is_covered(path) && was.into_iter().chain(is).all(|it| it.1.is_empty());
            prop_assert!(was == is || is_named || is_bare_folder, "{path:?} in {report:?}");
        }
        for (path, (_, contents)) in first.iter().filter(|(_, it)| it.1.first().is_some_and(u8::is_ascii_digit)) {
            let is_saved = first.iter().any(|(path, it)| it.1 == *contents && is_covered(path));
            prop_assert!(is_saved || !holds(&second, contents) || holds(&rewound, contents), "{path:?}");
        }
        let database = |picture: &Picture| {
            DATABASE.map(|name| picture.get(Path::new(name)).map(|it| it.1.clone()).unwrap_or_default())
        };
        prop_assert!([database(&first), database(&second)].contains(&database(&rewound)), "{report:?}");
    }

    #[test]
    fn a_rewind_never_takes_back_what_another_run_did_meanwhile(
        setup in operations(Uncovering::Nothing),
        own in operations(Uncovering::Nothing),
        other in operations(Uncovering::Nothing),
    ) {
        let scene = Scene::new("");
        apply(&scene.root, &setup);
        let mut between = Picture::new();
        let id = scene.run_with(|| {
            apply(&scene.root, &own);
            between = scene.picture();
            scene.run_with(|| apply(&scene.root, &other));
        });
        let second = scene.picture();
        let report = id.map(|id| scene.rewind(id));
        let rewound = scene.picture();
        for (path, theirs) in second.iter().filter(|(path, it)| between.get(*path) != Some(it)) {
            prop_assert!(rewound.get(path) == Some(theirs), "{path:?} in {report:?}");
        }
    }
}
