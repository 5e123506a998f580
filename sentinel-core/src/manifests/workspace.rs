//! The members of a workspace, matched as npm and pnpm match them.

use std::collections::{BTreeSet, HashSet};
use std::rc::Rc;

use globset::{GlobBuilder, GlobMatcher};

use super::paths::join;
use super::{Manifests, Package, is_hidden_or_installed, strings};

const MAX_PATTERN_BYTES: usize = 1024;
const MAX_ALTERNATIVES: usize = 1024;
const MAX_VISITS: usize = 200_000;

impl Manifests<'_> {
    /// The packages of the npm, pnpm, Yarn or Bun workspace whose root is `root`.
    pub fn members(&self, root: &str) -> Rc<[Rc<Package>]> {
        self.members.get(root, || {
            let folders = matching_folders(self, root, &self.workspace_patterns(root));
            folders.iter().filter_map(|folder| self.package(folder)).collect()
        })
    }

    fn workspace_patterns(&self, root: &str) -> Vec<String> {
        let owned = |list| strings(list).into_iter().map(str::to_owned).collect::<Vec<_>>();
        let pnpm = self.yaml(&join(root, "pnpm-workspace.yaml")).unwrap_or_default();
        if pnpm["packages"].is_array() {
            return owned(&pnpm["packages"]);
        }
        let package = self.package(root).unwrap_or_default();
        let declared = &package.manifest["workspaces"];
        let patterns = owned(declared.get("packages").unwrap_or(declared));

        // To npm, a later pattern takes back an exclusion that covers it.
        let is_taken_back = |at: usize, pattern: &str| {
            let excluded = pattern.strip_prefix('!').and_then(|it| glob(&tidy(it)));
            let mut later = patterns[at + 1..].iter().filter(|it| !it.starts_with('!'));
            excluded.is_some_and(|excluded| later.any(|it| excluded.is_match(tidy(it))))
        };
        let standing = patterns.iter().enumerate().filter(|(at, it)| !is_taken_back(*at, it));
        standing.map(|(_, pattern)| pattern.clone()).collect()
    }
}

/// The folders below `root` that `patterns` name. One that starts with `!` leaves folders out.
pub(crate) fn matching_folders(
    project: &Manifests,
    root: &str,
    patterns: &[String],
) -> BTreeSet<String> {
    let mut walk = Walk { project, root, visits: 0, found: BTreeSet::new() };
    let mut exclusions = Vec::new();
    for pattern in patterns.iter().filter(|pattern| pattern.len() <= MAX_PATTERN_BYTES) {
        let excluded = pattern.strip_prefix('!');
        for pattern in alternatives(excluded.unwrap_or(pattern)).iter().map(|it| tidy(it)) {
            if excluded.is_some() {
                // Matching a file in the folder lets `old/**` cover `old` itself.
                exclusions.extend(glob(&join(&pattern, "manifest")));
            } else {
                walk.follow(&pattern);
            }
        }
    }
    let is_excluded = |it: &str| exclusions.iter().any(|glob| glob.is_match(join(it, "manifest")));
    let members = walk.found.iter().filter(|folder| !folder.is_empty() && !is_excluded(folder));
    members.map(|folder| join(root, folder)).collect()
}

struct Walk<'a> {
    project: &'a Manifests<'a>,
    root: &'a str,
    visits: usize,
    found: BTreeSet<String>,
}

impl Walk<'_> {
    fn follow(&mut self, pattern: &str) {
        let segments: Vec<_> = pattern.split('/').collect();
        let is_wild = |segment: &&str| segment.contains(['*', '?', '[']);
        let globs: Vec<_> =
            segments.iter().map(|it| Some(*it).filter(is_wild).and_then(glob)).collect();
        let mut seen = HashSet::new();
        let mut queue = vec![(String::new(), 0)];
        while let Some((folder, at)) = queue.pop() {
            self.visits += 1;
            if self.visits > MAX_VISITS {
                let problem = "the workspace has too many folders to search them all";
                return self.project.note_broken(&join(self.root, "package.json"), problem);
            }
            let Some(&segment) = segments.get(at) else {
                self.found.insert(folder);
                continue;
            };
            if segment == ".." || !seen.insert((folder.clone(), at)) {
                continue;
            }
            let path = join(self.root, &folder);
            let path = path.trim_end_matches('/');
            if segment == "**" {
                let below = self.project.subfolders(path);
                queue.extend(below.iter().map(|name| (join(&folder, name), at)));
                queue.push((folder, at + 1));
            } else if let Some(glob) = &globs[at] {
                let is_open =
                    |name: &str| !is_hidden_or_installed(name) || segment.starts_with('.');
                let names = self.project.list(path);
                let names = names.iter().filter(|name| is_open(name) && glob.is_match(name));
                queue.extend(names.map(|name| (join(&folder, name), at + 1)));
            } else {
                queue.push((join(&folder, segment), at + 1));
            }
        }
    }
}

fn glob(pattern: &str) -> Option<GlobMatcher> {
    if pattern.len() > MAX_PATTERN_BYTES {
        return None;
    }
    Some(GlobBuilder::new(pattern).literal_separator(true).build().ok()?.compile_matcher())
}

/// Without `./`, and without slashes at its ends.
fn tidy(pattern: &str) -> String {
    let names = pattern.split(['/', '\\']).filter(|name| !matches!(*name, "" | "."));
    names.collect::<Vec<_>>().join("/")
}

/// The patterns that `{a,b}` and `@(a|b)` stand for.
fn alternatives(pattern: &str) -> BTreeSet<String> {
    let mut plain = BTreeSet::new();
    let mut queue = vec![pattern.to_owned()];
    for _ in 0..MAX_ALTERNATIVES {
        let Some(pattern) = queue.pop() else { break };
        let innermost = |(open, separator, close): (&str, char, char)| {
            let (before, rest) = pattern.rsplit_once(open)?;
            let (choices, after) = rest.split_once(close)?;
            Some(
                choices.split(separator).map(|it| [before, it, after].concat()).collect::<Vec<_>>(),
            )
        };
        match [("{", ',', '}'), ("@(", '|', ')'), ("+(", '|', ')')].into_iter().find_map(innermost)
        {
            Some(choices) => queue.extend(choices),
            None => _ = plain.insert(pattern),
        }
    }
    plain
}
