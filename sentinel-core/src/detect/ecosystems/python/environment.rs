//! The environment in which a Python project's tools run.

use super::declared::{Declared, tool_in};
use crate::detect::folder::Folder;
use crate::detect::install::InstallAdvice;
use crate::manifests::paths::join;
use crate::manifests::strings;
use crate::scripts::quote;

/// pytest may be a module of this Python, or a program with an environment of its own. The module
/// goes first, since it also finds packages in the working folder.
const ANY_PYTEST: &str = "python3 -c 'import pytest' 2>/dev/null && via='python3 -m'; $via pytest";
/// Each manager with the file that selects it, and its command that installs.
const MANAGERS: [(&str, &str, &str); 4] = [
    ("uv", "uv.lock", "uv sync"),
    ("poetry", "poetry.lock", "poetry install"),
    ("pdm", "pdm.lock", "pdm install"),
    ("pipenv", "Pipfile", "pipenv install --dev"),
];

pub(super) struct Environment<'a> {
    folder: Folder<'a>,
    declared: &'a Declared,
    manager: Option<Manager>,
    venv: Option<Venv>,
}

struct Manager {
    name: &'static str,
    source: String,
    install: &'static str,
}

struct Venv {
    /// From the root of the project.
    path: String,
    /// From the folder in which the checks run.
    way: String,
}

impl<'a> Environment<'a> {
    pub fn of(folder: Folder<'a>, declared: &'a Declared) -> Self {
        let uses_poetry = declared.pyproject["tool"].get("poetry").is_some();
        let manager = MANAGERS.into_iter().find_map(|(name, file, install)| {
            // Only uv has workspaces, with one lock file above them.
            let lock = if name == "uv" { folder.nearest(file) } else { folder.first_of(&[file]) };
            let configured =
                (name == "poetry" && uses_poetry).then(|| folder.file("pyproject.toml"));
            Some(Manager { name, source: lock.or(configured)?, install })
        });
        let venv = folder.upwards().into_iter().find_map(|(above, way)| {
            let has = |name: &str, file| folder.project.exists(&join(&join(&above, name), file));
            let mut names = [".venv", "venv"].into_iter();
            let name = names.find(|name| has(name, "pyvenv.cfg") || has(name, "bin/python"))?;
            Some(Venv { path: join(&above, name), way: way + name })
        });
        Self { folder, declared, manager, venv }
    }

    /// The command that starts `tool`, which may be `python`, and an addition to the check's reason.
    pub fn tool(&self, tool: &str) -> (String, String) {
        let is_python = tool == "python";
        let venv = self.venv.as_ref().filter(|venv| match &self.manager {
            // uv keeps its own environment up to date, and makes it on the first run.
            Some(manager) if manager.name == "uv" && self.is_made_by_uv(venv) => false,
            Some(manager) if is_python => manager.name != "uv",
            Some(_) => self.holds(venv, tool),
            // Tests need the project's packages; a linter from elsewhere does as well.
            None => is_python || tool == "pytest" || self.holds(venv, tool),
        });
        match (venv, &self.manager) {
            (Some(venv), _) => {
                let module = if is_python { String::new() } else { format!(" -m {tool}") };
                (format!("{}/bin/python{module}", venv.way), format!("; {} exists", venv.path))
            }
            (None, Some(Manager { name, source, .. })) => {
                let options = if *name == "uv" { self.uv_options(tool) } else { String::new() };
                (format!("{name} run{options} {tool}"), format!("; {source} selects {name}"))
            }
            (None, None) if is_python => ("python3".to_owned(), String::new()),
            (None, None) if tool == "pytest" => (ANY_PYTEST.to_owned(), String::new()),
            (None, None) => (tool.to_owned(), String::new()),
        }
    }

    fn holds(&self, venv: &Venv, tool: &str) -> bool {
        self.folder.project.exists(&format!("{}/bin/{tool}", venv.path))
    }

    fn is_made_by_uv(&self, venv: &Venv) -> bool {
        let settings = self.folder.project.ini(&join(&venv.path, "pyvenv.cfg"));
        settings.is_some_and(|settings| settings.get("", "uv").is_some())
    }

    /// uv installs an extra, or a group other than the default ones, only if it is asked to.
    fn uv_options(&self, tool: &str) -> String {
        let pyproject = &self.declared.pyproject;
        let groups = lists_with(&pyproject["dependency-groups"], tool);
        let defaults = strings(&pyproject["tool"]["uv"]["default-groups"]);
        let is_default = |group: &&str| *group == "dev" || defaults.contains(group);
        let extras = lists_with(&pyproject["project"]["optional-dependencies"], tool);
        match (groups.first(), extras.first()) {
            _ if groups.iter().any(is_default) || defaults == ["all"] => String::new(),
            (Some(group), _) => format!(" --group {}", quote(group)),
            (None, Some(extra)) => format!(" --extra {}", quote(extra)),
            (None, None) => String::new(),
        }
    }
}

/// The names of the lists in `table` that require `tool`.
fn lists_with<'a>(table: &'a serde_json::Value, tool: &str) -> Vec<&'a str> {
    let lists = table.as_object().into_iter().flatten();
    let with_tool = lists.filter(|(_, it)| strings(it).iter().any(|it| tool_in(it) == Some(tool)));
    with_tool.map(|(name, _)| name.as_str()).collect()
}

pub(super) fn install(folder: Folder) -> Option<InstallAdvice> {
    let declared = Declared::read(folder);
    let environment = Environment::of(folder, &declared);
    if let Some(manager) = &environment.manager {
        return Some(InstallAdvice::new(folder.path, manager.install, false));
    }
    let mut lists: Vec<_> = declared.lists_with_tools.iter().map(String::as_str).collect();
    if folder.has("requirements.txt") && !lists.contains(&"requirements.txt") {
        lists.insert(0, "requirements.txt");
    }
    let mut wanted: String = lists.iter().map(|list| format!(" -r {}", quote(list))).collect();
    if declared.pyproject.get("project").is_some() || folder.has("setup.py") {
        let extras = lists_with(&declared.pyproject["project"]["optional-dependencies"], "pytest");
        let package = extras.first().map_or(".".to_owned(), |extra| format!(".[{extra}]"));
        wanted += &format!(" -e {}", quote(&package));
    }
    if let Some(group) = lists_with(&declared.pyproject["dependency-groups"], "pytest").first() {
        wanted += &format!(" --group {}", quote(group));
    }
    let command = format!("{} -m pip install{wanted}", environment.tool("python").0);
    // Packages may be anywhere on Python's path, so their absence is never evident.
    (!wanted.is_empty()).then(|| InstallAdvice::new(folder.path, &command, false))
}
