use std::collections::VecDeque;
use std::future::pending;
use std::os::unix::process::ExitStatusExt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe::Receiver;
use tokio::process::ChildStdin;
use tokio::time::{Instant, sleep_until};

use super::group::Group;
use super::terminal::Terminal;
use crate::{Child, Exit, ProcessEvent, Stream};

/// How long a pipe that a descendant holds open is still read after the exit.
const DRAIN: Duration = Duration::from_millis(250);
const READ_BYTES: usize = 64 * 1024;

pub(super) struct Pipe {
    stream: Stream,
    receiver: Option<Receiver>,
    buffer: Vec<u8>,
}

impl Pipe {
    pub fn new(stream: Stream, receiver: Option<Receiver>) -> Self {
        Self { stream, receiver, buffer: Vec::new() }
    }

    /// The next bytes, or `None` when the pipe closes; after that, nothing.
    async fn read(&mut self) -> Option<ProcessEvent> {
        let Some(receiver) = &mut self.receiver else { return pending().await };
        self.buffer.clear();
        self.buffer.reserve(READ_BYTES);
        if let Ok(1..) = receiver.read_buf(&mut self.buffer).await {
            return Some(ProcessEvent::Output(self.stream, self.buffer.clone()));
        }
        self.receiver = None;
        None
    }

    /// Takes what the pipe holds right now and closes it, so that a slow reader loses nothing.
    fn read_rest(&mut self) -> Option<ProcessEvent> {
        let receiver = self.receiver.take()?;
        let mut rest = vec![0; rustix::io::ioctl_fionread(&receiver).ok()?.try_into().ok()?];
        let count = rustix::io::read(&receiver, &mut rest[..]).ok().filter(|&count| count > 0)?;
        rest.truncate(count);
        Some(ProcessEvent::Output(self.stream, rest))
    }
}

/// Bytes that are still to be written to the process.
pub(super) struct Feed {
    pub stdin: ChildStdin,
    pub rest: VecDeque<u8>,
}

async fn feed(slot: &mut Option<Feed>) {
    let Some(Feed { stdin, rest }) = slot else { return pending().await };
    match stdin.write(rest.make_contiguous()).await {
        Ok(count) if count < rest.len() => drop(rest.drain(..count)),
        _ => *slot = None,
    }
}

pub(super) enum Phase {
    Running,
    Draining(Exit, Instant),
    Over(Exit),
}

pub(super) struct LocalChild {
    pub leader: tokio::process::Child,
    pub pid: Option<u32>,
    pub group: Arc<Group>,
    pub pipes: [Pipe; 2],
    pub feed: Option<Feed>,
    pub terminal: Option<Terminal>,
    pub phase: Phase,
}

impl LocalChild {
    async fn run(&mut self) -> Option<ProcessEvent> {
        let [stdout, stderr] = &mut self.pipes;
        let job_control = async {
            match &mut self.terminal {
                Some(terminal) => terminal.serve(&self.group).await,
                None => pending().await,
            }
        };
        let status = tokio::select! {
            event = stdout.read() => return event,
            event = stderr.read() => return event,
            () = feed(&mut self.feed) => return None,
            () = job_control => return None,
            status = self.leader.wait() => status.ok(),
            // A process that outlives SIGKILL must not hang its caller.
            () = async { self.group.over().await; tokio::time::sleep(DRAIN).await }, if self.group.is_ending() => {
                self.leader.try_wait().ok().flatten()
            }
        };
        if status.is_some() && self.terminal.is_none() {
            self.group.note_leader_reaped();
        }
        let exit = status
            .and_then(|status| status.code().map(Exit::Code).or(status.signal().map(Exit::Signal)));
        self.phase = Phase::Draining(exit.unwrap_or(Exit::Unknown), Instant::now() + DRAIN);
        None
    }

    async fn drain(&mut self, exit: Exit, deadline: Instant) -> Option<ProcessEvent> {
        if let Some(terminal) = &mut self.terminal {
            terminal.close(&self.group).await;
            self.terminal = None;
        }
        if self.group.was_interrupted() {
            self.group.end();
        }
        // While the group winds up, what it prints is still wanted.
        let winding_up = self.group.is_ending() && !self.group.is_over();
        let open = self.pipes.iter().any(|pipe| pipe.receiver.is_some());
        if winding_up || open && Instant::now() < deadline {
            let [stdout, stderr] = &mut self.pipes;
            return tokio::select! {
                event = stdout.read() => event,
                event = stderr.read() => event,
                () = self.group.over(), if winding_up => None,
                () = sleep_until(deadline), if !winding_up => None,
            };
        }
        let rest = self.pipes.iter_mut().find_map(Pipe::read_rest);
        if rest.is_none() {
            if self.group.is_empty() {
                self.group.forget();
            }
            self.phase = Phase::Over(exit);
        }
        rest
    }
}

#[async_trait]
impl Child for LocalChild {
    async fn next(&mut self) -> ProcessEvent {
        loop {
            let event = match self.phase {
                Phase::Running => self.run().await,
                Phase::Draining(exit, deadline) => self.drain(exit, deadline).await,
                Phase::Over(exit) => Some(ProcessEvent::Exit(exit)),
            };
            if let Some(event) = event {
                return event;
            }
        }
    }

    fn stop(&mut self) {
        self.group.end();
    }

    fn release(&mut self) {
        if matches!(self.phase, Phase::Over(_)) && !self.group.is_ending() {
            self.group.forget();
        }
    }

    fn pid(&self) -> Option<u32> {
        self.pid
    }
}

impl Drop for LocalChild {
    fn drop(&mut self) {
        self.group.end();
    }
}
