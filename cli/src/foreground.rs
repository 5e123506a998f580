//! Running a command as if it ran alone.

use std::ffi::OsString;
use std::process::ExitCode;

use host_core::real::Foreground;
use host_core::{Command, Exit, Input, Process, ProcessEvent};

use crate::failure::{Failure, Result, status_of};
use crate::runtime::on_this_machine;

/// A command that has ended. Signals are held back until [`Ended::conclude`].
#[must_use]
pub struct Ended {
    pub exit: Exit,
    foreground: Foreground,
    /// A signal that came so near the command's end that it may have been the command's to handle.
    borderline: Option<i32>,
}

impl Ended {
    /// Ends as the command did, or of a signal that came since. Call it last: it may not return.
    pub fn conclude(self) -> ExitCode {
        let later = self.foreground.unanswered().filter(|&signal| Some(signal) != self.borderline);
        let signal = self.foreground.killed_by().or(later);
        drop(self.foreground);
        signal.map_or(status_of(self.exit), |signal| Failure::Signal(signal).report())
    }
}

/// Runs the command to its end, with our own input and output.
pub fn run(program: &OsString, args: &[OsString]) -> Result<Ended> {
    on_this_machine(async |local| {
        let foreground = Foreground::new(local.clone())?.share_output();
        let command = Command::exec(program, args).input(Input::Inherit);
        let mut child = foreground.spawn(&command).await.map_err(Failure::not_started)?;
        loop {
            if let ProcessEvent::Exit(exit) = child.next().await {
                child.release();
                return Ok(Ended { exit, borderline: foreground.unanswered(), foreground });
            }
        }
    })
}
