use std::error::Error;
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use rustls_platform_verifier::BuilderVerifierExt;

use crate::{Http, HttpError, Request, Response, is_loopback};

const MAX_REPLY_BYTES: usize = 1024 * 1024;

/// HTTP and HTTPS on reqwest, with the system's certificates. It follows no redirect, reads at
/// most 1 MiB, and sends only https through a proxy, and never a request to loopback.
#[derive(Debug, Default)]
pub struct HttpClient {
    // Made on first use, since loading the certificates takes time.
    secure: OnceLock<Result<reqwest::Client, HttpError>>,
    secure_on_loopback: OnceLock<Result<reqwest::Client, HttpError>>,
    plain: OnceLock<Result<reqwest::Client, HttpError>>,
}

impl HttpClient {
    /// A client with no connection yet.
    pub fn new() -> Self {
        Self::default()
    }
}

#[allow(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but builds in a fraction of AWS-LC's time"
)]
fn client(secure: bool, is_direct: bool) -> Result<reqwest::Client, HttpError> {
    // Passing the provider leaves the process-wide default to the application.
    let tls = rustls::ClientConfig::builder_with_provider(Arc::new(
        rustls::crypto::ring::default_provider(),
    ))
    .with_safe_default_protocol_versions()
    .map_err(transport)?;
    let builder = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    let builder = if is_direct { builder.no_proxy() } else { builder };
    let tls = if secure {
        tls.with_platform_verifier().map_err(transport)?
    } else {
        tls.with_root_certificates(rustls::RootCertStore::empty())
    };
    builder.tls_backend_preconfigured(tls.with_no_client_auth()).build().map_err(transport)
}

/// The innermost cause says what happened; the outer ones only repeat the address.
fn transport(error: impl Error) -> HttpError {
    let mut cause: &dyn Error = &error;
    while let Some(inner) = cause.source() {
        cause = inner;
    }
    HttpError::Transport(cause.to_string())
}

#[async_trait]
impl Http for HttpClient {
    async fn send(&self, request: Request) -> Result<Response, HttpError> {
        let url = reqwest::Url::parse(&request.url).map_err(transport)?;
        let secure = url.scheme() == "https";
        let is_direct = !secure || url.host_str().is_some_and(is_loopback);
        let slot = match (secure, is_direct) {
            (false, _) => &self.plain,
            (true, true) => &self.secure_on_loopback,
            (true, false) => &self.secure,
        };
        let client = slot.get_or_init(|| client(secure, is_direct)).clone()?;
        let mut outgoing =
            client.request(request.method.parse().map_err(transport)?, url).body(request.body);
        for (name, value) in request.headers {
            outgoing = outgoing.header(name, value);
        }

        let mut reply = outgoing.send().await.map_err(transport)?;
        let mut response = Response::new(reply.status().as_u16(), Vec::new());
        for (name, value) in reply.headers() {
            response = response.header(name.as_str(), String::from_utf8_lossy(value.as_bytes()));
        }
        while request.keep.is_none_or(|keep| response.body.len() < keep)
            && let Some(chunk) = reply.chunk().await.map_err(transport)?
        {
            if request.keep.is_none() && response.body.len() + chunk.len() > MAX_REPLY_BYTES {
                return Err(HttpError::TooLarge(MAX_REPLY_BYTES));
            }
            response.body.extend_from_slice(&chunk);
        }
        response.body.truncate(request.keep.unwrap_or(usize::MAX));
        Ok(response)
    }
}
