//! Copying a command's output to our own, without letting a stalled reader stall the timers.

use std::fmt::Display;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};

use host_core::Stream;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{FileType, fstat};
use rustix::io::Errno;

pub struct Passthrough {
    /// For each stream, whether a write can wait on another program.
    can_stall: [bool; 2],
    mid_line: bool,
}

impl Passthrough {
    pub fn new() -> Self {
        let can_stall = |fd: BorrowedFd| {
            let kind = fstat(fd).map(|status| FileType::from_raw_mode(status.st_mode));
            rustix::termios::isatty(fd) || matches!(kind, Ok(FileType::Fifo | FileType::Socket))
        };
        Self {
            can_stall: [can_stall(io::stdout().as_fd()), can_stall(io::stderr().as_fd())],
            mid_line: false,
        }
    }

    pub async fn write(&mut self, stream: Stream, bytes: Vec<u8>) -> io::Result<()> {
        self.mid_line = !bytes.ends_with(b"\n");
        let can_stall = self.can_stall[usize::from(stream == Stream::Stderr)];
        let write = move || match stream {
            Stream::Stdout => write_all(io::stdout().as_fd(), &bytes),
            Stream::Stderr => write_all(io::stderr().as_fd(), &bytes),
        };
        if can_stall { tokio::task::spawn_blocking(write).await? } else { write() }
    }

    /// Says something of our own, on a fresh line.
    pub fn warn(&mut self, text: impl Display) {
        if std::mem::take(&mut self.mid_line) {
            let _ = write_all(io::stderr().as_fd(), b"\n");
        }
        crate::output::warn(text);
    }
}

/// Unbuffered, and patient with a descriptor that the command has made non-blocking.
fn write_all(fd: BorrowedFd, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match rustix::io::write(fd, bytes) {
            Ok(count) => bytes = &bytes[count..],
            Err(Errno::INTR) => {}
            Err(Errno::AGAIN) => drop(poll(&mut [PollFd::new(&fd, PollFlags::OUT)], None)),
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}
