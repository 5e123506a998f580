//! Telling the user that long work is under way.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, mpsc};
use std::time::{Duration, Instant};

use crate::output::warn;

/// Work that takes longer is announced.
const QUIET: Duration = Duration::from_secs(1);
const REDRAW: Duration = Duration::from_millis(100);
const CLEAR_LINE: &str = "\r\x1b[K";

pub fn announced_if_slow<T>(notice: &'static str, work: impl FnOnce() -> T) -> T {
    let (_until_done, done) = mpsc::channel::<()>();
    std::thread::spawn(move || {
        if done.recv_timeout(QUIET) == Err(mpsc::RecvTimeoutError::Timeout) {
            warn(notice);
        }
    });
    work()
}

/// One line on a terminal that is drawn over, and wiped at the end. Elsewhere it shows nothing.
pub struct ProgressLine {
    is_on_terminal: bool,
    drawn: Mutex<Option<Instant>>,
}

impl ProgressLine {
    pub fn new() -> Self {
        let is_dumb = std::env::var_os("TERM").is_some_and(|it| it == "dumb");
        Self { is_on_terminal: io::stderr().is_terminal() && !is_dumb, drawn: Mutex::default() }
    }

    pub fn show(&self, progress: impl Display) {
        if self.is_on_terminal
            && let Ok(mut drawn) = self.drawn.try_lock()
            && drawn.is_none_or(|at| at.elapsed() >= REDRAW)
        {
            let _ = io::stderr().write_all(format!("{CLEAR_LINE}deckwatch: {progress}").as_bytes());
            *drawn = Some(Instant::now());
        }
    }
}

impl Drop for ProgressLine {
    fn drop(&mut self) {
        if self.drawn.get_mut().is_ok_and(|drawn| drawn.is_some()) {
            let _ = write!(io::stderr(), "{CLEAR_LINE}");
        }
    }
}
