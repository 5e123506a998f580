//! One line on a terminal that is redrawn in place.

use std::io::{self, IsTerminal, Write};

use text_core::clip_end;

const ERASE: &str = "\r\x1b[K";
const USUAL_COLUMNS: u16 = 80;

/// On standard error. Dropping it erases the line.
pub struct LiveLine(());

impl LiveLine {
    /// `None` unless a person is looking, at a terminal that can redraw.
    pub fn open() -> Option<Self> {
        let can_redraw = std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        // A job in the background must not draw over the prompt.
        let group = rustix::termios::tcgetpgrp(io::stderr());
        let is_in_front = !group.is_ok_and(|group| group != rustix::process::getpgrp());
        (io::stderr().is_terminal() && can_redraw && is_in_front).then(|| Self(()))
    }

    pub fn show(&self, text: &str) {
        let columns = rustix::termios::tcgetwinsize(io::stderr()).map_or(0, |size| size.ws_col);
        let columns = if columns == 0 { USUAL_COLUMNS } else { columns };
        // A line that wraps could not be erased.
        let line = format!("{ERASE}{}", clip_end(text, usize::from(columns) - 1));
        let _ = io::stderr().write_all(line.as_bytes());
    }
}

impl Drop for LiveLine {
    fn drop(&mut self) {
        let _ = io::stderr().write_all(ERASE.as_bytes());
    }
}
