//! Looking for a way from a copy to the real project's code, where no tripwire can be set.

use std::fs;
use std::path::{Path, PathBuf};

use host_core::Command;

use super::dependencies;
use super::elsewhere::{editable_folders, entries};
use super::replica::names_folder;
use crate::project::resolve;

pub(crate) struct WaysBack {
    pub root: PathBuf,
    pub copy: PathBuf,
    /// The files that are not as in the copy.
    pub changed: Vec<PathBuf>,
    /// The environment that is active.
    pub python: Option<PathBuf>,
}

impl WaysBack {
    /// Whether a file, a link or an installed package may lead there.
    pub fn may_exist(&self) -> bool {
        // The packages of a workspace above the project are beside the copy.
        self.is_in(self.copy.parent().unwrap_or(&self.copy)) || self.may_be_installed()
    }

    /// Shell lines that end a check if a variable names the project, other than for its tools.
    pub fn guard(&self) -> String {
        let harmless = r"'^(PWD|OLDPWD|INIT_CWD|_)=|/(\.?venv|node_modules)(/|$)'";
        let root = Command::exec(&self.root, [""; 0]);
        format!("env | tr : '\\n' | grep -F {root} | grep -Ev {harmless} >/dev/null && exit 125\n")
    }

    fn is_in(&self, path: &Path) -> bool {
        if path.is_symlink() {
            let real = resolve(path);
            self.is_own_code(&real) || self.has_link_to_own_code(&real)
        } else if path.is_dir() {
            // Its repository names the real one for the objects alone.
            !path.ends_with(".git") && entries(path).iter().any(|it| self.is_in(it))
        } else {
            fs::read(path).is_ok_and(|bytes| names_folder(&bytes, &self.root))
        }
    }

    fn is_own_code(&self, path: &Path) -> bool {
        let mut above = path.ancestors().take_while(|it| *it != self.root);
        path.starts_with(&self.root) && !above.any(dependencies::are_in)
    }

    /// A dependency may depend on one of the project's own packages.
    fn has_link_to_own_code(&self, folder: &Path) -> bool {
        let is_dependency = folder.ancestors().any(dependencies::are_in);
        is_dependency
            && entries(folder).iter().any(|it| match it.is_symlink() {
                true => self.is_own_code(&resolve(it)),
                false => it.is_dir() && self.has_link_to_own_code(it),
            })
    }

    /// Outside a virtual environment, there is no telling where a package is installed.
    fn may_be_installed(&self) -> bool {
        let has_python = self.changed.iter().any(|it| it.extension().is_some_and(|it| it == "py"));
        let own = entries(&self.root).into_iter().filter(|it| it.join("pyvenv.cfg").exists());
        let environments: Vec<_> = own.chain(self.python.clone()).collect();
        let is_package = |file: &PathBuf| {
            let mut folders = file.ancestors().map(|it| self.root.join(it));
            folders.any(|it| it.join("pyproject.toml").exists() || it.join("setup.py").exists())
        };
        let mut installed = environments.iter().flat_map(|it| editable_folders(it));
        has_python
            && (installed.any(|it| self.is_own_code(&resolve(&it)))
                || environments.is_empty() && self.changed.iter().any(is_package))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether there is a way back after `script` has run in the copy, with the project in `$REAL`.
    fn is_found(script: &str) -> bool {
        let top = tempfile::tempdir().unwrap();
        let root = resolve(top.path()).join("my shop");
        let copy = resolve(top.path()).join("copies/shop");
        fs::create_dir_all(root.join("node_modules/theirs")).unwrap();
        fs::create_dir_all(root.join("src")).unwrap();
        fs::create_dir_all(&copy).unwrap();
        let search = WaysBack { root, copy, changed: vec!["src/shop.py".into()], python: None };
        let mut shell = std::process::Command::new("sh");
        shell.arg("-c").arg(format!("REAL=$1\n{script}\n{}true", search.guard()));
        let status = shell.arg("sh").arg(&search.root).current_dir(&search.copy).status().unwrap();
        search.may_exist() || !status.success()
    }

    const VENV: &str = r#"cd "$REAL"; mkdir -p .venv/lib/python3/site-packages
        touch pyproject.toml .venv/pyvenv.cfg"#;

    #[test]
    fn what_names_the_real_code_is_a_way_back() {
        for script in [
            r#"export PYTHONPATH="/opt:$REAL/src""#,
            r#"echo "include '$REAL/src'" > settings"#,
            r#"ln -s "$REAL/src" src"#,
            r#"ln -s "$REAL/node_modules/theirs" .; ln -s ../../src "$REAL/node_modules/theirs/own""#,
            r#"touch "$REAL/pyproject.toml""#,
            &format!(r#"{VENV}; echo "$REAL/src" > .venv/lib/python3/site-packages/shop.pth"#),
        ] {
            assert!(is_found(script), "{script}");
        }
    }

    #[test]
    fn its_dependencies_and_tools_are_none() {
        for script in [
            "echo 'total = 5' > shop.py",
            r#"ln -s "$REAL/node_modules/theirs" ."#,
            r#"export PATH="$REAL/node_modules/.bin:$PATH" OLDPWD="$REAL""#,
            VENV,
        ] {
            assert!(!is_found(script), "{script}");
        }
    }
}
