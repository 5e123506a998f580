//! `deckwatch run`.

use std::ffi::OsString;
use std::io::IsTerminal;
use std::process::ExitCode;
use std::time::Duration;

use host_core::real::{Foreground, LocalProcess};
use host_core::{Child, Command, Host, Input, Process, SpawnError, async_trait};
use lookout_core::{BuiltIn, Config, Event, Judge, Outcome, Report, Stdin};
use rustix::fs::{FileType, fstat};
use supervisor_core::Settings;
use tokio::sync::Mutex;

use super::passthrough::Passthrough;
use crate::failure::{Failure, Result, status_of};
use crate::output;
use crate::runtime::{host, on_this_machine, standing_in};

const STOPPED: u8 = 123;
const TIMED_OUT: u8 = 124;
const BROKEN_PIPE: u8 = 141;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// What the run should achieve, and whether its failures are wanted
    #[arg(long)]
    purpose: Option<String>,
    /// End the command after this many seconds
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// The program and its arguments; for a script, use `sh -c`
    #[arg(required = true, trailing_var_arg = true, value_name = "CMD")]
    command: Vec<OsString>,
}

fn seconds(text: &str) -> std::result::Result<Duration, &'static str> {
    let duration = text_core::shell::duration(text);
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a number of seconds above 0")
}

impl Arguments {
    pub fn run(self) -> Result {
        let mut config = super::config(self.purpose, stdin());
        config.timeout = self.timeout;
        let command = Command::exec(&self.command[0], &self.command[1..]);
        on_this_machine(async |local| supervise(local, command, None, config).await)
    }
}

/// Runs `command`, in which Claude Code has wrapped the one that the agent has `typed`.
pub fn as_shell_prefix(command: Command, typed: Command, rerun_hint: String) -> Result {
    // The wrapper gives it no input.
    let mut config = super::config(None, Stdin::Closed);
    config.rerun_hint = rerun_hint;
    on_this_machine(async |local| supervise(local, command, Some(typed), config).await)
}

/// The lookout is told that it is the command `typed` that runs, if there is one.
async fn supervise(
    local: &LocalProcess,
    command: Command,
    typed: Option<Command>,
    mut config: Config,
) -> Result {
    let chosen = Settings::from_env().judge(&host(local.clone())).await;
    let judge = match &chosen {
        Ok(chosen) => {
            // It would be in the output of each of the agent's commands.
            chosen.warning.iter().filter(|_| typed.is_none()).for_each(output::warn);
            config.redactor = chosen.redactor.clone();
            &*chosen.judge
        }
        Err(reason) => {
            typed.is_none().then(|| output::warn(format!("the lookout is off: {reason}")));
            config.enabled = false;
            &BuiltIn
        }
    };

    let mut command = command.input(Input::Inherit);
    command.merge_streams = outputs_are_one_file();
    let foreground = Foreground::new(local.clone())?;
    let mut shown = command.clone();
    shown.program = typed.map_or(shown.program, |typed| typed.program);
    let host = host(Starts { command, foreground: foreground.clone() });
    standing_in(&foreground, pass_through(&foreground, &host, judge, &shown, &config)).await
}

/// Starts its own command, whichever it is asked for.
struct Starts {
    command: Command,
    foreground: Foreground,
}

#[async_trait]
impl Process for Starts {
    async fn spawn(&self, _: &Command) -> std::result::Result<Box<dyn Child>, SpawnError> {
        self.foreground.spawn(&self.command).await
    }
}

async fn pass_through(
    foreground: &Foreground,
    host: &Host,
    judge: &dyn Judge,
    command: &Command,
    config: &Config,
) -> Result {
    let passthrough = Mutex::new(Passthrough::new(foreground));
    let on_event = async |event| {
        let mut passthrough = passthrough.lock().await;
        match event {
            Event::Output(stream, bytes) => passthrough.write(stream, bytes).await,
            Event::Report(Report::Suspect(notice)) => passthrough.warn(notice).await,
            Event::Report(Report::Degraded(error)) => {
                passthrough.warn(format!("a check failed, and the command goes on: {error}")).await
            }
            _ => {}
        }
    };
    let outcome = lookout_core::run(host, judge, command, config, on_event).await;
    let mut passthrough = passthrough.into_inner();
    let status = match outcome.map_err(Failure::not_started)? {
        Outcome::Exited(exit) => status_of(exit),
        Outcome::Stopped(notice) => {
            passthrough.warn(notice).await;
            STOPPED.into()
        }
        _ => {
            passthrough
                .warn(format!("timed out after {:?}", config.timeout.unwrap_or_default()))
                .await;
            TIMED_OUT.into()
        }
    };
    let reader_left = passthrough.finish().await.reader_left;
    Ok(if reader_left && status == ExitCode::SUCCESS { BROKEN_PIPE.into() } else { status })
}

fn stdin() -> Stdin {
    let stdin = std::io::stdin();
    match fstat(&stdin).map(|status| FileType::from_raw_mode(status.st_mode)) {
        _ if stdin.is_terminal() => Stdin::Terminal,
        Ok(FileType::Fifo | FileType::Socket) => Stdin::OpenPipe,
        _ => Stdin::Closed,
    }
}

/// As on a terminal or after `2>&1`. One pipe then keeps the order of the command's writes.
fn outputs_are_one_file() -> bool {
    match (fstat(std::io::stdout()), fstat(std::io::stderr())) {
        (Ok(out), Ok(err)) => (out.st_dev, out.st_ino) == (err.st_dev, err.st_ino),
        _ => false,
    }
}
