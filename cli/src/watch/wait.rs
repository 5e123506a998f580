//! `deckwatch wait`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use host_core::real::Foreground;
use serde_json::{Value, json};
use supervisor_core::Settings;
use watch_core::tools::Request;
use watch_core::{Config, Error, Launch, Outcome, Source, Spec, Status, Target};

use super::ready::Flags;
use crate::failure::{Failure, Result};
use crate::output;
use crate::runtime::{host, on_this_machine, standing_in};

pub const HELP: &str = r#"Examples:
  deckwatch wait --port 5432 --url localhost:3000/health && npm test
  deckwatch wait --timeout 5m -- pg_isready -h db

Examples of SPEC:
  {"goal": "the server answers", "poll": {"cmd": "curl -sf localhost:3000"},
   "success": {"exitCode": {"eq": 0}}, "timeoutMs": 60000}
  {"cmd": "npm start", "watch": {"goal": "it starts",
   "success": {"line": {"contains": "Listening"}}, "timeoutMs": 60000}}

A process that is still running at the end is stopped.
Exit status: 0 success; 1 failure; 124 timeout; 3 error; 2 bad input."#;

const ERROR: u8 = 3;
const TIMED_OUT: u8 = 124;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Print one JSON object: outcome, reason, observation, goal, tail, elapsedMs
    #[arg(long)]
    json: bool,
    /// Print nothing on success, and no progress
    #[arg(long, short)]
    quiet: bool,
    /// A JSON file, or -, with the arguments of watch_create (a poll) or process_start (with a watch)
    #[arg(conflicts_with = "flags")]
    spec: Option<PathBuf>,
    #[command(flatten)]
    flags: Flags,
}

impl Arguments {
    pub fn run(self) -> Result {
        let outcome = match &self.spec {
            Some(path) => wait_for_spec(path, self.quiet)?,
            None => self.flags.wait(self.quiet)?,
        };
        let is_success = outcome.status == Status::Success;
        if self.json {
            output::print_json(&json!({
                "outcome": outcome.status.to_string(),
                "reason": outcome.reason,
                "observation": outcome.observation,
                "goal": outcome.goal,
                "tail": outcome.tail,
                "elapsedMs": outcome.elapsed.as_millis(),
            }));
        } else if !(self.quiet && is_success) {
            output::print(in_words(&outcome));
        }
        Ok(ExitCode::from(match outcome.status {
            Status::Success => 0,
            Status::Failure => 1,
            Status::Timeout => TIMED_OUT,
            _ => ERROR,
        }))
    }
}

fn in_words(outcome: &Outcome) -> String {
    let tail = outcome.brief_tail();
    let unshown = outcome.matched.iter().filter(|quote| !tail.contains(*quote));
    let quotes: String = unshown.map(|quote| format!("matched: {quote}\n")).collect();
    format!("{outcome}\n{}\n{quotes}{tail}", outcome.reason).trim_end().to_owned()
}

fn wait_for_spec(path: &Path, is_quiet: bool) -> Result<Outcome> {
    let config = Settings::from_env().watch()?;
    let spec = super::spec::read(path)?;
    on_this_machine(async |local| {
        let foreground = Foreground::new(local.clone())?;
        standing_in(&foreground, wait(&foreground, &spec, config, is_quiet)).await
    })
}

async fn wait(
    foreground: &Foreground,
    spec: &Value,
    mut config: Config,
    is_quiet: bool,
) -> Result<Outcome> {
    let host = &host(foreground.clone());
    let starts_process = spec.get("cmd").or(spec.get("watch")).is_some();
    match Request::from_json(if starts_process { "process_start" } else { "watch_create" }, spec)? {
        Request::WatchCreate(spec, Target::Poll(poll)) => {
            announce(&spec, &Source::Poll(poll.clone()), &config, is_quiet)?;
            config = config.for_command(&poll.command);
            tokio::select! {
                biased;
                signal = foreground.interrupted() => Err(Failure::Signal(signal)),
                outcome = watch_core::run(host, spec, poll, &config) => Ok(outcome?),
            }
        }
        Request::WatchCreate(spec, Target::Probe(probing)) => {
            announce(&spec, &Source::Probe(probing.clone()), &config, is_quiet)?;
            tokio::select! {
                biased;
                signal = foreground.interrupted() => Err(Failure::Signal(signal)),
                outcome = watch_core::probe(host, spec, probing, &config) => Ok(outcome?),
            }
        }
        Request::ProcessStart(Launch { command, watch: Some(spec), .. }) => {
            announce(&spec, &Source::Process, &config, is_quiet)?;
            config = config.for_command(&command);
            let mut child = host.spawn(&watch_core::unbuffered(command)).await?;
            let outcome = watch_core::follow(host, spec, &mut *child, &config).await?;
            // Only a command that has not been seen to exit is ours to stop.
            child.release();
            // A command that wound up on request has not failed; the wait was called off.
            match foreground.asked_to_end().filter(|_| outcome.status == Status::Failure) {
                Some(signal) => Err(Failure::Signal(signal)),
                None => Ok(outcome),
            }
        }
        Request::ProcessStart(_) => Err(Failure::bad_input("watch: is required")),
        _ => Err(Failure::bad_input(
            "processId: only a session has processes; give poll, or cmd and watch",
        )),
    }
}

/// Checks the watch, and tells a person at a terminal what the silence is for.
fn announce(
    spec: &Spec,
    source: &Source,
    config: &Config,
    is_quiet: bool,
) -> std::result::Result<(), Error> {
    spec.check(source, config)?;
    if !is_quiet && std::io::stderr().is_terminal() {
        let goal = config.redactor.redact(&spec.goal);
        output::warn(format!("waiting up to {:?} for {goal:?}", spec.timeout));
    }
    Ok(())
}
