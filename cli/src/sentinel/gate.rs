//! `checks`, `verify` and `prune`.

use std::io::{ErrorKind, IsTerminal, Read};
use std::num::NonZeroUsize;
use std::process::ExitCode;

use sentinel_core::{
    Check, CheckResult, CheckStatus, Config, Disk, Event, Exit, Host, Kind, Project, Pruner,
    Session, Status,
};
use serde_json::{Value, json};
use supervisor_core::Settings;

use crate::failure::Result;
use crate::output::{print, print_json, warn};
use crate::runtime::block_on;

const FAILED: u8 = 1;
const NOT_VERIFIED: u8 = 3;
const PROGRESS_SECONDS: u64 = 30;

fn config(project: &Project) -> Result<Config> {
    Ok(Settings::from_env().sentinel(Config::load(project)?))
}

pub fn checks(json: bool) -> Result {
    let project = super::project()?;
    let config = config(&project)?;
    let checks = config.checks(&project)?;
    if json {
        let describe = |check: &Check| {
            json!({
                "name": check.name,
                "cmd": config.redactor.redact(&check.cmd),
                "why": config.redactor.redact(&check.why),
                "cwd": check.cwd.as_ref().map(|cwd| cwd.to_string_lossy()),
                "files": check.files.patterns(),
                "timeoutMs": u64::try_from(check.timeout.as_millis()).ok(),
                "warnOnly": check.warn_only,
            })
        };
        let list = |checks: &[Check]| checks.iter().map(describe).collect::<Value>();
        print_json(&json!({
            "afterEdit": list(&checks.after_edit),
            "beforeDone": list(&checks.before_done),
            "leftOut": checks.left_out.iter().map(|it| json!(config.redactor.redact(it))).collect::<Value>(),
            "unreadable": checks.unreadable.iter().map(|it| json!(config.redactor.redact(&it.to_string()))).collect::<Value>(),
            "variables": config.variables().into_iter().collect::<Value>(),
        }));
    } else {
        print(config.redactor.redact(&format!("{checks:#}")));
        print(sentinel_core::tools::variables(&config));
    }
    Ok(ExitCode::SUCCESS)
}

#[derive(Debug, clap::Args)]
#[command(
    after_help = "Exit status: 0 passed, or no new failures; 1 failed or weakened; 3 could not be checked."
)]
pub struct Verify {
    /// Run only the check with this name
    step: Option<String>,
    /// Record the present failures as known, so that only new ones fail
    #[arg(long)]
    accept: bool,
    /// Excuse failures from before this run, and report the tests that it weakened: a checkpoint's number, or "last"
    #[arg(long, value_name = "ID")]
    since: Option<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

fn disk(project: &Project) -> Disk {
    Disk::new(project.clone(), "cli", super::store_config(project))
}

/// Only a person at a terminal is asked.
fn confirm_acceptance(failures: &str) -> bool {
    if !std::io::stdin().is_terminal() || !std::io::stderr().is_terminal() {
        return true;
    }
    eprint!("{failures}\nAccept these failures? [y/N] ");
    let answer =
        std::io::stdin().lines().next().and_then(std::result::Result::ok).unwrap_or_default();
    ["y", "yes"].contains(&&*answer.trim().to_lowercase())
}

pub fn known(clear: bool, json: bool) -> Result {
    let project = super::project()?;
    let (session, _) = Session::new(&Host::real(), disk(&project), show_progress);
    let known = session.known();
    if clear && !known.failures().is_empty() {
        session.forget_known()?;
    }
    if json {
        let names: Vec<_> = known.failures().into_iter().map(|(_, name)| name).collect();
        let (failures, cleared) = if clear { (Vec::new(), names) } else { (names, Vec::new()) };
        print_json(&json!({"failures": failures, "cleared": cleared}));
    } else if clear && !known.failures().is_empty() {
        print(format!("No longer accepted:\n{}", sentinel_core::tools::known(&known)));
    } else {
        print(sentinel_core::tools::known(&known));
    }
    Ok(ExitCode::SUCCESS)
}

pub fn verify(Verify { step, accept, since, json }: Verify) -> Result {
    let project = super::project()?;
    let (config, step) = (config(&project)?, step.as_deref());
    let disk = match since.as_deref() {
        None => disk(&project),
        Some("last") => disk(&project).since(None)?,
        Some(id) => disk(&project).since(Some(id.parse()?))?,
    };
    let outcome = block_on(async |host| {
        let (session, _) = Session::new(host, disk, show_progress);
        session.configure(config);
        // On a thread of its own, so that Ctrl+C is heard meanwhile.
        let confirm = async |failures: String| {
            tokio::task::spawn_blocking(move || confirm_acceptance(&failures))
                .await
                .unwrap_or(false)
        };
        Ok(if accept {
            session.accept_if(step, confirm).await
        } else {
            session.verify(step).await
        }?)
    })?;
    let code = match outcome.status {
        Status::Passed | Status::KnownFailures => 0,
        Status::Failed | Status::Weakened => FAILED,
        _ => NOT_VERIFIED,
    };
    let stale = outcome.status == Status::Stale;
    let status = if stale { Status::Environment } else { outcome.status };
    if json {
        print_json(&json!({
            "outcome": status.as_str(),
            "step": outcome.blocking().map(|result| &result.check.name),
            "text": outcome.to_string(),
            "known": outcome.known(),
            "old": outcome.old().collect::<Value>(),
            "weakened": outcome.weakened().map(|it| json!({"path": it.path.to_string_lossy(), "kind": it.loss.to_string(), "detail": it.to_string()})).collect::<Value>(),
            "changedTests": outcome.results.iter().flat_map(|it| it.changed_tests.clone()).collect::<Value>(),
            "stale": stale,
            "tests": outcome.tests(),
            "steps": outcome.results.iter().map(describe_result).collect::<Value>(),
        }));
    } else {
        print(&outcome);
    }
    Ok(code.into())
}

fn describe_result(result: &CheckResult) -> Value {
    let status = match &result.status {
        CheckStatus::Passed => "passed",
        CheckStatus::Known(_) => "known_failures",
        CheckStatus::Failed(failure) if failure.pruned.kind == Kind::Code => "failed",
        _ => "environment",
    };
    json!({
        "name": result.check.name,
        "outcome": status,
        "warnOnly": result.check.warn_only,
        "tests": result.tests,
        "complete": result.is_complete,
        "seconds": result.elapsed.as_secs_f64(),
        "log": result.failure().and_then(|failure| failure.log.as_ref()),
    })
}

fn show_progress(event: Event) {
    match event {
        Event::Running { check, elapsed, .. } => match elapsed.as_secs() {
            0 => warn(format!("running {check}")),
            seconds if seconds % PROGRESS_SECONDS == 0 => warn(format!("{check}: {seconds} s")),
            _ => {}
        },
        Event::Queued => warn("waiting for another run of this project's checks"),
        Event::Notice(_, text) => warn(text),
        _ => {}
    }
}

#[derive(Debug, clap::Args)]
pub struct Prune {
    /// The check's exit status
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    exit_code: i32,
    /// The check's command
    #[arg(long, value_name = "C", default_value = "", hide_default_value = true)]
    command: String,
    /// Keep at most this many lines [default: 20]
    #[arg(long, value_name = "N")]
    max_lines: Option<NonZeroUsize>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Prune {
    pub fn run(self) -> Result {
        let mut config = Config::default();
        config.redactor = Settings::from_env().redactor();
        config.max_trace_lines = self.max_lines.map_or(config.max_trace_lines, NonZeroUsize::get);
        let (mut pruner, mut input) = (Pruner::new(&config), std::io::stdin().lock());
        let mut buffer = vec![0; 64 << 10];
        loop {
            match input.read(&mut buffer) {
                Ok(0) => break,
                Ok(length) => pruner.push(&buffer[..length]),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error.into()),
            }
        }
        // Python reports death by a signal as its number, negated.
        let exit = match self.exit_code {
            code @ 0.. => Exit::Code(code),
            signal => Exit::Signal(signal.saturating_neg()),
        };
        let pruned = pruner.finish(&self.command, exit);
        let kind = if pruned.kind == Kind::Code { "code" } else { "environment" };
        if self.json {
            print_json(&json!({"kind": kind, "text": pruned.text}));
        } else {
            print(&pruned.text);
            if pruned.kind != Kind::Code {
                warn("this failure comes from the environment, not from the code");
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
