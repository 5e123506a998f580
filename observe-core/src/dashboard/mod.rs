//! The local web page.

mod api;
mod assets;

use std::fmt;
use std::io;
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::{CONTENT_TYPE, HOST, ORIGIN};
use axum::http::request::Parts;
use axum::http::{HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use host_core::sync::lock;
use tokio::net::TcpListener;

use crate::History;
use api::Api;

const SECURITY_HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    ),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "strict-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

/// Shows a [`History`] in a browser on this machine. It runs on tokio.
pub struct Dashboard {
    listener: TcpListener,
    site: Arc<Site>,
}

struct Site {
    port: u16,
    token: String,
    api: Mutex<Api>,
}

impl Dashboard {
    /// Listens on 127.0.0.1 only. Port 0 takes a free one.
    pub async fn bind(history: History, port: u16) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
        let mut random = [0; 16];
        getrandom::fill(&mut random).map_err(|error| io::Error::other(error.to_string()))?;
        let token = format!("{:032x}", u128::from_le_bytes(random));
        let site =
            Site { port: listener.local_addr()?.port(), token, api: Mutex::new(Api::new(history)) };
        Ok(Self { listener, site: Arc::new(site) })
    }

    /// The address to open. It holds the token, without which nothing is shown.
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/?token={}", self.site.port, self.site.token)
    }

    /// Serves until it is dropped, which also closes the open connections.
    pub async fn serve(self) -> io::Result<()> {
        let (_serving, dropped) = tokio::sync::oneshot::channel::<()>();
        let router = Router::new().fallback(handle).with_state(self.site);
        axum::serve(self.listener, router)
            .with_graceful_shutdown(async { drop(dropped.await) })
            .await
    }
}

impl fmt::Debug for Dashboard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Dashboard").field("port", &self.site.port).finish_non_exhaustive()
    }
}

async fn handle(State(site): State<Arc<Site>>, request: Request) -> Response {
    let (request, _) = request.into_parts();
    let asset = assets::find(request.uri.path()).filter(|_| request.method == Method::GET);
    // Scripts and styles hold no data, and a browser fetches them without the token.
    let needs_token = asset.is_none() || request.uri.path() == "/";
    let mut response = match (site.refusal(&request, needs_token), asset) {
        (Some(reason), _) => (StatusCode::FORBIDDEN, reason).into_response(),
        (None, Some((kind, body))) => ([(CONTENT_TYPE, kind)], body).into_response(),
        (None, None) => {
            let answer = move || lock(&site.api).answer(&request);
            tokio::task::spawn_blocking(answer)
                .await
                .unwrap_or_else(|_| StatusCode::INTERNAL_SERVER_ERROR.into_response())
        }
    };
    for (name, value) in SECURITY_HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

fn parameter<'a>(request: &'a Parts, name: &str) -> Option<&'a str> {
    request.uri.query()?.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
}

impl Site {
    fn refusal(&self, request: &Parts, needs_token: bool) -> Option<&'static str> {
        // A foreign name that resolves to this machine is how another site would read the page.
        // The port is free, so that a forwarded one works.
        let host =
            request.headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
        let name = host
            .rsplit_once(':')
            .filter(|(_, port)| port.parse::<u16>().is_ok())
            .map_or(host, |(name, _)| name);
        if !["127.0.0.1", "localhost"].contains(&name) {
            return Some("The dashboard answers only at 127.0.0.1 or localhost.");
        }
        match request.headers.get(ORIGIN) {
            Some(origin) if *origin == format!("http://{host}") => {}
            None if request.method == Method::GET => {}
            _ => return Some("The dashboard answers only its own page."),
        }
        let given = parameter(request, "token").unwrap_or_default();
        let difference = given
            .bytes()
            .zip(self.token.bytes())
            .fold(0, |difference, (a, b)| difference | (a ^ b));
        (needs_token && (given.len() != self.token.len() || difference != 0))
            .then_some("Open the address that Deckwatch printed, with its token.")
    }
}
