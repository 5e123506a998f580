//! The project's configuration, and the user's consent to its very text, which the agent can edit.

use std::io;
use std::path::PathBuf;

use sentinel_core::{Config, ConfigError, Files, Project};
use serde::{Deserialize, Serialize};

use super::file::open_private;
use crate::digest::digest;

const APPROVALS: &str = "approved";

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) enum ConfigFile {
    #[default]
    Absent,
    Approved {
        name: String,
        text: String,
    },
    Unapproved {
        name: String,
    },
}

impl ConfigFile {
    pub fn of(project: &Project) -> Self {
        let Some(name) = Config::file_in(project) else { return Self::Absent };
        match project.read(name).filter(|text| approval(project, text).exists()) {
            Some(text) => Self::Approved { name: name.to_owned(), text },
            None => Self::Unapproved { name: name.to_owned() },
        }
    }

    pub fn load(&self) -> Result<Config, ConfigError> {
        match self {
            Self::Absent => Ok(Config::default()),
            Self::Approved { name, .. } | Self::Unapproved { name } if !name.ends_with(".toml") => {
                Err(ConfigError::NeedsNode(name.clone()))
            }
            Self::Approved { text, .. } => Config::from_toml(text),
            Self::Unapproved { name } => Err(ConfigError::Unapproved(name.clone())),
        }
    }
}

/// The name of the project's configuration file, if the user has yet to approve it as it is now.
pub fn unapproved_config(project: &Project) -> Option<String> {
    match ConfigFile::of(project) {
        ConfigFile::Unapproved { name } => Some(name),
        _ => None,
    }
}

/// Records that the user agrees to the configuration as it is now.
pub(super) fn approve(project: &Project) -> io::Result<()> {
    let text = Config::file_in(project).and_then(|name| project.read(name));
    text.map_or(Ok(()), |text| open_private(&approval(project, &text)).map(drop))
}

fn approval(project: &Project, text: &str) -> PathBuf {
    project.state_folder().join(APPROVALS).join(digest(text))
}
