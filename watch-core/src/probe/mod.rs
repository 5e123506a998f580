//! Ports, URLs and files, looked at without a shell.

mod look;
mod sighting;

use std::fmt;
use std::path::PathBuf;

use host_core::args::Args;
use serde_json::{Value, json};
use url::Url;

pub use sighting::Sighting;

use crate::condition::{Event, FILE_EVENTS, PORT_EVENTS, URL_EVENTS};
use crate::{ArgumentError, Command, Condition, ConditionError, Field};

const LOCALHOST: &str = "localhost";
const MAX_ADDRESS_CHARS: usize = 4096;

/// Something to look at. Each look has the field `ready`.
///
/// ```
/// use watch_core::Probe;
///
/// assert_eq!(Probe::port("db:5432")?.to_string(), "port db:5432");
/// assert_eq!(Probe::url("localhost:3000/health")?.to_string(), "http://localhost:3000/health");
/// # Ok::<(), watch_core::ArgumentError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Probe {
    /// A host's TCP port. It is ready when it accepts a connection.
    Port(String, u16),
    /// A GET, with `status`, `headers`, `body` and `json`. It is ready with a status from 200 to 399.
    Url(String),
    /// A file, with `size`, `text` and `json`, or a folder or a socket. It is ready when it exists.
    File(PathBuf),
}

impl Probe {
    /// The names of the arguments that [`read`](Self::read) takes.
    pub const KINDS: [&str; 3] = ["port", "url", "file"];

    /// Reads `5432`, `db:5432` or `[::1]:5432`.
    pub fn port(address: &str) -> Result<Self, ArgumentError> {
        let address = address.trim();
        let (host, port) = address.rsplit_once(':').unwrap_or(("", address));
        let is_name = |host: &str| {
            let fits = |character: char| character.is_alphanumeric() || "._-".contains(character);
            !host.starts_with('-') && host.chars().all(fits)
        };
        let host = match host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            Some(inner) => inner.parse::<std::net::Ipv6Addr>().is_ok().then_some(inner),
            None if host.is_empty() => Some(LOCALHOST),
            None => is_name(host).then_some(host),
        };
        match (host, port.parse()) {
            (Some(host), Ok(port @ 1..)) => Ok(Self::Port(host.to_owned(), port)),
            _ => Err(ArgumentError::new(
                "port",
                "expected a number from 1 to 65535, or HOST:NUMBER such as db:5432 or [::1]:5432",
            )),
        }
    }

    /// Reads an address in http or https. Without a scheme, it is http.
    pub fn url(address: &str) -> Result<Self, ArgumentError> {
        let address = address.trim();
        let has_scheme = address.split_once("://").is_some_and(|(start, _)| !start.contains('/'));
        let parsed = match has_scheme {
            true => Url::parse(address).map_err(|error| error.to_string()),
            false if address.starts_with('/') => Err("it has no host".to_owned()),
            false => Url::parse(&format!("http://{address}")).map_err(|error| error.to_string()),
        };
        let problem = match parsed {
            Ok(url) if matches!(url.scheme(), "http" | "https") => {
                return Ok(Self::Url(url.into()));
            }
            Ok(url) => format!("it is in {}", url.scheme()),
            Err(problem) => problem,
        };
        Err(ArgumentError::new("url", format!("expected an address in http or https: {problem}")))
    }

    /// The probe that `args` name with one of the [`KINDS`](Self::KINDS), if they name any.
    pub fn read(args: &Args) -> Result<Option<Self>, ArgumentError> {
        let mut given = Self::KINDS.into_iter().filter_map(|kind| Some((kind, args.get(kind)?)));
        let Some((kind, value)) = given.next() else { return Ok(None) };
        if let Some((other, _)) = given.next() {
            return Err(args.error(other, format!("give only one of {kind} and {other}")));
        }
        let probe = match (kind, value) {
            ("port", Value::Number(number)) => Self::port(&number.to_string()),
            ("port", _) => Self::port(args.filled(kind, MAX_ADDRESS_CHARS)?),
            ("url", _) => Self::url(args.filled(kind, MAX_ADDRESS_CHARS)?),
            _ => Ok(Self::File(args.filled(kind, MAX_ADDRESS_CHARS)?.into())),
        };
        probe.map(Some).map_err(|error| args.error(kind, error.problem))
    }

    /// What [`read`](Self::read) takes.
    pub fn to_json(&self) -> Value {
        match self {
            Self::Port(host, port) => json!({"port": address(host, *port)}),
            Self::Url(url) => json!({"url": url}),
            Self::File(path) => json!({"file": path.to_string_lossy()}),
        }
    }

    /// `{"ready": {"eq": true}}`.
    pub fn is_ready() -> Condition {
        Field::named("ready").equals(true)
    }

    /// Refuses a condition that no look at it could match.
    pub fn check(&self, condition: &Condition) -> Result<(), ConditionError> {
        condition.check_against(self.events())
    }

    pub(crate) fn events(&self) -> &'static [Event] {
        match self {
            Self::Port(..) => PORT_EVENTS,
            Self::Url(_) => URL_EVENTS,
            Self::File(_) => FILE_EVENTS,
        }
    }

    /// A command that would do the same, to put to the rules for commands.
    pub fn as_command(&self, with_content: bool) -> Command {
        match self {
            Self::Port(host, port) => Command::exec("nc", ["-z", host, &port.to_string()]),
            Self::Url(url) => Command::exec("curl", ["-sL", url]),
            Self::File(path) if with_content => Command::exec("cat", [path]),
            Self::File(path) => Command::exec("test", ["-e".as_ref(), path.as_os_str()]),
        }
    }
}

fn address(host: &str, port: u16) -> String {
    match host {
        LOCALHOST => port.to_string(),
        _ if host.contains(':') => format!("[{host}]:{port}"),
        _ => format!("{host}:{port}"),
    }
}

/// `port 5432`, `http://localhost:3000/` or `file out/report.json`. It is not redacted.
impl fmt::Display for Probe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Port(host, port) => write!(f, "port {}", address(host, *port)),
            Self::Url(url) => f.write_str(url),
            Self::File(path) => write!(f, "file {}", path.display()),
        }
    }
}
