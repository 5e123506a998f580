//! The packages of an npm, pnpm, Yarn or Bun workspace, and which depends on which.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::Value;

use super::{Files, join, read_text};
use crate::{ConfigError, Globs};

const MAX_PACKAGES: usize = 500;
/// How far below a `**` packages are looked for.
const MAX_DEPTH: usize = 4;
const DEPENDENCY_KEYS: [&str; 4] =
    ["dependencies", "devDependencies", "peerDependencies", "optionalDependencies"];

#[derive(Default)]
pub(super) struct Package {
    pub folder: String,
    pub manifest: Value,
}

impl Package {
    pub fn read(project: &dyn Files, folder: &str) -> Result<Option<Self>, ConfigError> {
        let path = join(folder, "package.json");
        let Some(text) = read_text(project, &path) else { return Ok(None) };
        let manifest = serde_json::from_str(&text).map_err(|it| ConfigError::invalid(&path, it))?;
        Ok(Some(Self { folder: folder.to_owned(), manifest }))
    }

    pub fn path(&self) -> String {
        join(&self.folder, "package.json")
    }

    pub fn name(&self) -> &str {
        self.manifest.get("name").and_then(Value::as_str).unwrap_or(&self.folder)
    }

    /// A script, unless it is blank or the placeholder that `npm init` writes.
    pub fn script(&self, name: &str) -> Option<&str> {
        let script = self.manifest.get("scripts")?.get(name)?.as_str()?.trim();
        (!script.is_empty() && !script.contains("no test specified")).then_some(script)
    }

    /// The other scripts that running `name` may run: its hooks, those that it mentions, and so on.
    pub fn scripts_behind(&self, name: &str) -> BTreeMap<String, &str> {
        let (mut found, mut queue) = (BTreeMap::new(), vec![name.to_owned()]);
        while let Some(next) = queue.pop() {
            let Some(body) = self.script(&next).filter(|_| !found.contains_key(&next)) else {
                continue;
            };
            let words = body.split([' ', ';', '&', '"', '\'']).map(str::to_owned);
            queue.extend(words.chain([format!("pre{next}"), format!("post{next}")]));
            found.insert(next, body);
        }
        found.remove(name);
        found
    }

    pub fn depends_on(&self, name: &str) -> bool {
        self.dependencies().any(|dependency| dependency == name)
    }

    fn dependencies(&self) -> impl Iterator<Item = &String> {
        let lists = DEPENDENCY_KEYS.iter().filter_map(|key| self.manifest.get(key)?.as_object());
        lists.flat_map(|list| list.keys())
    }
}

/// The members of the workspace, each after those that it depends on.
pub(super) fn members(project: &dyn Files, root: &Package) -> Result<Vec<Package>, ConfigError> {
    let patterns = patterns(project, root);
    let (excluded, included): (Vec<_>, Vec<_>) =
        patterns.iter().partition(|it| it.starts_with('!'));
    let excluded = Globs::new(excluded.iter().map(|pattern| &pattern[1..]))?;

    let mut folders = BTreeSet::new();
    for pattern in included {
        let segments: Vec<_> = pattern.split('/').filter(|it| !matches!(*it, "" | ".")).collect();
        expand(project, String::new(), &segments, 0, &mut folders)?;
    }
    let mut members = Vec::new();
    for folder in folders.iter().filter(|it| !it.is_empty() && !excluded.matches(Path::new(it))) {
        members.extend(Package::read(project, folder)?);
    }
    if members.len() > MAX_PACKAGES {
        let problem =
            format!("the workspace has over {MAX_PACKAGES} packages; configure its checks");
        return Err(ConfigError::invalid("package.json", problem));
    }
    let reach: Vec<_> = members.iter().map(|it| with_dependencies(it, &members).len()).collect();
    let mut ordered: Vec<_> = reach.into_iter().zip(members).collect();
    ordered.sort_by_key(|(reach, _)| *reach);
    Ok(ordered.into_iter().map(|(_, member)| member).collect())
}

/// The folders of `package` and of all the members that it depends on, directly or not.
pub(super) fn with_dependencies<'a>(
    package: &'a Package,
    members: &'a [Package],
) -> BTreeSet<&'a str> {
    let (mut folders, mut queue) = (BTreeSet::new(), vec![package]);
    while let Some(next) = queue.pop() {
        if folders.insert(next.folder.as_str()) {
            let names: BTreeSet<_> = next.dependencies().map(String::as_str).collect();
            queue.extend(members.iter().filter(|member| names.contains(member.name())));
        }
    }
    folders
}

fn patterns(project: &dyn Files, root: &Package) -> Vec<String> {
    if let Some(yaml) = read_text(project, "pnpm-workspace.yaml") {
        return pnpm_patterns(&yaml);
    }
    let declared = &root.manifest["workspaces"];
    let list = declared.as_array().or(declared["packages"].as_array());
    list.into_iter().flatten().filter_map(Value::as_str).map(str::to_owned).collect()
}

/// The `packages` list, as a block or in brackets.
fn pnpm_patterns(yaml: &str) -> Vec<String> {
    let mut lines = yaml.lines().map(|line| line.split(" #").next().unwrap_or(line));
    let Some(first) = lines.find_map(|line| line.strip_prefix("packages:")) else {
        return Vec::new();
    };
    let rest = lines.take_while(|line| !line.starts_with(char::is_alphanumeric));
    let items = [first].into_iter().chain(rest).flat_map(|line| {
        let line = line.trim();
        match line.strip_prefix("- ") {
            Some(item) => vec![item],
            None if line.starts_with('#') => Vec::new(),
            None => line.split(',').collect(),
        }
    });
    let bare = items.map(|item| item.trim_matches([' ', '[', ']', '"', '\'']));
    bare.filter(|item| !item.is_empty()).map(str::to_owned).collect()
}

fn expand(
    project: &dyn Files,
    folder: String,
    segments: &[&str],
    depth: usize,
    found: &mut BTreeSet<String>,
) -> Result<(), ConfigError> {
    let names = || {
        let names = project.list(&folder).into_iter();
        names.filter(|name| !name.starts_with('.') && name != "node_modules")
    };
    match segments {
        [] => _ = found.insert(folder),
        ["..", ..] => {}
        ["**", rest @ ..] => {
            for name in names().filter(|_| depth < MAX_DEPTH) {
                expand(project, join(&folder, &name), segments, depth + 1, found)?;
            }
            expand(project, folder, rest, depth, found)?;
        }
        [pattern, rest @ ..] if pattern.contains(['*', '?', '{']) => {
            let glob = Globs::new([*pattern])?;
            for name in names().filter(|name| glob.matches(Path::new(name))) {
                expand(project, join(&folder, &name), rest, depth, found)?;
            }
        }
        [name, rest @ ..] => expand(project, join(&folder, name), rest, depth, found)?,
    }
    Ok(())
}
