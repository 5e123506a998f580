//! How a Python project's tests are run.

use super::declared::Declared;
use super::environment::Environment;
use super::{arguments_of, own_calls};
use crate::Check;
use crate::detect::effects;
use crate::detect::folder::{Folder, defined_in};
use crate::manifests::paths::{self, join};
use crate::scripts::quote;
use crate::scripts::tox::Tox;

const TEST_FOLDERS: [&str; 3] = ["tests", "test", "testing"];
const RUNNER_SCRIPTS: [&str; 3] = ["runtests.py", "run_tests.py", "tests/runtests.py"];
const MAX_FOLDERS: usize = 60;
const MAX_FILES_READ: usize = 20;
const TOX: &str = "tox -e py";

/// The files that look like tests in one folder, which is relative to the project's.
struct TestFiles {
    folder: String,
    names: Vec<String>,
}

pub(super) fn detect(
    folder: Folder,
    declared: &Declared,
    environment: &Environment,
) -> Option<Check> {
    let files = test_files(folder);
    let has_manifest = super::PYTHON.manifest_in(folder).is_some();
    if files.is_none() && !has_manifest && declared.reason_for("pytest").is_none() {
        return None;
    }
    // Tests with a manifest of their own are a project, and run in its environment.
    let is_project = |files: &TestFiles| {
        folder.has(&join(&files.folder, "pyproject.toml")) && !files.folder.is_empty()
    };
    if !has_manifest && files.as_ref().is_some_and(is_project) {
        return None;
    }
    let calls = own_calls(folder, &[TOX, "make test"]);
    let calls_of = |module| calls.iter().filter_map(move |call| arguments_of(module, call));
    let (python, because) = environment.tool("python");

    let for_pytest = declared.reason_for("pytest").map(str::to_owned);
    let for_pytest = for_pytest
        .or_else(|| calls_of("pytest").next().map(|_| "the project runs pytest".to_owned()))
        .or_else(|| Some(format!("{} is written for pytest", files.as_ref()?.for_pytest(folder)?)));
    if let Some(why) = for_pytest {
        // The root of a workspace often only configures the tools of its members.
        if files.is_none() && declared.pyproject["tool"]["uv"].get("workspace").is_some() {
            return None;
        }
        let (pytest, because) = environment.tool("pytest");
        let chosen = calls_of("pytest").next().filter(|_| !declared.pytest_has_paths);
        let paths = test_paths(folder, chosen.unwrap_or_default());
        return Some(folder.test("pytest", format!("{pytest} -q{paths}"), why + &because));
    }
    if folder.has("manage.py") {
        let why = format!("{} exists{because}", folder.file("manage.py"));
        return Some(folder.test("django-test", format!("{python} manage.py test --noinput"), why));
    }
    // It sets up what the tests need, such as Django's settings.
    if let Some(script) = RUNNER_SCRIPTS.into_iter().find(|name| folder.has(name)) {
        let why = format!("{} exists{because}", folder.file(script));
        return Some(folder.test("python-test", format!("{python} {script}"), why));
    }
    let is_literal = |args: &&[String]| args.iter().all(|word| !word.contains('$'));
    if let Some(args) = calls_of("unittest").find(is_literal) {
        let args: String = args.iter().map(|word| format!(" {}", quote(word))).collect();
        let why = format!("the project runs unittest with these arguments{because}");
        return Some(folder.test("unittest", format!("{python} -m unittest{args}"), why));
    }
    tox(folder).or_else(|| {
        let files = files?;
        let why = format!("{} uses unittest{because}", files.for_unittest(folder)?);
        Some(folder.test(
            "unittest",
            format!("{python} -m unittest{}", files.discovery(folder)),
            why,
        ))
    })
}

/// Whether the project's own run would also collect the tests of a project below it.
pub(super) fn reaches_subfolders(folder: Folder) -> bool {
    let declared = Declared::read(folder);
    declared.reason_for("pytest").is_some()
        && !declared.pytest_has_paths
        && declared.pyproject["tool"]["uv"].get("workspace").is_none()
}

/// tox builds an environment first, so it is only for tests that have no other way to run.
fn tox(folder: Folder) -> Option<Check> {
    let tox = Tox::read(folder.project, folder.path)?;
    let trace = folder.harmless(TOX)?;
    let may_test =
        trace.calls.iter().any(|call| call.depth > 0 && effects::may_run_tests(&call.command));
    may_test.then(|| folder.test("tox", TOX, defined_in(&tox.path, "environment", "py", &trace)))
}

/// The folder of tests among pytest's `args`, without which it would collect samples too.
fn test_paths(folder: Folder, args: &[String]) -> String {
    let mut names = args.iter().map(|word| word.trim_start_matches("./").trim_end_matches('/'));
    let name = names.find(|name| TEST_FOLDERS.contains(name) && folder.has_folder(name));
    // Beside other paths it is only a part of the tests.
    let is_path =
        |word: &&String| folder.has_folder(word.trim_end_matches('/')) || folder.has(word);
    let operands = args.iter().enumerate().filter(|(at, _)| *at == 0 || args[at - 1] != "--cov");
    let is_alone = operands.map(|(_, word)| word).filter(is_path).count() == 1;
    name.filter(|_| is_alone).map_or(String::new(), |name| format!(" {name}"))
}

fn test_files(folder: Folder) -> Option<TestFiles> {
    let below = |name: &str| {
        let names = folder.project.subfolders(folder.file(name).trim_end_matches('/'));
        names.iter().map(|it| join(name, it)).take(MAX_FOLDERS).collect::<Vec<_>>()
    };
    let is_package = |name: &String| folder.has(&join(name, "__init__.py"));
    let packages = below("").into_iter().chain(below("src")).filter(is_package);
    let in_packages = packages.flat_map(|it| [join(&it, "tests"), join(&it, "test"), it]);
    let mut places = TEST_FOLDERS
        .into_iter()
        .flat_map(|name| [name.to_owned()].into_iter().chain(below(name)))
        .chain([String::new()])
        .chain(in_packages);
    places.find_map(|place| {
        let is_test = |name: &&String| {
            name.ends_with("_test.py") || name.starts_with("test") && name.ends_with(".py")
        };
        let names = folder.project.list(folder.file(&place).trim_end_matches('/'));
        let names: Vec<_> = names.iter().filter(is_test).take(MAX_FILES_READ).cloned().collect();
        (!names.is_empty()).then_some(TestFiles { folder: place, names })
    })
}

impl TestFiles {
    fn for_pytest(&self, folder: Folder) -> Option<String> {
        let is_collected = |path: &String| paths::name(path).contains('_');
        let starts = ["import pytest", "from pytest", "def test_", "async def test_"];
        let path = self.first_with(folder, |line| starts.iter().any(|it| line.starts_with(it)));
        // In a project of another language, such a file is usually a script that tests the product.
        path.filter(|path| is_collected(path) && self.is_of_python_project(folder))
    }

    fn for_unittest(&self, folder: Folder) -> Option<String> {
        let is_case = |line: &str| line.starts_with("class ") && line.contains("TestCase");
        self.first_with(folder, is_case).filter(|_| self.is_of_python_project(folder))
    }

    fn is_of_python_project(&self, folder: Folder) -> bool {
        super::PYTHON.manifest_in(folder).is_some() || super::PYTHON.is_alone_in(folder)
    }

    fn first_with(&self, folder: Folder, is_telling: impl Fn(&str) -> bool) -> Option<String> {
        let mut paths = self.names.iter().map(|name| folder.file(&join(&self.folder, name)));
        paths.find(|path| folder.project.text(path).is_some_and(|it| it.lines().any(&is_telling)))
    }

    /// The arguments with which unittest finds these files. It only enters packages by itself.
    fn discovery(&self, folder: Folder) -> String {
        let mut start = self.folder.as_str();
        while !start.is_empty() && folder.has(&join(start, "__init__.py")) {
            start = paths::parent(start);
        }
        let mut arguments = String::new();
        if !start.is_empty() {
            arguments += &format!(" -s {}", quote(start));
        }
        if self.names.iter().any(|name| !name.starts_with("test")) {
            arguments += " -p '*test*.py'";
        }
        if arguments.is_empty() { arguments } else { format!(" discover{arguments}") }
    }
}
