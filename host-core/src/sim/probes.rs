//! The simulated world's ports and files.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use async_trait::async_trait;

use super::Sim;
use crate::{FilePart, ProbeError, Probes};

#[derive(Default)]
pub(super) struct Things {
    ports: BTreeSet<u16>,
    files: BTreeMap<PathBuf, Vec<u8>>,
}

impl Sim {
    /// Opens `port`, on every host.
    pub fn listen(&self, port: u16) {
        self.world().things.ports.insert(port);
    }

    /// Makes or replaces a file.
    pub fn write(&self, path: impl Into<PathBuf>, content: impl Into<Vec<u8>>) {
        self.world().things.files.insert(path.into(), content.into());
    }
}

#[async_trait]
impl Probes for Sim {
    async fn connect(&self, _: &str, port: u16) -> Result<(), ProbeError> {
        let is_open = self.world().things.ports.contains(&port);
        is_open.then_some(()).ok_or_else(|| io::Error::from(ErrorKind::ConnectionRefused).into())
    }

    async fn read(&self, path: &Path, from: u64, max_bytes: usize) -> Result<FilePart, ProbeError> {
        let world = self.world();
        let file = world.things.files.get(path).ok_or(io::Error::from(ErrorKind::NotFound))?;
        let rest = file.get(from as usize..).unwrap_or_default();
        Ok(FilePart::new(Some(file.len() as u64), rest[..rest.len().min(max_bytes)].to_vec()))
    }
}
