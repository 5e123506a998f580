//! `deckwatch run`.

use std::ffi::OsString;
use std::io::IsTerminal;
use std::process::ExitCode;
use std::time::Duration;

use host_core::real::{Foreground, LocalProcess};
use host_core::{Command, Input};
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
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a number of seconds above 0")
}

impl Arguments {
    pub fn run(self) -> Result {
        on_this_machine(async |local| self.supervise(local).await)
    }

    async fn supervise(self, local: &LocalProcess) -> Result {
        let mut config = super::config(self.purpose, stdin());
        config.timeout = self.timeout;
        let chosen = Settings::from_env().judge(&host(local.clone())).await;
        let judge = match &chosen {
            Ok(chosen) => {
                chosen.warning.iter().for_each(output::warn);
                config.redactor = chosen.redactor.clone();
                &*chosen.judge
            }
            Err(reason) => {
                output::warn(format!("the lookout is off: {reason}"));
                config.enabled = false;
                &BuiltIn
            }
        };

        let mut command = Command::exec(&self.command[0], &self.command[1..]).input(Input::Inherit);
        command.merge_streams = outputs_are_one_file();
        let foreground = Foreground::new(local.clone())?;
        standing_in(&foreground, pass_through(&foreground, judge, &command, &config)).await
    }
}

async fn pass_through(
    foreground: &Foreground,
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
    let outcome =
        lookout_core::run(&host(foreground.clone()), judge, command, config, on_event).await;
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
