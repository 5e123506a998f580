//! Running checks in order, as a pure machine.

mod launch;
mod verdict;

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};
use std::time::Duration;

use host_core::{Command, Exit, Time};

use crate::known::Accepted;
use crate::outlook::Outlook;
use crate::{
    Check, CheckResult, CheckStatus, Config, Failure, Files, Kind, Known, Outcome, Pruned, Pruner,
    tools,
};
use launch::{Launch, launch};
use verdict::Ended;

/// As `timeout` exits.
const TIMED_OUT: Exit = Exit::Code(124);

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
    queue: VecDeque<(Check, Outlook)>,
    root: PathBuf,
    /// The copy of the project in which the checks run, if any, and the shell lines to run first.
    copy: Option<(PathBuf, String)>,
    /// Where a runner may write its report.
    report_file: Option<PathBuf>,
    started: u64,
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
    outlook: Outlook,
    accepted: Accepted,
    /// Where its runner's reports will be, and those that have been fetched.
    report_place: Option<PathBuf>,
    reports: Vec<String>,
    goes_further: bool,
}

impl Gate {
    /// A gate of `checks`, with the caps and the redactor of `config`.
    pub fn new(_now: Time, checks: Vec<Check>, config: &Config) -> Self {
        Self::in_project(&BTreeMap::<&str, &str>::new(), checks, config)
    }

    /// Like [`new`](Self::new), and follows each command through the scripts in `files`.
    pub(crate) fn in_project(files: &dyn Files, checks: Vec<Check>, config: &Config) -> Self {
        let mut config = config.clone();
        let variables = checks.iter().flat_map(|check| check.env.clone());
        config.redactor = config.redactor.with_variables(variables);
        for check in &checks {
            config.redactor = config.redactor.with_command([&check.cmd]);
        }
        Self {
            queue: checks
                .into_iter()
                .map(|check| (check.clone(), Outlook::of(&check, files)))
                .collect(),
            root: PathBuf::new(),
            copy: None,
            report_file: None,
            started: 0,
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

    /// Says where the project is, so that its failures are the same in any copy of it.
    #[must_use]
    pub fn within(mut self, root: &Path) -> Self {
        self.root = root.to_owned();
        self
    }

    /// Runners are then asked to go on after a failure.
    #[cfg(all(feature = "disk", unix))]
    #[must_use]
    pub(crate) fn in_copy(mut self, root: &Path, prelude: &str) -> Self {
        self.copy = Some((root.to_owned(), prelude.to_owned()));
        self
    }

    #[must_use]
    pub(crate) fn reporting_to(mut self, file: Option<PathBuf>) -> Self {
        self.report_file = file;
        self
    }

    /// Takes every failure that can be accepted as known, and runs all the checks.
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
            let Some((check, outlook)) = self.queue.pop_front() else { break };
            let shown = redacted(&check, &self.config);
            match self.reusable.iter().find(|result| result.check == shown) {
                Some(result) => self.results.push(result.clone()),
                None => return self.start(now, check, outlook),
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
        let Running {
            check,
            started,
            timed_out,
            pruner,
            outlook,
            accepted,
            report_place,
            reports,
            ..
        } = running;
        let (shown, elapsed) = (redacted(&check, &self.config), now.since(started));
        let exit = match ending {
            // A command may well exit with 0 when told to stop.
            Ok(exit) => Some(exit).filter(|_| !timed_out),
            Err(error) => {
                let text = self.config.redactor.redact(&error.to_string()).into_owned();
                let pruned = Pruned { kind: Kind::Environment, text, failures: None };
                return self.results.push(CheckResult::unstarted(shown, pruned));
            }
        };
        let (pruned, evidence) =
            pruner.conclude(exit.unwrap_or(TIMED_OUT), &reports, &mut |line| log(line));

        // A project may have turned off the part of its runner that takes the flag.
        let refused_file = self.report_file.take_if(|file| {
            report_place.as_ref() == Some(file)
                && reports.is_empty()
                && pruned.text.contains("junit")
        });
        if refused_file.is_some() {
            return self.queue.push_front((check, outlook));
        }

        let ended = Ended {
            check: shown,
            elapsed,
            exit,
            pruned,
            evidence,
            outlook: &outlook,
            accepted: &accepted,
        };
        let mut result = ended.result(self.accepting);
        if let CheckStatus::Failed(failure) = &mut result.status
            && timed_out
        {
            failure.advice = Some(tools::raise_timeout(&check, &self.config));
        }
        self.results.push(result);
    }

    /// Where the running check's reports are: a file, or a folder in each module below its own.
    pub(crate) fn report_place(&self) -> Option<(&Path, &Path)> {
        let running = self.running.as_ref()?;
        Some((
            running.check.cwd.as_deref().unwrap_or(Path::new("")),
            running.report_place.as_deref()?,
        ))
    }

    /// Whether an earlier run of the running check may have left out what this one is to show.
    pub(crate) fn goes_further(&self) -> bool {
        self.running.as_ref().is_some_and(|running| running.goes_further)
    }

    /// Has the check that has just ended run once more, if known failures cut it short.
    pub(crate) fn repeat_if_incomplete(&mut self, check: (Check, Outlook)) {
        let is_incomplete = |it: &mut CheckResult| {
            it.failure().is_some_and(|it| it.pruned.kind == Kind::Incomplete)
        };
        if self.results.pop_if(is_incomplete).is_some() {
            self.queue.push_front(check);
        }
    }

    pub(crate) fn results(&self) -> usize {
        self.results.len()
    }

    /// The running check, to run it once more.
    pub(crate) fn running(&self) -> Option<(Check, Outlook)> {
        self.running.as_ref().map(|running| (running.check.clone(), running.outlook.clone()))
    }

    /// Gives the running check's reports, before its [`answer`](Self::answer).
    pub(crate) fn take_reports(&mut self, reports: Vec<String>) {
        if let Some(running) = &mut self.running {
            running.reports = reports;
        }
    }

    /// The failure of the check that has just ended, to note where its log is.
    pub(crate) fn last_failure(&mut self, name: &str) -> Option<&mut Failure> {
        match &mut self.results.last_mut().filter(|it| it.check.name == name)?.status {
            CheckStatus::Failed(failure) => Some(failure),
            _ => None,
        }
    }

    pub(crate) fn elapsed(&self, now: Time) -> Option<(&str, Duration)> {
        self.running.as_ref().map(|it| (it.check.name.as_str(), now.since(it.started)))
    }

    /// A result for [`reusing`](Self::reusing), of a check that is known to pass on this tree.
    pub(crate) fn taken_as_passed(check: &Check, config: &Config) -> CheckResult {
        let passed = CheckResult::new(redacted(check, config), CheckStatus::Passed);
        CheckResult { is_complete: true, are_tests_examined: true, ..passed }
    }

    fn start(&mut self, now: Time, check: Check, outlook: Outlook) -> Step {
        let accepted = self.known.of(&check.name);
        let goes_on = self.accepting || self.copy.is_some() || !accepted.is_empty();
        let Launch { mut command, reports, goes_further } =
            launch(&check, &outlook, &self.config, goes_on, self.report_file.as_deref());
        let mut pruner = Pruner::new(&self.config).favour(self.favoured.clone());
        if let Some((root, prelude)) = &self.copy {
            command.program = host_core::Program::Shell(format!("{prelude}{command}"));
            pruner = pruner.within(root);
        }
        let pruner = pruner.within(&self.root);
        let (id, name) = (ActionId(self.started), check.name.clone());
        self.started += 1;
        self.running = Some(Running {
            id,
            check,
            started: now,
            timed_out: false,
            pruner: pruner.passing_over(accepted.clone()),
            outlook,
            accepted,
            report_place: reports,
            reports: Vec::new(),
            goes_further,
        });
        Step::Run { id, name, command }
    }
}

fn redacted(check: &Check, config: &Config) -> Check {
    let redact = |text| config.redactor.redact(text).into_owned();
    Check { cmd: redact(&check.cmd), why: redact(&check.why), ..check.clone() }
}
