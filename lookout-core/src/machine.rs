//! When to check, and what a verdict leads to.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use host_core::{Stream, Time};

use crate::judge::Decision;
use crate::window::Window;
use crate::{Config, JudgeError, Notice, Review, Verdict};

/// Twenty seconds for a request, and ten for the scan before it.
const ANSWER_WITHIN: Duration = Duration::from_secs(30);
const MIN_INTERVAL: Duration = Duration::from_millis(100);
const MAX_BACKOFF: Duration = Duration::from_secs(60);
/// A suspicion is reported again only after the command has looked healthy for this long.
const SUSPICION_LASTS: Duration = Duration::from_secs(60);

/// Ties an answer to its check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CheckId(u64);

/// What the host does next. After any input, step until `Wait` or `Done`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Step {
    /// Ask a judge, and pass its reply to [`Lookout::answer`]. It replaces any earlier check.
    #[non_exhaustive]
    Check {
        /// For the answer.
        id: CheckId,
        /// What to show the judge.
        review: Arc<Review>,
    },
    /// Tell someone; the command goes on.
    Report(Report),
    /// Step again at this time, or after the next input.
    Wait(Time),
    /// Stop the command.
    Done(Notice),
}

/// News that ends nothing.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Report {
    /// The command may be stuck. What to do about it is the host's choice.
    Suspect(Notice),
    /// Checks have begun to fail, or fail in a new way.
    Degraded(JudgeError),
    /// Checks work again.
    Recovered,
}

#[derive(Debug)]
struct Pending {
    id: CheckId,
    review: Arc<Review>,
    until: Time,
    /// Whether this check repeats one that said stop while more output arrived.
    confirming: bool,
}

/// The supervision of one command, as a pure state machine.
#[derive(Debug)]
pub struct Lookout {
    window: Window,
    started: Time,
    interval: Duration,
    rerun_hint: String,
    due: Time,
    checks: u64,
    pending: Option<Pending>,
    output_since_check: bool,
    confirm_next: bool,
    failure: Option<(JudgeError, Duration)>,
    suspected_at: Option<Time>,
    reports: VecDeque<Report>,
    stop: Option<Notice>,
}

impl Lookout {
    /// Begins to supervise `command`, which started at `now`.
    pub fn new(now: Time, command: &str, config: &Config) -> Self {
        let interval = config.interval.max(MIN_INTERVAL);
        Self {
            window: Window::new(command, config),
            started: now,
            interval,
            rerun_hint: config.rerun_hint.clone(),
            due: if config.enabled { now + interval } else { Time::NEVER },
            checks: 0,
            pending: None,
            output_since_check: false,
            confirm_next: false,
            failure: None,
            suspected_at: None,
            reports: VecDeque::new(),
            stop: None,
        }
    }

    /// The command printed `bytes`.
    pub fn output(&mut self, now: Time, stream: Stream, bytes: &[u8]) {
        self.output_since_check |= !bytes.is_empty();
        self.window.push(now.since(self.started), stream, bytes);
    }

    /// The command printed `count` bytes that the host dropped.
    pub fn skipped(&mut self, _now: Time, count: u64) {
        if count > 0 {
            self.output_since_check = true;
            self.window.note_gap(count);
        }
    }

    /// The judge replied. A late reply, or one to an earlier check, is ignored.
    pub fn answer(&mut self, now: Time, id: CheckId, reply: Result<Verdict, JudgeError>) {
        let Some(check) = self.pending.take_if(|check| check.id == id && now < check.until) else {
            return;
        };
        match reply.and_then(|verdict| Ok((verdict.decision(&check.review)?, verdict))) {
            Ok((decision, verdict)) => self.decide(now, &check, decision, verdict),
            Err(error) => self.back_off(now, error),
        }
    }

    /// What to do next.
    pub fn step(&mut self, now: Time) -> Step {
        if self.pending.take_if(|check| now >= check.until).is_some() {
            self.back_off(now, JudgeError::TimedOut);
        }
        if let Some(report) = self.reports.pop_front() {
            return Step::Report(report);
        }
        if let Some(notice) = &self.stop {
            return Step::Done(notice.clone());
        }
        if let Some(check) = &self.pending {
            return Step::Wait(check.until);
        }
        if now < self.due {
            return Step::Wait(self.due);
        }
        self.due = now + self.interval;
        self.output_since_check = false;
        let confirming = std::mem::take(&mut self.confirm_next);
        let Some(review) = self.window.review(now.since(self.started)).map(Arc::new) else {
            return Step::Wait(self.due);
        };
        self.checks += 1;
        let id = CheckId(self.checks);
        self.pending =
            Some(Pending { id, review: review.clone(), until: now + ANSWER_WITHIN, confirming });
        Step::Check { id, review }
    }

    fn decide(&mut self, now: Time, check: &Pending, decision: Decision, verdict: Verdict) {
        let review = &check.review;
        if review.new_lines > 0 && self.failure.take().is_some() {
            self.reports.push_back(Report::Recovered);
        }
        let evidence = verdict
            .evidence
            .and_then(|id| review.block(id))
            .filter(|_| decision > Decision::Continue);
        self.window.judged(review, evidence);
        let Some(evidence) = evidence.cloned().filter(|_| decision >= Decision::Suspect) else {
            return;
        };

        let mut notice =
            Notice { elapsed: now.since(self.started), verdict, evidence, rerun_hint: None };
        let saw_everything = review.unreviewed_bytes == 0 && !self.window.has_unreviewed();
        if decision == Decision::Suspect || !saw_everything {
            if self.suspected_at.replace(now).is_none_or(|last| now.since(last) > SUSPICION_LASTS) {
                self.reports.push_back(Report::Suspect(notice));
            }
        } else if self.output_since_check && !check.confirming {
            (self.confirm_next, self.due) = (true, now);
        } else {
            notice.rerun_hint = Some(self.rerun_hint.clone());
            self.stop = Some(notice);
        }
    }

    fn back_off(&mut self, now: Time, error: JudgeError) {
        let previous = self.failure.take();
        let pause = previous.as_ref().map_or(self.interval, |(_, pause)| *pause);
        let pause = pause.saturating_mul(2).min(MAX_BACKOFF.max(self.interval));
        let asked = match error {
            JudgeError::Status { retry_after: Some(asked), .. } => asked.min(MAX_BACKOFF),
            _ => Duration::ZERO,
        };
        self.due = now + pause.max(asked);
        if previous.is_none_or(|(known, _)| known.to_string() != error.to_string()) {
            self.reports.push_back(Report::Degraded(error.clone()));
        }
        self.failure = Some((error, pause));
    }
}
