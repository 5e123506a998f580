//! One watch, as a pure state machine.

mod lines;
mod observation;
mod outcome;
mod spec;

use std::time::Duration;

use host_core::millis;
use serde_json::{Value, json};
use text_core::clip_start;
use text_core::phrase::{count, one_line, span};

pub(crate) use lines::Lines;
pub use observation::PollOutput;
use observation::{Line, exit_observation};
pub(crate) use outcome::tail_of;
pub use outcome::{Outcome, Status};
pub(crate) use spec::with_secrets;
pub use spec::{Config, Poll, Source, Spec};

use crate::condition::Subject;
use crate::{Command, Condition, Error, Exit, Explanation, Redactor, SpawnError, Stream, Time};

/// Half of it still holds 4,096 characters of four bytes each.
const RECENT_BYTES: usize = 32 * 1024;
const QUOTED_OUTPUT_CHARS: usize = 300;
const CANNOT_EXECUTE: i32 = 126;
const NOT_FOUND: i32 = 127;

/// One watch. Give it inputs, then call [`step`](Self::step) until it waits or is done.
///
/// The first ending stands: later inputs, and inputs at or after the deadline, change nothing.
#[derive(Clone, Debug)]
pub struct Watch {
    spec: Spec,
    source: Source,
    redactor: Redactor,
    started: Time,
    deadline: Time,
    recent: Lines,
    /// Whether the last of `recent` still lacks its newline.
    ends_unfinished: bool,
    attempts: u64,
    /// When the next attempt starts; never, while one runs.
    due: Time,
    last_poll: Option<Value>,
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
    /// Call again at this time, or after an input.
    Wait(Time),
    /// It is over.
    Done(Outcome),
}

/// Names one attempt of a poll.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AttemptId(u64);

impl Watch {
    /// Begins to wait, unless the timeout is out of range or a condition can never match `source`.
    pub fn new(now: Time, spec: Spec, source: Source, config: &Config) -> Result<Self, Error> {
        spec.check(&source, config)?;
        Ok(Self {
            started: now,
            deadline: now + spec.timeout,
            due: if matches!(source, Source::Process) { Time::NEVER } else { now },
            spec,
            source,
            redactor: config.redactor.clone(),
            recent: Lines::new(RECENT_BYTES, &config.redactor),
            ends_unfinished: false,
            attempts: 0,
            last_poll: None,
            outcome: None,
        })
    }

    /// The process printed a line.
    pub fn line(&mut self, now: Time, stream: Stream, text: &str) {
        if !self.follows_process(now) {
            return;
        }
        self.recent.push(stream, text);
        let line = Line { text, stream, elapsed: now.since(self.started) };
        if let Some((status, reason)) = self.judge(&line) {
            self.end(now, status, reason, line.observation());
        }
    }

    /// The process ended, after its last line.
    pub fn exit(&mut self, now: Time, exit: Exit) {
        if !self.follows_process(now) {
            return;
        }
        let observation = exit_observation(exit, now.since(self.started));
        let unmatched =
            || (Status::Failure, format!("the process ended with {exit} without a match"));
        let (status, reason) = self.judge(&observation).unwrap_or_else(unmatched);
        self.end(now, status, reason, observation);
    }

    /// An attempt ended, or could not start.
    pub fn answer(&mut self, now: Time, id: AttemptId, reply: Result<PollOutput, SpawnError>) {
        let Source::Poll(poll) = &self.source else { return };
        if !self.is_open(now) || id.0 != self.attempts || self.due != Time::NEVER {
            return;
        }
        self.due = now + poll.pause_after(self.attempts);
        let cannot_run = |cause: String| (Status::Error, format!("the poll cannot run: {cause}"));
        let output = reply.as_ref().cloned();
        let output = output.unwrap_or_else(|_| PollOutput::new(Some(Exit::Unknown), "", ""));
        let observation = output.observation(self.attempts, now.since(self.started));
        let ending = match reply {
            Err(error) => Some(cannot_run(error.to_string())),
            Ok(_) if output.truncated => {
                Some((Status::Error, "the poll's output was truncated; make it print less".into()))
            }
            // What such an attempt printed says nothing of the thing that is polled.
            Ok(_) => match output.exit {
                None => self.judge_by(&observation, tests_the_ending),
                Some(exit @ Exit::Code(CANNOT_EXECUTE | NOT_FOUND)) => self
                    .judge_by(&observation, tests_the_ending)
                    .or_else(|| Some(cannot_run(exit.to_string()))),
                Some(_) => self.judge(&observation),
            },
        };
        match ending {
            Some((status, reason)) => self.end(now, status, reason, observation),
            None => self.last_poll = Some(observation),
        }
    }

    /// Ends it as [`Status::Cancelled`].
    pub fn cancel(&mut self, now: Time) {
        if self.is_open(now) {
            let observation =
                json!({"event": "cancel", "elapsedMs": millis(now.since(self.started))});
            self.end(now, Status::Cancelled, "cancelled".into(), observation);
        }
    }

    /// What to do next.
    pub fn step(&mut self, now: Time) -> Step {
        if self.outcome.is_none() && now >= self.deadline {
            self.time_out(now);
        }
        match (&self.outcome, &self.source) {
            (Some(outcome), _) => Step::Done(outcome.clone()),
            (None, Source::Poll(poll)) if now >= self.due => {
                self.attempts += 1;
                self.due = Time::NEVER;
                let (id, command) = (AttemptId(self.attempts), poll.command.clone());
                Step::Run { id, command, time_limit: poll.attempt_timeout }
            }
            _ => Step::Wait(self.due.min(self.deadline)),
        }
    }

    /// When it times out.
    pub fn deadline(&self) -> Time {
        self.deadline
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
        if self.outcome.is_none() && now >= self.deadline {
            for (stream, text) in lines {
                self.recent.push(stream, &text);
                self.ends_unfinished = true;
            }
        }
    }

    pub(crate) fn outcome(&self) -> Option<&Outcome> {
        self.outcome.as_ref()
    }

    fn is_open(&self, now: Time) -> bool {
        self.outcome.is_none() && now < self.deadline
    }

    fn follows_process(&self, now: Time) -> bool {
        self.is_open(now) && matches!(self.source, Source::Process)
    }

    fn judge(&self, subject: &impl Subject) -> Option<(Status, String)> {
        self.judge_by(subject, |_| true)
    }

    fn judge_by(
        &self,
        subject: &impl Subject,
        applies: impl Fn(&Condition) -> bool,
    ) -> Option<(Status, String)> {
        let holds = |condition: &Condition| applies(condition) && condition.holds_for(subject);
        let status = if holds(&self.spec.success) {
            Status::Success
        } else if holds(self.spec.failure.as_ref()?) {
            Status::Failure
        } else {
            return None;
        };
        Some((status, format!("the {status} condition matched")))
    }

    fn time_out(&mut self, now: Time) {
        let last_line = self.recent.last();
        let last_line =
            last_line.map(|(stream, text)| Line { text, stream, elapsed: now.since(self.started) });
        let last = self.last_poll.take().or(last_line.map(|line| line.observation()));
        let seen = match (&self.source, &last) {
            (Source::Process, None) => {
                "the process is still running and has printed no line".into()
            }
            (Source::Process, Some(_)) if self.ends_unfinished => {
                let output = self.recent.redacted();
                let line = output.lines().next_back().unwrap_or_default();
                let line = clip_start(line, QUOTED_OUTPUT_CHARS);
                format!(
                    "the process is still running; {line:?} has no newline yet, so it was not tested"
                )
            }
            (Source::Process, Some(_)) => "the process is still running".into(),
            (Source::Poll(_), None) => "the first attempt had not ended".into(),
            (Source::Poll(_), Some(last)) => {
                let attempts =
                    count(last["attempt"].as_u64().unwrap_or_default(), "attempt", "attempts");
                let stopped = if last["execTimedOut"] == true {
                    ", the last stopped at its time limit"
                } else {
                    ""
                };
                format!("{attempts}{stopped}")
            }
        };
        let reason = format!("no match in {} ({seen})", span(self.spec.timeout));
        self.end(now, Status::Timeout, reason, last.unwrap_or_else(|| json!({})));
    }

    fn end(&mut self, now: Time, status: Status, mut reason: String, raw: Value) {
        let elapsed = now.since(self.started);
        let mut observation = outcome::redacted(&raw, &self.redactor);
        let mut output = self.recent.redacted();
        if let Some(line) = observation.get_mut("line") {
            *line = output.split_terminator('\n').next_back().unwrap_or_default().into();
        }

        let mut explanation = Explanation::default();
        let unmatched = status == Status::Failure && self.judge(&raw).is_none();
        if status == Status::Timeout || unmatched {
            explanation = self.spec.success.explain(&raw).redacted(&observation, &self.redactor);
            if !explanation.mismatches.is_empty() {
                reason += &format!("; {explanation}");
            }
        }
        if let (Some(stdout), Some(stderr)) =
            (observation["stdout"].as_str(), observation["stderr"].as_str())
        {
            output = [stdout, stderr].join("\n").trim().to_owned();
            if status != Status::Success && !stderr.is_empty() {
                reason +=
                    &format!("; stderr: {}", clip_start(&one_line(stderr), QUOTED_OUTPUT_CHARS));
            }
        }
        if status == Status::Timeout {
            observation["event"] = "timeout".into();
            observation["elapsedMs"] = millis(elapsed).into();
        }
        outcome::shrink(&mut observation);
        let [goal, reason] =
            [&self.spec.goal, &reason].map(|text| self.redactor.redact(text).into_owned());
        let tail = tail_of(&output);
        self.outcome =
            Some(Outcome { goal, status, reason, observation, explanation, tail, elapsed });
    }
}

fn tests_the_ending(condition: &Condition) -> bool {
    condition.fields().any(|field| matches!(field.first_key(), "exitCode" | "execTimedOut"))
}
