//! The texts about a session as a whole.

use std::fmt;
use std::time::Duration;

use super::some_of;
use crate::{Check, Checks, Config, ConfigError, Known, Outcome, Status};

pub(crate) const NOT_RUN: &str = "not run";
pub(crate) const OUTDATED: &str = "stale: files have changed since the checks ran";
pub(crate) const RESUMED: &str = "(after a restart)";
pub(crate) const INTERRUPTED: &str = "not verified: the checks were interrupted";
pub(crate) const SKIPPED: &str = "not verified: skipped";
pub(crate) const UNCHECKED: &str = "not verified";
pub(crate) const OFF: &str = "off";
pub(crate) const NOT_YET: &str = "not verified yet";

pub(super) fn duration(duration: Duration) -> String {
    match duration.as_secs() {
        0 => format!("{} ms", duration.as_millis()),
        seconds @ ..120 => format!("{seconds} s"),
        seconds => format!("{} min", seconds / 60),
    }
}

fn blocking_name(outcome: &Outcome) -> &str {
    outcome.blocking().map_or("a check", |result| &result.check.name)
}

pub(crate) fn standing(outcome: &Outcome) -> String {
    let standing = match outcome.status {
        Status::Passed if outcome.results.iter().any(|it| it.failure().is_some()) => {
            "passed with warnings".to_owned()
        }
        Status::Passed => "passed".to_owned(),
        Status::KnownFailures => format!("no new failures; {} known", outcome.known()),
        Status::Weakened => "not verified: tests were weakened".to_owned(),
        Status::Failed => format!("{} failed", blocking_name(outcome)),
        Status::Environment
            if outcome.blocking().is_none() && outcome.skipped_every_test().is_some() =>
        {
            "not verified: every test was skipped".to_owned()
        }
        Status::Environment => format!("not verified: {} could not run", blocking_name(outcome)),
        Status::NoChecks => "not verified: no checks".to_owned(),
        Status::Stale => "not verified: stale".to_owned(),
    };
    if outcome.is_green() && outcome.has_note() { standing + ", with a note" } else { standing }
}

pub(crate) fn repairing(outcome: &Outcome, attempt: u32, config: &Config) -> String {
    format!("{} failed; repair {attempt} of {}", blocking_name(outcome), config.max_attempts)
}

pub(crate) fn gave_up_standing(outcome: &Outcome) -> String {
    format!("gave up: {} fails", blocking_name(outcome))
}

fn list(f: &mut fmt::Formatter<'_>, title: &str, checks: &[Check]) -> fmt::Result {
    write!(f, "{title}:{}", if checks.is_empty() { " none" } else { "" })?;
    for check in checks {
        write!(f, "\n  {}: {}", check.name, check.cmd.trim())?;
        let mut facts = vec![format!("up to {}", duration(check.timeout))];
        facts.extend(check.cwd.iter().map(|folder| format!("in {}", folder.display())));
        facts.extend(check.warn_only.then(|| "warning only".to_owned()));
        write!(f, "  ({})", facts.join(", "))?;
        if f.alternate() {
            write!(f, "\n    why: {}", check.why)?;
            if !check.files.patterns().is_empty() {
                write!(f, "\n    when: {}", some_of(check.files.patterns()))?;
            }
        }
    }
    Ok(())
}

/// Both lists; with `{:#}`, also why each check is there. Commands are not redacted.
impl fmt::Display for Checks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        list(f, "After an edit", &self.after_edit)?;
        list(f, "\nBefore done", &self.before_done)?;
        self.left_out.iter().try_for_each(|sentence| write!(f, "\nLeft out: {sentence}"))?;
        self.unreadable.iter().try_for_each(|error| write!(f, "\nNot read: {error}"))
    }
}

/// The line that names the variables with which every check runs.
pub fn variables(config: &Config) -> String {
    let each: Vec<_> =
        config.variables().iter().map(|(name, value)| format!("{name}={value}")).collect();
    format!(
        "Checks run with {}, and without the variables that git sets for its hooks.",
        each.join(" and ")
    )
}

pub(crate) fn status(
    config: &Config,
    checks: Result<&Checks, &ConfigError>,
    known: &Known,
    standing: &str,
    reasons: bool,
) -> String {
    let or_off = |on: bool, text: String| if on { text } else { "off".to_owned() };
    let file = config.file.as_deref().unwrap_or("defaults");
    let mut lines = vec![
        format!("Configuration: {file}{}", if config.enabled { "" } else { " (disabled)" }),
        format!(
            "Repair: {}",
            or_off(config.max_attempts > 0, format!("up to {} per prompt", config.max_attempts))
        ),
        format!(
            "Checkpoints: {}",
            or_off(config.checkpoints, format!("the last {}", config.retention))
        ),
        match checks {
            Ok(checks) if reasons => format!("{checks:#}"),
            Ok(checks) => checks.to_string(),
            Err(error) => super::no_checks_because(error, config),
        },
    ];
    lines.extend(reasons.then(|| variables(config)));
    if known.checks().next().is_some() {
        lines.push(format!("Known failures: in {}", some_of(known.checks())));
    }
    lines.push(format!("Last result: {standing}"));
    config.redactor.redact(&lines.join("\n")).into_owned()
}
