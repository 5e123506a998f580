//! Which files depend on the changed ones, from the code graph that pi-mindplace writes.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

pub(crate) const FILE: &str = "graph-out/graph.json";
const MAX_FILES: usize = 5;
const MAX_DEPENDENTS: usize = 6;

#[derive(Deserialize)]
struct Graph {
    nodes: Vec<Node>,
    edges: Vec<Edge>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Node {
    id: Value,
    source_file: Option<String>,
}

/// The file of `source` depends on the file of `target`.
#[derive(Deserialize)]
struct Edge {
    source: Value,
    target: Value,
}

/// For some of the `changed` files, some of the unchanged ones that use them directly.
/// The graph is another tool's and only a help, so a broken one gives nothing.
pub(crate) fn dependents(json: &str, changed: &BTreeSet<PathBuf>) -> Vec<(String, Vec<String>)> {
    let Ok(graph) = serde_json::from_str::<Graph>(json.trim_start_matches('\u{feff}')) else {
        return Vec::new();
    };
    let files: HashMap<_, _> = graph
        .nodes
        .iter()
        .filter_map(|node| Some((&node.id, node.source_file.as_ref()?.trim_start_matches("./"))))
        .collect();
    let mut users: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for edge in &graph.edges {
        if let (Some(user), Some(used)) = (files.get(&edge.source), files.get(&edge.target))
            && changed.contains(Path::new(used))
            && !changed.contains(Path::new(user))
        {
            users.entry(used).or_default().insert(user);
        }
    }
    let some =
        |users: BTreeSet<&str>| users.into_iter().take(MAX_DEPENDENTS).map(Into::into).collect();
    users.into_iter().take(MAX_FILES).map(|(used, users)| (used.to_owned(), some(users))).collect()
}
