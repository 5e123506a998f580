//! The tasks of a `deno.json`.

use super::Step;
use super::arguments::{Arguments, quote, with_arguments};
use crate::manifests::{Manifests, strings};

pub(crate) const FILES: [&str; 2] = ["deno.json", "deno.jsonc"];

pub(super) fn steps(project: &Manifests, folder: &str, args: &[String]) -> Option<Vec<Step>> {
    let arguments = Arguments::parse_until(args, &["--cwd", "-c", "--config"], |it| it != "task");
    let ["task", name] = arguments.operands[..] else { return None };
    let manifest = project.first_of(folder, &FILES).and_then(|path| project.jsonc(&path));
    let manifest = manifest.unwrap_or_default();
    let package = project.package(folder).unwrap_or_default();
    let task = manifest["tasks"].get(name).or(package.manifest["scripts"].get(name))?;

    let before = strings(&task["dependencies"]).into_iter();
    let mut steps: Vec<_> =
        before.map(|name| Step::new(folder, format!("deno task {}", quote(name)))).collect();
    if let Some(body) = task.as_str().or(task["command"].as_str()) {
        let folder = arguments.folder(folder, &["--cwd"])?;
        steps.push(Step::new(&folder, with_arguments(body, arguments.rest)).defined_as(name, body));
    }
    Some(steps)
}
