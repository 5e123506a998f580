//! Where the monitor policy's files are.

use std::path::{Path, PathBuf};

use monitor_core::{McpCache, Policy, PolicyFileError, Trust};

use crate::environment::{pi_home, variable};

pub(super) const PROJECT_TRUST_FILE: &str = "PI-MONITOR.md";

/// The policy of the user's files and, if the user trusts it, those of `project`; and the files
/// that could not be read.
pub fn policy_from_env(project: Option<&Path>) -> (Policy, Vec<PolicyFileError>) {
    let (mut policy, mut unread) = (Policy::default(), Vec::new());
    let user = path("PI_MONITOR_TRUST_FILE", "pi-monitor.md");
    for file in user.into_iter().chain(project.map(|root| root.join(PROJECT_TRUST_FILE))) {
        match Trust::read(&file) {
            Ok(trust) => policy.trust.merge(trust),
            Err(error) => unread.push(error),
        }
    }
    match path("PI_MONITOR_MCP_CACHE", "mcp-cache.json")
        .map(|file| McpCache::read(&file))
        .transpose()
    {
        Ok(cache) => policy.cache = cache.unwrap_or_default(),
        Err(error) => unread.push(error),
    }
    (policy, unread)
}

fn path(name: &str, in_pi_home: &str) -> Option<PathBuf> {
    let Some(path) = variable(name) else { return Some(pi_home()?.join(in_pi_home)) };
    let in_home = path.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    Some(in_home.unwrap_or_else(|| path.into()))
}
