//! A run's diff, judged by `git apply`.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use proptest::prelude::*;
use proptest::sample::select;
use sentinel_core::checkpoint::{CheckpointError, Diff, GapKind, Omission, Reason};
use text_core::Redactor;

use super::project::{Picture, Scene, picture};
use super::random_changes::{Uncovering, apply, operations};

const KIND_BITS: u32 = 0o170000;
const FOLDER: u32 = 0o040000;

/// All that a patch can say: each file and link, whether it is executable, and its bytes.
fn as_git_sees(root: &Path) -> Picture {
    let mut picture = picture(root);
    picture.retain(|_, (mode, _)| *mode & KIND_BITS != FOLDER);
    picture.values_mut().for_each(|(mode, _)| *mode &= KIND_BITS | 0o100);
    picture
}

fn newest(scene: &Scene) -> Diff {
    scene.store().diff(None, &[]).unwrap().unwrap()
}

fn gaps(diff: &Diff) -> Vec<(&str, GapKind)> {
    diff.gaps.iter().map(|gap| (gap.path.to_str().unwrap(), gap.kind)).collect()
}

/// Has git repeat the run that `work` makes, and take it back, with both forms of the patch.
#[track_caller]
fn assert_git_replays(scene: &Scene, work: impl FnOnce()) {
    // Git does not put a file in place of a folder that holds empty ones.
    scene.sh("find . -mindepth 1 -type d -empty -delete; cp -RPp . ../first");
    let first = as_git_sees(&scene.root);
    let id = scene.run_with(work);
    let second = as_git_sees(&scene.root);
    let diff = id.map(|_| newest(scene)).filter(|diff| !diff.files.is_empty());
    let Some(diff) = diff else { return assert!(first == second) };

    let copy = scene.top.path().join("copy");
    let mut bytes = Vec::new();
    diff.write_patch(&mut bytes).unwrap();
    for patch in [bytes, diff.patch().into_bytes()] {
        let shown = String::from_utf8_lossy(&patch[..patch.len().min(4000)]);
        fs::write(scene.top.path().join("patch"), &patch).unwrap();
        scene.sh("cd ..; rm -rf copy; cp -RPp first copy; cd copy; git apply ../patch");
        assert!(as_git_sees(&copy) == second, "{shown}");
        // Git 2.47 brings a deleted file back without its mode, from its own patches too.
        scene.sh("cd ../copy; git apply --reverse ../patch");
        let without_mode = |(path, (_, bytes))| (path, bytes);
        let reversed = as_git_sees(&copy).into_iter().map(without_mode);
        assert!(reversed.eq(first.clone().into_iter().map(without_mode)), "{shown}");
    }
}

fn contents() -> impl Strategy<Value = Option<Vec<u8>>> {
    let pieces: Vec<&[u8]> = vec![
        b"a\n",
        b"b\n",
        b"c\n",
        b"d\n",
        b"\n",
        b"e\r\n",
        b"\r",
        b"open",
        b"-- a\n",
        b"@@ -1 +1 @@\n",
        b"\\ x\n",
        b" \t\n",
        b"caf\xe9\n",
        b"\x1b[0m\n",
    ];
    let text = proptest::collection::vec(select(pieces), 0..30).prop_map(|it| it.concat());
    let binary = proptest::collection::vec(any::<u8>(), 0..300);
    proptest::option::weighted(0.8, prop_oneof![5 => text, 1 => binary, 1 => Just(Vec::new())])
}

fn name() -> impl Strategy<Value = &'static [u8]> {
    let mut names: Vec<&[u8]> = vec![
        b"plain",
        b"two words",
        b"ends in space ",
        b" b",
        b"tab\there",
        b"new\nline",
        b"quo\"te",
        b"back\\slash",
        b"-dash",
        b"\xc3\xa9 \xe2\x98\x83",
        b"bell\x07\r",
    ];
    names.extend(cfg!(target_os = "linux").then_some(&b"latin\xe9"[..]));
    select(names)
}

proptest! {
    #![proptest_config(crate::seeded(40))]

    #[test]
    fn git_applies_the_change_of_any_contents_under_any_name(
        files in proptest::collection::btree_map(name(), (contents(), contents()), 1..8),
    ) {
        let scene = Scene::new("");
        let put = |name: &[u8], contents: &Option<Vec<u8>>| {
            let path = scene.root.join(OsStr::from_bytes(name));
            match contents {
                Some(bytes) => fs::write(path, bytes).unwrap(),
                None => _ = fs::remove_file(path),
            }
        };
        files.iter().for_each(|(name, (before, _))| put(name, before));
        assert_git_replays(&scene, || files.iter().for_each(|(name, (_, after))| put(name, after)));
    }

    #[test]
    fn git_applies_the_change_of_any_tree(
        setup in operations(Uncovering::Nothing),
        batch in operations(Uncovering::Nothing),
    ) {
        let scene = Scene::new("");
        apply(&scene.root, &setup);
        assert_git_replays(&scene, || apply(&scene.root, &batch));
    }
}

#[test]
fn it_is_what_git_itself_prints() {
    let scene = Scene::new(
        "git init -q; seq 40 > long; printf open > 'a b'; echo x > gone; echo x > tool; ln -s a link
         git add .; git commit -qm first",
    );
    scene.run(
        "seq 40 | sed -e 2d -e 's/^30$/x/' > long; printf 'open\\n' > 'a b'; rm gone link
         chmod +x tool; touch empty; echo new > é; echo file > link",
    );
    let theirs = scene.sh("git add .; git diff --cached --no-renames --abbrev=12");
    assert_eq!(newest(&scene).patch().trim_end(), theirs);
}

#[test]
fn later_edits_and_later_runs_do_not_show() {
    let scene = Scene::new("echo first > a");
    let id = scene.run("echo run > a; echo new > b");
    let patch = newest(&scene).patch();
    scene.sh("echo user > a; rm b");
    scene.run("echo later > a");
    assert_eq!(scene.store().diff(Some(id), &[]).unwrap().unwrap().patch(), patch);
}

#[test]
fn a_rewind_has_a_diff_too() {
    let scene = Scene::new("echo first > a");
    let undo = scene.rewind(scene.run("echo run > a")).undo;
    assert!(scene.store().diff(undo, &[]).unwrap().unwrap().patch().ends_with("-run\n+first\n"));
}

#[test]
fn what_is_missing_is_named() {
    let scene = Scene::new("echo .env > .gitignore; echo x > .env; echo x > key; echo x > a");
    scene.run("echo y > .env; chmod 600 key; mkdir empty full; touch full/file; echo y > a");
    let diff = newest(&scene);
    let ignored = GapKind::Uncovered(Reason::Unrecorded(Omission::Ignored));
    assert_eq!(
        gaps(&diff),
        [(".env", ignored), ("empty", GapKind::Inexpressible), ("key", GapKind::Inexpressible)]
    );
    assert!(diff.notice().unwrap().starts_with("Not in the diff:\n  .env (ignored)\n"));
    assert!(scene.store().diff(None, &["a".into()]).unwrap().unwrap().gaps.is_empty());
}

#[test]
fn an_ignored_file_with_a_secret_is_in_a_patch_only_by_name() {
    let scene = Scene::new(
        "git init -q; printf '*.env\\nnotes\\n' > .gitignore; touch kept.env; git add -f kept.env",
    );
    let mut run = scene.begin();
    for file in ["own.env", "kept.env", "notes"] {
        run.cover(&scene.project().root().join(file));
    }
    run.snapshot().unwrap();
    scene.sh("echo DB_PASSWORD=k3Jx9-vvQ2 | tee own.env kept.env; echo plain > notes");
    run.record(|_| true).unwrap();
    run.finish().unwrap();

    let mut whole = newest(&scene);
    whole.withhold_ignored_secrets(&Redactor::new());
    let shown: Vec<_> = whole.files.iter().map(|file| file.path()).collect();
    assert_eq!(shown, ["kept.env", "notes"].map(Path::new));
    assert_eq!(gaps(&whole), [("own.env", GapKind::Secret)]);

    let mut named = scene.store().diff(None, &["own.env".into()]).unwrap().unwrap();
    named.withhold_ignored_secrets(&Redactor::new());
    assert!(named.patch().contains("+DB_PASSWORD=k3Jx9-vvQ2"));
}

#[test]
fn the_results_of_earlier_runs_push_no_checkpoint_out_of_the_store() {
    let mut scene = Scene::new("echo first > a");
    scene.config.max_store_bytes = 5000;
    let small = scene.run("echo second > a");
    let large = scene.run("seq 1000 > b");
    scene.sh("rm b");
    scene.run("seq 500 > a");
    let diff = scene.store().diff(Some(large), &[]).unwrap().unwrap();
    assert_eq!(gaps(&diff), [("b", GapKind::NotKept)]);
    assert!(scene.store().diff(Some(small), &[]).unwrap().unwrap().gaps.is_empty());
}

#[test]
fn a_save_between_two_of_the_runs_changes_is_told() {
    let scene = Scene::new("echo first > a");
    let mut run = scene.begin();
    for line in ["one", "two"] {
        run.snapshot().unwrap();
        scene.sh(&format!("echo {line} >> a"));
        run.record(|_| true).unwrap();
        scene.sh("echo user >> a");
    }
    run.finish().unwrap();
    assert_eq!(gaps(&newest(&scene)), [("a", GapKind::Shared(Reason::Mixed))]);
}

#[test]
fn a_lost_copy_is_damage() {
    let scene = Scene::new("echo first > a");
    scene.run("echo run > a");
    fs::remove_dir_all(scene.store_folder().join("packs")).unwrap();
    assert!(matches!(scene.store().diff(None, &[]), Err(CheckpointError::Damaged { .. })));
}

#[test]
fn the_readable_form_hides_a_key_whose_first_line_is_in_no_hunk() {
    let body = |n: usize| format!("{n:02}{}\n", "Qk9EWUxJTkU".repeat(6));
    let key = |middle| {
        let lines: String = (0..20).map(|n| body(if n == 10 { middle } else { n })).collect();
        format!("-----BEGIN {0} KEY-----\n{lines}-----END {0} KEY-----\n", "PRIVATE")
    };
    let scene = Scene::new("");
    fs::write(scene.root.join("key"), key(10)).unwrap();
    scene.run_with(|| {
        fs::write(scene.root.join("key"), key(99)).unwrap();
        scene.sh("printf 'a\\033[2J\\r\\n' > codes; printf '\\000a' > data");
    });
    let text = newest(&scene).readable(&Redactor::new()).collect::<Vec<_>>().join("\n");
    assert!(!text.contains("Qk9E") && text.contains("\n-[REDACTED]\n+[REDACTED]\n"), "{text}");
    assert!(text.contains("+a^[[2J^M\n") && text.contains("0 bytes before, 2 after"), "{text}");
}
