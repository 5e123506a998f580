//! What the project's continuous integration runs.

use serde_json::Value;

use crate::manifests::{Manifests, paths, strings};
use crate::scripts::{self, Call};

const WORKFLOW_FOLDERS: [&str; 4] =
    [".github/workflows", ".forgejo/workflows", ".gitea/workflows", ".woodpecker"];
const FILES: [&str; 9] = [
    ".gitlab-ci.yml",
    ".circleci/config.yml",
    ".travis.yml",
    "azure-pipelines.yml",
    "bitbucket-pipelines.yml",
    ".woodpecker.yml",
    ".drone.yml",
    ".cirrus.yml",
    ".buildkite/pipeline.yml",
];
const SCRIPT_KEYS: [&str; 6] = ["run", "script", "command", "commands", "bash", "test_script"];
const FOLDER_KEYS: [&str; 3] = ["working-directory", "working_directory", "workingDirectory"];
const MAX_FILES: usize = 40;
const MAX_SCRIPTS: usize = 1000;
const MAX_CALLS: usize = 20_000;

#[derive(Default)]
pub(super) struct Ci {
    /// Every command, followed or not, with the file that leads to it. Files about tests come first.
    calls: Vec<(String, Call)>,
}

impl Ci {
    pub fn read(project: &Manifests) -> Self {
        let mut ci = Self::default();
        let mut scripts_left = MAX_SCRIPTS;
        for file in files(project) {
            // Some services allow more than YAML does, and no check depends on these files alone.
            let Some(document) = project.quietly(|project| project.yaml(&file)) else { continue };
            let mut found = Vec::new();
            collect_scripts(&document, "", &mut found);
            for (folder, script) in found {
                if scripts_left == 0 || ci.calls.len() > MAX_CALLS {
                    return ci;
                }
                scripts_left -= 1;
                let trace = scripts::trace(project, &folder, &script).unwrap_or_default();
                let calls = trace.followed.into_iter().chain(trace.calls);
                ci.calls.extend(calls.map(|call| (file.clone(), call)));
            }
        }
        ci
    }

    pub fn is_absent(&self) -> bool {
        self.calls.is_empty()
    }

    pub fn calls(&self) -> impl Iterator<Item = (&str, &Call)> {
        self.calls.iter().map(|(file, call)| (file.as_str(), call))
    }

    /// The first file that runs such a command.
    pub fn running(&self, is_wanted: impl Fn(&Call) -> bool) -> Option<&str> {
        self.calls().find(|(_, call)| is_wanted(call)).map(|(file, _)| file)
    }
}

fn files(project: &Manifests) -> Vec<String> {
    let mut files = Vec::new();
    for folder in WORKFLOW_FOLDERS {
        let names = project.list(folder);
        let workflows = names.iter().filter(|it| it.ends_with(".yml") || it.ends_with(".yaml"));
        files.extend(workflows.map(|name| paths::join(folder, name)));
    }
    files.extend(FILES.into_iter().filter(|file| project.exists(file)).map(str::to_owned));
    let is_about_tests = |file: &str| {
        let mut words = paths::name(file).split(['.', '-', '_']);
        words.any(|word| ["ci", "test", "tests", "build", "main"].contains(&&*word.to_lowercase()))
    };
    files.sort_by_key(|file| !is_about_tests(file));
    files.truncate(MAX_FILES);
    files
}

/// Each script with its folder. The parser has bounded the depth.
fn collect_scripts(value: &Value, folder: &str, found: &mut Vec<(String, String)>) {
    let Value::Object(entries) = value else {
        let items = value.as_array().into_iter().flatten();
        return items.for_each(|item| collect_scripts(item, folder, found));
    };
    let mut settings = [value, &value["defaults"]["run"]].into_iter();
    let own = settings.find_map(|it| FOLDER_KEYS.iter().find_map(|key| it[key].as_str()));
    let folder = own.and_then(|own| paths::resolve("", own)).unwrap_or_else(|| folder.to_owned());
    for (key, value) in entries {
        let lines = if SCRIPT_KEYS.contains(&key.as_str()) { strings(value) } else { Vec::new() };
        if lines.is_empty() {
            collect_scripts(value, &folder, found);
        } else {
            found.push((folder.clone(), without_templates(&lines.join("\n"))));
        }
    }
}

/// `${{ matrix.os }}` becomes a shell variable of unknown value.
fn without_templates(script: &str) -> String {
    let mut parts = script.split("${{");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |text, part| {
        text + "${CI_VALUE}" + part.split_once("}}").map_or("", |it| it.1)
    })
}
