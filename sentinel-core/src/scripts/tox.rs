//! The commands of tox's environments.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::Step;
use super::arguments::{Arguments, with_arguments};
use crate::manifests::paths::join;
use crate::manifests::{Ini, Manifests, strings};

const MAX_ENVIRONMENTS: usize = 20;
const KEYS: [&str; 3] = ["commands_pre", "commands", "commands_post"];

static SUBSTITUTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{([^{}]*)\}").expect("a valid pattern"));
/// As in `py311,lint: ruff check`.
static CONDITION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^([\w!{},.-]+):\s+(.*)$").expect("a valid pattern"));
static INTERPRETER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(py|pypy)?[0-9.]*$").expect("a valid pattern"));

pub(crate) struct Tox {
    /// The file that configures it.
    pub path: String,
    settings: Settings,
}

enum Settings {
    Ini(Ini),
    Toml(Value),
}

pub(super) fn steps(project: &Manifests, folder: &str, args: &[String]) -> Option<Vec<Step>> {
    let arguments = Arguments::parse(args, &["-e", "-c", "--conf"]);
    let runs = matches!(arguments.operands[..], [] | ["run" | "r" | "run-parallel" | "p"]);
    if !runs || arguments.has(&["-c", "--conf", "-l", "--notest", "--version"]) {
        return None;
    }
    let tox = Tox::read(project, folder)?;
    let asked = arguments.values(&["-e"]).join(",");
    let environments = environment_names(if asked.is_empty() { tox.listed() } else { asked });
    let mut steps = Vec::new();
    for name in &environments {
        let lines = tox.commands(name, &with_arguments("", arguments.rest));
        for (at, line) in lines.iter().enumerate() {
            // After a failure, tox goes on to the next environment.
            let is_fatal = !line.starts_with('-') && environments.len() == 1;
            let step = Step::new(folder, line.trim_start_matches('-')).fatal_if(is_fatal);
            steps.push(if at == 0 { step.defined_as(name, &lines.join("; ")) } else { step });
        }
    }
    (!steps.is_empty()).then_some(steps)
}

impl Tox {
    pub fn read(project: &Manifests, folder: &str) -> Option<Self> {
        let ini = |name| {
            let path = join(folder, name);
            let ini = project.ini(&path)?;
            let is_for_tox = ini.sections.keys().any(|it| it.starts_with("testenv"));
            is_for_tox.then_some(Self { path, settings: Settings::Ini(ini) })
        };
        let toml = |name, pointer| {
            let path = join(folder, name);
            let table = project.toml(&path)?.pointer_mut(pointer)?.take();
            let settings = match table["legacy_tox_ini"].as_str() {
                Some(text) => Settings::Ini(Ini::parse(text)),
                None => Settings::Toml(table),
            };
            Some(Self { path, settings })
        };
        ini("tox.ini")
            .or_else(|| ini("setup.cfg"))
            .or_else(|| toml("pyproject.toml", "/tool/tox"))
            .or_else(|| toml("tox.toml", ""))
    }

    fn listed(&self) -> String {
        match &self.settings {
            Settings::Ini(ini) => {
                let list = |key| ini.get("tox", key).or(ini.get("tox:tox", key));
                list("env_list").or(list("envlist")).unwrap_or_default().to_owned()
            }
            Settings::Toml(table) => strings(&table["env_list"]).join(","),
        }
    }

    /// The lines of shell that `environment` runs. One that starts with `-` may fail.
    fn commands(&self, environment: &str, passed: &str) -> Vec<String> {
        let lines = KEYS.iter().flat_map(|key| match &self.settings {
            Settings::Ini(ini) => ini_lines(ini, environment, key),
            Settings::Toml(table) => {
                let own = table["env"][environment].get(key);
                let commands = own.unwrap_or(&table["env_run_base"][key]).as_array();
                commands.into_iter().flatten().map(toml_line).collect()
            }
        });
        // Twice, for a substitution in the default of another.
        lines.map(|line| substitute(&substitute(&line, passed), passed)).collect()
    }
}

/// The environments in a list, with one `py` for all those that only name an interpreter.
fn environment_names(list: String) -> Vec<String> {
    let mut names = Vec::new();
    let list = SUBSTITUTION.replace_all(&list, "");
    for name in list.split([',', '\n']).map(str::trim).filter(|name| !name.is_empty()) {
        let name = if INTERPRETER.is_match(name.trim_matches('-')) { "py" } else { name };
        if names.len() < MAX_ENVIRONMENTS && !names.iter().any(|known| known == name) {
            names.push(name.to_owned());
        }
    }
    if names.is_empty() { vec!["py".to_owned()] } else { names }
}

fn ini_lines(ini: &Ini, environment: &str, key: &str) -> Vec<String> {
    let value = ini.get(&format!("testenv:{environment}"), key).or(ini.get("testenv", key));
    let value = value.unwrap_or_default().replace("\\\n", " ");
    let has = |factor: &str| environment.split('-').any(|it| it == factor);
    let holds = |factor: &str| factor.strip_prefix('!').map_or(has(factor), |it| !has(it));
    let applying = value.lines().filter_map(|line| {
        let Some(parts) = CONDITION.captures(line) else { return Some(line) };
        let applies = parts[1].split(',').any(|choice| choice.split('-').all(holds));
        parts.get(2).filter(|_| applies).map(|command| command.as_str())
    });
    applying.filter(|line| !line.is_empty()).map(str::to_owned).collect()
}

fn toml_line(command: &Value) -> String {
    let word = |word: &Value| match word.as_str() {
        Some(text) if text.contains('{') => text.to_owned(),
        Some(text) => super::quote(text),
        None if word["replace"] == "posargs" => {
            format!("{{posargs:{}}}", strings(&word["default"]).join(" "))
        }
        None => String::new(),
    };
    command.as_array().into_iter().flatten().map(word).collect::<Vec<_>>().join(" ")
}

fn substitute(line: &str, passed: &str) -> String {
    let value = |parts: &Captures| {
        let (name, default) = parts[1].split_once(':').unwrap_or((&parts[1], ""));
        match name.replace('_', "").as_str() {
            "posargs" if passed.is_empty() => default.to_owned(),
            "posargs" => passed.to_owned(),
            "env" => default.split_once(':').map_or("", |(_, default)| default).to_owned(),
            "envpython" | "basepython" => "python".to_owned(),
            "toxinidir" | "toxroot" => ".".to_owned(),
            "/" => "/".to_owned(),
            _ => "$TOX".to_owned(),
        }
    };
    SUBSTITUTION.replace_all(line, value).replace(" []", passed)
}
