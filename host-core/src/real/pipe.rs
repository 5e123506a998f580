//! One of a command's output streams.

use std::future::pending;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Arc;

use rustix::fs::{FileType, fstat};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe::Receiver;

use super::relay;
use super::stand_in::StandIn;
use crate::Stream;

const READ_BYTES: usize = 64 * 1024;

pub(super) struct Pipe {
    stream: Stream,
    receiver: Option<Receiver>,
    buffer: Vec<u8>,
    stand_in: Option<Arc<StandIn>>,
}

impl Pipe {
    pub fn closed(stream: Stream) -> Self {
        Self { stream, receiver: None, buffer: Vec::new(), stand_in: None }
    }

    /// Opens it, and gives the end for the command.
    pub fn open(&mut self, stand_in: Option<&Arc<StandIn>>) -> io::Result<io::PipeWriter> {
        let (reader, writer) = io::pipe()?;
        self.receiver = Some(Receiver::from_owned_fd(reader.into())?);
        self.stand_in = stand_in.cloned();
        Ok(writer)
    }

    pub fn is_open(&self) -> bool {
        self.receiver.is_some()
    }

    /// The next bytes, or `None` when the pipe closes; after that, nothing.
    pub async fn read(&mut self) -> Option<(Stream, Vec<u8>)> {
        let Some(receiver) = &mut self.receiver else { return pending().await };
        self.buffer.clear();
        self.buffer.reserve(READ_BYTES);
        let unwanted = async {
            match &self.stand_in {
                Some(stand_in) => stand_in.unwanted(self.stream).await,
                None => pending().await,
            }
        };
        let count = tokio::select! {
            biased;
            () = unwanted => 0,
            count = receiver.read_buf(&mut self.buffer) => count.unwrap_or(0),
        };
        if count == 0 {
            self.receiver = None;
            return None;
        }
        Some((self.stream, self.buffer.clone()))
    }

    /// What the pipe holds right now, so that a slow reader loses nothing.
    pub fn read_waiting(&mut self) -> Option<(Stream, Vec<u8>)> {
        let receiver = self.receiver.as_ref()?;
        let mut bytes = vec![0; rustix::io::ioctl_fionread(receiver).ok()?.try_into().ok()?];
        let count = rustix::io::read(receiver, &mut bytes[..]).ok().filter(|&count| count > 0)?;
        bytes.truncate(count);
        Some((self.stream, bytes))
    }
}

impl Drop for Pipe {
    /// Whoever still holds the other end may be winding up, or is meant to go on.
    fn drop(&mut self) {
        use rustix::event::{PollFd, PollFlags, Timespec, poll};

        let Some(Ok(pipe)) = self.receiver.take().map(Receiver::into_blocking_fd) else { return };
        let mut state = [PollFd::new(&pipe, PollFlags::IN)];
        let _ = poll(&mut state, Some(&Timespec::default()));
        if state[0].revents().contains(PollFlags::HUP) {
            return;
        }
        let destination = self.stand_in.as_ref().and(lasting_output(self.stream));
        relay::start(pipe, destination);
    }
}

/// Where a process that the command leaves behind goes on writing. Never into a pipe, since our
/// caller would wait for the end of that.
fn lasting_output(stream: Stream) -> Option<OwnedFd> {
    let lasting = |fd: BorrowedFd| {
        let kind = FileType::from_raw_mode(fstat(fd).ok()?.st_mode);
        fd.try_clone_to_owned().ok().filter(|_| !kind.is_fifo() && !kind.is_socket())
    };
    match stream {
        Stream::Stdout => lasting(io::stdout().as_fd()),
        Stream::Stderr => lasting(io::stderr().as_fd()),
    }
}
