//! Printing. ANSI colours are dropped off a terminal and under `NO_COLOR`, and a closed pipe is
//! no error.

use std::fmt::Display;
use std::io::Write;

/// A result, on standard output.
pub fn print(text: impl Display) {
    let _ = writeln!(anstream::stdout(), "{text}");
}

/// The one object of `--json`.
pub fn print_json(value: &serde_json::Value) {
    let _ = writeln!(std::io::stdout(), "{value}");
}

/// A notice or progress, on standard error.
pub fn warn(text: impl Display) {
    let _ = writeln!(anstream::stderr(), "\x1b[1;33mdeckwatch:\x1b[0m {text}");
}
