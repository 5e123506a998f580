//! Random changes to a small tree, with every kind of file that a rewind tells apart.

use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, lchown, symlink};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use proptest::prelude::*;
use proptest::sample::select;

pub const DATABASE: [&str; 2] = ["db", "db-wal"];
/// Enough to be streamed.
const LARGE_BYTES: usize = (1 << 20) + 1;

#[derive(Clone, Debug)]
pub enum Operation {
    Write(PathBuf),
    WriteLarge(PathBuf),
    Append(PathBuf),
    Copy(PathBuf, PathBuf),
    Chmod(PathBuf, u32),
    Chown(PathBuf, u32),
    Attribute(PathBuf, u8),
    Rename(PathBuf, PathBuf),
    Delete(PathBuf),
    Link(PathBuf, PathBuf),
    HardLink(PathBuf, PathBuf),
    Folder(PathBuf),
    Ignore(PathBuf, &'static str),
    Repository(PathBuf),
}

/// What a run may bring in that no checkpoint covers.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Uncovering {
    Nothing,
    IgnoreRules,
    Repositories,
}

pub fn operations(uncovering: Uncovering) -> impl Strategy<Value = Vec<Operation>> {
    use Operation::*;
    let path = || {
        let nested = proptest::collection::vec(select(vec!["a", "b", "c"]), 1..4);
        prop_oneof![
            3 => select(vec!["a", "b", "c", DATABASE[0], DATABASE[1]]).prop_map(PathBuf::from),
            4 => nested.prop_map(PathBuf::from_iter),
        ]
    };
    let rule = select(vec!["", "a", "b/", "*", "/c\n!a", "*-wal"]);
    let weight_from = |least| u32::from(uncovering >= least);
    let ordinary = prop_oneof![
        12 => path().prop_map(Write),
        4 => path().prop_map(Append),
        4 => (path(), path()).prop_map(|(from, to)| Copy(from, to)),
        3 => (path(), select(vec![0o700, 0o755, 0o775])).prop_map(|(path, mode)| Chmod(path, mode)),
        4 => (path(), path()).prop_map(|(from, to)| Rename(from, to)),
        4 => path().prop_map(Delete),
        3 => (path(), path()).prop_map(|(path, target)| Link(path, target)),
        3 => path().prop_map(Folder),
    ];
    let operation = prop_oneof![
        36 => ordinary,
        1 => path().prop_map(WriteLarge),
        6 => (path(), path()).prop_map(|(from, to)| HardLink(from, to)),
        3 => (path(), 0..2u32).prop_map(|(path, owner)| Chown(path, owner * 4321)),
        3 => (path(), 0..2u8).prop_map(|(path, value)| Attribute(path, value)),
        weight_from(Uncovering::IgnoreRules) * 6 => (path(), rule).prop_map(|(path, rule)| Ignore(path, rule)),
        weight_from(Uncovering::Repositories) => path().prop_map(Repository),
    ];
    proptest::collection::vec(operation, 0..16)
}

/// No two writes give the same bytes, so that a file can be followed by them.
fn fresh_contents() -> String {
    static WRITES: AtomicUsize = AtomicUsize::new(0);
    format!("{:08}", WRITES.fetch_add(1, Relaxed))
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

/// An operation on a path that does not suit it does nothing.
pub fn apply(root: &Path, operations: &[Operation]) {
    use Operation::*;
    let is_file = |path: &Path| root.join(path).symlink_metadata().is_ok_and(|it| it.is_file());
    for operation in operations {
        match operation {
            Write(path) => fs::write(vacate(root, path), fresh_contents()).unwrap(),
            WriteLarge(path) => {
                fs::write(vacate(root, path), fresh_contents() + &" ".repeat(LARGE_BYTES)).unwrap()
            }
            Append(path) if is_file(path) => {
                let mut file = File::options().append(true).open(root.join(path)).unwrap();
                file.write_all(fresh_contents().as_bytes()).unwrap();
            }
            Copy(from, to) if is_file(from) => {
                let contents = fs::read(root.join(from)).unwrap();
                fs::write(vacate(root, to), contents).unwrap();
            }
            HardLink(from, to) if is_file(from) => {
                _ = fs::hard_link(root.join(from), vacate(root, to))
            }
            Append(_) | Copy(..) | HardLink(..) => {}
            Chmod(path, mode) => {
                _ = fs::set_permissions(root.join(path), Permissions::from_mode(*mode))
            }
            Chown(path, owner) => _ = lchown(root.join(path), Some(*owner), Some(*owner)),
            Attribute(path, value) => _ = xattr::set(root.join(path), "user.tag", &[*value]),
            Rename(from, to) => _ = fs::rename(root.join(from), vacate(root, to)),
            Delete(path) => remove(&root.join(path)),
            Link(path, target) => symlink(target, vacate(root, path)).unwrap(),
            Folder(path) => fs::create_dir(vacate(root, path)).unwrap(),
            Ignore(beside, rule) => {
                _ = fs::write(root.join(beside).with_file_name(".gitignore"), rule)
            }
            Repository(path) => {
                for part in ["HEAD", "objects/pack", "refs/main"] {
                    fs::write(vacate(root, &path.join(part)), fresh_contents()).unwrap();
                }
            }
        }
    }
}
