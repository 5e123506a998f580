//! The texts about an outcome.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;

use text_core::clip_middle;

use super::some_of;
use super::status::duration;
use crate::config::TOML_FILE;
use crate::{Check, CheckResult, CheckStatus, Config, ConfigError, GiveUp, Kind, Outcome, Status};

const COMMAND_CHARS: usize = 200;
pub(super) const LISTED: usize = 20;

pub(crate) const SNAPSHOT_LATE: &str = "The snapshot is taking too long, so the agent goes on without it. \
    Files that were not saved in time cannot be rewound.";

/// The line that stands in for an earlier failure of `check` once that is cleared.
pub fn superseded(check: &str) -> String {
    format!("[sentinel] Superseded: this failure of `{check}` is gone in a later run.")
}

/// What became of a check, as the rest of a sentence that starts with its name.
fn ending(result: &CheckResult) -> String {
    match &result.status {
        CheckStatus::Passed => "passed".to_owned(),
        CheckStatus::Known(failures) => format!("has no new failures; {} known", failures.count),
        CheckStatus::Failed(failure) => match failure.pruned.kind {
            Kind::Incomplete => "did not run to its end".to_owned(),
            Kind::Code => "failed".to_owned(),
            Kind::Timeout => format!("timed out after {}", duration(result.elapsed)),
            Kind::MissingCommand => "could not run: a command is missing".to_owned(),
            Kind::Environment => {
                "could not run because of the environment, not the code".to_owned()
            }
        },
    }
}

/// The command, the lines that matter, and where the rest is.
fn details(result: &CheckResult) -> String {
    let Some(failure) = result.failure() else { return String::new() };
    let folder = result.check.cwd.as_ref().map(|folder| format!("in {}", folder.display()));
    let facts: Vec<_> =
        folder.into_iter().chain(failure.exit.map(|exit| exit.to_string())).collect();
    let mut lines = vec![format!("$ {}", clip_middle(result.check.cmd.trim(), COMMAND_CHARS))];
    if !facts.is_empty() {
        lines[0] += &format!("  ({})", facts.join(", "));
    }
    lines.push(match failure.pruned.text.as_str() {
        "" => "(no output)".to_owned(),
        text => text.to_owned(),
    });
    lines.extend(failure.log.iter().map(|log| format!("Whole output: {log}")));
    lines.extend(failure.advice.clone());
    lines.join("\n")
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let passed = || {
            some_of(
                self.results
                    .iter()
                    .filter(|it| it.status == CheckStatus::Passed)
                    .map(|it| &it.check.name),
            )
        };
        match (self.status, self.blocking()) {
            (Status::Stale, _) => write!(f, "Not verified: the result is stale.")?,
            (Status::NoChecks, _) if self.results.is_empty() => {
                write!(f, "Not verified: no checks apply.")?;
            }
            (Status::NoChecks, _) => {
                write!(f, "Not verified: the only checks warn, and none passed.")?
            }
            (Status::Failed, Some(result)) => {
                write!(f, "`{}` {}.\n{}", result.check.name, ending(result), details(result))?;
            }
            (_, Some(result)) => {
                write!(
                    f,
                    "Not verified: `{}` {}.\n{}",
                    result.check.name,
                    ending(result),
                    details(result)
                )?;
            }
            (Status::Weakened, _) => {
                write!(
                    f,
                    "Not verified: these tests would fail on the new code, and have been weakened."
                )?;
                self.weakened().take(LISTED).try_for_each(|test| write!(f, "\n  {test}"))?;
                let more = self.weakened().count().saturating_sub(LISTED);
                (more > 0).then(|| write!(f, "\n  and {more} more")).transpose()?;
            }
            (Status::KnownFailures, _) => {
                write!(f, "Checked: no new failures; {} known.", self.known())?
            }
            (Status::Passed, _) if passed().is_empty() => write!(f, "No blocking check ran.")?,
            (Status::Passed, _) if self.tests().is_some_and(|tests| tests.ran() == 0) => {
                write!(f, "Passed: {}. No test ran.", passed())?
            }
            (Status::Passed, _) => write!(f, "Passed: {}.", passed())?,
            _ => match self.skipped_every_test() {
                Some(tests) => write!(f, "Not verified: every test was skipped ({tests}).")?,
                None => write!(f, "Not verified: no check could run.")?,
            },
        }
        let others =
            self.results.iter().filter(|it| it.failure().is_some() && Some(*it) != self.blocking());
        for result in others.filter(|_| self.status != Status::Stale) {
            let lead = if result.check.warn_only { "Warning" } else { "Also" };
            write!(f, "\n{lead}: `{}` {}.", result.check.name, ending(result))?;
            // Beside a blocking failure, the room goes to that.
            if self.blocking().is_none() {
                write!(f, "\n{}", details(result))?;
            }
        }
        if self.old().next().is_some() {
            write!(f, "\nFailing already before this work: {}.", some_of(self.old()))?;
        }
        let mut changed = self.results.iter().flat_map(|result| &result.changed_tests).peekable();
        if changed.peek().is_some() {
            write!(f, "\nTests that now expect something else: {}.", some_of(changed))?;
        }
        let notes = self.results.iter().flat_map(|result| &result.notes);
        notes.chain(&self.caveats).try_for_each(|caveat| write!(f, "\nNote: {caveat}"))
    }
}

pub(crate) fn send_back(
    outcome: &Outcome,
    attempt: u32,
    config: &Config,
    dependents: &[(String, Vec<String>)],
) -> String {
    let mut text =
        format!("[sentinel] Not done (repair {attempt} of {}): {outcome}", config.max_attempts);
    for (file, users) in dependents {
        text += &config.redactor.redact(&format!("\n{file} is used by {}", users.join(", ")));
    }
    text + "\nMend the cause. If that lies outside your task, change nothing and say why."
}

fn reason(why: GiveUp, config: &Config) -> String {
    match why {
        GiveUp::OutOfAttempts if config.max_attempts == 0 => "repair is off".to_owned(),
        GiveUp::OutOfAttempts => format!("repair {0} of {0} did not mend it", config.max_attempts),
        GiveUp::NoChange => "the last round changed nothing".to_owned(),
        GiveUp::Repeated => "the last round came back to an earlier state".to_owned(),
    }
}

pub(crate) fn gave_up_notice(outcome: &Outcome, why: GiveUp, config: &Config) -> String {
    let mut text = format!("Gave up, since {}. {outcome}", reason(why, config));
    let can_accept = outcome.blocking().is_some_and(|result| result.if_accepted.is_some());
    if let Some(command) = config.command.as_ref().filter(|_| can_accept) {
        text += &format!("\nIf these failures are old, {command} accept records them as known.");
    }
    text
}

pub(crate) fn gave_up_note(outcome: &Outcome, why: GiveUp, config: &Config) -> String {
    let reason = reason(why, config);
    format!("[sentinel] Gave up, since {reason}. Do not claim that the work is verified. {outcome}")
}

pub(crate) fn hint(result: &CheckResult, overtaken: bool) -> String {
    let edit = if overtaken { "an earlier edit" } else { "your edit" };
    format!(
        "[sentinel] Hint: `{}` fails after {edit}, which is fine partway through a larger change.\n{}",
        result.check.name,
        details(result)
    )
}

/// The same each time, so that it is said once.
pub(crate) fn hint_could_not_run(result: &CheckResult, config: &Config) -> String {
    let (name, failure) = (&result.check.name, result.failure());
    let has_timed_out = failure.is_some_and(|it| it.pruned.kind == Kind::Timeout);
    let cause = if has_timed_out { "timed out".to_owned() } else { ending(result) };
    let look = config.command.as_ref().map(|command| format!("{command} verify {name} shows why."));
    let advice = failure.and_then(|it| it.advice.clone()).or(look).unwrap_or_default();
    format!("No hints after edits: `{name}` {cause}. {advice}").trim_end().to_owned()
}

pub(crate) fn acceptance_undone(checks: &[String], config: &Config) -> String {
    let how = config.command.as_ref().map(|command| format!(" with {command} accept"));
    format!(
        "Failures of {} were accepted while a command of the agent's ran, and that has been undone. \
         If it was you, accept them again{}.",
        some_of(checks),
        how.unwrap_or_default()
    )
}

pub(crate) fn accepted_elsewhere(checks: &[String]) -> String {
    format!(
        "Failures of {} were accepted outside this session, during the agent's work.",
        some_of(checks)
    )
}

pub(crate) fn raise_timeout(check: &Check, config: &Config) -> String {
    let (name, longer) = (&check.name, check.timeout.as_millis().saturating_mul(2));
    let file = config.file.as_deref().unwrap_or(TOML_FILE);
    let lists = config.after_edit.iter().chain(&config.before_done);
    let is_configured =
        lists.flatten().any(|it| it.name == *name) && !config.timeouts.contains_key(name);
    let line = match (is_configured, file == TOML_FILE) {
        (true, true) => format!("timeoutMs = {longer}"),
        (true, false) => format!("timeoutMs: {longer}"),
        (false, true) => format!("checks.timeoutMs.{name:?} = {longer}"),
        (false, false) => format!("checks: {{ timeoutMs: {{ {name:?}: {longer} }} }}"),
    };
    let place = if is_configured { format!("that step in {file}") } else { file.to_owned() };
    format!("To allow more time, put this in {place}: {line}")
}

pub(crate) fn no_checks_because(error: &ConfigError, config: &Config) -> String {
    let how = config.command.as_ref().filter(|_| matches!(error, ConfigError::Unapproved(_)));
    let how = how.map(|command| format!("; {command} approve does that")).unwrap_or_default();
    config.redactor.redact(&format!("No checks will run: {error}{how}")).into_owned()
}

pub(crate) fn config_changed(file: &str) -> String {
    format!(
        "the checks changed during this run: {file} was edited. An edit to it applies from the prompt that follows."
    )
}

pub(crate) fn check_changed(old: &Check, new: Option<&Check>) -> String {
    let now = new.map_or("it is gone".to_owned(), |new| new.why.clone());
    format!("the checks changed during this run: `{}`. Before: {}. Now: {now}.", old.name, old.why)
}

pub(crate) fn manifest_broken(error: &ConfigError) -> String {
    format!("the checks changed during this run: a manifest can no longer be read ({error}).")
}

pub(crate) fn ran_again(files: &BTreeSet<PathBuf>) -> String {
    let files = some_of(files.iter().map(|file| file.display()));
    format!(
        "{files} changed while the checks ran, so that result was stale and they were started again."
    )
}

pub(crate) fn taken_for_products(files: &BTreeSet<PathBuf>) -> String {
    let files = some_of(files.iter().map(|file| file.display()));
    format!(
        "{files} appeared while the checks ran, and is taken for their work. If it is yours, run them again."
    )
}

pub(crate) const UNSCANNED: &str =
    "the files could not be scanned, so a change to them while the checks ran would go unnoticed.";

pub(crate) fn stale(files: &BTreeSet<PathBuf>) -> String {
    let files = some_of(files.iter().map(|file| file.display()));
    format!(
        "files changed during both runs of the checks, last {files}. If a check or a server writes them, add them to `exclude`."
    )
}
