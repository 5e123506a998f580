//! The command of the monitor engine.

mod local;

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;

use monitor_core::{Config, Outcome, Spec, Status};
use serde_json::json;
use supervisor_core::Settings;

use crate::failure::Result;
use crate::output;
use crate::runtime::block_on;

const HELP: &str = r#"Example of SPEC:
  {"tool": "bash", "args": {"command": "job-status --json"},
   "condition": {"field": "state", "equals": "drained"}, "stableForSeconds": 60}

Exit status: 0 completed; 1 failed; 124 timed out; 2 bad input."#;

const TIMED_OUT: u8 = 124;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Poll a command, a file, a port or a URL until a condition holds steadily
    #[command(after_help = HELP)]
    Monitor {
        /// Print one JSON object: status, attempts, reason, flaps, display, elapsedMs
        #[arg(long)]
        json: bool,
        /// A JSON file, or -, with the arguments of monitor_start; the tool is bash, read or probe
        spec: PathBuf,
    },
}

impl Command {
    pub fn run(self) -> Result {
        let Self::Monitor { json, spec } = self;
        let spec = Spec::from_json(&crate::watch::spec::read(&spec)?)?;
        let (policy, unread) =
            Settings::from_env().monitor_policy(&std::env::current_dir()?, false)?;
        unread.iter().for_each(output::warn);
        if !spec.options.can_complete() {
            output::warn(
                "timeoutSeconds is too short for the stability asked for, so this can only time out",
            );
        } else if std::io::stderr().is_terminal() {
            output::warn(format!(
                "checking every {:?} for up to {:?}",
                spec.options.interval, spec.options.timeout
            ));
        }
        let mut config = Config::default();
        config.redactor = Settings::from_env().redactor();
        let outcome = block_on(async |host| {
            Ok(monitor_core::run(host, &local::Local::new(host, policy), spec, &config).await?)
        })?;
        print(&outcome, json);
        Ok(match outcome.status {
            Status::Completed => ExitCode::SUCCESS,
            Status::TimedOut => TIMED_OUT.into(),
            _ => ExitCode::FAILURE,
        })
    }
}

fn print(outcome: &Outcome, as_json: bool) {
    if as_json {
        let Outcome { status, reason, progress, elapsed, .. } = outcome;
        let display: Vec<_> = progress.display.iter().map(ToString::to_string).collect();
        output::print_json(&json!({
            "status": status.to_string(),
            "attempts": progress.attempts,
            "reason": reason,
            "flaps": progress.flaps,
            "display": display,
            "elapsedMs": elapsed.as_millis(),
        }));
    } else {
        output::print(outcome);
    }
}
