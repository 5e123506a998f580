//! What a scan leaves out, against what `git check-ignore` says.
#![cfg(feature = "scan")]

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use host_core::scan::{Omission, Scanner, State, is_ignored};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use tempfile::TempDir;

const FOLDERS: &[&str] = &["", "a", "a/a", "a/B", "a/B/c", "B", "c.js"];
const NAMES: &[&str] =
    &["ab", "x.js", "X.JS", "x.{js,c}", "[a]", "#b", "!c", "a b", "c ", "a\\b", "é"];

/// A repository with a file of every name in every folder.
struct Repository {
    folder: TempDir,
    files: Vec<String>,
}

impl Repository {
    fn new() -> Self {
        let join = |folder: &&str, name: &&str| Path::new(folder).join(name).display().to_string();
        let files = FOLDERS.iter().flat_map(|it| NAMES.iter().map(move |name| join(it, name)));
        let repository = Self { folder: tempfile::tempdir().unwrap(), files: files.collect() };
        repository.files.iter().for_each(|file| repository.write(file, ""));
        repository.git(&["init", "--quiet"]);
        repository.git(&["config", "core.excludesFile", ".git/global"]);
        repository
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn git(&self, args: &[&str]) -> String {
        let mut git = Command::new("git");
        git.args(["-c", "core.quotePath=false"]).args(args).current_dir(&self.folder);
        let output = git.output().unwrap();
        assert!(matches!(output.status.code(), Some(0 | 1)), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    fn ignored_by_git(&self) -> BTreeSet<String> {
        let args = ["check-ignore", "--"].into_iter().chain(self.files.iter().map(String::as_str));
        let unquoted = |line: &str| line.trim_matches('"').replace("\\\\", "\\");
        self.git(&args.collect::<Vec<_>>()).lines().map(unquoted).collect()
    }

    fn ignored_by_scan(&self) -> BTreeSet<String> {
        let tree = Scanner::new(self.folder.path()).scan().unwrap();
        let is_ignored =
            |file: &&String| tree.get(file.as_ref()) == State::Unrecorded(Omission::Ignored);
        self.files.iter().filter(is_ignored).cloned().collect()
    }
}

fn rules() -> impl Strategy<Value = String> {
    let piece = select(vec![
        "a",
        "A",
        "b",
        "B",
        "c",
        "x",
        ".js",
        ".JS",
        "*",
        "*",
        "**",
        "?",
        "/",
        "/",
        "[a-c]",
        "[!a]",
        "[A-Z]",
        "[[:upper:]]",
        "[a]",
        "[",
        "\\[",
        "\\",
        "\\ ",
        " ",
        "{js,c}",
        ".",
        "\\#",
        "\\!",
        "#",
        "é",
    ]);
    let pattern = proptest::collection::vec(piece, 1..4).prop_map(|pieces| pieces.concat());
    let start = select(vec!["", "", "", "!", "!", "/", "!/", "**/"]);
    let end = select(vec!["\n", "\n", "\n", "/\n", "/**\n", "\r\n", "  \n"]);
    let line =
        (start, pattern, end).prop_map(|(start, pattern, end)| [start, &pattern, end].concat());
    proptest::collection::vec(line, 0..6).prop_map(|lines| lines.concat())
}

#[test]
fn generated_rules_leave_out_what_git_ignores() {
    const PLACES: [&str; 5] =
        [".git/global", ".git/info/exclude", ".gitignore", "a/.gitignore", "a/B/.gitignore"];
    let repository = Repository::new();
    let seeded = Config {
        cases: 300,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    };
    proptest!(seeded, |(texts in proptest::array::uniform5(rules()), ignore_case: bool)| {
        PLACES.iter().zip(&texts).for_each(|(place, text)| repository.write(place, text));
        repository.git(&["config", "core.ignoreCase", &ignore_case.to_string()]);
        let by_git = repository.ignored_by_git();
        prop_assert_eq!(&repository.ignored_by_scan(), &by_git);
        for file in repository.files.iter().step_by(7) {
            let answer = is_ignored(repository.folder.path(), file.as_ref()).unwrap();
            prop_assert_eq!(answer, by_git.contains(file), "{}", file);
        }
    });
}

#[test]
fn an_ignore_file_that_is_a_link_counts_for_nothing() {
    let repository = Repository::new();
    repository.write("rules", "ab");
    std::os::unix::fs::symlink("rules", repository.folder.path().join(".gitignore")).unwrap();
    assert_eq!([repository.ignored_by_scan(), repository.ignored_by_git()], [[].into(), [].into()]);
}

#[test]
fn twenty_thousand_rules_all_hold() {
    let repository = Repository::new();
    let rules: String = (0..20_000).map(|n| format!("**/out{n}/*.[ch]*\nname{n}\n")).collect();
    repository.write(".gitignore", &format!("/ab\n{rules}/B/x.js"));
    assert_eq!(repository.ignored_by_scan(), ["B/x.js".into(), "ab".into()].into());
}

#[test]
fn rules_that_cannot_be_read_are_an_error() {
    let repository = Repository::new();
    let file = fs::File::create(repository.folder.path().join(".gitignore")).unwrap();
    file.set_len(200 << 20).unwrap();
    let error = Scanner::new(repository.folder.path()).scan().unwrap_err().to_string();
    assert!(error.contains(".gitignore") && error.contains("too large"), "{error}");
}
