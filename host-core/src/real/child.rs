use std::collections::VecDeque;
use std::future::pending;
use std::os::unix::process::ExitStatusExt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio::io::AsyncWriteExt;
use tokio::process::ChildStdin;
use tokio::time::{Instant, sleep_until};

use super::pipe::Pipe;
use super::stand_in::StandIn;
use super::tree::Tree;
use crate::{Child, Exit, ProcessEvent, Sampler, Stream};

/// How long the exit is held back for a pipe that a descendant keeps open.
const DRAIN: Duration = Duration::from_millis(250);

type Chunk = (Stream, Vec<u8>);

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

#[derive(Clone, Copy)]
pub(super) enum Phase {
    Running,
    Draining(Exit, Instant),
    /// Taking what waits in the pipe with this index, and in those after it.
    Emptying(Exit, usize),
    Over(Exit),
}

pub(super) struct LocalChild {
    pub leader: tokio::process::Child,
    pub tree: Arc<Tree>,
    pub pipes: [Pipe; 2],
    pub feed: Option<Feed>,
    pub stand_in: Option<Arc<StandIn>>,
    pub phase: Phase,
}

impl LocalChild {
    async fn run(&mut self) -> Option<Chunk> {
        let [stdout, stderr] = &mut self.pipes;
        // A process that outlives SIGKILL must not hang its caller.
        let given_up = async {
            self.tree.over().await;
            tokio::time::sleep(DRAIN).await;
        };
        let status = tokio::select! {
            chunk = stdout.read() => return chunk,
            chunk = stderr.read() => return chunk,
            () = feed(&mut self.feed) => return None,
            status = self.leader.wait() => status.ok(),
            () = given_up, if self.tree.is_ending() => self.leader.try_wait().ok().flatten(),
        };
        let exit = status
            .and_then(|status| status.code().map(Exit::Code).or(status.signal().map(Exit::Signal)))
            .unwrap_or(Exit::Unknown);
        self.tree.note_leader_reaped(exit);
        if let Some(stand_in) = &self.stand_in {
            stand_in.dismiss_descendants();
        }
        self.phase = Phase::Draining(exit, Instant::now() + DRAIN);
        None
    }

    async fn drain(&mut self, exit: Exit, deadline: Instant) -> Option<Chunk> {
        // While the descendants wind up, what they print is still wanted.
        let winding_up = self.tree.is_ending() && !self.tree.is_over();
        if winding_up || self.has_open_pipe() && Instant::now() < deadline {
            let [stdout, stderr] = &mut self.pipes;
            return tokio::select! {
                chunk = stdout.read() => chunk,
                chunk = stderr.read() => chunk,
                () = self.tree.over(), if winding_up => None,
                () = sleep_until(deadline), if !winding_up => None,
            };
        }
        self.phase = Phase::Emptying(exit, 0);
        None
    }

    fn empty(&mut self, exit: Exit, index: usize) -> Option<Chunk> {
        if let Some(pipe) = self.pipes.get_mut(index) {
            self.phase = Phase::Emptying(exit, index + 1);
            return pipe.read_waiting();
        }
        if self.tree.living().is_empty() {
            self.tree.forget();
        }
        self.phase = Phase::Over(exit);
        None
    }

    fn has_open_pipe(&self) -> bool {
        self.pipes.iter().any(Pipe::is_open)
    }
}

#[async_trait]
impl Child for LocalChild {
    async fn next(&mut self) -> ProcessEvent {
        loop {
            let chunk = match self.phase {
                Phase::Running => self.run().await,
                Phase::Draining(exit, deadline) => self.drain(exit, deadline).await,
                Phase::Emptying(exit, index) => self.empty(exit, index),
                Phase::Over(exit) => return ProcessEvent::Exit(exit),
            };
            if let Some((stream, bytes)) = chunk {
                return ProcessEvent::Output(stream, bytes);
            }
        }
    }

    fn stop(&mut self) {
        self.tree.end();
    }

    fn interrupt(&mut self) {
        self.tree.interrupt();
    }

    fn sampler(&self) -> Option<Arc<dyn Sampler>> {
        Some(self.tree.clone())
    }

    fn release(&mut self) {
        if matches!(self.phase, Phase::Over(_)) && !self.tree.is_ending() {
            self.tree.forget();
        }
    }

    fn may_have_leftovers(&self) -> bool {
        !self.tree.living().is_empty()
    }

    async fn leftover_output(&mut self) -> Option<Chunk> {
        while self.has_open_pipe() {
            let [stdout, stderr] = &mut self.pipes;
            let chunk = tokio::select! {
                chunk = stdout.read() => chunk,
                chunk = stderr.read() => chunk,
            };
            if chunk.is_some() {
                return chunk;
            }
        }
        None
    }

    fn pid(&self) -> Option<u32> {
        self.tree.leader.as_raw().try_into().ok()
    }
}

impl Drop for LocalChild {
    fn drop(&mut self) {
        match self.phase {
            Phase::Over(_) => self.tree.end_all_but_daemons(),
            _ => self.tree.end(),
        }
    }
}
