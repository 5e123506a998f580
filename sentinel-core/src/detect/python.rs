//! Python projects: mypy, ruff and pytest, where a manifest requires or configures them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use toml::Value;

use super::{Checks, Files, TEST_TIMEOUT, found, join, read_text, read_toml};
use crate::ConfigError;

const TOOLS: [&str; 3] = ["mypy", "ruff", "pytest"];
const OWN_FILES: [(&str, &str); 6] = [
    ("mypy.ini", "mypy"),
    (".mypy.ini", "mypy"),
    ("ruff.toml", "ruff"),
    (".ruff.toml", "ruff"),
    ("pytest.ini", "pytest"),
    ("pytest.toml", "pytest"),
];
const SOURCE: &str = "**/*.{py,pyi}";
const SETTINGS: &str = "*.{toml,ini,cfg}";
const MAX_REQUIREMENTS_FILES: usize = 50;

/// For each tool, the first reason found to run it.
#[derive(Default)]
struct Declared(BTreeMap<&'static str, String>);

impl Declared {
    fn configures(&mut self, file: &str, name: &str) {
        if let Some(tool) = TOOLS.into_iter().find(|tool| *tool == name) {
            self.0.entry(tool).or_insert_with(|| format!("{file} configures {tool}"));
        }
    }

    /// `requirement` is a name, with or without extras, a version and markers.
    fn requires(&mut self, file: &str, requirement: &str) {
        let in_name = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        let name = requirement.trim().split(|c| !in_name(c)).next().unwrap_or("");
        let name = name.to_lowercase().replace('_', "-");
        let is_plugin =
            |tool: &str| tool == "pytest" && name.starts_with("pytest-") && name != "pytest-runner";
        if let Some(tool) = TOOLS.into_iter().find(|tool| *tool == name || is_plugin(tool)) {
            self.0.entry(tool).or_insert_with(|| format!("{file} requires {name}"));
        }
    }

    /// Lists hold requirements, and so do the keys of Poetry's and Pipenv's tables.
    fn search(&mut self, file: &str, value: &Value, in_requirements: bool) {
        match value {
            Value::Array(items) if in_requirements => {
                items.iter().filter_map(Value::as_str).for_each(|it| self.requires(file, it));
            }
            Value::Table(table) => {
                for (key, value) in table {
                    if in_requirements && !value.is_array() {
                        self.requires(file, key);
                    }
                    let lists = key.ends_with("dependencies")
                        || key == "dependency-groups"
                        || (file == "Pipfile" && key.ends_with("packages"));
                    self.search(file, value, lists || (in_requirements && value.is_array()));
                }
            }
            _ => {}
        }
    }

    fn read_requirements(&mut self, project: &dyn Files) {
        let is_list = |name: &String| name.ends_with(".txt") || name.ends_with(".in");
        let mut files = vec!["requirements.txt".to_owned(), "requirements-dev.txt".to_owned()];
        files.extend(
            project.list("").into_iter().filter(|it| it.contains("requirements") && is_list(it)),
        );
        files.extend(
            project
                .list("requirements")
                .into_iter()
                .filter(is_list)
                .map(|it| join("requirements", &it)),
        );
        files.reverse();

        let mut read = BTreeSet::new();
        while let Some(file) = files.pop().filter(|_| read.len() < MAX_REQUIREMENTS_FILES) {
            let Some(text) = read_text(project, &file).filter(|_| read.insert(file.clone())) else {
                continue;
            };
            let folder = file.rsplit_once('/').map_or("", |(folder, _)| folder);
            for line in text.lines().map(str::trim) {
                match line.strip_prefix("-r").or(line.strip_prefix("--requirement")) {
                    Some(other) => {
                        files.extend(other.split_whitespace().next().map(|it| join(folder, it)))
                    }
                    None => self.requires(&file, line),
                }
            }
        }
    }

    fn read_ini(&mut self, file: &str, text: &str) {
        let (mut section, mut key) = ("", "");
        for line in text.lines() {
            let mut value = line;
            if let Some(name) = line.trim().strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
                (section, key) = (name, "");
                self.configures(file, name.trim_start_matches("tool:"));
                continue;
            } else if !line.starts_with(char::is_whitespace) && !line.is_empty() {
                (key, value) = line.split_once('=').unwrap_or((key, ""));
            }
            if section == "options.extras_require"
                || ["install_requires", "tests_require", "deps"].contains(&key.trim())
            {
                value.split([';', ',']).for_each(|it| self.requires(file, it));
            }
        }
    }
}

pub(super) fn detect(project: &dyn Files, checks: &mut Checks) -> Result<(), ConfigError> {
    let mut declared = Declared::default();
    let pyproject = Value::Table(read_toml(project, "pyproject.toml")?.unwrap_or_default());
    declared.search("pyproject.toml", &pyproject, false);
    for tool in pyproject.get("tool").and_then(Value::as_table).into_iter().flat_map(|it| it.keys())
    {
        declared.configures("pyproject.toml", tool);
    }
    let pipfile = Value::Table(read_toml(project, "Pipfile")?.unwrap_or_default());
    declared.search("Pipfile", &pipfile, false);
    declared.read_requirements(project);
    for file in ["setup.cfg", "tox.ini"] {
        declared.read_ini(file, &read_text(project, file).unwrap_or_default());
    }
    for (file, tool) in OWN_FILES.into_iter().filter(|(file, _)| project.exists(file)) {
        declared.configures(file, tool);
    }

    let poetry = pyproject.get("tool").is_some_and(|tool| tool.get("poetry").is_some());
    let check = |tool: &str, arguments: &str| {
        let (runner, because) = runner(project, tool, poetry);
        let why = format!("{}{because}", declared.0.get(tool)?);
        Some(found(tool, &format!("{runner}{tool} {arguments}"), &why))
    };
    if let Some(mypy) = check("mypy", ".") {
        checks.after_edit.push(mypy.clone().on([SOURCE]));
        checks.before_done.push(mypy.on([SOURCE, SETTINGS]));
    }
    if let Some(ruff) = check("ruff", "check .") {
        checks
            .before_done
            .push(ruff.on([SOURCE, SETTINGS]).within(Duration::from_secs(60)).warning());
    }
    if let Some(mut pytest) = check("pytest", "-q") {
        // Python trusts bytecode whose source has the same size and the same second.
        pytest.env.insert("PYTHONDONTWRITEBYTECODE".to_owned(), "1".to_owned());
        checks.before_done.push(pytest.within(TEST_TIMEOUT));
    }
    Ok(())
}

/// What goes before the tool's name, and why.
fn runner(project: &dyn Files, tool: &str, poetry: bool) -> (String, String) {
    let has_python = |folder: &&str| {
        ["bin/python", "pyvenv.cfg"].iter().any(|it| project.exists(&join(folder, it)))
    };
    if let Some(folder) = [".venv", "venv"].into_iter().find(has_python) {
        return (format!("{folder}/bin/python -m "), format!("; {folder} exists"));
    }
    let (runner, because) = match tool {
        _ if project.exists("uv.lock") => ("uv run ", "; uv.lock selects uv"),
        _ if poetry || project.exists("poetry.lock") => {
            ("poetry run ", "; the project uses Poetry")
        }
        _ if project.exists("Pipfile") => ("pipenv run ", "; the project uses Pipenv"),
        "pytest" => ("python3 -m ", ""),
        _ => ("", ""),
    };
    (runner.to_owned(), because.to_owned())
}
