//! Printing. ANSI colours are dropped off a terminal and under `NO_COLOR`. A closed pipe is no
//! error, but any other loss of a result is.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use rustix::fs::{OFlags, fcntl_getfl};

static LOST: AtomicBool = AtomicBool::new(false);

/// Standard output, if it is open for writing. The standard library would drop that error.
pub fn stdout() -> io::Result<io::Stdout> {
    if fcntl_getfl(io::stdout())?.intersects(OFlags::WRONLY | OFlags::RDWR) {
        Ok(io::stdout())
    } else {
        Err(rustix::io::Errno::BADF.into())
    }
}

/// A result, on standard output.
pub fn print(text: impl Display) {
    check(stdout().and_then(|out| writeln!(anstream::AutoStream::auto(out), "{text}")));
}

/// The one object of `--json`.
pub fn print_json(value: &serde_json::Value) {
    check(stdout().and_then(|mut out| writeln!(out, "{value}")));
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
