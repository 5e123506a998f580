//! The scripts of a `composer.json`.

use super::Step;
use super::arguments::{Arguments, with_arguments};
use crate::manifests::paths::join;
use crate::manifests::{Manifests, strings};

const FOLDER_OPTIONS: [&str; 2] = ["-d", "--working-dir"];

pub(super) fn steps(project: &Manifests, folder: &str, args: &[String]) -> Option<Vec<Step>> {
    let arguments = Arguments::parse(args, &FOLDER_OPTIONS);
    let folder = arguments.folder(folder, &FOLDER_OPTIONS)?;
    let name = match arguments.operands.as_slice() {
        ["exec", program, ..] => {
            return Some(vec![Step::new(&folder, with_arguments(program, arguments.rest))]);
        }
        ["run" | "run-script", name, ..] | [name, ..] => *name,
        [] => return None,
    };
    let manifest = project.json(&join(&folder, "composer.json"))?;
    let lines = strings(manifest["scripts"].get(name)?);
    let scripts = lines.iter().filter_map(|line| as_shell(line));
    let mut steps: Vec<_> =
        scripts.map(|script| Step::new(&folder, with_arguments(&script, arguments.rest))).collect();
    steps.first_mut()?.definition = Some((name.to_owned(), lines.join("; ")));
    Some(steps)
}

/// `None` for a line that only changes Composer's own settings.
fn as_shell(line: &str) -> Option<String> {
    if line.starts_with("@putenv ") || line.starts_with(r"Composer\Config::") {
        return None;
    }
    let line = line.replace("@no_additional_args", "").replace("@additional_args", "");
    Some(match line.strip_prefix('@') {
        Some(rest) if rest.starts_with("php ") || rest.starts_with("composer ") => rest.to_owned(),
        Some(rest) => match rest.split_once(' ') {
            Some((name, passed)) => format!("composer run-script {name} -- {passed}"),
            None => format!("composer run-script {rest}"),
        },
        None => line,
    })
}
