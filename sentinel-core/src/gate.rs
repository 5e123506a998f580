//! Running checks in order, as a pure machine.

use std::collections::VecDeque;
use std::time::Duration;

use host_core::{Command, Exit, Time};

use crate::memory::common;
use crate::{
    Check, CheckResult, CheckStatus, Config, Failure, Kind, Known, Outcome, Pruned, Pruner, tools,
};

/// Names one run of one check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ActionId(pub(crate) u64);

/// What a [`Gate`] wants of its host.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Step {
    /// Start `command`, whose working folder is relative to the project. Give its output to
    /// [`Gate::output`] and its end to [`Gate::answer`].
    #[non_exhaustive]
    Run {
        /// Names this run in those calls.
        id: ActionId,
        /// The check's name.
        name: String,
        /// What to start.
        command: Command,
    },
    /// The time is up: end the command and all that it started, then answer.
    Stop(ActionId),
    /// Call again at this time, or after an input.
    Wait(Time),
    /// The gate has ended.
    Done(Outcome),
}

/// Runs checks in order until one fails. [`run`](crate::run) drives it.
#[derive(Debug)]
pub struct Gate {
    queue: VecDeque<Check>,
    config: Config,
    known: Known,
    accepting: bool,
    reusable: Vec<CheckResult>,
    favoured: Vec<String>,
    running: Option<Running>,
    results: Vec<CheckResult>,
}

#[derive(Debug)]
struct Running {
    id: ActionId,
    check: Check,
    started: Time,
    timed_out: bool,
    pruner: Pruner,
}

impl Gate {
    /// A gate of `checks`, with the caps and the redactor of `config`.
    pub fn new(_now: Time, checks: Vec<Check>, config: &Config) -> Self {
        let mut config = config.clone();
        let variables = checks.iter().flat_map(|check| check.env.clone());
        config.redactor = config.redactor.with_variables(variables);
        for check in &checks {
            config.redactor = config.redactor.with_command([&check.cmd]);
        }
        Self {
            queue: checks.into(),
            config,
            known: Known::default(),
            accepting: false,
            reusable: Vec::new(),
            favoured: Vec::new(),
            running: None,
            results: Vec::new(),
        }
    }

    /// Lets these failures through.
    #[must_use]
    pub fn known(mut self, known: Known) -> Self {
        self.known = known;
        self
    }

    /// Takes every failure that can be told from others as known, and runs all the checks.
    #[must_use]
    pub(crate) fn accepting(mut self, accepting: bool) -> Self {
        self.accepting = accepting;
        self
    }

    /// Does not run again what has already run on this very tree.
    #[must_use]
    pub(crate) fn reusing(mut self, results: Vec<CheckResult>) -> Self {
        self.reusable = results;
        self
    }

    #[must_use]
    pub(crate) fn favouring(mut self, files: Vec<String>) -> Self {
        self.favoured = files;
        self
    }

    /// What to do next.
    pub fn step(&mut self, now: Time) -> Step {
        if let Some(running) = &mut self.running {
            let deadline = running.started + running.check.timeout;
            return match (running.timed_out, now >= deadline) {
                (true, _) => Step::Wait(Time::NEVER),
                (false, false) => Step::Wait(deadline),
                (false, true) => {
                    running.timed_out = true;
                    Step::Stop(running.id)
                }
            };
        }
        while self.accepting || !self.results.iter().any(CheckResult::blocks) {
            let Some(check) = self.queue.pop_front() else { break };
            let shown = self.redacted(&check);
            match self.reusable.iter().find(|result| result.check == shown) {
                Some(result) => self.results.push(result.clone()),
                None => return self.start(now, check),
            }
        }
        Step::Done(Outcome::new(self.results.clone()))
    }

    /// Reads a command's output. Each whole line goes to `log`, without its secrets.
    pub fn output(&mut self, _now: Time, id: ActionId, bytes: &[u8], log: &mut dyn FnMut(&str)) {
        if let Some(running) = self.running.as_mut().filter(|running| running.id == id) {
            running.pruner.push_and_log(bytes, &mut |line| log(line));
        }
    }

    /// Tells how a command ended, or why it did not start. `log` gets any unfinished last line.
    pub fn answer(
        &mut self,
        now: Time,
        id: ActionId,
        ending: Result<Exit, &dyn std::error::Error>,
        log: &mut dyn FnMut(&str),
    ) {
        let Some(running) = self.running.take_if(|running| running.id == id) else { return };
        let Running { check, started, timed_out, pruner, .. } = running;
        let log = &mut |line: &text_core::Redacted| log(line);
        let failed =
            |exit, pruned, advice| CheckStatus::Failed(Failure { exit, pruned, log: None, advice });
        let status = match ending {
            // A command may well exit with 0 when told to stop.
            _ if timed_out => {
                let so_far = pruner.finish_and_log(&check.cmd, Exit::Unknown, log);
                let pruned = Pruned { kind: Kind::Timeout, failures: None, ..so_far };
                failed(None, pruned, Some(tools::raise_timeout(&check, &self.config)))
            }
            Ok(exit) if exit.success() => CheckStatus::Passed,
            Ok(exit) => {
                let pruned = pruner.finish_and_log(&check.cmd, exit, log);
                match &pruned.failures {
                    Some(failures) if self.is_known(&check, failures) => {
                        CheckStatus::Known(failures.clone())
                    }
                    _ => failed(Some(exit), pruned, None),
                }
            }
            Err(error) => {
                let text = self.config.redactor.redact(&error.to_string()).into_owned();
                failed(None, Pruned { kind: Kind::Environment, text, failures: None }, None)
            }
        };
        self.results.push(CheckResult {
            check: self.redacted(&check),
            status,
            elapsed: now.since(started),
        });
    }

    /// The failure of the check that has just ended, to note where its log is.
    pub(crate) fn last_failure(&mut self) -> Option<&mut Failure> {
        match &mut self.results.last_mut()?.status {
            CheckStatus::Failed(failure) => Some(failure),
            _ => None,
        }
    }

    pub(crate) fn elapsed(&self, now: Time) -> Option<(&str, Duration)> {
        self.running.as_ref().map(|it| (it.check.name.as_str(), now.since(it.started)))
    }

    fn is_known(&self, check: &Check, failures: &crate::Failures) -> bool {
        let known = common(self.known.of(&check.name), &failures.fingerprints);
        self.accepting || known.len() == failures.fingerprints.len()
    }

    fn redacted(&self, check: &Check) -> Check {
        let redact = |text| self.config.redactor.redact(text).into_owned();
        Check { cmd: redact(&check.cmd), why: redact(&check.why), ..check.clone() }
    }

    fn start(&mut self, now: Time, check: Check) -> Step {
        // With `CI` set and nothing to read, test runners run once instead of watching.
        let mut command =
            Command::shell(&check.cmd).merge_streams().env("CI", "1").env("FORCE_COLOR", "0");
        command.env.extend(check.env.clone());
        command.cwd.clone_from(&check.cwd);

        let pruner = Pruner::new(&self.config).favour(self.favoured.clone());
        let pruner = pruner.passing_over(self.known.of(&check.name).to_vec());
        let (id, name) = (ActionId(self.results.len() as u64), check.name.clone());
        self.running = Some(Running { id, check, started: now, timed_out: false, pruner });
        Step::Run { id, name, command }
    }
}
