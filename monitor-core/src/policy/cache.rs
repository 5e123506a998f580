//! Annotations that an MCP adapter cached but did not pass on.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::Annotations;

/// The annotations in an `mcp-cache.json`, by each name that an adapter might give their tool.
#[derive(Clone, Debug, Default)]
pub struct McpCache {
    /// `None` where the name is ambiguous, or its tool declares nothing.
    by_name: HashMap<String, Option<Annotations>>,
}

impl McpCache {
    /// Reads `servers.<server>.tools[]`, and passes over whatever has another shape.
    pub fn from_json(json: &Value) -> Self {
        let mut by_name = HashMap::new();
        for (server, entry) in json["servers"].as_object().into_iter().flatten() {
            for tool in entry["tools"].as_array().into_iter().flatten() {
                let annotations = Annotations::from_json(&tool["annotations"]);
                for name in
                    tool["name"].as_str().map(|name| aliases(server, name)).unwrap_or_default()
                {
                    by_name
                        .entry(name)
                        .and_modify(|claimed| *claimed = None)
                        .or_insert(annotations);
                }
            }
        }
        Self { by_name }
    }

    pub(super) fn get(&self, tool: &str) -> Option<Annotations> {
        *self.by_name.get(tool)?
    }
}

fn aliases(server: &str, tool: &str) -> HashSet<String> {
    let short =
        server.strip_suffix("mcp").map_or(server, |rest| rest.trim_end_matches(['-', '_', '.']));
    let servers = [server, short].map(|name| [name.to_owned(), name.replace(['.', '-'], "_")]);
    let mut names = HashSet::new();
    for tool in [tool.to_owned(), tool.replace('.', "_")] {
        for server in servers.as_flattened().iter().filter(|server| !server.is_empty()) {
            for joint in ["_", "__"] {
                names.extend([
                    format!("{server}{joint}{tool}"),
                    format!("mcp__{server}{joint}{tool}"),
                ]);
            }
        }
        names.insert(tool);
    }
    names
}
