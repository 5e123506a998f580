//! Copying a command's output to our own, without letting a stalled reader stall the timers.

use std::fmt::Display;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};

use host_core::Stream;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{FileType, fstat};
use rustix::io::Errno;
use tokio::sync::mpsc::{Sender, channel};
use tokio::task::{JoinHandle, spawn_blocking};

const QUEUED_CHUNKS: usize = 32;

enum Item {
    Output(Stream, Vec<u8>),
    Warning(String),
}

/// Our output is closed.
pub struct ReaderLeft;

pub struct Passthrough {
    /// A thread does the writing if a write can wait on another program.
    queue: Option<(Sender<Item>, JoinHandle<io::Result<()>>)>,
    writer: Writer,
}

impl Passthrough {
    pub fn new() -> Self {
        let can_stall = |fd: BorrowedFd| {
            let kind = fstat(fd).map(|status| FileType::from_raw_mode(status.st_mode));
            rustix::termios::isatty(fd) || matches!(kind, Ok(FileType::Fifo | FileType::Socket))
        };
        let queue =
            (can_stall(io::stdout().as_fd()) || can_stall(io::stderr().as_fd())).then(|| {
                let (sender, mut items) = channel(QUEUED_CHUNKS);
                let mut writer = Writer::default();
                let write = move || {
                    std::iter::from_fn(|| items.blocking_recv())
                        .try_for_each(|item| writer.write(item))
                };
                (sender, spawn_blocking(write))
            });
        Self { queue, writer: Writer::default() }
    }

    pub async fn write(&mut self, stream: Stream, bytes: Vec<u8>) -> Result<(), ReaderLeft> {
        self.send(Item::Output(stream, bytes)).await
    }

    /// Says something of our own, on a fresh line.
    pub async fn warn(&mut self, text: impl Display) {
        let _ = self.send(Item::Warning(text.to_string())).await;
    }

    /// Waits until all has been written.
    pub async fn finish(self) -> Result<(), ReaderLeft> {
        let Some((sender, thread)) = self.queue else { return Ok(()) };
        drop(sender);
        thread.await.ok().and_then(Result::ok).ok_or(ReaderLeft)
    }

    async fn send(&mut self, item: Item) -> Result<(), ReaderLeft> {
        match &self.queue {
            Some((sender, _)) => sender.send(item).await.map_err(|_| ReaderLeft),
            None => self.writer.write(item).map_err(|_| ReaderLeft),
        }
    }
}

#[derive(Default)]
struct Writer {
    mid_line: bool,
}

impl Writer {
    fn write(&mut self, item: Item) -> io::Result<()> {
        let was_mid_line = self.mid_line;
        self.mid_line = matches!(&item, Item::Output(_, bytes) if !bytes.ends_with(b"\n"));
        match item {
            Item::Output(Stream::Stdout, bytes) => write_all(io::stdout().as_fd(), &bytes),
            Item::Output(Stream::Stderr, bytes) => write_all(io::stderr().as_fd(), &bytes),
            Item::Warning(text) => {
                if was_mid_line {
                    let _ = write_all(io::stderr().as_fd(), b"\n");
                }
                crate::output::warn(text);
                Ok(())
            }
        }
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
