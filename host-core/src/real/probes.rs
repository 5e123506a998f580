use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::Path;

use async_trait::async_trait;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::net::{TcpStream, lookup_host};

use crate::{FilePart, Http, HttpError, ProbeError, Probes, Request, Response};

/// This machine's ports and files and, with the feature `reqwest`, URLs.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct LocalProbes {
    #[cfg(feature = "reqwest")]
    http: super::HttpClient,
}

impl LocalProbes {
    /// Probes with no connection yet.
    pub fn new() -> Self {
        Self::default()
    }
}

#[async_trait]
impl Http for LocalProbes {
    #[cfg(feature = "reqwest")]
    async fn send(&self, request: Request) -> Result<Response, HttpError> {
        self.http.send(request).await
    }

    #[cfg(not(feature = "reqwest"))]
    async fn send(&self, _: Request) -> Result<Response, HttpError> {
        Err(HttpError::Refused("a probe of a URL needs the cargo feature `reqwest`".into()))
    }
}

#[async_trait]
impl Probes for LocalProbes {
    async fn connect(&self, host: &str, port: u16) -> Result<(), ProbeError> {
        // A server may listen on either, whatever the hosts file says.
        let addresses: Vec<SocketAddr> = match host {
            "localhost" => {
                vec![(Ipv4Addr::LOCALHOST, port).into(), (Ipv6Addr::LOCALHOST, port).into()]
            }
            _ => lookup_host((host, port)).await?.collect(),
        };
        // All at once, so that one which never answers hides no other.
        let mut attempts: FuturesUnordered<_> = addresses.into_iter().map(connect).collect();
        let mut cause = io::Error::other("the name has no address");
        while let Some(attempt) = attempts.next().await {
            match attempt {
                Ok(()) => return Ok(()),
                // A refusal says more than the lack of IPv6 does.
                Err(_) if cause.kind() == io::ErrorKind::ConnectionRefused => {}
                Err(error) => cause = error,
            }
        }
        Err(cause.into())
    }

    async fn read(&self, path: &Path, from: u64, max_bytes: usize) -> Result<FilePart, ProbeError> {
        let path = path.to_owned();
        let reading = tokio::task::spawn_blocking(move || read(&path, from, max_bytes));
        Ok(reading.await.map_err(io::Error::other)??)
    }
}

async fn connect(address: SocketAddr) -> io::Result<()> {
    let stream = TcpStream::connect(address).await?;
    // Sooner or later the kernel picks the awaited port for our own end, which then answers itself.
    if stream.local_addr()? == address {
        stream.set_zero_linger()?;
        return Err(io::ErrorKind::ConnectionRefused.into());
    }
    Ok(())
}

fn read(path: &Path, from: u64, max_bytes: usize) -> io::Result<FilePart> {
    let about = fs::metadata(path)?;
    let mut bytes = Vec::new();
    if about.is_file() && max_bytes > 0 {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(from))?;
        file.take(max_bytes as u64).read_to_end(&mut bytes)?;
    }
    Ok(FilePart::new(about.is_file().then_some(about.len()), bytes))
}
