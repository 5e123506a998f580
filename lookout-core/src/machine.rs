//! When to check, and what a verdict leads to.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use host_core::{Activity, Stream, Time};

use crate::judge::Decision;
use crate::window::Window;
use crate::{BuiltIn, Config, JudgeError, Notice, Review, Verdict};

/// Twenty seconds for a request, and ten for the scan before it.
const ANSWER_WITHIN: Duration = Duration::from_secs(30);
const MIN_INTERVAL: Duration = Duration::from_millis(100);
/// The pause while the built-in judge sees a verdict coming.
const SOON: Duration = Duration::from_secs(1);
const MAX_BACKOFF: Duration = Duration::from_secs(60);
const MAX_ASKED_PAUSE: Duration = Duration::from_secs(3600);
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
    /// The judge has begun to fail, or fails in a new way. The built-in one serves meanwhile.
    Degraded(JudgeError),
    /// The judge works again.
    Recovered,
}

#[derive(Debug)]
struct Check {
    id: CheckId,
    review: Arc<Review>,
    until: Time,
    /// Whether this check repeats one that said stop while more output arrived.
    confirming: bool,
}

/// A judge that has failed, and is left alone for a while.
#[derive(Debug)]
struct Outage {
    error: JudgeError,
    pause: Duration,
    until: Time,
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
    pending: Option<Check>,
    output_since_check: bool,
    confirm_next: bool,
    is_brewing: bool,
    sampled: Time,
    outage: Option<Outage>,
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
            is_brewing: false,
            sampled: now,
            outage: None,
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
    pub fn skipped(&mut self, now: Time, count: u64) {
        if count > 0 {
            self.output_since_check = true;
            self.window.note_gap(now.since(self.started), count);
        }
    }

    /// Whether a check is due that would use a new sample of the command's processes.
    pub fn wants_processes(&self, now: Time) -> bool {
        self.is_due(now) && now >= self.sampled + self.interval
    }

    /// The command's processes are doing this. A host that never says leaves the lookout to the output.
    pub fn processes(&mut self, now: Time, sample: Vec<Activity>) {
        self.sampled = now;
        self.window.sampled(now.since(self.started), sample);
    }

    /// The judge replied. A late reply, or one to an earlier check, is ignored.
    pub fn answer(&mut self, now: Time, id: CheckId, reply: Result<Verdict, JudgeError>) {
        let Some(check) = self.pending.take_if(|check| check.id == id && now < check.until) else {
            return;
        };
        match reply.and_then(|verdict| Ok((verdict.decision(&check.review)?, verdict))) {
            Ok((decision, verdict)) => {
                if check.review.new_lines > 0 && self.outage.take().is_some() {
                    self.reports.push_back(Report::Recovered);
                }
                self.decide(now, &check, decision, verdict);
            }
            Err(error) => self.fail(now, &check, error),
        }
    }

    /// What to do next.
    pub fn step(&mut self, now: Time) -> Step {
        if let Some(check) = self.pending.take_if(|check| now >= check.until) {
            self.fail(now, &check, JudgeError::TimedOut);
        }
        if self.is_due(now)
            && let Some(check) = self.begin_check(now)
        {
            if self.outage.as_ref().is_some_and(|outage| now < outage.until) {
                self.stand_in(now, &check);
            } else {
                let Check { id, review, .. } = self.pending.insert(check);
                return Step::Check { id: *id, review: review.clone() };
            }
        }
        if let Some(report) = self.reports.pop_front() {
            return Step::Report(report);
        }
        match (&self.stop, &self.pending) {
            (Some(notice), _) => Step::Done(notice.clone()),
            (_, Some(check)) => Step::Wait(check.until),
            _ => Step::Wait(self.due),
        }
    }

    /// When to step next, if there will be no sample, and no output before `end`. Of the checks
    /// that can find nothing new, only the last is made.
    pub(crate) fn next_useful_check(&self, end: Time) -> Time {
        if !self.window.has_seen_its_silence() {
            return self.due;
        }
        let rest = end.since(self.due).as_nanos() % self.interval.as_nanos();
        self.due + end.since(self.due).saturating_sub(Duration::from_nanos_u128(rest))
    }

    fn is_due(&self, now: Time) -> bool {
        now >= self.due && self.pending.is_none() && self.stop.is_none() && self.reports.is_empty()
    }

    /// Reports an idle command, and gives the check for a judge if there is anything to judge.
    fn begin_check(&mut self, now: Time) -> Option<Check> {
        let elapsed = now.since(self.started);
        self.due = now + self.interval;
        self.output_since_check = false;
        let confirming = std::mem::take(&mut self.confirm_next);
        if let Some((idle, reason, evidence)) = self.window.idle(elapsed) {
            let verdict = BuiltIn::verdict(false, reason, evidence.id());
            self.suspect(
                now,
                Notice { elapsed, verdict, evidence, idle: Some(idle), rerun_hint: None },
            );
        }
        let Some(review) = self.window.review(elapsed).map(Arc::new) else {
            self.hasten(now);
            return None;
        };
        self.checks += 1;
        Some(Check { id: CheckId(self.checks), review, until: now + ANSWER_WITHIN, confirming })
    }

    fn decide(&mut self, now: Time, check: &Check, decision: Decision, verdict: Verdict) {
        let review = &check.review;
        let evidence = verdict
            .evidence
            .and_then(|id| review.block(id))
            .filter(|_| decision > Decision::Continue);
        self.window.judged(review, evidence);
        self.is_brewing = verdict.is_brewing;
        self.hasten(now);
        let Some(evidence) = evidence.cloned().filter(|_| decision >= Decision::Suspect) else {
            return;
        };

        let elapsed = now.since(self.started);
        let mut notice = Notice { elapsed, verdict, evidence, idle: None, rerun_hint: None };
        let saw_everything = review.unreviewed_bytes == 0 && !self.window.has_unreviewed();
        if decision == Decision::Suspect || !saw_everything {
            self.suspect(now, notice);
        } else if self.output_since_check && !check.confirming {
            (self.confirm_next, self.due) = (true, now);
        } else {
            notice.rerun_hint = Some(self.rerun_hint.clone());
            self.stop = Some(notice);
        }
    }

    fn hasten(&mut self, now: Time) {
        if self.is_brewing && !self.window.has_seen_its_silence() {
            self.due = self.due.min(now + SOON);
        }
    }

    fn suspect(&mut self, now: Time, notice: Notice) {
        if self.suspected_at.replace(now).is_none_or(|last| now.since(last) > SUSPICION_LASTS) {
            self.reports.push_back(Report::Suspect(notice));
        }
    }

    fn fail(&mut self, now: Time, check: &Check, error: JudgeError) {
        let previous = self.outage.take();
        let pause = previous.as_ref().map_or(self.interval, |outage| outage.pause);
        let pause = pause.saturating_mul(2).min(MAX_BACKOFF.max(self.interval));
        let asked = match error {
            JudgeError::Status { retry_after: Some(asked), .. } => asked.min(MAX_ASKED_PAUSE),
            _ => Duration::ZERO,
        };
        if previous.is_none_or(|known| known.error.to_string() != error.to_string()) {
            self.reports.push_back(Report::Degraded(error.clone()));
        }
        self.outage = Some(Outage { error, pause, until: now + pause.max(asked) });
        self.stand_in(now, check);
    }

    /// Has the built-in judge answer. The other never gets these lines, which it may have refused.
    fn stand_in(&mut self, now: Time, check: &Check) {
        let verdict = BuiltIn.assess(&check.review);
        let decision = verdict.decision(&check.review).unwrap_or(Decision::Continue);
        self.decide(now, check, decision, verdict);
        self.window.withhold_judged();
    }
}
