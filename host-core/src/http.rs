use std::fmt;
use std::net::IpAddr;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;

/// Sends HTTP requests. Implementations follow no redirect and cap the reply; the caller sets the
/// time limit by dropping the future.
#[async_trait]
pub trait Http: Send + Sync {
    /// Sends one request. Any status is `Ok`.
    async fn send(&self, request: Request) -> Result<Response, HttpError>;
}

/// Whether the `host` of an address, such as `localhost` or `[::1]`, is this machine.
pub fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

/// An HTTP request.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Request {
    /// The method, in capitals.
    pub method: &'static str,
    /// The address.
    pub url: String,
    /// Names and values.
    pub headers: Vec<(String, String)>,
    /// The body.
    pub body: Vec<u8>,
    /// With this, the reply's body is cut after so many bytes, and is never too large.
    pub keep: Option<usize>,
}

impl Request {
    /// A GET of `url`, which reads at most `keep` bytes of the reply's body.
    pub fn get(url: impl Into<String>, keep: usize) -> Self {
        Self { method: "GET", keep: Some(keep), ..Self::post(url, []) }
    }

    /// A POST of `body` to `url`.
    pub fn post(url: impl Into<String>, body: impl Into<Vec<u8>>) -> Self {
        Self { method: "POST", url: url.into(), headers: Vec::new(), body: body.into(), keep: None }
    }

    /// Adds a header.
    #[must_use]
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }
}

/// Leaves out the headers, which carry keys.
impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request")
            .field("method", &self.method)
            .field("url", &self.url)
            .finish_non_exhaustive()
    }
}

/// An HTTP reply.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Response {
    /// The status code.
    pub status: u16,
    /// Names and values.
    pub headers: Vec<(String, String)>,
    /// The body.
    pub body: Vec<u8>,
}

impl Response {
    /// A reply without headers.
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Vec::new(), body: body.into() }
    }

    /// Adds a header.
    #[must_use]
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// The first header called `name`, in any letter case.
    pub fn header_value(&self, name: &str) -> Option<&str> {
        self.headers
            .iter()
            .find(|(key, _)| key.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.as_str())
    }

    /// How long it asks the client to wait. A date counts from the reply's own `Date`, so that two
    /// clocks need not agree, or else from `now`.
    pub fn retry_after(&self, now: SystemTime) -> Option<Duration> {
        let length = |header, unit: f64| {
            let number: f64 = self.header_value(header)?.trim().parse().ok()?;
            Duration::try_from_secs_f64(number * unit).ok()
        };
        let date = |header| httpdate::parse_http_date(self.header_value(header)?).ok();
        length("retry-after-ms", 0.001).or_else(|| length("retry-after", 1.0)).or_else(|| {
            let sent = date("date").unwrap_or(now);
            Some(date("retry-after")?.duration_since(sent).unwrap_or_default())
        })
    }
}

/// Why there is no reply.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum HttpError {
    /// The request could not be sent, or the connection broke.
    #[error("no reply: {0}")]
    Transport(String),
    /// The reply was longer than this many bytes.
    #[error("the reply is over {0} bytes")]
    TooLarge(usize),
    /// The host does not allow the request, for this reason.
    #[error("{0}")]
    Refused(String),
}
