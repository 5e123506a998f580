//! One look at a probe's target, on a host.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::Duration;

use host_core::{HttpError, ProbeError, Probes, Request, Response};
use text_core::phrase::span;
use url::Url;

use super::{Probe, Sighting};
use crate::Host;
use crate::driver::MAX_POLL_BYTES;

const MAX_REDIRECTS: usize = 10;

impl Probe {
    /// Looks once, and reads the body or the file only `with_content`. What is not there yet is a
    /// [`Sighting`] too; the error is the host's reason for not looking at all.
    pub async fn look(
        &self,
        host: &Host,
        with_content: bool,
        time_limit: Duration,
    ) -> Result<Sighting, String> {
        let probes = host.probes();
        let keep = if with_content { MAX_POLL_BYTES } else { 0 };
        let looking = async {
            match self {
                Self::Port(name, port) => match probes.connect(name, *port).await {
                    Ok(()) => Ok(Sighting::open()),
                    Err(ProbeError::Failed(error)) => Ok(Sighting::absent(cause(&error))),
                    Err(refusal) => Err(refusal.to_string()),
                },
                Self::Url(url) => match get(probes, url, keep).await {
                    Ok(response) => Ok(Sighting::reply(response, keep)),
                    Err(HttpError::Refused(reason)) => Err(reason),
                    Err(HttpError::Transport(error)) => Ok(Sighting::absent(plain(&error))),
                    Err(error) => Ok(Sighting::unknown(error.to_string())),
                },
                Self::File(path) => match file(probes, path, keep).await {
                    Ok(sighting) => Ok(sighting),
                    Err(ProbeError::Failed(error)) if is_missing(&error) => {
                        Ok(Sighting::absent("no such file".into()))
                    }
                    Err(ProbeError::Failed(error)) => Ok(Sighting::unknown(cause(&error))),
                    Err(refusal) => Err(refusal.to_string()),
                },
            }
        };
        let late = || Ok(Sighting::late(format!("no answer in {}", span(time_limit))));
        host.until(host.now() + time_limit, looking).await.unwrap_or_else(late)
    }
}

/// Follows redirects within the same origin, which is all that was asked for and allowed.
async fn get(probes: &dyn Probes, url: &str, keep: usize) -> Result<Response, HttpError> {
    let mut url = Url::parse(url).map_err(|error| HttpError::Refused(error.to_string()))?;
    for _ in 0..=MAX_REDIRECTS {
        // One byte more shows that the body was cut.
        let request = Request::get(url.as_str(), if keep == 0 { 0 } else { keep + 1 });
        let response = probes.send(request.header("User-Agent", "deckwatch")).await?;
        let is_redirect = matches!(response.status, 301 | 302 | 303 | 307 | 308);
        let location = response.header_value("location").filter(|_| is_redirect);
        match location.and_then(|location| url.join(location).ok()) {
            Some(next) if next.origin() == url.origin() => url = next,
            _ => return Ok(response),
        }
    }
    Err(HttpError::Transport(format!("over {MAX_REDIRECTS} redirects")))
}

/// Of a large file, such as a log, the end is read.
async fn file(probes: &dyn Probes, path: &Path, keep: usize) -> Result<Sighting, ProbeError> {
    let size = probes.read(path, 0, 0).await?.size;
    let Some(size) = size.filter(|_| keep > 0) else {
        return Ok(Sighting::file(size, None, false));
    };
    let from = size.saturating_sub(keep as u64);
    let mut part = probes.read(path, from, keep).await?;
    if from > 0 {
        // Half a line could be half a secret, which nothing would recognise.
        let first_line = memchr::memchr(b'\n', &part.bytes).map_or(part.bytes.len(), |end| end + 1);
        part.bytes.drain(..first_line);
    }
    let is_partial = from > 0 || part.size > Some(keep as u64);
    Ok(Sighting::file(part.size, Some(&part.bytes), is_partial))
}

fn is_missing(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

fn cause(error: &io::Error) -> String {
    plain(&error.to_string())
}

/// `connection refused` for `Connection refused (os error 111)`.
fn plain(error: &str) -> String {
    match error.split_once(" (os error") {
        Some((words, _)) => words.to_lowercase(),
        None => error.to_owned(),
    }
}
