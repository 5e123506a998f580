//! The tree scan, on real folders and with real git.
#![cfg(feature = "scan")]

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use host_core::scan::{Digest, Keeper, Limits, Omission, ScanError, Scanner, State, Tree, head};
use tempfile::TempDir;

struct Project(TempDir);

impl Project {
    fn with(files: &[(&str, &str)]) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(path, text)| project.write(path, text));
        project
    }

    fn root(&self) -> &Path {
        self.0.path()
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.root().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn sh(&self, script: &str) {
        let output = Command::new("sh")
            .args(["-ec", script])
            .current_dir(self.root())
            .envs([("GIT_CONFIG_GLOBAL", "/dev/null"), ("EMAIL", "test@example.com")])
            .envs([("GIT_AUTHOR_NAME", "Test"), ("GIT_COMMITTER_NAME", "Test")])
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    fn scanner(&self) -> Scanner {
        Scanner::new(self.root())
    }

    fn covered(&self) -> Vec<String> {
        files(&self.scanner().scan().unwrap())
    }

    fn changed_by(&self, script: &str) -> Vec<String> {
        let mut scanner = self.scanner();
        let before = scanner.scan().unwrap();
        self.sh(script);
        let changed = scanner.scan().unwrap().changed_files(&before);
        changed.iter().map(|path| path.display().to_string()).collect()
    }
}

fn files(tree: &Tree) -> Vec<String> {
    let mut files = Vec::new();
    tree.for_each_file(|path, _, _| files.push(path.display().to_string()));
    files
}

fn limits(edit: impl FnOnce(&mut Limits)) -> Limits {
    let mut limits = Limits::default();
    edit(&mut limits);
    limits
}

/// Counts reads, and interrupts after `patience` of them.
struct Counter {
    reads: AtomicUsize,
    patience: usize,
}

impl Counter {
    fn new(patience: usize) -> Self {
        Self { reads: AtomicUsize::new(0), patience }
    }
}

impl Keeper for Counter {
    fn has(&self, _: &Digest) -> bool {
        true
    }

    fn keep(&self, _: &Digest, _: &[u8]) -> std::io::Result<()> {
        self.reads.fetch_add(1, SeqCst);
        Ok(())
    }

    fn interrupted(&self) -> bool {
        self.reads.load(SeqCst) >= self.patience
    }
}

#[test]
fn sees_every_kind_of_change_and_nothing_else() {
    let project = Project::with(&[("a", "1"), ("b", "2"), ("c", "3"), ("d/e", "4"), ("same", "5")]);
    symlink("a", project.root().join("link")).unwrap();
    let script = "echo x > a; rm b; chmod +x c; rm -r d; echo x > d; ln -sfn c link; touch same; \
                  mkdir empty; mkfifo pipe";
    assert_eq!(project.changed_by(script), ["a", "b", "c", "d", "d/e", "link"]);
}

#[test]
fn sees_an_edit_of_the_same_size_and_timestamp() {
    let project = Project::with(&[("a", "000")]);
    let path = project.root().join("a");
    let stamp = path.metadata().unwrap().modified().unwrap();
    let mut scanner = project.scanner();
    let mut before = scanner.scan().unwrap();
    for round in 1..200 {
        fs::write(&path, format!("{round:03}")).unwrap();
        fs::File::open(&path).unwrap().set_modified(stamp).unwrap();
        let after = scanner.scan().unwrap();
        assert_eq!(after.changed_files(&before), [Path::new("a")], "round {round}");
        before = after;
    }
}

#[test]
fn reads_only_what_changed_even_in_another_process() {
    let project = Project::with(&[("a", "1"), ("b/c", "2")]);
    std::thread::sleep(Duration::from_millis(100));
    let bytes = project.scanner().scan().unwrap().encode();
    project.write("a", "3");

    let counter = Counter::new(usize::MAX);
    let tree = project.scanner().primed(Tree::decode(&bytes).unwrap()).scan_into(&counter).unwrap();
    assert_eq!((counter.reads.into_inner(), files(&tree).len()), (1, 2));
    assert!((0..bytes.len()).all(|cut| Tree::decode(&bytes[..cut]).is_none()));
}

#[test]
fn honours_ignore_files_without_git_however_they_were_saved() {
    let project = Project::with(&[
        (".gitignore", "\u{feff}*.log\r\n\r\n/out/\r\n"),
        ("a.log", ""),
        ("out/x", ""),
        ("sub/.gitignore", "!keep.log"),
        ("sub/keep.log", ""),
        ("sub/out/y", ""),
    ]);
    assert_eq!(project.covered(), [".gitignore", "sub/.gitignore", "sub/keep.log", "sub/out/y"]);
    let tree = project.scanner().scan().unwrap();
    assert_eq!(tree.get(Path::new("out/other")), State::Unrecorded(Omission::Ignored));
    assert_eq!(tree.get(Path::new("sub/other")), State::Absent);
}

#[test]
fn skips_dependency_folders_by_name_or_marker() {
    let project = Project::with(&[
        ("node_modules/x/index.js", ""),
        ("env/pyvenv.cfg", ""),
        ("target/CACHEDIR.TAG", ""),
        ("src/target/mod.rs", ""),
    ]);
    assert_eq!(project.covered(), ["src/target/mod.rs"]);
}

#[test]
fn covers_tracked_files_in_every_form_of_index() {
    for (init, then) in [
        ("", "true"),
        ("", "git update-index --index-version 4"),
        ("", "git update-index --skip-worktree a.log"),
        ("", "git update-index --split-index"),
        ("--object-format=sha256", "true"),
        ("", "printf '[extensions]\\n compatObjectFormat = sha256\\n' >> .git/config"),
    ] {
        let project = Project::with(&[(".gitignore", "*.log\nout"), ("a.log", ""), ("b.log", "")]);
        for file in ["out/deep/kept", "out/deep/not", "node_modules/patched.js"] {
            project.write(file, "");
        }
        project
            .sh(&format!("git init {init}; git add -f a.log out/deep/kept node_modules; {then}"));
        let expected = [".gitignore", "a.log", "node_modules/patched.js", "out/deep/kept"];
        assert_eq!(project.covered(), expected, "{init} {then}");
    }
}

#[test]
fn enters_nested_repositories_but_no_git_folder() {
    let project = Project::with(&[(".gitignore", "*.log"), ("inner/a.log", ""), ("inner/b", "")]);
    project.sh("git init; git init inner; echo b > inner/.git/info/exclude");
    assert_eq!(project.covered(), [".gitignore", "inner/a.log"]);
}

#[test]
fn a_subfolder_follows_its_repository_unless_that_ignores_it() {
    let project = Project::with(&[(".gitignore", "*.log"), ("app/a.log", ""), ("app/b", "")]);
    project.sh("git init");
    let covered = || files(&Scanner::new(project.root().join("app")).scan().unwrap());
    assert_eq!(covered(), ["b"]);
    project.write(".gitignore", "*");
    assert_eq!(covered(), ["a.log", "b"]);
}

#[test]
fn new_ignore_rules_neither_hide_nor_invent_changes() {
    let project =
        Project::with(&[(".gitignore", "old*"), ("old", ""), ("olds/x", ""), ("a/b", "")]);
    let script = "printf 'a\nnew' > .gitignore; echo x > a/b; touch new";
    assert_eq!(project.changed_by(script), [".gitignore", "a/b", "new"]);
    assert_eq!(project.covered(), [".gitignore", "old", "olds/x"]);
}

#[test]
fn a_pinned_file_is_covered_until_the_restart() {
    let project =
        Project::with(&[(".gitignore", "out\n.env"), ("out/a", ""), ("out/b", ""), (".env", "")]);
    let mut scanner = project.scanner();
    ["out/a", "out/new", ".env"].iter().for_each(|path| scanner.pin(Path::new(path)));
    let tree = scanner.scan().unwrap();
    assert_eq!(files(&tree), [".env", ".gitignore", "out/a"]);
    assert_eq!(tree.get(Path::new("out/new")), State::Absent);
    scanner.restart();
    assert_eq!(files(&scanner.scan().unwrap()), [".gitignore"]);
}

#[test]
fn refuses_a_large_tree_before_reading_and_can_go_on_narrowed() {
    let project = Project::with(&[("a", "12345"), ("b", "12345"), ("c", "")]);
    let counter = Counter::new(usize::MAX);
    let mut few_bytes = project.scanner().limits(limits(|it| it.max_bytes = 9));
    assert!(matches!(few_bytes.scan_into(&counter), Err(ScanError::TooManyBytes(9))));
    let mut few_files = project.scanner().limits(limits(|it| it.max_files = 2));
    assert!(matches!(few_files.scan_into(&counter), Err(ScanError::TooManyFiles(2))));
    assert_eq!(counter.reads.into_inner(), 0);

    few_files.narrow();
    few_files.pin(Path::new("b"));
    let tree = few_files.scan().unwrap();
    assert_eq!(files(&tree), ["b"]);
    assert_eq!(tree.get(Path::new("a")), State::Unrecorded(Omission::Narrowed));
}

#[test]
fn a_large_file_is_named_and_a_covered_one_may_grow() {
    let project = Project::with(&[("grows", "1")]);
    let mut scanner = project.scanner().limits(limits(|it| it.max_file_bytes = 4));
    let before = scanner.scan().unwrap();
    project.sh("echo 123456 > grows; echo 123456 > large");
    let after = scanner.scan().unwrap();
    assert_eq!(after.changed_files(&before), ["grows", "large"].map(Path::new));
    assert_eq!(files(&after), ["grows"]);
    assert_eq!(after.get(Path::new("large")), State::Unrecorded(Omission::TooLarge));
}

#[test]
fn an_interrupted_scan_calls_nothing_absent() {
    let project = Project::with(&[]);
    let names: Vec<_> = (0..300).map(|n| format!("{}/{n}", n % 7)).collect();
    names.iter().for_each(|name| project.write(name, name));
    for patience in [0, 5] {
        let tree = project.scanner().scan_into(&Counter::new(patience)).unwrap();
        let states = names.iter().map(|name| tree.get(Path::new(name)));
        let late = states.filter(|state| *state == State::Unrecorded(Omission::Late)).count();
        assert!(late > 0 && late + files(&tree).len() == names.len());
    }
}

#[test]
fn the_digest_follows_contents_and_modes_of_included_files() {
    let project = Project::with(&[("a", "1"), ("b", "1")]);
    let digest = || project.scanner().scan().unwrap().digest(|path| path != "b");
    let first = digest();
    project.write("a", "2");
    assert_ne!(digest(), first);
    project.sh("printf 1 > a; echo 2 > b");
    assert_eq!(digest(), first);
    fs::set_permissions(project.root().join("a"), fs::Permissions::from_mode(0o700)).unwrap();
    assert_ne!(digest(), first);
}

#[test]
#[cfg(target_os = "linux")]
fn names_need_not_be_utf8_and_links_are_not_followed() {
    let project = Project::with(&[]);
    let name = Path::new(OsStr::from_bytes(b"caf\xe9"));
    let mut scanner = project.scanner();
    let before = scanner.scan().unwrap();
    fs::write(project.root().join(name), "").unwrap();
    symlink(".", project.root().join("loop")).unwrap();
    assert_eq!(scanner.scan().unwrap().changed_files(&before), [name, Path::new("loop")]);
}

#[test]
fn head_moves_with_a_commit_and_not_with_packing() {
    let project = Project::with(&[("a", "")]);
    project.sh("git init; git add a; git commit -m one");
    let first = head(project.root()).unwrap();
    project.sh("git pack-refs --all");
    assert_eq!(head(project.root()).unwrap(), first);
    project.sh("git commit --allow-empty -m two");
    assert_ne!(head(project.root()).unwrap(), first);
}

#[test]
fn head_moves_with_its_own_branch_alone_in_any_kind_of_repository() {
    // A git older than 2.45 does not know the variable, and keeps its references in files.
    for format in ["files", "reftable"] {
        let project = Project::with(&[]);
        project.sh(&format!(
            "GIT_DEFAULT_REF_FORMAT={format} git init main; cd main
             git commit --allow-empty -m one; git worktree add ../linked"
        ));
        let heads = || ["main", "linked"].map(|tree| head(&project.root().join(tree)).unwrap());
        for (script, expected) in [
            (
                "git -C main tag v1; git -C linked branch other; git -C main pack-refs --all",
                [false; 2],
            ),
            ("git -C main commit --allow-empty -m two", [true, false]),
            ("git -C linked commit --allow-empty -m three", [false, true]),
            ("git -C linked checkout --detach v1", [false, true]),
        ] {
            let before = heads();
            project.sh(script);
            assert_eq!([0, 1].map(|n| heads()[n] != before[n]), expected, "{format}: {script}");
        }
    }
}

#[test]
fn a_missing_root_is_named() {
    let error = Scanner::new("/no/such/folder").scan().unwrap_err();
    assert!(error.to_string().contains("/no/such/folder"), "{error}");
}
