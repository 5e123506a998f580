//! Sending runs to an OpenTelemetry collector, over OTLP/HTTP.

mod otlp;
mod spans;

use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use host_core::{Host, Http, HttpError, Request, Response};
use prost::Message;
use text_core::Redactor;
use url::Url;

use crate::{Outcome, TaskRun};
use otlp::{ExportRequest, ExportResponse, Refusal, Span};

const TRACES: &str = "/v1/traces";
const PROTOBUF: &str = "application/x-protobuf";
const BATCH_SPANS: usize = 512;
const ATTEMPTS: u32 = 5;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
const REPLY_WITHIN: Duration = Duration::from_secs(30);
const QUOTED_CHARS: usize = 200;

/// Sends each run as a trace. Its ids come from the run's, so sending it again adds nothing.
#[derive(Clone)]
#[non_exhaustive]
pub struct Exporter {
    url: Url,
    /// Sent with each request.
    pub headers: Vec<(String, String)>,
    /// The `service.name` of the traces.
    pub service: String,
    /// Whether the previews of prompts, arguments and results are sent.
    pub with_content: bool,
    /// Applied to those, and to what the collector says.
    pub redactor: Redactor,
}

/// How far an export has come.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Exported {
    /// The runs that have been sent whole.
    pub runs: u64,
    /// The spans that the collector has taken.
    pub spans: u64,
    /// Those that it has rejected.
    pub rejected_spans: u64,
    /// Its last remark, such as why.
    pub remark: Option<String>,
    /// The runs that were left out because they have not ended.
    pub running: u64,
    /// The pause that has just begun, before a request is tried again.
    pub pause: Option<Duration>,
}

/// Why runs were not sent.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ExportError {
    /// The collector's address is none.
    #[error("expected an address in http or https, such as http://localhost:4318")]
    BadAddress,
    /// It could not be reached, or was silent.
    #[error("the collector did not answer: {0}")]
    Unreachable(String),
    /// It answered with this status, and these words.
    #[error("the collector answered with status {0}{colon}{1}", colon = if .1.is_empty() { "" } else { ": " })]
    Refused(u16, String),
    /// Something else answered, such as a page for logging in.
    #[error("the answer is not a collector's; check the address")]
    NotACollector,
}

impl Exporter {
    /// For the collector at `endpoint`, to which `/v1/traces` is added unless it is there.
    pub fn new(endpoint: &str) -> Result<Self, ExportError> {
        let url =
            Url::parse(endpoint.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = url.ok_or(ExportError::BadAddress)?;
        url.set_path(&format!(
            "{}{TRACES}",
            url.path().trim_end_matches('/').trim_end_matches(TRACES)
        ));
        let (service, redactor) = ("deckwatch".into(), Redactor::new());
        Ok(Self { url, headers: Vec::new(), service, with_content: false, redactor })
    }

    /// Sends those of `runs` that have ended. `on_progress` hears of each batch and each pause.
    pub async fn send<'a>(
        &self,
        host: &Host,
        http: &dyn Http,
        runs: impl IntoIterator<Item = &'a TaskRun>,
        mut on_progress: impl FnMut(&Exported),
    ) -> Result<Exported, ExportError> {
        let (mut done, mut queue) = (Exported::default(), Vec::new());
        let mut runs = runs.into_iter().peekable();
        while let Some(run) = runs.next() {
            match run.outcome {
                // A collector never updates a span, so it would stay unfinished for good.
                Outcome::Running => done.running += 1,
                _ => queue.extend(spans::of(run, self.with_content.then_some(&self.redactor))),
            }
            while queue.len() >= BATCH_SPANS || (runs.peek().is_none() && !queue.is_empty()) {
                let batch = queue.drain(..queue.len().min(BATCH_SPANS)).collect();
                self.send_batch(host, http, batch, &mut done, &mut on_progress).await?;
                on_progress(&done);
            }
        }
        Ok(done)
    }

    async fn send_batch(
        &self,
        host: &Host,
        http: &dyn Http,
        spans: Vec<Span>,
        done: &mut Exported,
        on_progress: &mut impl FnMut(&Exported),
    ) -> Result<(), ExportError> {
        let count = spans.len() as u64;
        let runs = spans.iter().filter(|span| span.parent_span_id.is_empty()).count() as u64;
        let body = ExportRequest::new(&self.service, spans).encode_to_vec();
        let mut request = Request::post(self.url.as_str(), body).header("Content-Type", PROTOBUF);
        request.headers.extend(self.headers.iter().cloned());
        let on_pause = |pause| on_progress(&Exported { pause: Some(pause), ..done.clone() });
        let response = self.post(host, http, request, on_pause).await?;

        let kind = response.header_value("content-type").unwrap_or_default();
        let partial = match ExportResponse::decode(&response.body[..]) {
            _ if kind.starts_with("text/html") && !response.body.is_empty() => {
                return Err(ExportError::NotACollector);
            }
            // Some collectors answer in JSON whatever they are sent.
            answer => answer.ok().and_then(|answer| answer.partial_success).unwrap_or_default(),
        };
        let rejected = u64::try_from(partial.rejected_spans).unwrap_or(0).min(count);
        done.runs += runs;
        done.spans += count - rejected;
        done.rejected_spans += rejected;
        done.remark = Some(self.quote(&partial.error_message))
            .filter(|it| !it.is_empty())
            .or(done.remark.take());
        Ok(())
    }

    /// Gives a successful response, after as many attempts as the protocol allows.
    async fn post(
        &self,
        host: &Host,
        http: &dyn Http,
        request: Request,
        mut on_pause: impl FnMut(Duration),
    ) -> Result<Response, ExportError> {
        let mut attempt = 1;
        loop {
            let answer = host.until(host.now() + REPLY_WITHIN, http.send(request.clone())).await;
            let (error, asked) = match answer {
                Some(Ok(response)) if (200..300).contains(&response.status) => return Ok(response),
                Some(Ok(response)) if matches!(response.status, 429 | 502 | 503 | 504) => {
                    (self.refusal(&response), response.retry_after(host.clock().wall()))
                }
                Some(Ok(response)) => return Err(self.refusal(&response)),
                Some(Err(HttpError::Transport(cause))) => {
                    (ExportError::Unreachable(self.quote(&cause)), None)
                }
                Some(Err(error)) => {
                    return Err(ExportError::Unreachable(self.quote(&error.to_string())));
                }
                None => (ExportError::Unreachable(format!("silent for {REPLY_WITHIN:?}")), None),
            };
            // The jitter keeps a team's exports from coming back all at once.
            let jitter = 1.0 + (RandomState::new().hash_one(attempt) % 250) as f64 / 1000.0;
            let pause = asked.unwrap_or(FIRST_PAUSE.mul_f64(jitter) * (1 << (attempt - 1)));
            if attempt == ATTEMPTS || pause > LONGEST_PAUSE {
                return Err(error);
            }
            on_pause(pause);
            host.clock().sleep_until(host.now() + pause).await;
            attempt += 1;
        }
    }

    fn refusal(&self, response: &Response) -> ExportError {
        let words = match response.header_value("content-type") {
            Some(PROTOBUF) => Refusal::decode(&response.body[..]).unwrap_or_default().message,
            Some(kind) if kind.starts_with("text/html") => String::new(),
            _ => text_core::readable(&response.body),
        };
        ExportError::Refused(response.status, self.quote(&words))
    }

    /// A collector may repeat the key that it has refused.
    fn quote(&self, text: &str) -> String {
        let keys = self.headers.iter().filter_map(|(_, value)| value.rsplit(' ').next());
        let redactor = keys.fold(self.redactor.clone(), |redactor, key| redactor.with_secret(key));
        redactor.clean(text).one_line().clip_end(QUOTED_CHARS).into()
    }
}

/// The address and the headers may hold keys.
impl fmt::Debug for Exporter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Exporter").field("host", &self.url.host_str()).finish_non_exhaustive()
    }
}
