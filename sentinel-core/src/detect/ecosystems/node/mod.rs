//! Node projects: scripts, the TypeScript compiler, and the packages of a workspace.

mod build;
mod dependents;
mod manager;

use std::cell::LazyCell;

use serde_json::Value;

use super::{Ecosystem, Folder, Found, InstallAdvice, ROW};
use crate::detect::folder::defined_in;
use crate::detect::{effects, tasks};
use crate::manifests::{Package, paths};
use crate::scripts::{self, Call};
use crate::{Check, Globs};
use manager::Manager;

/// A kind of check, and the scripts that may be it. The first name is also the check's.
type Scripts = &'static [&'static str];

const TYPECHECK: Scripts = &["typecheck", "type-check", "check-types", "tsc"];
const LINT: Scripts = &["lint", "lint:check"];
const TEST: Scripts = &[
    "test",
    "test:unit",
    "test:run",
    "test:ci",
    "test-unit",
    "test-ci",
    "tests",
    "tests-only",
    "test-only",
    "unit",
];
const TYPED: &str = "**/*.{ts,tsx,mts,cts,vue,svelte,astro}";
/// Anything that a compiler or a linter may read.
const SOURCE: &str = "**/*.{ts,tsx,mts,cts,vue,svelte,astro,js,jsx,mjs,cjs,json}";
/// Files at the root of a workspace that any package may depend on.
const SHARED: &str = "*.{json,yaml,lock,js,mjs,cjs,ts,mts}";

pub(super) const NODE: Ecosystem = Ecosystem {
    language: "JavaScript",
    manifests: &["package.json", "pnpm-workspace.yaml"],
    launchers: &["bun", "bunx", "node", "npm", "npx", "pnpm", "yarn", "node_modules/"],
    detect,
    includes: |root, folder| {
        root.project.members(root.path).iter().any(|it| paths::is_within(folder, &it.folder))
    },
    install,
    ..ROW
};

fn detect(folder: Folder) -> Found {
    if NODE.manifest_in(folder).is_none() && !folder.has("tsconfig.json") {
        return Found::default();
    }
    let root = folder.project.package(folder.path).unwrap_or_default();
    let manager = Manager::of(folder);
    let members = LazyCell::new(|| dependents::in_order(&folder.project.members(folder.path)));
    let outside = LazyCell::new(|| dependents::outside_members(folder.project, folder.path));

    // A script at the root speaks for the whole workspace. Each check comes with the folders that
    // concern it, which for the root's are all.
    let scripts = |names: Scripts| -> Vec<(Check, &[String])> {
        if let Some(check) = script(folder, &root, &manager, names) {
            return vec![(check, &[])];
        }
        let of_members = members.iter().filter_map(|member| {
            let place = folder.survey.folder(&member.package.folder);
            let check = script(place, &member.package, &manager, names)?;
            let name = format!("{}:{}", names[0], member.package.name());
            Some((Check { name, ..check }, &member.concerns[..]))
        });
        of_members.collect()
    };
    let on = |(check, concerns): (Check, &[String]), pattern: &str| match concerns {
        [] if pattern == "**" => check,
        [] => check.on(folder.globs(&[pattern])),
        _ => {
            let own = concerns.iter().map(|it| paths::join(it, pattern));
            let shared = match pattern {
                "**" => outside.clone(),
                _ => vec![paths::join(&Globs::escape(folder.path), SHARED)],
            };
            check.on(Globs::detected(own.chain(shared).collect()))
        }
    };

    let mut typechecks = scripts(TYPECHECK);
    if let Some(compiler) = compiler(folder, &root, &manager, !typechecks.is_empty()) {
        typechecks = vec![(compiler, &[])];
    }
    let lints = scripts(LINT).into_iter().map(|it| on(it, SOURCE).warning());
    Found {
        after_edit: typechecks.iter().map(|it| on(it.clone(), TYPED)).collect(),
        before_tests: typechecks.into_iter().map(|it| on(it, SOURCE)).chain(lints).collect(),
        tests: scripts(TEST).into_iter().map(|it| on(it, "**")).collect(),
    }
}

/// Runs the first of `names` that `package` has and that is harmless.
fn script(folder: Folder, package: &Package, manager: &Manager, names: Scripts) -> Option<Check> {
    let present = || names.iter().filter(|name| package.script(name).is_some());
    let as_it_is = present().find_map(|name| {
        let cmd = manager.run(name);
        let trace = folder.harmless(&cmd)?;
        let why = defined_in(&package.path(), "script", name, &trace);
        let watches = trace.calls.last().is_some_and(watches_unless_told);
        Some((if watches { manager.passing(&cmd, "--watch=false") } else { cmd }, why))
    });
    let is_test = names == TEST;
    let (cmd, why) = match as_it_is {
        None if is_test => only_the_runner(folder, package, manager, present().next()?)?,
        found => found?,
    };
    let why = why + &manager.reason();
    if !is_test {
        return Some(folder.check(names[0], cmd, why));
    }
    Some(match build::needed_by(folder, package, manager, &cmd) {
        Some(build) => folder.test(names[0], format!("{} && {cmd}", build.cmd), why + &build.why),
        None => folder.test(names[0], cmd, why),
    })
}

/// Angular's runner does so in CI too, and the script that it generates is a bare `ng test`.
fn watches_unless_told(call: &Call) -> bool {
    let is_told = call.command.args().iter().any(|word| word.contains("watch"));
    call.depth == 1 && call.command.words.starts_with(&["ng".into(), "test".into()]) && !is_told
}

/// The test runner of a script that also does harm, without the rest and without watching.
fn only_the_runner(
    folder: Folder,
    package: &Package,
    manager: &Manager,
    name: &str,
) -> Option<(String, String)> {
    let trace = scripts::trace(folder.project, folder.path, &manager.run(name))?;
    let mut runners = trace.calls.iter().filter(|call| effects::runs_tests(&call.command));
    let mut call = runners.next().filter(|call| call.folder == folder.path)?.clone();
    // The parser drops assignments, and the tests may need them.
    let assigns = |word: &str| word.contains('=') && word.starts_with(char::is_uppercase);
    if runners.next().is_some() || trace.definitions.iter().any(|it| it.1.split(' ').any(assigns)) {
        return None;
    }
    call.command.wrappers.clear();
    effects::stop_watching(&mut call.command);
    let runner = tasks::as_written(&call)?;
    let is_installed = !["node", "bun", "deno"].contains(&call.command.program());
    let cmd = if is_installed { manager.exec(&runner) } else { runner.clone() };
    folder.harmless(&runner)?;
    Some((
        cmd,
        defined_in(&package.path(), "script", name, &trace) + "; only its test runner is run",
    ))
}

/// The compiler itself, where no script runs it, or where the script would check nothing.
fn compiler(folder: Folder, root: &Package, manager: &Manager, scripted: bool) -> Option<Check> {
    let path = folder.first_of(&["tsconfig.json"])?;
    // If it is broken, the compiler will say how.
    let tsconfig = folder.project.quietly(|project| project.jsonc(&path)).unwrap_or_default();
    let filled = |key| tsconfig.get(key).and_then(Value::as_array).is_some_and(|it| !it.is_empty());
    let only_references = filled("references") && !filled("files") && !filled("include");

    let script = TYPECHECK.iter().find_map(|name| root.script(name));
    let is_bare =
        |script: &str| script.split_whitespace().all(|it| ["tsc", "--noEmit"].contains(&it));
    let installed = root.depends_on("typescript") || folder.has("node_modules/.bin/tsc");
    let wanted = if scripted { only_references && script.is_some_and(is_bare) } else { installed };

    let (tsc, why) = match only_references {
        true => ("tsc --build", "has only references, which `tsc --noEmit` would not check"),
        false => ("tsc --noEmit", "exists and TypeScript is a dependency"),
    };
    if !wanted {
        return None;
    }
    let own = (!only_references).then(|| own_compiler_call(folder, manager)).flatten();
    let cmd = manager.exec(own.as_deref().unwrap_or(tsc));
    Some(folder.check("typecheck", cmd, format!("{path} {why}")))
}

/// The way in which another script has the compiler check types, which may need its flags.
fn own_compiler_call(folder: Folder, manager: &Manager) -> Option<String> {
    let traces = ["lint", "check", "test"]
        .into_iter()
        .filter_map(|name| scripts::trace(folder.project, folder.path, &manager.run(name)));
    let mut call = traces.flat_map(|trace| trace.calls).find(|call| {
        let only_checks = call.command.args().iter().any(|word| word == "--noEmit");
        call.folder == folder.path && call.command.words[0] == "tsc" && only_checks
    })?;
    call.command.wrappers.clear();
    tasks::as_written(&call).filter(|_| effects::harm(&call.command).is_none())
}

fn install(folder: Folder) -> Option<InstallAdvice> {
    let manager = Manager::of(folder);
    let declares = |path: &str| {
        let package = folder.project.package(path).unwrap_or_default();
        let lists = ["dependencies", "devDependencies"].map(|key| &package.manifest[key]);
        lists.iter().any(|list| list.as_object().is_some_and(|list| !list.is_empty()))
    };
    let is_installed =
        ["node_modules", ".pnp.cjs", ".pnp.js"].iter().any(|it| folder.nearest(it).is_some());
    let is_missing = !is_installed && (declares(folder.path) || declares(&manager.root));
    Some(InstallAdvice::new(&manager.root, &format!("{} install", manager.name), is_missing))
}
