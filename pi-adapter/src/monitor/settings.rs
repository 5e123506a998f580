//! Where the monitor policy's files are.

use std::path::{Path, PathBuf};

use monitor_core::{McpCache, Policy, PolicyFileError, Trust};

use crate::environment::{pi_home, variable};

pub(super) const PROJECT_TRUST_FILE: &str = "PI-MONITOR.md";

/// A trust file that cannot be used. It may deny any tool, so none is polled.
#[derive(Debug, thiserror::Error)]
#[error("no monitor starts until the user mends a trust file: {0}")]
pub struct BrokenTrust(#[from] PolicyFileError);

/// The policy of the user's files and those of the project in `folder`, whose Allow rules count
/// only if it `is_trusted`. Also gives the MCP cache's error, if that has to be left out.
pub fn policy_from_env(
    folder: &Path,
    is_trusted: bool,
) -> Result<(Policy, Option<PolicyFileError>), BrokenTrust> {
    let mut policy = Policy::default();
    if let Some(file) = path("PI_MONITOR_TRUST_FILE", "pi-monitor.md") {
        policy.trust = Trust::read(&file)?;
    }
    let levels_to_root = folder.ancestors().position(|it| it.join(".git").exists()).unwrap_or(0);
    for level in folder.ancestors().take(levels_to_root + 1) {
        let trust = Trust::read(&level.join(PROJECT_TRUST_FILE))?;
        policy.trust.merge(if is_trusted && level == folder {
            trust
        } else {
            trust.only_denials()
        });
    }
    let Some(file) = path("PI_MONITOR_MCP_CACHE", "mcp-cache.json") else {
        return Ok((policy, None));
    };
    let unread = McpCache::read(&file).map(|cache| policy.cache = cache).err();
    Ok((policy, unread))
}

fn path(name: &str, in_pi_home: &str) -> Option<PathBuf> {
    let Some(path) = variable(name) else { return Some(pi_home()?.join(in_pi_home)) };
    let in_home = path.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    Some(in_home.unwrap_or_else(|| path.into()))
}
