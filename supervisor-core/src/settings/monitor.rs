//! Where the monitor policy's files are.

use std::path::{Path, PathBuf};

use monitor_core::{McpCache, Policy, PolicyFileError, Refusal, Trust};

use super::Settings;

impl Settings {
    /// The name of a project's trust file for monitors.
    pub const PROJECT_TRUST_FILE: &str = "PI-MONITOR.md";

    /// The policy of the user's files and those of the project in `folder`, whose Allow rules count
    /// only if it `is_trusted`. Also gives the MCP cache's error, if that has to be left out.
    ///
    /// A trust file that cannot be used may deny any tool, so it refuses all.
    pub fn monitor_policy(
        &self,
        folder: &Path,
        is_trusted: bool,
    ) -> Result<(Policy, Option<PolicyFileError>), Refusal> {
        let read = |file: &Path| {
            Trust::read(file).map_err(|error| {
                Refusal::Host(format!(
                    "no monitor starts until the user mends a trust file: {error}"
                ))
            })
        };
        let mut policy = Policy::default();
        if let Some(file) = self.users_file("PI_MONITOR_TRUST_FILE", "pi-monitor.md") {
            policy.trust = read(&file)?;
        }
        let levels_to_root =
            folder.ancestors().position(|it| it.join(".git").exists()).unwrap_or(0);
        for level in folder.ancestors().take(levels_to_root + 1) {
            let trust = read(&level.join(Self::PROJECT_TRUST_FILE))?;
            policy.trust.merge(if is_trusted && level == folder {
                trust
            } else {
                trust.only_denials()
            });
        }
        let cache = self.users_file("PI_MONITOR_MCP_CACHE", "mcp-cache.json");
        let unread =
            cache.and_then(|file| McpCache::read(&file).map(|cache| policy.cache = cache).err());
        Ok((policy, unread))
    }

    fn users_file(&self, variable: &str, in_pi_home: &str) -> Option<PathBuf> {
        self.expanded(variable).or_else(|| Some(self.pi_home()?.join(in_pi_home)))
    }
}
