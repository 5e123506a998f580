//! Running one watch on a host.

use std::time::Duration;

use futures_lite::future::yield_now;
use host_core::ProcessEvent;
use text_core::LineSplitter;

use crate::watch::Lines;
use crate::{
    Child, Command, Config, Error, Host, Outcome, Poll, PollOutput, Probing, Source, SpawnError,
    Spec, Step, Stream, Watch,
};

pub(crate) const MAX_POLL_BYTES: usize = 4 * 1024 * 1024;

/// Polls until `spec` has an outcome.
pub async fn run(host: &Host, spec: Spec, poll: Poll, config: &Config) -> Result<Outcome, Error> {
    Ok(repeat(host, Watch::new(host.now(), spec, Source::Poll(poll), config)?).await)
}

/// Looks at a port, a URL or a file until `spec` has an outcome.
pub async fn probe(
    host: &Host,
    spec: Spec,
    probing: Probing,
    config: &Config,
) -> Result<Outcome, Error> {
    Ok(repeat(host, Watch::new(host.now(), spec, Source::Probe(probing), config)?).await)
}

async fn repeat(host: &Host, mut watch: Watch) -> Outcome {
    loop {
        match watch.step(host.now()) {
            Step::Done(outcome) => return outcome,
            Step::Look { id, probe, with_content, time_limit } => {
                let looking = probe.look(host, with_content, time_limit);
                if let Some(reply) = host.until(watch.deadline(), looking).await {
                    watch.saw(host.now(), id, reply);
                }
            }
            Step::Wait(until) => host.clock().sleep_until(until).await,
            Step::Run { id, command, time_limit } => {
                if let Some(reply) =
                    host.until(watch.deadline(), attempt(host, &command, time_limit)).await
                {
                    watch.answer(host.now(), id, reply);
                }
            }
        }
    }
}

/// Reads `child` until `spec` has an outcome, and leaves it running.
///
/// Start it [`unbuffered`]. Its output is consumed. To keep the output, or to put several watches on one process, use a
/// [`Session`](crate::Session).
pub async fn follow(
    host: &Host,
    spec: Spec,
    child: &mut dyn Child,
    config: &Config,
) -> Result<Outcome, Error> {
    let mut watch = Watch::new(host.now(), spec, Source::Process, config)?;
    let mut streams = Streams::default();
    let mut log = config.prune.map(|_| Lines::new(config.max_log_bytes, &config.redactor));
    loop {
        let now = host.now();
        watch.note_unfinished(now, streams.unfinished());
        if let Step::Done(outcome) = watch.step(now) {
            return Ok(outcome);
        }
        if let Some(event) = host.until(watch.deadline(), child.next()).await {
            let now = host.now();
            streams.split(&event, |stream, line| {
                log.iter_mut().for_each(|log| log.push(stream, line));
                watch.line(now, stream, line);
            });
            if let ProcessEvent::Exit(exit) = event {
                watch.exit_after(now, exit, log.as_ref());
            }
        }
        yield_now().await;
    }
}

/// `command`, with Python told to print each line at once. On a pipe it would hold them back.
pub fn unbuffered(command: Command) -> Command {
    const PYTHON: &str = "PYTHONUNBUFFERED";
    let is_chosen =
        command.env.iter().map(|(name, _)| name).chain(&command.unset).any(|it| it == PYTHON);
    if is_chosen { command } else { command.env(PYTHON, "1") }
}

pub(crate) async fn attempt(
    host: &Host,
    command: &Command,
    time_limit: Duration,
) -> Result<PollOutput, SpawnError> {
    host.output(command, time_limit, MAX_POLL_BYTES).await.map(PollOutput::from)
}

/// A process's two streams, each on its way to becoming lines.
#[derive(Debug, Default)]
pub(crate) struct Streams {
    stdout: LineSplitter,
    stderr: LineSplitter,
}

impl Streams {
    /// Gives the lines that `event` completes. The exit completes them all.
    pub fn split(&mut self, event: &ProcessEvent, mut on_line: impl FnMut(Stream, &str)) {
        for (stream, splitter) in
            [(Stream::Stdout, &mut self.stdout), (Stream::Stderr, &mut self.stderr)]
        {
            match event {
                ProcessEvent::Output(from, bytes) if *from == stream => {
                    splitter.push(bytes, |line| on_line(stream, line));
                }
                ProcessEvent::Output(..) => {}
                ProcessEvent::Exit(_) => splitter.finish(|line| on_line(stream, line)),
            }
        }
    }

    /// The unfinished lines, such as a prompt or a progress bar.
    pub fn unfinished(&self) -> impl Iterator<Item = (Stream, String)> {
        [(Stream::Stdout, &self.stdout), (Stream::Stderr, &self.stderr)]
            .into_iter()
            .map(|(stream, splitter)| (stream, splitter.partial()))
            .filter(|(_, line)| !line.is_empty())
            .map(|(stream, line)| (stream, line.into()))
    }
}
