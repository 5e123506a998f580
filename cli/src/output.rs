//! Printing. ANSI colours are dropped off a terminal and under `NO_COLOR`. A closed pipe is no
//! error, but any other loss of a result is.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

static LOST: AtomicBool = AtomicBool::new(false);

/// A result, on standard output.
pub fn print(text: impl Display) {
    check(writeln!(anstream::stdout(), "{text}"));
}

/// The one object of `--json`.
pub fn print_json(value: &serde_json::Value) {
    check(writeln!(io::stdout(), "{value}"));
}

/// A notice or progress, on standard error.
pub fn warn(text: impl Display) {
    let _ = writeln!(anstream::stderr(), "\x1b[1;33mdeckwatch:\x1b[0m {text}");
}

/// Notes the fate of a result, and reports the first that is lost.
pub fn check(written: io::Result<()>) {
    if let Err(error) = written
        && error.kind() != ErrorKind::BrokenPipe
        && !LOST.swap(true, SeqCst)
    {
        warn(format!("the output could not be written: {error}"));
    }
}

pub fn was_lost() -> bool {
    LOST.load(SeqCst)
}
