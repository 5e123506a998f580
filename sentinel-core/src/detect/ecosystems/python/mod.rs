//! Python projects: mypy, ruff, and tests by pytest, unittest, Django or tox.

mod declared;
mod environment;
mod suite;

use std::time::Duration;

use super::{Ecosystem, Folder, Found, ROW};
use crate::Check;
use crate::manifests::{matching_folders, paths, strings};
use crate::scripts::{self, Call, quote};
use declared::Declared;
use environment::Environment;

const SOURCE: &str = "**/*.{py,pyi}";
const SETTINGS: &str = "*.{toml,ini,cfg}";

pub(super) const PYTHON: Ecosystem = Ecosystem {
    language: "Python",
    manifests: &[
        "pyproject.toml",
        "setup.py",
        "setup.cfg",
        "Pipfile",
        "*requirements.txt",
        "requirements-dev.txt",
        "manage.py",
        "tox.ini",
        "tox.toml",
        "pytest.ini",
        "mypy.ini",
        "ruff.toml",
    ],
    launchers: &[
        "coverage", "hatch", "mypy", "nox", "pdm", "pipenv", "poetry", "pytest", "python", "ruff",
        "tox", "uv", "venv/",
    ],
    detect,
    includes: |root, _| suite::reaches_subfolders(root),
    lists_as_module: is_workspace_member,
    install: environment::install,
    ..ROW
};

fn detect(folder: Folder) -> Found {
    let declared = Declared::read(folder);
    let environment = Environment::of(folder, &declared);
    let check = |tool: &str, arguments: &str| {
        let why = declared.reason_for(tool)?;
        let (program, because) = environment.tool(tool);
        Some(folder.check(tool, format!("{program}{arguments}"), format!("{why}{because}")))
    };
    let mut found =
        Found::tests(suite::detect(folder, &declared, &environment).map(without_bytecode));
    let inputs = || folder.globs(&[SOURCE, SETTINGS]);
    if let Some(mut mypy) = check("mypy", "") {
        let arguments = mypy_arguments(folder, &declared);
        mypy.cmd += arguments.as_deref().unwrap_or(" .");
        found.after_edit.push(mypy.clone().on(folder.globs(&[SOURCE])));
        if arguments.is_none() && !folder.survey.ci().is_absent() {
            mypy.why += "; CI does not show which files it has to pass on";
            mypy = mypy.warning();
        }
        found.before_tests.push(mypy.on(inputs()));
    }
    // The project's settings may ask for fixes.
    let fix_only = if declared.ruff_only_fixes { " --no-fix-only" } else { "" };
    if let Some(ruff) = check("ruff", &format!(" check --no-fix{fix_only} .")) {
        found.before_tests.push(ruff.on(inputs()).within(Duration::from_secs(60)).warning());
    }
    found
}

/// Python trusts bytecode whose source has the same size and the same second.
fn without_bytecode(mut check: Check) -> Check {
    check.env.insert("PYTHONDONTWRITEBYTECODE".to_owned(), "1".to_owned());
    check
}

/// The files that the project gives to mypy, in its settings or wherever it calls it.
fn mypy_arguments(folder: Folder, declared: &Declared) -> Option<String> {
    if declared.mypy_has_files {
        return Some(String::new());
    }
    let is_usable = |args: &&[String]| !args.is_empty() && args.iter().all(|it| !it.contains('$'));
    let calls = own_calls(
        folder,
        &["tox", "make mypy", "make typecheck", "make lint", "make check", "sh scripts/lint.sh"],
    );
    let args = calls.iter().filter_map(|call| arguments_of("mypy", call)).find(is_usable)?;
    let kept =
        args.iter().filter(|it| !["--install-types", "--non-interactive"].contains(&it.as_str()));
    // A pattern is for the shell to expand.
    let is_pattern =
        |word: &str| word.contains('*') && quote(&word.replace('*', "x")).len() == word.len();
    let written = kept.map(|it| if is_pattern(it) { it.clone() } else { quote(it) });
    Some(written.map(|word| format!(" {word}")).collect())
}

/// The commands in `folder` behind each of `scripts`, and then those of CI.
fn own_calls(folder: Folder, scripts: &[&str]) -> Vec<Call> {
    let traces = scripts.iter().filter_map(|it| scripts::trace(folder.project, folder.path, it));
    let in_ci = folder.survey.ci().calls().map(|(_, call)| call.clone());
    traces.flat_map(|it| it.calls).chain(in_ci).filter(|it| it.folder == folder.path).collect()
}

/// What follows `module` in a call such as `module …` or `coverage run -m module …`.
fn arguments_of<'a>(module: &str, call: &'a Call) -> Option<&'a [String]> {
    let words = &call.command.words;
    if call.command.program() == module {
        return Some(call.command.args());
    }
    let at = words.windows(2).position(|pair| pair[0] == "-m" && pair[1] == module)?;
    Some(&words[at + 2..])
}

fn is_workspace_member(folder: Folder) -> bool {
    let Some(lock) = folder.nearest("uv.lock") else { return false };
    let root = paths::parent(&lock);
    let manifest = folder.project.toml(&paths::join(root, "pyproject.toml")).unwrap_or_default();
    let workspace = &manifest["tool"]["uv"]["workspace"];
    let excluded = strings(&workspace["exclude"]).into_iter().map(|it| format!("!{it}"));
    let patterns = strings(&workspace["members"]).into_iter().map(str::to_owned).chain(excluded);
    matching_folders(folder.project, root, &patterns.collect::<Vec<_>>()).contains(folder.path)
}
