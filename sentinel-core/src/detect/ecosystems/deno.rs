//! Deno.

use super::{Ecosystem, Folder, Found, InstallAdvice, ROW};
use crate::Check;
use crate::detect::effects::{self, Harm};
use crate::detect::folder::defined_in;
use crate::scripts::deno::FILES;
use crate::scripts::{Call, quote};

const TASKS: [&str; 4] = ["test", "test:unit", "test:ci", "tests"];

pub(super) const DENO: Ecosystem = Ecosystem {
    language: "JavaScript",
    manifests: &FILES,
    launchers: &["deno"],
    detect,
    install: |folder| Some(InstallAdvice::new(folder.path, "deno install", false)),
    ..ROW
};

fn detect(folder: Folder) -> Found {
    let Some(path) = DENO.manifest_in(folder) else { return Found::default() };
    let Some(manifest) = folder.project.jsonc(&path) else { return Found::default() };
    let mut tasks = TASKS.into_iter().filter(|name| manifest["tasks"].get(name).is_some());
    let task = tasks.find_map(|name| {
        let cmd = format!("deno task {name}");
        let why = defined_in(&path, "task", name, &folder.harmless(&cmd)?);
        Some(folder.test("deno-test", cmd, why))
    });
    Found::tests(task.or_else(|| bare_runner(folder, &path)))
}

/// With the permissions that the project gives its tests elsewhere, and no others.
fn bare_runner(folder: Folder, manifest: &str) -> Option<Check> {
    let own_task = crate::scripts::trace(folder.project, folder.path, "deno task test");
    let own_task = own_task.unwrap_or_default().calls;
    let mut calls = own_task.iter().map(|call| (manifest, call)).chain(folder.survey.ci().calls());
    let example =
        calls.find(|(_, call)| call.command.words.starts_with(&["deno".into(), "test".into()]));
    let mut cmd = "deno test".to_owned();
    let mut why = format!("{manifest} exists");
    if let Some((file, call)) = example {
        let grants = |word: &&String| {
            let starts =
                ["-A", "-R", "-W", "-N", "-E", "-P", "--allow-", "--unstable", "--no-check"];
            starts.iter().any(|start| word.starts_with(start)) && !word.contains('$')
        };
        cmd.extend(call.command.args().iter().filter(grants).map(|it| format!(" {}", quote(it))));
        why += &format!("; the flags are those in {file}");
    } else if let Some(file) = folder.survey.ci().running(needs_containers) {
        folder.survey.leave_out(format!("`{cmd}`: {file} runs no tests outside containers"));
        return None;
    }
    Some(folder.test("deno-test", cmd, why))
}

fn needs_containers(call: &Call) -> bool {
    effects::harm(&call.command) == Some(Harm::NeedsContainers)
        && call.command.args().iter().any(|word| word == "run")
}
