//! Running a command as if it ran alone.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, ExitStatus};
use std::time::Duration;

use host_core::{Exit, SpawnError};
use rustix::process::{Pid, Signal, kill_process};
use tokio::signal::unix::{SignalKind, signal};

use crate::failure::{Failure, Result, status_of};

/// How long the command has to end after SIGTERM.
const GRACE: Duration = Duration::from_secs(3);

/// A command that has ended. No signal but SIGKILL ends us until [`Ended::conclude`].
#[must_use]
pub struct Ended {
    pub exit: Exit,
}

impl Ended {
    /// Ends as the command did. Call it last: it may not return.
    pub fn conclude(self) -> ExitCode {
        status_of(self.exit)
    }
}

/// Runs the command to its end, with our own input and output.
pub fn run(program: &OsString, args: &[OsString]) -> Result<Ended> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let status = runtime.block_on(run_in_foreground(program, args))?;
    let exit = status.code().map(Exit::Code).or(status.signal().map(Exit::Signal));
    Ok(Ended { exit: exit.unwrap_or(Exit::Unknown) })
}

/// Runs the command on our own terminal and in our own process group. No signal ends us from here
/// on, so that an interrupted command gets its checkpoint too.
async fn run_in_foreground(program: &OsString, args: &[OsString]) -> Result<ExitStatus> {
    let _from_terminal = (signal(SignalKind::interrupt())?, signal(SignalKind::quit())?);
    let (mut terminated, mut hung_up) =
        (signal(SignalKind::terminate())?, signal(SignalKind::hangup())?);
    let mut child = tokio::process::Command::new(program).args(args).spawn().map_err(|source| {
        let program = program.to_string_lossy().into_owned();
        Failure::not_started(match source.kind() {
            std::io::ErrorKind::NotFound => SpawnError::NotFound(program),
            _ => SpawnError::Failed { program, source },
        })
    })?;
    tokio::select! {
        status = child.wait() => return Ok(status?),
        _ = terminated.recv() => {}
        _ = hung_up.recv() => {}
    }
    if let Some(pid) = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
        let _ = kill_process(pid, Signal::TERM);
    }
    if tokio::time::timeout(GRACE, child.wait()).await.is_err() {
        child.kill().await?;
    }
    Ok(child.wait().await?)
}
