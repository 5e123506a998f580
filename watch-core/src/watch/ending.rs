//! Putting a watch's ending into words.

use host_core::millis;
use serde_json::{Value, json};
use text_core::clip_start;
use text_core::phrase::{count, one_line, span};

use super::observation::Line;
use super::{Lines, Outcome, Source, Status, Watch, output_of, redacted, shrink, tail_of};
use crate::{Exit, Explanation, Time};

const QUOTED_OUTPUT_CHARS: usize = 300;
/// A failed command that printed no more lines than this is shown whole.
const UNPRUNED_LINES: usize = 10;
const MAY_BE_BUFFERED: &str = "its output may be buffered, as many programs do on a pipe. Probe \
    its port, URL or file instead, or make it flush";
const NOT_COUNTED: &str = "what a failed attempt lacks proves nothing, so a negative condition \
    counts only together with a test of its status";

impl Watch {
    pub(super) fn time_out(&mut self, now: Time) {
        let elapsed = self.elapsed(now);
        let (last, seen) = match (self.last_attempt.take(), &self.source) {
            (_, Source::Process) => {
                let line = self.recent.last().map(|(stream, text)| Line { text, stream, elapsed });
                (line.map(|line| line.observation()), self.state_of_process())
            }
            (None, _) => (None, "the first attempt had not ended".into()),
            (Some((last, remark)), _) => {
                let attempts =
                    count(last["attempt"].as_u64().unwrap_or_default(), "attempt", "attempts");
                (Some(last), remark.map_or(attempts.clone(), |it| format!("{attempts}, {it}")))
            }
        };
        let mut reason = format!("no match in {} ({seen})", span(self.spec.timeout));
        if matches!(self.source, Source::Process) {
            if !self.has_stdout && !self.ends_unfinished {
                reason += &format!("; {MAY_BE_BUFFERED}");
            }
        } else if last.as_ref().is_some_and(|last| self.spec.success.matches(last)) {
            reason += &format!("; {NOT_COUNTED}");
        }
        self.end(now, Status::Timeout, reason, last.unwrap_or_else(|| json!({})));
    }

    fn state_of_process(&self) -> String {
        if self.ends_unfinished {
            let output = self.recent.redacted();
            let line = output.lines().next_back().unwrap_or_default();
            let line = clip_start(line, QUOTED_OUTPUT_CHARS);
            format!(
                "the process is still running; {line:?} has no newline yet, so it was not tested"
            )
        } else if self.recent.last().is_none() {
            "the process is still running and has printed no line".into()
        } else {
            "the process is still running".into()
        }
    }

    pub(super) fn end(&mut self, now: Time, status: Status, mut reason: String, raw: Value) {
        let elapsed = self.elapsed(now);
        let mut observation = redacted(&raw, &self.redactor);
        let output = output_of(&observation).unwrap_or_else(|| self.recent.redacted());
        if let Some(line) = observation.get_mut("line") {
            *line = output.split_terminator('\n').next_back().unwrap_or_default().into();
        }
        if self.earlier >= self.spec.timeout {
            reason += "; the deadline had passed when it was resumed, so it got one last look";
        }

        let deciding = match status {
            Status::Success => Some(&self.spec.success),
            Status::Failure => self.spec.failure.as_ref().filter(|it| it.matches(&raw)),
            _ => None,
        };
        let matched = deciding.map(|it| it.quotes(&observation)).unwrap_or_default();
        let mut explanation = Explanation::default();
        if deciding.is_none() && matches!(status, Status::Timeout | Status::Failure) {
            explanation = self.spec.success.explain(&raw).redacted(&observation, &self.redactor);
            if !explanation.mismatches.is_empty() {
                reason += &format!("; {explanation}");
            }
        }
        let stderr = observation["stderr"].as_str().unwrap_or_default();
        if status != Status::Success && !stderr.is_empty() {
            reason += &format!("; stderr: {}", clip_start(&one_line(stderr), QUOTED_OUTPUT_CHARS));
        }
        if status == Status::Timeout {
            observation["event"] = "timeout".into();
            observation["elapsedMs"] = millis(elapsed).into();
        }
        let code = observation["exitCode"].as_i64().and_then(|code| code.try_into().ok());
        let is_report = observation.get("stdout").is_some() && observation.get("json").is_none();
        let pruned =
            code.filter(|_| is_report).and_then(|code| self.pruned(&output, Exit::Code(code)));
        shrink(&mut observation);
        self.outcome = Some(Outcome {
            goal: self.redactor.redact(&self.spec.goal).into_owned(),
            status,
            reason: self.redactor.redact(&reason).into_owned(),
            observation,
            explanation,
            is_pruned: pruned.is_some(),
            tail: pruned.unwrap_or_else(|| tail_of(&output)),
            matched,
            elapsed,
        });
    }

    /// For a process that has just ended the watch with `exit`.
    pub(super) fn prune_tail(&mut self, exit: Exit, log: Option<&Lines>) {
        if !exit.success()
            && let Some(pruned) = self.pruned(&log.unwrap_or(&self.recent).redacted(), exit)
            && let Some(outcome) = &mut self.outcome
        {
            (outcome.tail, outcome.is_pruned) = (pruned, true);
        }
    }

    /// The cause of a failure can be anywhere in the output, and is seldom at its end.
    fn pruned(&self, output: &str, exit: Exit) -> Option<String> {
        let is_long = output.lines().nth(UNPRUNED_LINES).is_some();
        let prune = self.prune.filter(|_| is_long && matches!(exit, Exit::Code(1..)))?;
        Some(prune(output, exit)).filter(|pruned| !pruned.trim().is_empty())
    }
}
