//! Copying a command's output to our own, without letting a stalled reader stall the timers.

use std::fmt::Display;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};

use host_core::Stream;
use host_core::real::Foreground;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{FileType, fstat};
use rustix::io::Errno;
use tokio::sync::mpsc::{Sender, channel};
use tokio::task::{JoinHandle, spawn_blocking};

const QUEUED_CHUNKS: usize = 32;
/// A command is not cut short over a full disk, unless it may be one that prints until a write fails.
const MAX_LOST_BYTES: usize = 16 * 1024 * 1024;

pub enum Item {
    Output(Stream, Vec<u8>),
    Warning(String),
}

#[derive(Clone, Copy, Default)]
pub struct Fate {
    /// Output came for a pipe that nobody reads any more.
    pub reader_left: bool,
}

pub enum Passthrough {
    Direct(Writer),
    /// A thread does the writing if a write can wait on another program.
    Queued(Sender<Item>, JoinHandle<Fate>),
}

impl Passthrough {
    pub fn new(foreground: &Foreground) -> Self {
        let can_stall = |fd: BorrowedFd| {
            let kind = fstat(fd).map(|status| FileType::from_raw_mode(status.st_mode));
            rustix::termios::isatty(fd) || matches!(kind, Ok(FileType::Fifo | FileType::Socket))
        };
        let mut writer = Writer {
            foreground: foreground.clone(),
            mid_line: false,
            lost_bytes: 0,
            fate: Fate::default(),
        };
        if !can_stall(io::stdout().as_fd()) && !can_stall(io::stderr().as_fd()) {
            return Self::Direct(writer);
        }
        let (sender, mut items) = channel(QUEUED_CHUNKS);
        let write = move || {
            while let Some(item) = items.blocking_recv() {
                writer.write(item);
            }
            writer.fate
        };
        Self::Queued(sender, spawn_blocking(write))
    }

    pub async fn write(&mut self, stream: Stream, bytes: Vec<u8>) {
        self.send(Item::Output(stream, bytes)).await;
    }

    /// Says something of our own, on a fresh line.
    pub async fn warn(&mut self, text: impl Display) {
        self.send(Item::Warning(text.to_string())).await;
    }

    /// Waits until all has been written.
    pub async fn finish(self) -> Fate {
        match self {
            Self::Direct(writer) => writer.fate,
            Self::Queued(sender, thread) => {
                drop(sender);
                thread.await.unwrap_or_default()
            }
        }
    }

    async fn send(&mut self, item: Item) {
        match self {
            Self::Direct(writer) => writer.write(item),
            Self::Queued(sender, _) => drop(sender.send(item).await),
        }
    }
}

pub struct Writer {
    foreground: Foreground,
    mid_line: bool,
    lost_bytes: usize,
    fate: Fate,
}

impl Writer {
    fn write(&mut self, item: Item) {
        let was_mid_line = self.mid_line;
        self.mid_line = matches!(&item, Item::Output(_, bytes) if !bytes.ends_with(b"\n"));
        match item {
            Item::Output(stream, bytes) => self.copy(stream, &bytes),
            Item::Warning(text) => {
                if was_mid_line {
                    let _ = write_all(io::stderr().as_fd(), b"\n");
                }
                crate::output::warn(text);
            }
        }
    }

    fn copy(&mut self, stream: Stream, bytes: &[u8]) {
        let written = match stream {
            Stream::Stdout => write_all(io::stdout().as_fd(), bytes),
            Stream::Stderr => write_all(io::stderr().as_fd(), bytes),
        };
        let Err(error) = &written else { return };
        let reader_left = error.kind() == io::ErrorKind::BrokenPipe;
        self.fate.reader_left |= reader_left;
        self.lost_bytes = self.lost_bytes.saturating_add(bytes.len());
        if reader_left || self.lost_bytes > MAX_LOST_BYTES {
            self.foreground.close(stream);
        }
        crate::output::check(written);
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
