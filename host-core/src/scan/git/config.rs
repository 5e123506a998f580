//! What git's configuration says about ignoring files.

use std::path::{Path, PathBuf};

use gix_config::file::{Metadata, includes, init};
use gix_config::{File, Source, path::interpolate};
use gix_ignore::glob::pattern::Case;

use super::repository::Repository;
use crate::scan::error::{ScanError, if_possible};
use crate::scan::open::read_whole;

const MAX_CONFIG_BYTES: u64 = 16 << 20;
const SYSTEM_FILE: &str = "/etc/gitconfig";

pub(in crate::scan) struct Settings {
    pub case: Case,
    pub global_ignore_file: Option<PathBuf>,
}

impl Repository {
    /// Reads the same files and variables as git, so that the two agree on what is ignored.
    pub fn settings(&self) -> Result<Settings, ScanError> {
        let home = std::env::home_dir();
        let paths = interpolate::Context { home_dir: home.as_deref(), ..Default::default() };
        let branch = self.branch();
        let conditions = includes::conditional::Context {
            git_dir: Some(&self.own),
            branch_name: branch.as_deref().and_then(|name| name.try_into().ok()),
        };
        let options = init::Options {
            includes: includes::Options::follow(paths, conditions),
            ..Default::default()
        };

        let mut config = File::default();
        for (source, path) in self.config_files() {
            if source == Source::Worktree && !is_on(&config, "extensions.worktreeConfig") {
                continue;
            }
            // Git, too, passes over a file that it may not read.
            let Some(mut bytes) = if_possible(read_whole(&path, MAX_CONFIG_BYTES))? else {
                continue;
            };
            File::from_bytes_owned(&mut bytes, Metadata::from(source).at(&path), options)
                .and_then(|file| config.append(file).map(drop))
                .map_err(|error| ScanError::rules(&path, error))?;
        }
        if let Ok(Some(overrides)) = File::from_env(options) {
            config.append(overrides).map_err(|error| ScanError::rules(&self.common, error))?;
        }

        let global_ignore_file = match config.path("core.excludesFile") {
            Some(path) => path.interpolate(paths).ok().map(|path| self.top.join(path)),
            None => config_home(home.as_deref()).map(|folder| folder.join("git/ignore")),
        };
        let case = if is_on(&config, "core.ignoreCase") { Case::Fold } else { Case::Sensitive };
        Ok(Settings { case, global_ignore_file })
    }

    /// In rising order of precedence.
    fn config_files(&self) -> impl Iterator<Item = (Source, PathBuf)> {
        let shared = [Source::System, Source::Git, Source::User].into_iter().filter_map(|source| {
            // Without this, the library would start git to ask for the system's file.
            let mut variable = |name: &str| {
                let system_file = (name == "GIT_CONFIG_SYSTEM").then(|| SYSTEM_FILE.into());
                std::env::var_os(name).filter(|value| !value.is_empty()).or(system_file)
            };
            Some((source, source.storage_location(&mut variable)?))
        });
        shared.chain([
            (Source::Local, self.common.join("config")),
            (Source::Worktree, self.own.join("config.worktree")),
        ])
    }

    /// The length of an object's id.
    pub(super) fn hash_bytes(&self) -> Result<usize, ScanError> {
        let bytes = if_possible(read_whole(&self.common.join("config"), MAX_CONFIG_BYTES))?;
        let format = bytes.and_then(|bytes| {
            let config = File::from_bytes_no_includes(&bytes, Metadata::api(), Default::default());
            config.ok()?.string("extensions.objectFormat")
        });
        Ok(if format.is_some_and(|format| format == "sha256") { 32 } else { 20 })
    }
}

fn is_on(config: &File, key: &str) -> bool {
    matches!(config.boolean(key), Ok(Some(true)))
}

fn config_home(home: Option<&Path>) -> Option<PathBuf> {
    let chosen = std::env::var_os("XDG_CONFIG_HOME").filter(|folder| !folder.is_empty());
    chosen.map(PathBuf::from).or_else(|| home.map(|home| home.join(".config")))
}
