//! How a command ends when it cannot do its job.

use std::fmt::Display;
use std::process::ExitCode;

use host_core::{Exit, SpawnError};

pub const BAD_INPUT: u8 = 2;
const CANNOT_EXECUTE: u8 = 126;
const NOT_FOUND: u8 = 127;

pub type Result<T = ExitCode> = std::result::Result<T, Failure>;

/// Any error converts to it as bad input.
#[derive(Debug)]
pub enum Failure {
    Error {
        status: u8,
        message: String,
    },
    /// We are to die of this signal.
    Signal(i32),
}

impl Failure {
    pub fn bad_input(message: impl Display) -> Self {
        Self::with_status(BAD_INPUT, message)
    }

    pub fn with_status(status: u8, message: impl Display) -> Self {
        Self::Error { status, message: message.to_string() }
    }

    /// The status that a shell gives a command which it cannot start.
    pub fn not_started(error: SpawnError) -> Self {
        Self::with_status(
            if matches!(error, SpawnError::NotFound(_)) { NOT_FOUND } else { CANNOT_EXECUTE },
            error,
        )
    }

    /// Call it last: it may not return.
    pub fn report(self) -> ExitCode {
        match self {
            Self::Error { status, message } => {
                crate::output::warn(message);
                status.into()
            }
            Self::Signal(signal) => {
                host_core::real::die_of(signal);
                status_of(Exit::Signal(signal))
            }
        }
    }
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::bad_input(error)
    }
}

/// Our own exit status for a command that ended with `exit`.
pub fn status_of(exit: Exit) -> ExitCode {
    u8::try_from(exit.shell_status()).unwrap_or(u8::MAX).into()
}
