//! One watch, as a pure state machine.

mod ending;
mod lines;
mod observation;
mod outcome;
mod spec;

use std::time::Duration;

use host_core::millis;
use serde_json::{Value, json};

pub(crate) use lines::Lines;
pub use observation::PollOutput;
pub(crate) use observation::attempt_observation;
use observation::{Line, exit_observation};
pub use outcome::{Outcome, Status};
pub(crate) use outcome::{output_of, redacted, shrink, tail_of};
pub(crate) use spec::with_secrets;
pub use spec::{Config, Poll, Probing, Source, Spec};

use crate::{Command, Condition, Error, Exit, Probe, Redactor, Sighting, SpawnError, Stream, Time};

/// Half of it still holds 4,096 characters of four bytes each.
const RECENT_BYTES: usize = 32 * 1024;
/// How far past its deadline the first attempt of a resumed watch may run.
const LAST_LOOK: Duration = Duration::from_secs(60);
pub(crate) const CANNOT_EXECUTE: i32 = 126;
pub(crate) const NOT_FOUND: i32 = 127;

/// One watch. Give it inputs, then call [`step`](Self::step) until it waits or is done.
///
/// The first ending stands: later inputs, and inputs at or after the deadline, change nothing.
#[derive(Clone, Debug)]
pub struct Watch {
    spec: Spec,
    source: Source,
    redactor: Redactor,
    prune: Option<fn(&str, Exit) -> String>,
    started: Time,
    /// How long it had been waiting by then, if it was resumed.
    earlier: Duration,
    /// Whether it was resumed, and has yet to see anything. That holds off the deadline.
    is_catching_up: bool,
    recent: Lines,
    /// Whether the last of `recent` still lacks its newline.
    ends_unfinished: bool,
    has_stdout: bool,
    attempts: u64,
    /// When the next attempt starts; never, while one runs.
    due: Time,
    /// The last attempt's observation, and what a timeout should say of it.
    last_attempt: Option<(Value, Option<String>)>,
    outcome: Option<Outcome>,
}

/// What the host should do next.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Step {
    /// Run the poll's command and [`answer`](Watch::answer). If the watch ends first, stop it.
    #[non_exhaustive]
    Run {
        /// To be given back.
        id: AttemptId,
        /// What to run.
        command: Command,
        /// When to stop it and answer with what it printed.
        time_limit: Duration,
    },
    /// [`look`](Probe::look) at the probe, and say what you [`saw`](Watch::saw).
    #[non_exhaustive]
    Look {
        /// To be given back.
        id: AttemptId,
        /// What to look at.
        probe: Probe,
        /// Whether a condition needs the body or the file's text.
        with_content: bool,
        /// When to give up this look.
        time_limit: Duration,
    },
    /// Call again at this time, or after an input.
    Wait(Time),
    /// It is over.
    Done(Outcome),
}

/// Names one attempt of a poll or a probe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AttemptId(u64);

impl Watch {
    /// Begins to wait, unless the timeout is out of range or a condition can never match `source`.
    pub fn new(now: Time, spec: Spec, source: Source, config: &Config) -> Result<Self, Error> {
        spec.check(&source, config)?;
        let redactor = match &source {
            Source::Probe(probing) => {
                config.redactor.clone().with_command([probing.probe.to_string()])
            }
            _ => config.redactor.clone(),
        };
        Ok(Self {
            prune: config.prune,
            started: now,
            earlier: Duration::ZERO,
            is_catching_up: false,
            due: if matches!(source, Source::Process) { Time::NEVER } else { now },
            spec,
            source,
            recent: Lines::new(RECENT_BYTES, &redactor),
            redactor,
            ends_unfinished: false,
            has_stdout: false,
            attempts: 0,
            last_attempt: None,
            outcome: None,
        })
    }

    /// Makes this new watch go on where one that began `elapsed` ago has left off. It keeps that
    /// one's deadline, but gets one attempt even if the deadline has passed.
    #[must_use]
    pub fn resumed(self, elapsed: Duration) -> Self {
        Self { earlier: elapsed, is_catching_up: !matches!(self.source, Source::Process), ..self }
    }

    /// The process printed a line.
    pub fn line(&mut self, now: Time, stream: Stream, text: &str) {
        if !self.follows_process(now) {
            return;
        }
        self.recent.push(stream, text);
        self.has_stdout |= stream == Stream::Stdout;
        let line = Line { text, stream, elapsed: self.elapsed(now) };
        if let Some((status, reason)) = self.judge(|condition| condition.holds_for(&line)) {
            self.end(now, status, reason, line.observation());
        }
    }

    /// The process ended, after its last line.
    pub fn exit(&mut self, now: Time, exit: Exit) {
        self.exit_after(now, exit, None);
    }

    /// The same, with a `log` that reaches further back than the watch's own.
    pub(crate) fn exit_after(&mut self, now: Time, exit: Exit, log: Option<&Lines>) {
        if !self.follows_process(now) {
            return;
        }
        let observation = exit_observation(exit, self.elapsed(now));
        let unmatched =
            || (Status::Failure, format!("the process ended with {exit} without a match"));
        let (status, reason) =
            self.judge(|condition| condition.matches(&observation)).unwrap_or_else(unmatched);
        self.end(now, status, reason, observation);
        self.prune_tail(exit, log);
    }

    /// An attempt ended, or could not start.
    pub fn answer(&mut self, now: Time, id: AttemptId, reply: Result<PollOutput, SpawnError>) {
        if !self.awaits(now, id) {
            return;
        }
        let cannot_run = |cause: String| (Status::Error, format!("the poll cannot run: {cause}"));
        let unstarted = PollOutput::new(Some(Exit::Unknown), "", "");
        let fields = reply.as_ref().unwrap_or(&unstarted).fields(&self.spec.json_reader());
        let observation = attempt_observation("poll", self.attempts, self.elapsed(now), fields);
        // What such an attempt printed says nothing of the thing that is polled.
        let by_its_ending =
            || self.judge(|it| it.matches_by_status(&observation, &["exitCode", "execTimedOut"]));
        let (ending, remark) = match reply {
            Err(error) => (Some(cannot_run(error.to_string())), None),
            Ok(output) if output.truncated => {
                let reason = "the poll's output was truncated; make it print less";
                (Some((Status::Error, reason.into())), None)
            }
            Ok(output) => match output.exit {
                None => (by_its_ending(), Some("the last stopped at its time limit".into())),
                Some(exit @ Exit::Code(CANNOT_EXECUTE | NOT_FOUND)) => {
                    (by_its_ending().or_else(|| Some(cannot_run(exit.to_string()))), None)
                }
                Some(Exit::Code(0)) => (self.judge(|it| it.matches(&observation)), None),
                Some(exit) => (
                    self.judge(|it| it.matches_failed(&observation, &["exitCode"])),
                    Some(format!("the last ended with {exit}")),
                ),
            },
        };
        self.conclude_attempt(now, ending, observation, remark);
    }

    /// A look ended, or the host gave its reason for not looking.
    pub fn saw(&mut self, now: Time, id: AttemptId, reply: Result<Sighting, String>) {
        if !self.awaits(now, id) {
            return;
        }
        let fields = reply.as_ref().map_or(json!({}), |it| it.fields(&self.spec.json_reader()));
        let observation = attempt_observation("probe", self.attempts, self.elapsed(now), fields);
        let (ending, remark) = match reply {
            Err(reason) => (Some((Status::Error, format!("the probe cannot run: {reason}"))), None),
            Ok(sighting) => (
                self.judge(|condition| sighting.satisfies(condition, &observation)),
                Some(format!("last seen: {sighting}")),
            ),
        };
        self.conclude_attempt(now, ending, observation, remark);
    }

    /// Ends it as [`Status::Cancelled`].
    pub fn cancel(&mut self, now: Time) {
        if self.is_open(now) {
            let observation = json!({"event": "cancel", "elapsedMs": millis(self.elapsed(now))});
            self.end(now, Status::Cancelled, "cancelled".into(), observation);
        }
    }

    /// What to do next.
    pub fn step(&mut self, now: Time) -> Step {
        if self.outcome.is_none() && now >= self.deadline() {
            self.time_out(now);
        }
        if let Some(outcome) = &self.outcome {
            return Step::Done(outcome.clone());
        }
        let id = AttemptId(self.attempts + 1);
        let attempt = match &self.source {
            Source::Poll(poll) if now >= self.due => Step::Run {
                id,
                command: poll.command.clone().unlisted(),
                time_limit: poll.attempt_timeout,
            },
            Source::Probe(probing) if now >= self.due => Step::Look {
                id,
                probe: probing.probe.clone(),
                with_content: self.spec.tests_content(),
                time_limit: probing.attempt_timeout,
            },
            _ => return Step::Wait(self.due.min(self.deadline())),
        };
        self.attempts += 1;
        self.due = Time::NEVER;
        attempt
    }

    /// When it times out.
    pub fn deadline(&self) -> Time {
        let left = self.spec.timeout.saturating_sub(self.earlier);
        self.started + if self.is_catching_up { left.max(LAST_LOOK) } else { left }
    }

    /// Reads what the process printed before this watch began.
    pub(crate) fn catch_up(&mut self, now: Time, log: &Lines) {
        self.recent.continue_redaction_of(log);
        log.iter().for_each(|(stream, line)| self.line(now, stream, line));
        if let Some(outcome) = &mut self.outcome {
            outcome.reason += " a line printed before the watch began";
        }
    }

    /// Keeps the process's unfinished lines for the timeout to show, if that is due. They are not
    /// judged, since the rest of a line could undo a match.
    pub(crate) fn note_unfinished(
        &mut self,
        now: Time,
        lines: impl Iterator<Item = (Stream, String)>,
    ) {
        if self.outcome.is_none() && now >= self.deadline() {
            for (stream, text) in lines {
                self.recent.push(stream, &text);
                self.ends_unfinished = true;
            }
        }
    }

    pub(crate) fn outcome(&self) -> Option<&Outcome> {
        self.outcome.as_ref()
    }

    pub(crate) fn is_catching_up(&self) -> bool {
        self.is_catching_up
    }

    fn elapsed(&self, now: Time) -> Duration {
        self.earlier.saturating_add(now.since(self.started))
    }

    fn is_open(&self, now: Time) -> bool {
        self.outcome.is_none() && now < self.deadline()
    }

    fn follows_process(&self, now: Time) -> bool {
        self.is_open(now) && matches!(self.source, Source::Process)
    }

    fn awaits(&self, now: Time, id: AttemptId) -> bool {
        self.is_open(now) && id.0 == self.attempts && self.due == Time::NEVER
    }

    fn conclude_attempt(
        &mut self,
        now: Time,
        ending: Option<(Status, String)>,
        observation: Value,
        remark: Option<String>,
    ) {
        self.due = now + self.source.pause_after(self.attempts, self.elapsed(now));
        self.is_catching_up = false;
        match ending {
            Some((status, reason)) => self.end(now, status, reason, observation),
            None => self.last_attempt = Some((observation, remark)),
        }
    }

    fn judge(&self, holds: impl Fn(&Condition) -> bool) -> Option<(Status, String)> {
        let status = if holds(&self.spec.success) {
            Status::Success
        } else if holds(self.spec.failure.as_ref()?) {
            Status::Failure
        } else {
            return None;
        };
        Some((status, format!("the {status} condition matched")))
    }
}
