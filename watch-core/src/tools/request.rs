//! Reading the tools' arguments.

use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use host_core::args::Args;
use host_core::scale;
use serde_json::Value;

use crate::{
    ArgumentError, Command, Condition, Error, Launch, Pattern, Poll, Probe, Probing, ProcessId,
    Spec, Target, WatchId,
};

/// Linux takes no longer argument for `bash -c`.
const MAX_COMMAND_CHARS: usize = 128 * 1024;
const MAX_TEXT_CHARS: usize = 4096;
const MAX_GOAL_CHARS: usize = 1000;
const DEFAULT_TAIL: u32 = 100;
const SPEC_FIELDS: [&str; 4] = ["goal", "success", "failure", "timeoutMs"];
const POLL_FIELDS: [&str; 5] = ["cmd", "intervalMs", "cwd", "execTimeoutMs", "backoff"];

/// A tool call with its arguments checked.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Request {
    /// `process_start`.
    ProcessStart(Launch),
    /// `process_list`.
    ProcessList,
    /// `process_logs`.
    #[non_exhaustive]
    ProcessLogs {
        /// The process.
        id: ProcessId,
        /// How many lines; `None` for all.
        tail: Option<usize>,
        /// Which lines.
        grep: Option<Pattern>,
    },
    /// `process_kill`.
    ProcessKill(ProcessId),
    /// `watch_create`.
    WatchCreate(Spec, Target),
    /// `watch_list`.
    WatchList,
    /// `watch_cancel`.
    WatchCancel(WatchId),
}

impl Request {
    /// Reads a call of the tool `name`.
    pub fn from_json(name: &str, arguments: &Value) -> Result<Self, Error> {
        let args = |known: &[&str]| Args::new(arguments, "", known);
        Ok(match name {
            "process_start" => {
                Self::ProcessStart(launch(&args(&["cmd", "cwd", "name", "env", "watch"])?)?)
            }
            "process_list" => Self::ProcessList,
            "process_logs" => logs(&args(&["id", "tail", "grep"])?)?,
            "process_kill" => Self::ProcessKill(id(&args(&["id"])?, "id")?),
            "watch_create" => {
                let args = args(&[&SPEC_FIELDS[..], &["processId", "poll"]].concat())?;
                let target = target(&args)?;
                let success = matches!(target, Target::Probe(_)).then(Probe::is_ready);
                Self::WatchCreate(spec(&args, success)?, target)
            }
            "watch_list" => Self::WatchList,
            "watch_cancel" => Self::WatchCancel(id(&args(&["id"])?, "id")?),
            _ => return Err(ArgumentError::new(name, "there is no such tool").into()),
        })
    }
}

fn id<Id: FromStr<Err = ArgumentError>>(args: &Args, name: &str) -> Result<Id, ArgumentError> {
    let text = args.filled(name, MAX_TEXT_CHARS)?;
    text.parse().map_err(|error: ArgumentError| args.error(name, error.problem))
}

fn milliseconds(args: &Args, name: &str, least: f64) -> Result<Option<Duration>, ArgumentError> {
    let number = args.number(name, least..=f64::INFINITY)?;
    Ok(number.map(|number| scale(Duration::from_secs(1), number / 1000.0)))
}

fn command(args: &Args) -> Result<Command, ArgumentError> {
    let mut command = Command::shell(args.filled("cmd", MAX_COMMAND_CHARS)?);
    command.cwd = args.text("cwd", MAX_TEXT_CHARS)?.filter(|cwd| !cwd.is_empty()).map(Into::into);
    Ok(command)
}

fn launch(args: &Args) -> Result<Launch, Error> {
    let mut launch = Launch::new(command(args)?);
    let name = args.text("name", MAX_TEXT_CHARS)?;
    launch.name = name.filter(|name| !name.trim().is_empty()).map(str::to_owned);
    if let Some(env) = args.get("env") {
        let malformed =
            || args.error("env", "expected an object of variable names and text values");
        for (name, value) in env.as_object().ok_or_else(malformed)? {
            let value = value.as_str().filter(|_| !name.is_empty() && !name.contains('='));
            launch.command.env.push((name.clone(), value.ok_or_else(malformed)?.to_owned()));
        }
    }
    launch.watch = args.object("watch", &SPEC_FIELDS)?.map(|args| spec(&args, None)).transpose()?;
    Ok(launch)
}

fn logs(args: &Args) -> Result<Request, ArgumentError> {
    let tail = args.integer("tail", 0.0..=f64::INFINITY)?.unwrap_or(DEFAULT_TAIL);
    let grep = args.text("grep", MAX_TEXT_CHARS)?.map(Pattern::new).transpose();
    Ok(Request::ProcessLogs {
        id: id(args, "id")?,
        tail: (tail > 0).then_some(tail as usize),
        grep: grep.map_err(|error| args.error("grep", error.to_string()))?,
    })
}

/// `success` is the condition if the arguments have none.
fn spec(args: &Args, success: Option<Condition>) -> Result<Spec, Error> {
    let condition = |name| {
        let compile =
            |json| Condition::from_json(json).map_err(|error| error.inside(&args.path(name)));
        args.get(name).map(compile).transpose()
    };
    Ok(Spec {
        goal: args.filled("goal", MAX_GOAL_CHARS)?.to_owned(),
        success: condition("success")?
            .or(success)
            .ok_or_else(|| args.error("success", "is required"))?,
        failure: condition("failure")?,
        timeout: args.required("timeoutMs", |args, name| milliseconds(args, name, 1.0))?,
    })
}

fn target(args: &Args) -> Result<Target, ArgumentError> {
    let poll = args.object("poll", &[&POLL_FIELDS[..], &Probe::KINDS].concat())?;
    match (args.get("processId"), poll) {
        (Some(_), None) => id(args, "processId").map(Target::Process),
        (None, Some(args)) => match (Probe::read(&args)?, args.get("cmd")) {
            (Some(probe), None) => probing(&args, probe).map(Target::Probe),
            (None, Some(_)) => self::poll(&args).map(Target::Poll),
            _ => Err(args.error("cmd", "give exactly one of cmd, port, url and file")),
        },
        _ => Err(args.error("poll", "give exactly one of poll and processId")),
    }
}

fn poll(args: &Args) -> Result<Poll, ArgumentError> {
    let mut poll = Poll::new(command(args)?);
    if let Some(interval) = milliseconds(args, "intervalMs", 0.0)? {
        poll = poll.every(interval);
    }
    poll.attempt_timeout =
        milliseconds(args, "execTimeoutMs", 1.0)?.unwrap_or(poll.attempt_timeout);
    poll.backoff = backoff(args)?;
    Ok(poll)
}

fn probing(args: &Args, mut probe: Probe) -> Result<Probing, ArgumentError> {
    if let (Probe::File(path), Some(cwd)) = (&mut probe, args.text("cwd", MAX_TEXT_CHARS)?) {
        *path = Path::new(cwd).join(&path);
    }
    let mut probing = Probing::new(probe);
    probing.interval = milliseconds(args, "intervalMs", 0.0)?;
    probing.attempt_timeout =
        milliseconds(args, "execTimeoutMs", 1.0)?.unwrap_or(probing.attempt_timeout);
    probing.backoff = backoff(args)?;
    Ok(probing)
}

fn backoff(args: &Args) -> Result<Option<(f64, Duration)>, ArgumentError> {
    let Some(args) = args.object("backoff", &["factor", "maxIntervalMs"])? else { return Ok(None) };
    let factor = args.required("factor", |args, name| args.number(name, 0.0..=f64::INFINITY))?;
    let longest = args.required("maxIntervalMs", |args, name| milliseconds(args, name, 0.0))?;
    Ok(Some((factor, longest)))
}
