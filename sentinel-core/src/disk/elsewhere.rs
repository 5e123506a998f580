//! Checks that see the code of another checkout of the project.

use std::fs;
use std::path::{Path, PathBuf};

use text_core::Rule;

/// The linked work tree inside the project at `root` in which `file` lies.
pub(crate) fn nested_work_tree(root: &Path, file: &Path) -> Option<PathBuf> {
    let is_one = |folder: &&Path| {
        let link = fs::read_to_string(root.join(folder).join(".git"));
        folder.file_name().is_some() && link.is_ok_and(|it| it.contains("/worktrees/"))
    };
    file.is_relative().then(|| file.ancestors().skip(1).find(is_one))?.map(Path::to_owned)
}

/// A folder of another checkout that is installed in place of the same folder of the project at
/// `root`. `python` is the environment that is active.
pub(crate) fn borrowed_code(root: &Path, python: Option<&Path>) -> Option<PathBuf> {
    let own = [".venv", "venv"].map(|name| root.join(name)).into_iter().find(|it| it.is_dir());
    let editable = own.as_deref().or(python).into_iter().flat_map(editable_folders);
    let modules = root.ancestors().map(|it| it.join("node_modules")).find(|it| it.is_dir());
    let is_scope =
        |it: &PathBuf| it.file_name().is_some_and(|name| name.to_string_lossy().starts_with('@'));
    let packages = modules
        .iter()
        .flat_map(|it| entries(it))
        .flat_map(|it| if is_scope(&it) { entries(&it) } else { vec![it] });
    let linked = packages.filter(|it| it.is_symlink());
    let mut installed = editable.chain(linked).filter_map(|it| it.canonicalize().ok());
    installed.find(|folder| !folder.starts_with(root) && has_twin(folder, root))
}

pub(super) fn editable_folders(environment: &Path) -> Vec<PathBuf> {
    static FOLDER: Rule = Rule::any(&[r"(?m)^(/[^\r\n]+)", r"': '(/[^']+)'"]);
    let files = entries(&environment.join("lib"))
        .into_iter()
        .flat_map(|it| entries(&it.join("site-packages")));
    let is_pointer = |file: &PathBuf| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        name.ends_with(".pth") || name.ends_with(".egg-link") || name.starts_with("__editable__")
    };
    let texts = files.filter(is_pointer).filter_map(|file| fs::read_to_string(file).ok());
    texts
        .flat_map(|text| {
            FOLDER
                .groups(&text)
                .filter_map(|groups| {
                    Some(PathBuf::from(groups.into_iter().find(|it| it.starts_with('/'))?))
                })
                .collect::<Vec<_>>()
        })
        .collect()
}

/// Whether `folder` is part of a checkout of the same repository, of which the project has its own.
fn has_twin(folder: &Path, root: &Path) -> bool {
    let Some(checkout) = folder.ancestors().find(|it| it.join(".git").exists()) else {
        return false;
    };
    let Some(top) =
        root.ancestors().find(|it| it.join(".git").exists()).filter(|top| *top != checkout)
    else {
        return false;
    };
    let Ok(inside) = folder.strip_prefix(checkout) else { return false };
    let is_shared = |entry: &PathBuf| {
        let is_package = entry.join("__init__.py").exists()
            || entry.ends_with("__init__.py")
            || entry.ends_with("package.json");
        let is_code = is_package && !entry.ends_with("tests")
            || entry.extension().is_some_and(|it| it == "py") && inside.file_name().is_some();
        is_code && entry.file_name().is_some_and(|name| top.join(inside).join(name).exists())
    };
    !inside.iter().any(|part| part == "node_modules") && entries(folder).iter().any(is_shared)
}

pub(super) fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}
