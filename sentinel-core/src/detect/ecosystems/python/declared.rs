//! The tools that a Python project requires or configures.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::detect::folder::Folder;
use crate::manifests::{Ini, paths};

const TOOLS: [&str; 3] = ["mypy", "ruff", "pytest"];
const OWN_FILES: [(&str, &str); 7] = [
    ("mypy.ini", "mypy"),
    (".mypy.ini", "mypy"),
    ("ruff.toml", "ruff"),
    (".ruff.toml", "ruff"),
    ("pytest.ini", "pytest"),
    ("pytest.toml", "pytest"),
    ("conftest.py", "pytest"),
];
const MYPY_TARGETS: [&str; 3] = ["files", "packages", "modules"];
const MAX_REQUIREMENTS_FILES: usize = 50;

#[derive(Default)]
pub(super) struct Declared {
    /// For each tool, the first reason found to run it.
    reasons: BTreeMap<&'static str, String>,
    pub pyproject: Value,
    /// The requirements files that name a tool.
    pub lists_with_tools: BTreeSet<String>,
    pub mypy_has_files: bool,
    pub pytest_has_paths: bool,
    pub ruff_only_fixes: bool,
}

impl Declared {
    pub fn read(folder: Folder) -> Self {
        let mut declared = Self::default();
        let path = folder.file("pyproject.toml");
        let pyproject = folder.project.toml(&path).unwrap_or_default();
        declared.search(&path, &pyproject, false);
        let tools = &pyproject["tool"];
        for tool in tools.as_object().into_iter().flat_map(|tools| tools.keys()) {
            declared.configures(&path, tool);
        }
        declared.mypy_has_files = MYPY_TARGETS.iter().any(|key| tools["mypy"].get(key).is_some());
        let pytest = tools["pytest"].get("ini_options").unwrap_or(&tools["pytest"]);
        declared.pytest_has_paths = pytest.get("testpaths").is_some();
        let mut ruff_files = ["pyproject.toml", "ruff.toml", ".ruff.toml"].into_iter();
        declared.ruff_only_fixes =
            ruff_files.any(|name| folder.text(name).is_some_and(|text| text.contains("fix-only")));

        let path = folder.file("Pipfile");
        declared.search(&path, &folder.project.toml(&path).unwrap_or_default(), false);
        declared.read_requirements(folder);
        for name in ["setup.cfg", "tox.ini", "mypy.ini", ".mypy.ini", "pytest.ini"] {
            let path = folder.file(name);
            declared.read_ini(&path, &folder.project.ini(&path).unwrap_or_default());
        }
        for (name, tool) in OWN_FILES.into_iter().filter(|(name, _)| folder.has(name)) {
            declared.configures(&folder.file(name), tool);
        }
        Self { pyproject, ..declared }
    }

    pub fn reason_for(&self, tool: &str) -> Option<&str> {
        self.reasons.get(tool).map(String::as_str)
    }

    fn configures(&mut self, file: &str, name: &str) {
        if let Some(tool) = TOOLS.into_iter().find(|tool| *tool == name) {
            self.reasons.entry(tool).or_insert_with(|| format!("{file} configures {tool}"));
        }
    }

    fn requires(&mut self, file: &str, requirement: &str) {
        if let Some(tool) = tool_in(requirement) {
            let name = package_name(requirement);
            self.reasons.entry(tool).or_insert_with(|| format!("{file} requires {name}"));
        }
    }

    /// Lists hold requirements, and so do the keys of Poetry's and Pipenv's tables.
    fn search(&mut self, file: &str, value: &Value, in_requirements: bool) {
        match value {
            Value::Array(items) if in_requirements => {
                items.iter().filter_map(Value::as_str).for_each(|it| self.requires(file, it));
            }
            Value::Object(table) => {
                for (key, value) in table {
                    if in_requirements && !value.is_array() {
                        self.requires(file, key);
                    }
                    let lists = key.ends_with("dependencies")
                        || key == "dependency-groups"
                        || (file.ends_with("Pipfile") && key.ends_with("packages"));
                    self.search(file, value, lists || (in_requirements && value.is_array()));
                }
            }
            _ => {}
        }
    }

    fn read_requirements(&mut self, folder: Folder) {
        let is_list = |name: &&String| name.ends_with(".txt") || name.ends_with(".in");
        let mut names = vec!["requirements.txt".to_owned(), "requirements-dev.txt".to_owned()];
        let beside = folder.project.list(folder.path);
        names.extend(
            beside.iter().filter(is_list).filter(|it| it.contains("requirements")).cloned(),
        );
        let gathered = folder.project.list(&folder.file("requirements"));
        names.extend(gathered.iter().filter(is_list).map(|it| paths::join("requirements", it)));
        names.reverse();

        let mut read = BTreeSet::new();
        while let Some(name) = names.pop().filter(|_| read.len() < MAX_REQUIREMENTS_FILES) {
            let Some(text) = folder.text(&name).filter(|_| read.insert(name.clone())) else {
                continue;
            };
            for line in text.lines().map(str::trim) {
                if let Some(rest) = line.strip_prefix("-r").or(line.strip_prefix("--requirement")) {
                    let other = rest.split_whitespace().next();
                    names.extend(other.and_then(|it| paths::resolve(paths::parent(&name), it)));
                } else if tool_in(line).is_some() {
                    self.requires(&folder.file(&name), line);
                    self.lists_with_tools.insert(name.clone());
                }
            }
        }
    }

    fn read_ini(&mut self, file: &str, ini: &Ini) {
        for (section, values) in &ini.sections {
            self.configures(file, section.trim_start_matches("tool:"));
            self.pytest_has_paths |= values.contains_key("testpaths");
            for (key, value) in values {
                self.mypy_has_files |= section == "mypy" && MYPY_TARGETS.contains(&key.as_str());
                if section == "options.extras_require"
                    || ["install_requires", "tests_require", "deps"].contains(&key.as_str())
                {
                    value.split([';', ',', '\n']).for_each(|it| self.requires(file, it));
                }
            }
        }
    }
}

/// The tool that `requirement` brings: a name, with or without extras, a version and markers.
pub(super) fn tool_in(requirement: &str) -> Option<&'static str> {
    let name = package_name(requirement);
    let is_plugin = name.starts_with("pytest-") && name != "pytest-runner";
    if is_plugin { Some("pytest") } else { TOOLS.into_iter().find(|tool| *tool == name) }
}

fn package_name(requirement: &str) -> String {
    let in_name = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    let name = requirement.trim().split(|c| !in_name(c)).next().unwrap_or("");
    name.to_lowercase().replace('_', "-")
}
