//! One monitor, as a pure state machine.

use std::time::Duration;

use host_core::scale;
use serde_json::Value;
use text_core::clip_middle;
use text_core::phrase::{count, one_line, span};
use watch_core::{JsonReader, Sighting};

use crate::policy::is_shell;
use crate::result::Sample;
use crate::{
    Config, Observed, Outcome, Progress, QueryError, Redactor, Spec, Status, Time, ToolResult,
};

/// Lets the call that started the monitor return before the first query.
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const MIN_INTERVAL: Duration = Duration::from_secs(2);
const BACKOFF_FACTOR: f64 = 1.5;
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
const KEPT_CHARS: usize = 4096;
const ERROR_CHARS: usize = 300;

/// One monitor. Give it inputs, then call [`step`](Self::step) until it waits or is done.
///
/// The first ending stands: later inputs, and inputs at or after the deadline, change nothing.
#[derive(Clone, Debug)]
pub struct Monitor {
    spec: Spec,
    redactor: Redactor,
    query_timeout: Duration,
    started: Time,
    /// How long it had been running by then, if it was resumed.
    earlier: Duration,
    /// Whether it was resumed, and has yet to see anything. That holds off the deadline.
    is_catching_up: bool,
    /// Why the probe was not ready, at the last query.
    unready: Option<String>,
    /// When the query in flight has had its time.
    in_flight_until: Option<Time>,
    /// Observed time that counts as held if the next query matches too.
    credit: Duration,
    progress: Progress,
    outcome: Option<Outcome>,
}

/// What the host should do next.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[expect(clippy::large_enum_variant, reason = "a step is matched at once, never stored")]
pub enum Step {
    /// Call the spec's tool and [`answer`](Monitor::answer).
    #[non_exhaustive]
    Query {
        /// To be given back.
        id: QueryId,
        /// When to stop the call, so that it cannot overlap the next. No answer is needed then.
        until: Time,
    },
    /// Call again at this time, or after an input.
    Wait(Time),
    /// It is over.
    Done(Outcome),
}

/// Names one query.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct QueryId(u64);

impl Monitor {
    /// Begins to monitor. Whether the tool may be polled is for a [`Policy`](crate::Policy) to say.
    pub fn new(now: Time, mut spec: Spec, config: &Config) -> Self {
        spec.options.interval = spec.options.interval.max(MIN_INTERVAL);
        // A result may quote a password that the tool was given.
        let arguments = spec.args.as_object().into_iter().flat_map(|args| args.values());
        let redactor = arguments
            .filter_map(|value| value.as_str())
            .fold(config.redactor.clone(), |redactor, text| redactor.with_command([text]));
        Self {
            redactor,
            query_timeout: config.query_timeout,
            started: now,
            earlier: Duration::ZERO,
            is_catching_up: false,
            unready: None,
            spec,
            in_flight_until: None,
            credit: Duration::ZERO,
            progress: Progress { next_check_at: Some(now + FIRST_PAUSE), ..Progress::default() },
            outcome: None,
        }
    }

    /// Makes this new monitor go on where one that began `elapsed` ago has left off. It keeps that
    /// one's deadline, but gets one query even if the deadline has passed. Stability starts afresh.
    #[must_use]
    pub fn resumed(self, elapsed: Duration) -> Self {
        Self { earlier: elapsed, is_catching_up: true, ..self }
    }

    /// A query ended. A late reply, or one to an earlier query, is ignored.
    pub fn answer(&mut self, now: Time, id: QueryId, reply: Result<ToolResult, QueryError>) {
        let awaited =
            id.0 == self.progress.attempts && self.in_flight_until.is_some_and(|until| now < until);
        if awaited {
            self.in_flight_until = None;
            let reader = self.spec.json_reader();
            match reply.and_then(|result| result.sample(is_shell(&self.spec.tool), &reader)) {
                Ok(Some(sample)) => {
                    let observed = self.observe(&sample);
                    self.judge(now, observed);
                }
                Ok(None) => self.miss(now, "exit_code", 1.into(), ToolResult::shell("", 1)),
                Err(QueryError::NotThere(cause)) => {
                    let cause = self.redactor.clean(&cause).one_line().clip_middle(ERROR_CHARS);
                    self.miss(now, "error", cause.as_str().into(), ToolResult::text(cause));
                }
                Err(error) => self.fail(now, &error),
            }
        }
    }

    /// Ends it as [`Status::Cancelled`].
    pub fn cancel(&mut self, now: Time, reason: &str) {
        self.expire(now);
        self.end(now, Status::Cancelled, reason);
    }

    /// Ends it as [`Status::Interrupted`], even if its deadline has just passed, so that nobody is woken.
    pub fn interrupt(&mut self, now: Time, cause: &str) {
        self.end(now, Status::Interrupted, cause);
    }

    /// What to do next.
    pub fn step(&mut self, now: Time) -> Step {
        self.expire(now);
        if self.in_flight_until.take_if(|until| now >= *until).is_some() {
            self.fail(now, &QueryError::TimedOut);
        }
        if let Some(outcome) = &self.outcome {
            return Step::Done(outcome.clone());
        }
        if self.progress.next_check_at.take_if(|due| now >= *due).is_none() {
            let next = self.in_flight_until.or(self.progress.next_check_at);
            return Step::Wait(next.unwrap_or(Time::NEVER).min(self.deadline()));
        }
        let until = self.deadline().min(now + self.query_timeout);
        self.progress.attempts += 1;
        (self.progress.last_attempt_at, self.in_flight_until) = (Some(now), Some(until));
        Step::Query { id: QueryId(self.progress.attempts), until }
    }

    /// What it was asked to do.
    pub fn spec(&self) -> &Spec {
        &self.spec
    }

    /// What it has seen so far.
    pub fn progress(&self) -> &Progress {
        &self.progress
    }

    pub(crate) fn outcome(&self) -> Option<&Outcome> {
        self.outcome.as_ref()
    }

    pub(crate) fn is_catching_up(&self) -> bool {
        self.is_catching_up
    }

    fn deadline(&self) -> Time {
        let left = self.spec.options.timeout.saturating_sub(self.earlier);
        let first_query = FIRST_PAUSE.saturating_add(self.query_timeout);
        self.started + if self.is_catching_up { left.max(first_query) } else { left }
    }

    fn miss(&mut self, now: Time, field: &str, value: Value, result: ToolResult) {
        (self.progress.display, self.progress.last_result) = (Vec::new(), Some(result));
        self.judge(now, Observed { field: field.into(), value: Some(value), matched: false });
    }

    fn judge(&mut self, now: Time, observed: Observed) {
        self.is_catching_up = false;
        let (options, progress, matched) =
            (self.spec.options, &mut self.progress, observed.matched);
        (progress.observed, progress.consecutive_errors) = (Some(observed), 0);
        (progress.last_success_at, progress.next_check_at) =
            (Some(now), Some(now + options.interval));
        if !matched {
            return self.reset_stability();
        }
        // The hold runs from the end of the first match to the start of the latest. Only the planned
        // pause is credited, so a query that starts late, after a suspend, adds nothing.
        let took = now.since(progress.last_attempt_at.unwrap_or(now));
        progress.held = progress.held.saturating_add(self.credit);
        self.credit = options.interval.saturating_add(if progress.consecutive_matches > 0 {
            took
        } else {
            Duration::ZERO
        });
        progress.consecutive_matches = progress.consecutive_matches.saturating_add(1);
        progress.first_match_at.get_or_insert(now);
        if progress.consecutive_matches >= options.consecutive_matches
            && progress.held >= options.stable_for
        {
            let stability =
                progress.stability(&options).map(|text| format!(" ({text})")).unwrap_or_default();
            let reason = format!("the condition holds{stability}: {}", self.last_seen());
            self.end(now, Status::Completed, &reason);
        }
    }

    fn observe(&mut self, sample: &Sample) -> Observed {
        let clean = self.redacted(sample);
        let unready = sample.sighting.as_ref().filter(|sighting| sighting.ready() != Some(true));
        self.unready = unready.map(ToString::to_string);
        self.progress.display =
            self.spec.display.iter().filter_map(|field| field.reading(sample, &clean)).collect();
        let observed = self.spec.condition.observe(sample, &clean);
        let mut kept = ToolResult::text(clip_middle(&clean.text, KEPT_CHARS));
        kept.structured = clean.fields.filter(|fields| fields.to_string().len() <= KEPT_CHARS);
        self.progress.last_result = Some(kept);
        observed
    }

    fn redacted(&self, sample: &Sample) -> Sample {
        if let (Some(fields), Some(_)) = (&sample.fields, &sample.sighting) {
            let fields = Sighting::redacted(fields, &self.redactor);
            let text = fields["body"].as_str().or(fields["text"].as_str()).unwrap_or_default();
            return Sample { text: text.to_owned(), fields: Some(fields), ..Sample::default() };
        }
        let fields = sample.fields.as_ref().map(|fields| self.redactor.redact_json(fields));
        // A secret that only its field's name gives away must not stay in the text beside it.
        let text = match &fields {
            Some(clean) if fields != sample.fields || JsonReader::is_excerpt(clean) => {
                clean.to_string()
            }
            _ => self.redactor.redact(&sample.text).into_owned(),
        };
        Sample { text, fields, ..Sample::default() }
    }

    fn fail(&mut self, now: Time, error: &QueryError) {
        self.is_catching_up = false;
        self.reset_stability();
        let text = self.redactor.redact(&error.to_string()).into_owned();
        let cause = clip_middle(&one_line(&text), ERROR_CHARS).into_owned();
        let (options, progress) = (self.spec.options, &mut self.progress);
        progress.consecutive_errors = progress.consecutive_errors.saturating_add(1);
        progress.display.clear();
        progress.last_error = Some((now, cause.clone()));
        progress.last_result =
            Some(ToolResult { is_error: true, ..ToolResult::text(clip_middle(&text, KEPT_CHARS)) });

        let errors = progress.consecutive_errors;
        let backoff =
            scale(options.interval, BACKOFF_FACTOR.powf(errors.into())).min(LONGEST_BACKOFF);
        progress.next_check_at = Some(now + backoff.max(options.interval));
        if errors > options.max_retries || matches!(error, QueryError::Unavailable(_)) {
            let times =
                if errors == 1 { "once".to_owned() } else { format!("{errors} times in a row") };
            self.end(now, Status::Failed, &format!("the query failed {times}: {cause}"));
        }
    }

    fn reset_stability(&mut self) {
        let progress = &mut self.progress;
        progress.flaps += u64::from(progress.consecutive_matches > 0);
        (progress.consecutive_matches, progress.first_match_at) = (0, None);
        (progress.held, self.credit) = (Duration::ZERO, Duration::ZERO);
    }

    fn expire(&mut self, now: Time) {
        if self.outcome.is_some() || now < self.deadline() {
            return;
        }
        let (options, progress) = (&self.spec.options, &self.progress);
        let mut reason = format!(
            "no stable match in {}; last seen: {}",
            span(options.timeout),
            self.last_seen()
        );
        if let Some(stability) = progress.stability(options) {
            reason += &format!(" ({stability})");
        }
        reason += &format!("; it flapped {}", count(progress.flaps, "time", "times"));
        if let Some((_, cause)) =
            progress.last_error.as_ref().filter(|_| progress.consecutive_errors > 0)
        {
            reason += &format!("; the last query failed: {cause}");
        }
        self.end(now, Status::TimedOut, &reason);
    }

    fn last_seen(&self) -> String {
        match (&self.progress.observed, &self.unready) {
            (None, _) => "nothing".to_owned(),
            (Some(observed), None) => observed.to_string(),
            (Some(observed), Some(cause)) => format!("{observed} ({cause})"),
        }
    }

    fn end(&mut self, now: Time, status: Status, reason: &str) {
        if self.outcome.is_none() {
            (self.in_flight_until, self.progress.next_check_at) = (None, None);
            let mut reason = self.redactor.redact(reason).into_owned();
            if status.wakes() && self.earlier >= self.spec.options.timeout {
                reason += "; the deadline had passed when it was resumed, so it got one last look";
            }
            let elapsed = self.earlier.saturating_add(now.since(self.started));
            self.outcome =
                Some(Outcome { status, reason, elapsed, progress: self.progress.clone() });
        }
    }
}
