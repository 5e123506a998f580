use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures_lite::future;

use crate::probe::NoProbes;
use crate::{Child, Clock, Command, Exit, Probes, Process, ProcessEvent, SpawnError, Stream, Time};

/// The clock and the executor that a driver runs on. Cheap to clone.
#[derive(Clone)]
pub struct Host {
    clock: Arc<dyn Clock>,
    process: Arc<dyn Process>,
    probes: Arc<dyn Probes>,
}

/// All that a finished process left.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Output {
    /// How it ended.
    pub exit: Exit,
    /// The end of its standard output.
    pub stdout: Vec<u8>,
    /// The end of its standard error.
    pub stderr: Vec<u8>,
    /// Whether earlier bytes of either stream were dropped.
    pub truncated: bool,
    /// Whether it was stopped at the time limit.
    pub timed_out: bool,
}

impl Host {
    /// A host of your own parts, without probes.
    pub fn new(clock: impl Clock + 'static, process: impl Process + 'static) -> Self {
        Self { clock: Arc::new(clock), process: Arc::new(process), probes: Arc::new(NoProbes) }
    }

    /// The same clock, with another executor. It has no probes, which would get around a sandbox.
    #[must_use]
    pub fn with_process(&self, process: impl Process + 'static) -> Self {
        Self { clock: self.clock.clone(), process: Arc::new(process), probes: Arc::new(NoProbes) }
    }

    /// The same, with `probes`.
    #[must_use]
    pub fn with_probes(self, probes: impl Probes + 'static) -> Self {
        Self { probes: Arc::new(probes), ..self }
    }

    /// The probes.
    pub fn probes(&self) -> &dyn Probes {
        &*self.probes
    }

    /// The clock.
    pub fn clock(&self) -> &dyn Clock {
        &*self.clock
    }

    /// The clock's time.
    pub fn now(&self) -> Time {
        self.clock.now()
    }

    /// Starts `command`.
    pub async fn spawn(&self, command: &Command) -> Result<Box<dyn Child>, SpawnError> {
        self.process.spawn(command).await
    }

    /// Awaits `work`, or drops it and gives `None` at `deadline`. The deadline wins a tie, so work
    /// that is always ready, such as a flood of output, cannot put it off.
    pub async fn until<T>(&self, deadline: Time, work: impl Future<Output = T>) -> Option<T> {
        let expiry = async {
            self.clock.sleep_until(deadline).await;
            None
        };
        future::or(expiry, async { Some(work.await) }).await
    }

    /// Runs `command` to its end or `timeout`, keeping the last `keep` bytes of each stream.
    pub async fn output(
        &self,
        command: &Command,
        timeout: Duration,
        keep: usize,
    ) -> Result<Output, SpawnError> {
        let mut deadline = self.now() + timeout;
        let mut child = self.spawn(command).await?;
        let (mut stdout, mut stderr) = (VecDeque::new(), VecDeque::new());
        let (mut truncated, mut timed_out) = (false, false);
        loop {
            match self.until(deadline, child.next()).await {
                None => {
                    child.stop();
                    (deadline, timed_out) = (Time::NEVER, true);
                }
                Some(ProcessEvent::Output(stream, bytes)) => {
                    let kept = if stream == Stream::Stdout { &mut stdout } else { &mut stderr };
                    kept.extend(bytes);
                    truncated |= kept.len() > keep;
                    kept.drain(..kept.len().saturating_sub(keep));
                }
                Some(ProcessEvent::Exit(exit)) => {
                    return Ok(Output {
                        exit,
                        stdout: stdout.into(),
                        stderr: stderr.into(),
                        truncated,
                        timed_out,
                    });
                }
            }
        }
    }
}

impl fmt::Debug for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Host").field("now", &self.now()).finish_non_exhaustive()
    }
}
