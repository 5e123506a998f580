//! The judge that asks TypeSafe's Jev model.

mod betterleaks;
mod wire;

use std::fmt;
use std::sync::Arc;
use std::time::SystemTime;

use host_core::{Http, Request, Response, async_trait, is_loopback};
use text_core::Redactor;

pub use betterleaks::{Betterleaks, ScannerError};

use crate::{Judge, JudgeError, Review, Verdict};

const MODEL: &str = "jev-1.13.0";
const SERVICE: &str = "https://api.typesafe.ai/v1/systemone";

/// Gives the API key, once for each request, so that it can live in a file and be rotated.
pub trait KeySource: Send + Sync {
    /// The key. White space around it is ignored.
    fn key(&self) -> std::io::Result<String>;
}

impl KeySource for String {
    fn key(&self) -> std::io::Result<String> {
        Ok(self.clone())
    }
}

/// The address of a gateway is not safe to send a key to.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("must be an https address, or http on loopback, with no user name in it")]
#[non_exhaustive]
pub struct GatewayError;

/// Asks jev-1.13.0. Only a [`Review`]'s command, purpose and whole lines of output are sent.
pub struct Jev {
    http: Arc<dyn Http>,
    key: Box<dyn KeySource>,
    url: String,
    model: String,
    scanner: Option<Betterleaks>,
}

impl Jev {
    /// A judge that calls TypeSafe's service.
    pub fn new(http: impl Http + 'static, key: impl KeySource + 'static) -> Self {
        let (url, model) = (SERVICE.to_owned(), MODEL.to_owned());
        Self { http: Arc::new(http), key: Box::new(key), url, model, scanner: None }
    }

    /// Calls `url`, the full address of a gateway's `systemone` endpoint, instead.
    pub fn gateway(mut self, url: &str) -> Result<Self, GatewayError> {
        let (scheme, rest) = url.split_once("://").ok_or(GatewayError)?;
        let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
        let plain = |c: char| c.is_ascii_alphanumeric() || ".-_:[]".contains(c);
        let host = authority
            .rsplit_once(':')
            .filter(|(_, port)| port.parse::<u16>().is_ok())
            .map_or(authority, |it| it.0);
        if host.is_empty()
            || !authority.chars().all(plain)
            || !(scheme == "https" || scheme == "http" && is_loopback(host))
        {
            return Err(GatewayError);
        }
        self.url = url.to_owned();
        Ok(self)
    }

    /// Asks for the model by this `name`, for a gateway that does not call it `jev-1.13.0`.
    #[must_use]
    pub fn model(mut self, name: impl Into<String>) -> Self {
        self.model = name.into();
        self
    }

    /// Has `scanner` look over each request too. When that scan fails, nothing is sent.
    #[must_use]
    pub fn scanner(mut self, scanner: Betterleaks) -> Self {
        self.scanner = Some(scanner);
        self
    }

    fn key(&self) -> Result<String, JudgeError> {
        let text = self.key.key().map_err(|error| JudgeError::NoKey(error.to_string()))?;
        let key = text.trim_start_matches('\u{feff}').trim();
        if key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(JudgeError::NoKey("expected one word of ASCII".into()));
        }
        Ok(key.to_owned())
    }
}

#[async_trait]
impl Judge for Jev {
    fn name(&self) -> &str {
        &self.model
    }

    async fn judge(&self, review: &Review) -> Result<Verdict, JudgeError> {
        if review.blocks().is_empty() {
            return Ok(Verdict::new(&self.model, 0.0, 1.0, None));
        }
        let key = self.key()?;
        let mut state = wire::State::of(review);
        // A key from a file is known only now.
        let redactor = Redactor::new().with_secret(&key);
        state.texts().for_each(|text| *text = redactor.clean(text));
        if let Some(scanner) = &self.scanner {
            scanner.scrub(state.texts().collect()).await?;
        }
        let request = Request::post(&self.url, wire::request(&self.model, &state))
            .header("Authorization", format!("Bearer {key}"))
            .header("Content-Type", "application/json");
        let response = self.http.send(request).await?;
        match response.status {
            200 => wire::verdict(&self.model, review, &response.body),
            _ => Err(refusal(&response, &self.model)),
        }
    }
}

/// Error bodies can echo the request, so none of their text is kept.
fn refusal(response: &Response, model: &str) -> JudgeError {
    let is_json = response.body.trim_ascii_start().starts_with(b"{");
    match response.status {
        400 => JudgeError::BadRequest { model: model.to_owned() },
        403 if !is_json => JudgeError::Firewall,
        401 | 403 => JudgeError::KeyRefused(response.status),
        status => {
            JudgeError::Status { status, retry_after: response.retry_after(SystemTime::now()) }
        }
    }
}

impl fmt::Debug for Jev {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Jev").field("scanner", &self.scanner).finish_non_exhaustive()
    }
}
