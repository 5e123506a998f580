use std::time::Duration;

use host_core::{HttpError, async_trait};

use crate::{BlockId, Review, ScannerError};

const STOP_INTERVENTION: f64 = 0.7;
const STOP_CONTINUATION: f64 = 0.25;
const SUSPECT_CONTINUATION: f64 = 0.5;
const RETAIN_INTERVENTION: f64 = 0.5;

/// Says whether output shows a stuck command.
#[async_trait]
pub trait Judge: Send + Sync {
    /// The name for notices and status lines.
    fn name(&self) -> &str;

    /// Judges one check. The future is dropped when the command ends or the time is up.
    async fn judge(&self, review: &Review) -> Result<Verdict, JudgeError>;
}

/// A judge's answer.
///
/// With evidence and `intervention` ≥ 0.7, the command is stopped if `continuation` ≤ 0.25, and
/// suspect if it is ≤ 0.5. Anything else lets it run.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Verdict {
    /// The judge's name.
    pub judge: String,
    /// From 0 to 1: does something outside the command need fixing?
    pub intervention: f64,
    /// From 0 to 1: is letting it run still worth anything?
    pub continuation: f64,
    /// The block that shows it.
    pub evidence: Option<BlockId>,
    /// What a rule saw. A verdict with a reason is shown as words, not as probabilities.
    pub reason: Option<String>,
    /// Whether a check in a moment may say more.
    pub(crate) is_brewing: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Decision {
    Continue,
    /// Worth keeping the evidence for the next check.
    Remember,
    Suspect,
    Stop,
}

impl Verdict {
    /// A verdict without a reason.
    pub fn new(
        judge: impl Into<String>,
        intervention: f64,
        continuation: f64,
        evidence: Option<BlockId>,
    ) -> Self {
        let judge = judge.into();
        Self { judge, intervention, continuation, evidence, reason: None, is_brewing: false }
    }

    pub(crate) fn decision(&self, review: &Review) -> Result<Decision, JudgeError> {
        if ![self.intervention, self.continuation].iter().all(|score| (0.0..=1.0).contains(score)) {
            return Err(JudgeError::OddAnswer("a score is not between 0 and 1"));
        }
        let Some(evidence) = self.evidence else { return Ok(Decision::Continue) };
        review
            .block(evidence)
            .ok_or(JudgeError::OddAnswer("its evidence is not a block of this check"))?;
        let needs_fixing = self.intervention >= STOP_INTERVENTION;
        Ok(match self.continuation {
            ..=STOP_CONTINUATION if needs_fixing => Decision::Stop,
            ..=SUSPECT_CONTINUATION if needs_fixing => Decision::Suspect,
            _ if self.intervention >= RETAIN_INTERVENTION => Decision::Remember,
            _ => Decision::Continue,
        })
    }
}

/// Why a judge gave no verdict. The built-in one then gives it. No variant holds output or a key.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum JudgeError {
    /// The judge did not answer in time.
    #[error("the judge did not answer in time")]
    TimedOut,
    /// The answer made no sense.
    #[error("odd answer: {0}")]
    OddAnswer(&'static str),
    /// The key could not be read.
    #[error("cannot read the key: {0}")]
    NoKey(String),
    /// The service refused the key.
    #[error("the key was refused (HTTP {0})")]
    KeyRefused(u16),
    /// A firewall in front of the service refused this request; the key may well be good.
    #[error("a firewall refused this request")]
    Firewall,
    /// The service refused the request, as a gateway does that has another name for the model.
    #[error("the service answered HTTP 400 to a request for the model {model}")]
    BadRequest {
        /// The name that was sent.
        model: String,
    },
    /// The service answered with another error.
    #[error("the service answered HTTP {status}")]
    Status {
        /// The status code.
        status: u16,
        /// How long it asked us to wait.
        retry_after: Option<Duration>,
    },
    /// The service could not be reached.
    #[error(transparent)]
    Http(#[from] HttpError),
    /// The second scan for secrets failed, so nothing was sent.
    #[error("nothing was sent: {0}")]
    Scanner(#[from] ScannerError),
    /// For judges of your own.
    #[error("{0}")]
    Other(String),
}
