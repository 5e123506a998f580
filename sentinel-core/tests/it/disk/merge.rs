//! Taking a run's lines out of files that were edited since.

use std::fs;
use std::path::Path;
use std::time::SystemTime;

use proptest::prelude::*;
use proptest::sample::select;
use sentinel_core::checkpoint::{Reason, Report, Rewind};

use super::project::{Scene, reasons};

fn merge_with(scene: &Scene, adjust: impl FnOnce(&mut Rewind)) -> Report {
    let mut request = Rewind::newest();
    request.merge = true;
    adjust(&mut request);
    scene.store().rewind(&request, SystemTime::now()).unwrap().unwrap()
}

fn merge(scene: &Scene) -> Report {
    merge_with(scene, |_| {})
}

/// The run has changed the first line of `near` and `far`; the user that line, and the last.
fn edited() -> Scene {
    let scene = Scene::new("printf '1\\n2\\n3\\n' | tee near far");
    scene.run("printf 'run\\n2\\n3\\n' | tee near far");
    scene.sh("printf 'user\\n2\\n3\\n' > near; printf 'run\\n2\\nuser\\n' > far");
    scene
}

#[test]
fn a_conflict_says_whether_it_would_merge() {
    let scene = edited();
    let report = scene.rewind_newest();
    assert!(report.conflicts.len() == 2 && report.mergeable == [Path::new("far")]);
    assert_eq!(merge_with(&scene, |it| it.dry_run = true).merged, [Path::new("far")]);
    assert_eq!(scene.read("far"), "run\n2\nuser");
}

#[test]
fn the_later_edit_stays_and_the_undo_brings_the_runs_lines_back() {
    let scene = edited();
    let before = scene.picture();
    let report = merge(&scene);
    assert_eq!(reasons(&report.conflicts), [("near", Reason::Unmergeable)]);
    assert_eq!(scene.sh("cat far near"), "1\n2\nuser\nuser\n2\n3");
    assert!(scene.rewind(report.undo.unwrap()).is_complete() && scene.picture() == before);
}

#[test]
fn forcing_replaces_only_what_did_not_merge() {
    for is_one_command in [true, false] {
        let scene = edited();
        merge_with(&scene, |it| it.force = is_one_command);
        assert!(merge_with(&scene, |it| (it.merge, it.force) = (false, true)).is_complete());
        assert_eq!(scene.sh("cat far near"), "1\n2\nuser\n1\n2\n3");
    }
}

#[test]
fn repeating_it_does_not_take_a_line_twice() {
    let scene = Scene::new("printf 'a\\nx\\nx\\nb\\nc\\n' > f");
    scene.run("printf 'a\\nx\\nx\\nx\\nb\\nc\\n' > f");
    scene.sh("echo user >> f");
    merge(&scene);
    let again = merge(&scene);
    assert!(again.is_complete() && !again.changes_anything(), "{again}");
    assert_eq!(scene.read("f"), "a\nx\nx\nb\nc\nuser");
}

#[test]
fn a_copy_of_the_runs_lines_is_not_taken_for_them() {
    let scene = Scene::new("printf '%s\\n' open close > f");
    scene.run("printf '%s\\n' open run close > f");
    scene.sh("printf '%s\\n' open run close user open run close > f");
    assert_eq!(reasons(&merge(&scene).conflicts), [("f", Reason::Unmergeable)]);
}

#[test]
fn an_older_run_comes_out_from_under_a_newer_one() {
    let scene = Scene::new("printf '1\\n2\\n3\\n' > f");
    let older = scene.run("printf 'older\\n2\\n3\\n' > f");
    scene.run("printf 'older\\n2\\nnewer\\n' > f");
    merge_with(&scene, |it| it.id = Some(older));
    assert_eq!(scene.read("f"), "1\n2\nnewer");
    merge(&scene);
    assert_eq!(scene.read("f"), "1\n2\n3");
}

#[test]
fn modes_merge_apart_from_contents() {
    let scene = Scene::new("printf 'a\\000' | tee f g; chmod 644 f g");
    scene.run("chmod 755 f; echo run > g");
    scene.sh("echo user > f; chmod 600 g");
    assert!(merge(&scene).is_complete());
    assert_eq!(
        scene.sh("find f -perm 644; find g -perm 600; cat f; wc -c < g | xargs"),
        "f\ng\nuser\n2"
    );
}

#[test]
fn what_lines_cannot_describe_is_left() {
    for (setup, script, later) in [
        ("printf '1\\n\\000\\n3\\n' > f", "printf 'r\\n\\000\\n3\\n' > f", "echo u >> f"),
        ("", "seq 9 > f", "echo u >> f"),
        ("seq 9 > f", "rm f", "echo u > f"),
        ("seq 9 > f", "seq 2 9 > f", "rm f"),
        ("seq 9 > f", "seq 2 9 > f", "mv f g; ln -s g f"),
        ("seq 9 > f", "seq 2 9 > f", "echo u >> f; ln f g"),
        ("seq 9 | tee f f-journal", "seq 2 9 > f", "echo u >> f"),
    ] {
        let scene = Scene::new(setup);
        scene.run(script);
        scene.sh(later);
        let before = scene.picture();
        assert!(scene.rewind_newest().mergeable.is_empty(), "{later}");
        assert_eq!(reasons(&merge(&scene).conflicts), [("f", Reason::Unmergeable)], "{later}");
        assert!(scene.picture() == before);
    }
}

#[test]
fn a_save_between_two_of_the_runs_changes_is_never_merged_away() {
    let scene = Scene::new("seq 9 > f");
    let mut run = scene.begin();
    for line in ["one", "two"] {
        run.snapshot().unwrap();
        scene.sh(&format!("echo {line} >> f"));
        run.record(|_| true).unwrap();
        scene.sh("{ echo user; cat f; } > ../f; cat ../f > f");
    }
    run.finish().unwrap();
    assert!(!merge(&scene).changes_anything());
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Edit {
    Keep,
    Replace,
    Remove,
    InsertAfter,
}

proptest! {
    #![proptest_config(crate::seeded(60))]

    /// No two lines are alike, so there is only one right answer.
    #[test]
    fn it_merges_when_git_does_and_to_the_same_bytes(
        edits in proptest::collection::vec(proptest::collection::vec(
            prop_oneof![12 => Just(Edit::Keep), 2 => select(vec![Edit::Replace, Edit::Remove, Edit::InsertAfter])],
            32,
        ), 2),
        ending in select(vec![&b"\n"[..], b"\r\n", b"\xe9\n"]),
        has_final_newline: bool,
    ) {
        let edit = |lines: &[String], edits: &[Edit], who: &str| -> Vec<String> {
            let each = lines.iter().zip(edits).flat_map(|(line, edit)| match edit {
                Edit::Keep => vec![line.clone()],
                Edit::Replace => vec![format!("{who} {line}")],
                Edit::Remove => vec![],
                Edit::InsertAfter => vec![line.clone(), format!("{who} {line}")],
            });
            each.collect()
        };
        let first: Vec<_> = (0..12).map(|n| format!("line {n}")).collect();
        let second = edit(&first, &edits[0], "run");
        let third = edit(&second, &edits[1], "user");
        let scene = Scene::new("");
        let put = |lines: &[String], copy: &str| {
            let mut bytes = lines.iter().map(String::as_bytes).collect::<Vec<_>>().join(ending);
            bytes.extend(if has_final_newline { ending } else { b"" });
            fs::write(scene.root.join("f"), &bytes).unwrap();
            fs::write(scene.top.path().join(copy), bytes).unwrap();
        };
        put(&first, "first");
        if scene.run_with(|| put(&second, "second")).is_none() {
            return Ok(());
        }
        put(&third, "third");
        let theirs = scene.sh("cd ..; if git merge-file -p third second first > merged; then echo merged; else echo third; fi");

        let report = merge(&scene);
        prop_assert_eq!(report.is_complete(), theirs == "merged");
        prop_assert_eq!(fs::read(scene.root.join("f")).unwrap(), fs::read(scene.top.path().join(theirs)).unwrap());
    }
}
