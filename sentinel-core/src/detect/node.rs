//! Node projects: scripts, the TypeScript compiler, and the packages of a workspace.

use serde_json::Value;

use super::packages::{self, Package};
use super::{Checks, Files, TEST_TIMEOUT, found, read_text};
use crate::{Check, ConfigError};

const TYPECHECK_SCRIPTS: [&str; 4] = ["typecheck", "type-check", "check-types", "tsc"];
const TYPED: &str = "**/*.{ts,tsx,mts,cts,vue,svelte,astro}";
/// Anything that a compiler or a linter may read.
const SOURCE: &str = "**/*.{ts,tsx,mts,cts,vue,svelte,astro,js,jsx,mjs,cjs,json}";
/// Files at the root of a workspace that any package may depend on.
const SHARED: &str = "*.{json,yaml,lock,js,mjs,cjs,ts,mts}";
const LOCKFILES: [(&str, &str); 5] = [
    ("pnpm-lock.yaml", "pnpm"),
    ("yarn.lock", "yarn"),
    ("bun.lockb", "bun"),
    ("bun.lock", "bun"),
    ("package-lock.json", "npm"),
];

pub(super) fn detect(project: &dyn Files, checks: &mut Checks) -> Result<(), ConfigError> {
    let root = Package::read(project, "")?.unwrap_or_default();
    let manager = Manager::of(project, &root);
    let members = packages::members(project, &root)?;

    // A script at the root speaks for the whole workspace.
    let scripts = |names: &[&str], pattern: Option<&str>| -> Vec<Check> {
        if let Some(check) = manager.script(&root, names) {
            return vec![check.on(pattern)];
        }
        let of_member = |member: &Package| {
            let check = manager.script(member, names)?;
            let folders = packages::with_dependencies(member, &members);
            let own = folders.iter().map(|it| format!("{it}/{}", pattern.unwrap_or("**")));
            let name = format!("{}:{}", check.name, member.name());
            let check = Check { name, cwd: Some(member.folder.clone().into()), ..check };
            Some(check.on(own.chain([SHARED.to_owned()])))
        };
        members.iter().filter_map(of_member).collect()
    };
    let typechecks = |pattern| {
        let scripts = scripts(&TYPECHECK_SCRIPTS, Some(pattern));
        match compiler(project, &root, &manager, !scripts.is_empty()) {
            Some(compiler) => vec![compiler.on([pattern])],
            None => scripts,
        }
    };
    checks.after_edit.extend(typechecks(TYPED));
    checks.before_done.extend(typechecks(SOURCE));
    checks.before_done.extend(scripts(&["lint"], Some(SOURCE)).into_iter().map(Check::warning));
    checks
        .before_done
        .extend(scripts(&["test"], None).into_iter().map(|it| it.within(TEST_TIMEOUT)));
    Ok(())
}

/// The compiler itself, where no script runs it, or where the script would check nothing.
fn compiler(
    project: &dyn Files,
    root: &Package,
    manager: &Manager,
    scripted: bool,
) -> Option<Check> {
    let tsconfig = read_text(project, "tsconfig.json")?;
    // If it is broken, the compiler will say how.
    let tsconfig: Value =
        jsonc_parser::parse_to_serde_value(&tsconfig, &Default::default()).unwrap_or_default();
    let filled = |key| tsconfig.get(key).and_then(Value::as_array).is_some_and(|it| !it.is_empty());
    let only_references = filled("references") && !filled("files") && !filled("include");

    let script = TYPECHECK_SCRIPTS.iter().find_map(|name| root.script(name));
    let is_bare =
        |script: &str| script.split_whitespace().all(|it| ["tsc", "--noEmit"].contains(&it));
    let installed = root.depends_on("typescript") || project.exists("node_modules/.bin/tsc");
    let wanted = if scripted { only_references && script.is_some_and(is_bare) } else { installed };

    let tsc = if manager.name == "yarn" { "yarn tsc" } else { "npx --no-install tsc" };
    let (flag, why) = match only_references {
        true => {
            ("--build", "tsconfig.json has only references, which `tsc --noEmit` would not check")
        }
        false => ("--noEmit", "tsconfig.json exists and TypeScript is a dependency"),
    };
    wanted.then(|| found("typecheck", &format!("{tsc} {flag}"), why))
}

struct Manager {
    name: &'static str,
    /// What names it, if anything does.
    source: Option<&'static str>,
}

impl Manager {
    fn of(project: &dyn Files, root: &Package) -> Self {
        let declared = root.manifest.get("packageManager").and_then(Value::as_str).unwrap_or("");
        let locked = LOCKFILES.into_iter().find(|(file, _)| project.exists(file));
        let named = LOCKFILES.into_iter().find(|(_, name)| declared.starts_with(name));
        let (source, name) = match (locked, named) {
            (Some((file, name)), _) => (Some(file), name),
            (_, Some((_, name))) => (Some("packageManager"), name),
            _ => (None, "npm"),
        };
        Self { name, source }
    }

    /// Runs the first of `names` that `package` has, under the name of the first.
    fn script(&self, package: &Package, names: &[&str]) -> Option<Check> {
        let (name, body) = names.iter().find_map(|name| Some((*name, package.script(name)?)))?;
        let cmd = match (self.name, name) {
            ("npm", "test") => "npm test".to_owned(),
            ("npm" | "bun", _) => format!("{} run {name}", self.name),
            _ => format!("{} {name}", self.name),
        };
        let mut why = format!("{} has the script {name}: `{body}`", package.path());
        for (name, body) in package.scripts_behind(name) {
            why += &format!(", with {name}: `{body}`");
        }
        if let Some(source) = self.source {
            why += &format!("; {source} selects {}", self.name);
        }
        Some(found(names.first()?, &cmd, &why))
    }
}
