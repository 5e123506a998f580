//! A start in a subfolder.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use sentinel_core::{Project, detect};
use tempfile::TempDir;

const JEST: &str = r#"{"scripts": {"test": "jest"}}"#;

fn tree(files: &[(&str, &str)]) -> TempDir {
    let top = tempfile::tempdir().unwrap();
    for (path, text) in files {
        let path = top.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    top
}

fn find(top: &TempDir, start: &str) -> Project {
    let home = top.path().join("home");
    Project::find(top.path().join(start), top.path().join("state"), Some(&home)).unwrap()
}

#[track_caller]
fn assert_root(top: &TempDir, start: &str, expected: &str) {
    let found = find(top, start);
    assert_eq!(
        found.root().strip_prefix(top.path().canonicalize().unwrap()),
        Ok(Path::new(expected))
    );
}

#[test]
fn the_nearest_folder_with_checks_is_the_project() {
    let top = tree(&[
        ("shop/.git/HEAD", ""),
        ("shop/package.json", JEST),
        ("shop/src/esm/package.json", r#"{"type": "module"}"#),
        ("shop/api/go.mod", ""),
        ("shop/api/cart/a.go", ""),
        ("shop/own/sentinel.config.toml", ""),
        ("shop/other/.git", "gitdir: elsewhere"),
        ("shop/other/src/a.c", ""),
    ]);
    assert_root(&top, "shop/src/esm", "shop");
    assert_root(&top, "shop/api/cart", "shop/api");
    assert_root(&top, "shop/own", "shop/own");
    assert_root(&top, "shop/other/src", "shop/other/src");
}

#[test]
fn the_top_of_a_repository_needs_no_manifest() {
    let top = tree(&[("shop/.git/HEAD", ""), ("shop/api/go.mod", ""), ("shop/docs/a.md", "")]);
    assert_root(&top, "shop/docs", "shop");
}

#[test]
fn the_home_folder_and_shared_folders_are_no_ones_project() {
    let top = tree(&[
        ("home/package.json", JEST),
        ("home/notes/a.md", ""),
        ("shared/package.json", JEST),
        ("shared/mine/a.md", ""),
    ]);
    assert_root(&top, "home/notes", "home/notes");
    assert_root(&top, "shared/mine", "shared");
    fs::set_permissions(top.path().join("shared"), fs::Permissions::from_mode(0o1777)).unwrap();
    assert_root(&top, "shared/mine", "shared/mine");
}

#[test]
fn a_member_uses_the_manager_and_the_wrapper_above_it() {
    let top = tree(&[
        (".git/HEAD", ""),
        ("pnpm-lock.yaml", ""),
        ("gradlew", ""),
        ("libs/ui/package.json", JEST),
        ("libs/core/build.gradle", ""),
    ]);
    let command = |start| detect(&find(&top, start)).unwrap().before_done.remove(0).cmd;
    assert_eq!(command("libs/ui"), "pnpm test");
    assert_eq!(command("libs/core"), "../../gradlew test --continue");
}

#[test]
fn a_loop_of_links_adds_no_members() {
    let top =
        tree(&[("package.json", r#"{"workspaces": ["libs/**"]}"#), ("libs/a/package.json", JEST)]);
    symlink("..", top.path().join("libs/a/up")).unwrap();
    assert_eq!(detect(&find(&top, "")).unwrap().before_done.len(), 1);
}
