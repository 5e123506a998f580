//! The scripts of a `package.json`, and the programs that run them.

use std::rc::Rc;

use text_core::shell::SimpleCommand;

use super::Step;
use super::arguments::{Arguments, fits, with_arguments};
use crate::manifests::{Manifests, Package, paths};

const FOLDER_OPTIONS: [&str; 4] = ["--prefix", "-C", "--dir", "--cwd"];
const RUN: [&str; 2] = ["run", "run-script"];
/// A script of such a name is not run without `run`.
const BUILT_IN: [&str; 12] = [
    "add", "audit", "ci", "exec", "i", "init", "install", "link", "pack", "publish", "remove",
    "update",
];

/// `npm test`, `pnpm -r lint`, `yarn workspace web test`, `node --run test` and the like.
pub(super) fn run(project: &Manifests, folder: &str, command: &SimpleCommand) -> Option<Vec<Step>> {
    let manager = command.program();
    let mut valued = FOLDER_OPTIONS.to_vec();
    valued.extend(["--filter", "-F", "--workspace", "--loglevel", "--include", "--exclude"]);
    valued.extend((manager == "npm").then_some("-w"));
    let mut words = command.args();
    let mut selectors = Vec::new();
    let mut is_recursive = false;
    match words {
        [verb, member, rest @ ..] if manager == "yarn" && verb == "workspace" => {
            selectors.push(member.as_str());
            words = rest;
        }
        [verb, rest @ ..] if manager == "yarn" && verb == "workspaces" => {
            is_recursive = true;
            words = rest;
        }
        _ => {}
    }
    // Only npm reads options that come after the script's name.
    let is_name = |word: &str| !RUN.contains(&word) && word != "foreach";
    let arguments = Arguments::parse_until(words, &valued, |it| manager != "npm" && is_name(it));
    let (name, extra) = match (manager, arguments.operands.as_slice()) {
        ("node", [name]) if arguments.has(&["--run"]) => (*name, &[][..]),
        ("node", _) => return None,
        (_, [verb, name, extra @ ..]) if RUN.contains(verb) => (*name, extra),
        ("yarn", ["foreach", .., name]) => (*name, &[][..]),
        ("npm" | "pnpm", ["t" | "test", extra @ ..]) => ("test", extra),
        ("npm", _) | ("bun", ["test" | "build" | "x"]) => return None,
        (_, [name]) if !BUILT_IN.contains(name) => (*name, &[][..]),
        _ => return None,
    };
    let passed = arguments.rest.iter().map(String::as_str).skip_while(|word| *word == "--");
    let passed: Vec<_> = extra.iter().copied().chain(passed).collect();

    let folder = arguments.folder(folder, &FOLDER_OPTIONS)?;
    selectors.extend(arguments.values(&["--filter", "-F", "--workspace", "-w"]));
    is_recursive |= arguments.has(&["-r", "--recursive", "--workspaces", "-ws", "--ws"]);
    if is_recursive || !selectors.is_empty() {
        // npm and Bun go on to the next package after a failure.
        let stops = matches!(manager, "pnpm" | "yarn") && !arguments.has(&["--no-bail"]);
        let members = selected(project, &folder, &selectors);
        let is_fatal = stops || members.len() == 1;
        return in_each(&members, name, &passed, is_fatal);
    }
    let package = nearest_package(project, &folder)?;
    if let Some(source) = name.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')) {
        // pnpm runs every script that a regular expression matches.
        let pattern = text_core::Pattern::new(source).ok()?;
        let names = package.script_names().filter(|name| pattern.is_match(name));
        return non_empty(names.flat_map(|name| script(&package, name, &passed, false)).collect());
    }
    if package.script(name).is_none() {
        // These also run an installed program by its name.
        let is_program = manager != "npm" && package.depends_on(name);
        return is_program.then(|| vec![Step::new(&folder, with_arguments(name, &passed))]);
    }
    let has_hooks = manager != "node" && !arguments.has(&["--ignore-scripts"]);
    Some(script(&package, name, &passed, has_hooks))
}

/// `run-s`, `run-p` and `npm-run-all`.
pub(super) fn run_all(
    project: &Manifests,
    folder: &str,
    command: &SimpleCommand,
) -> Option<Vec<Step>> {
    let arguments = Arguments::parse(command.args(), &["--max-parallel", "--npm-path"]);
    let stops = !arguments.has_letter('c') && !arguments.has(&["--continue-on-error"]);
    let package = nearest_package(project, folder)?;
    let steps = arguments.operands.iter().flat_map(|task| matching_scripts(&package, task));
    non_empty(steps.map(|step| step.fatal_if(stops)).collect())
}

pub(super) fn concurrently(
    project: &Manifests,
    folder: &str,
    args: &[String],
) -> Option<Vec<Step>> {
    let valued =
        ["-n", "--names", "-c", "--prefix-colors", "-p", "--prefix", "-s", "--success", "-m"];
    let arguments = Arguments::parse(args, &valued);
    let package = nearest_package(project, folder)?;
    let steps = arguments.operands.iter().flat_map(|command| match command.split_once(':') {
        Some(("npm" | "pnpm" | "yarn" | "bun", task)) => matching_scripts(&package, task),
        _ => vec![Step::new(folder, *command)],
    });
    let stops = arguments.has(&["--kill-others-on-fail"]);
    non_empty(steps.map(|step| step.fatal_if(stops)).collect())
}

/// `turbo run test` and `lerna run test`.
pub(super) fn run_in_members(
    project: &Manifests,
    folder: &str,
    args: &[String],
) -> Option<Vec<Step>> {
    let arguments = Arguments::parse(args, &["--filter", "-F", "--scope", "--concurrency"]);
    let members = selected(project, folder, &arguments.values(&["--filter", "-F", "--scope"]));
    let stops = !arguments.has(&["--continue", "--no-bail"]);
    let tasks = arguments.operands.iter().filter(|task| **task != "run");
    let passed: Vec<_> = arguments.rest.iter().map(String::as_str).collect();
    non_empty(tasks.filter_map(|task| in_each(&members, task, &passed, stops)).flatten().collect())
}

fn script(package: &Package, name: &str, passed: &[&str], has_hooks: bool) -> Vec<Step> {
    let step = |name: &str, passed: &[&str]| {
        let body = package.script(name)?;
        Some(Step::new(&package.folder, with_arguments(body, passed)).defined_as(name, body))
    };
    let Some(main) = step(name, passed) else { return Vec::new() };
    let hook = |when: &str| step(&format!("{when}{name}"), &[]).filter(|_| has_hooks);
    hook("pre").into_iter().chain([main]).chain(hook("post")).collect()
}

/// `task` is a name or a pattern, and may be followed by arguments.
fn matching_scripts(package: &Package, task: &str) -> Vec<Step> {
    let mut words = task.split_whitespace().filter(|word| *word != "--");
    let pattern = words.next().unwrap_or_default();
    let passed: Vec<_> = words.collect();
    let names = package.script_names().filter(|name| fits(pattern, name));
    names.flat_map(|name| script(package, name, &passed, true)).collect()
}

fn in_each(members: &[Rc<Package>], name: &str, passed: &[&str], stops: bool) -> Option<Vec<Step>> {
    let steps = members.iter().flat_map(|member| script(member, name, passed, true));
    non_empty(steps.map(|step| step.fatal_if(stops)).collect())
}

/// A selector that is more than a name or a folder is taken to select every member.
fn selected(project: &Manifests, root: &str, selectors: &[&str]) -> Vec<Rc<Package>> {
    let names = |selector: &str, member: &Package| {
        selector.contains(['*', '!', '[', '{'])
            || selector.contains("...")
            || member.name() == selector
            || paths::name(member.name()) == selector
            || paths::resolve(root, selector)
                .is_some_and(|it| paths::is_within(&member.folder, &it))
    };
    let is_selected =
        |member: &Package| selectors.is_empty() || selectors.iter().any(|it| names(it, member));
    project.members(root).iter().filter(|member| is_selected(member)).cloned().collect()
}

fn nearest_package(project: &Manifests, mut folder: &str) -> Option<Rc<Package>> {
    loop {
        match project.package(folder) {
            None if !folder.is_empty() => folder = paths::parent(folder),
            found => return found,
        }
    }
}

fn non_empty(steps: Vec<Step>) -> Option<Vec<Step>> {
    (!steps.is_empty()).then_some(steps)
}
