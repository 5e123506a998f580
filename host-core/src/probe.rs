use std::io;
use std::path::Path;

use async_trait::async_trait;

use crate::{Http, HttpError, Request, Response};

/// Looks at ports, files and URLs from where a host's commands run. The caller sets the time limit
/// by dropping the future.
#[async_trait]
pub trait Probes: Http {
    /// Opens a TCP connection, and closes it.
    async fn connect(&self, host: &str, port: u16) -> Result<(), ProbeError>;

    /// At most `max_bytes` of the file at `path`, from byte `from` on. What is no regular file,
    /// such as a folder or a pipe, must not be opened.
    async fn read(&self, path: &Path, from: u64, max_bytes: usize) -> Result<FilePart, ProbeError>;
}

/// Some of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FilePart {
    /// The size of all of it; `None` if it is no regular file.
    pub size: Option<u64>,
    /// What was asked for. It is shorter only at the end of the file.
    pub bytes: Vec<u8>,
}

impl FilePart {
    /// These `bytes` of a file of `size`.
    pub fn new(size: Option<u64>, bytes: Vec<u8>) -> Self {
        Self { size, bytes }
    }
}

/// Why a probe saw nothing.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ProbeError {
    /// It was tried, and may work another time.
    #[error(transparent)]
    Failed(#[from] io::Error),
    /// The host does not allow it, for this reason.
    #[error("{0}")]
    Refused(String),
}

/// Those of a host that was given none.
pub(crate) struct NoProbes;

const UNSUPPORTED: &str = "this host has no probes; poll a command instead";

#[async_trait]
impl Http for NoProbes {
    async fn send(&self, _: Request) -> Result<Response, HttpError> {
        Err(HttpError::Refused(UNSUPPORTED.into()))
    }
}

#[async_trait]
impl Probes for NoProbes {
    async fn connect(&self, _: &str, _: u16) -> Result<(), ProbeError> {
        Err(ProbeError::Refused(UNSUPPORTED.into()))
    }

    async fn read(&self, _: &Path, _: u64, _: usize) -> Result<FilePart, ProbeError> {
        Err(ProbeError::Refused(UNSUPPORTED.into()))
    }
}
