//! The tools that need nothing but a host's probes.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use host_core::ProbeError;
use host_core::args::Args;
use serde_json::Value;
use text_core::decode;
use watch_core::{Probe, Probing};

use crate::driver::MAX_OUTPUT_BYTES;
use crate::{
    ArgumentError, Grant, Host, Policy, Query, QueryError, Refusal, ToolResult, Tools, async_trait,
};

/// The name under which a monitor polls a port, a URL or a file. Its arguments are `port`, `url` or `file`.
pub const PROBE: &str = "probe";
const CHUNK_BYTES: usize = 1024 * 1024;

/// The tools [`PROBE`] and `read`, on a host. The arguments of `read` are `path` and, in lines,
/// `offset` and `limit`.
#[derive(Clone, Debug)]
pub struct Direct {
    host: Host,
    folder: PathBuf,
}

impl Direct {
    /// Takes relative paths from `folder`.
    pub fn new(host: &Host, folder: impl Into<PathBuf>) -> Self {
        Self { host: host.clone(), folder: folder.into() }
    }

    /// What the arguments of [`PROBE`] name.
    pub fn probe(args: &Value) -> Result<Probe, ArgumentError> {
        Probe::read(&Args::new(args, "args", &Probe::KINDS)?)?
            .ok_or_else(|| ArgumentError::new("args", "expected one of port, url and file"))
    }

    async fn look(&self, args: &Value) -> Result<ToolResult, QueryError> {
        let mut probe = Self::probe(args).map_err(|it| QueryError::Unavailable(it.to_string()))?;
        if let Probe::File(path) = &mut probe {
            *path = self.folder.join(&path);
        }
        let time_limit = Probing::new(probe.clone()).attempt_timeout;
        let sighting = probe.look(&self.host, true, time_limit).await;
        Ok(ToolResult {
            sighting: Some(sighting.map_err(QueryError::Unavailable)?),
            ..ToolResult::default()
        })
    }

    /// However large the file, only the lines that are asked for are held.
    async fn read(&self, args: &Value) -> Result<ToolResult, QueryError> {
        let name = args["path"].as_str().unwrap_or_default();
        let path = self.folder.join(name);
        let first = args["offset"].as_u64().unwrap_or(1).saturating_sub(1);
        let end = args["limit"].as_u64().map_or(u64::MAX, |limit| first.saturating_add(limit));

        let mut chunk = self.chunk(name, &path, 0).await?;
        let (mark, newline): (&[u8], &[u8]) = match chunk[..] {
            [0xff, 0xfe, ..] => (b"\xff\xfe", b"\n\0"),
            [0xfe, 0xff, ..] => (b"\xfe\xff", b"\0\n"),
            _ => (b"", b"\n"),
        };
        let mut wanted = if first > 0 { mark.to_vec() } else { Vec::new() };
        let (mut line, mut position) = (0, 0);
        loop {
            for unit in chunk.chunks(newline.len()) {
                if (first..end).contains(&line) {
                    wanted.extend_from_slice(unit);
                }
                line += u64::from(unit == newline);
            }
            if wanted.len() > MAX_OUTPUT_BYTES {
                return Err(QueryError::Truncated);
            }
            if line >= end || chunk.len() < CHUNK_BYTES {
                break;
            }
            position += chunk.len() as u64;
            chunk = self.chunk(name, &path, position).await?;
        }
        if line < first {
            return Err(QueryError::NotThere(format!("{name} has no line {} yet", first + 1)));
        }
        Ok(ToolResult::text(
            decode(&wanted).unwrap_or_else(|| String::from_utf8_lossy(&wanted).into()),
        ))
    }

    async fn chunk(&self, name: &str, path: &Path, from: u64) -> Result<Vec<u8>, QueryError> {
        match self.host.probes().read(path, from, CHUNK_BYTES).await {
            Ok(part) if part.size.is_some() => Ok(part.bytes),
            Ok(_) => Err(QueryError::Failed(format!("{name}: it is not a file"))),
            Err(ProbeError::Failed(error)) if error.kind() == ErrorKind::NotFound => {
                Err(QueryError::NotThere(format!("{name}: no such file")))
            }
            Err(ProbeError::Failed(error)) => Err(QueryError::Failed(format!("{name}: {error}"))),
            Err(refusal) => Err(QueryError::Unavailable(refusal.to_string())),
        }
    }
}

#[async_trait]
impl Tools for Direct {
    async fn admit(&self, tool: &str, args: &Value) -> Result<Grant, Refusal> {
        match tool {
            "read" if args["path"].as_str().is_none_or(str::is_empty) => {
                Err(Refusal::Host("args.path is required".into()))
            }
            "read" | PROBE => Policy::default().decide(tool, args, None),
            _ => Err(Refusal::NoSuchTool),
        }
    }

    async fn call(&self, query: Query<'_>) -> Result<ToolResult, QueryError> {
        if query.tool == PROBE { self.look(query.args).await } else { self.read(query.args).await }
    }
}
