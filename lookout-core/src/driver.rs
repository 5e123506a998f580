//! The driver that runs the command.

use std::fmt;

use futures_lite::future;
use host_core::{Command, Exit, Host, ProcessEvent, SpawnError, Stream, Time};

use crate::config::Outlet;
use crate::{Alarm, Config, Judge, Notice, Report, supervise};

/// What happens while a command runs.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// It printed these bytes, which are passed on as they are.
    Output(Stream, Vec<u8>),
    /// The lookout has news that ends nothing.
    Report(Report),
}

/// How a supervised command ended. It displays as the last words of a shell tool's result.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Outcome {
    /// By itself.
    Exited(Exit),
    /// The lookout stopped it.
    Stopped(Notice),
    /// [`Config::timeout`] passed.
    TimedOut,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(exit) => write!(f, "The command ended with {exit}."),
            Self::Stopped(notice) => notice.fmt(f),
            Self::TimedOut => f.write_str("The command was stopped at its time limit."),
        }
    }
}

enum Next {
    Process(ProcessEvent),
    Alarm(Alarm),
}

/// Runs `command` under supervision. Dropping the future ends the command and all that it started.
///
/// No output is read while `on_event` is awaited, so a slow reader slows the command; the timeout
/// still holds. To collect output, change your state in the closure itself and give `async {}` back.
// With `AsyncFnMut`, the compiler cannot prove the future `Send` for a closure that captures.
pub async fn run<F: Future<Output = ()>>(
    host: &Host,
    judge: &dyn Judge,
    command: &Command,
    config: &Config,
    mut on_event: impl FnMut(Event) -> F,
) -> Result<Outcome, SpawnError> {
    let deadline = config.timeout.map_or(Time::NEVER, |timeout| host.now() + timeout);
    let mut child = host.spawn(command).await?;
    let mut config = config.clone();
    config.redactor =
        config.redactor.with_variables(command.env.clone()).with_command(command.words());
    let shown = config.redactor.clean_command(command.words());
    if !command.merge_streams {
        config.outlet = Outlet::TwoPipes;
    }
    let (feed, supervision) = supervise(host, judge, &shown, &config);
    let mut supervision = supervision.sampler(child.sampler());

    let outcome = loop {
        // The lookout goes first, so that a flood cannot starve its checks.
        let alarm = async { Next::Alarm(supervision.next().await) };
        let next = future::or(alarm, async { Next::Process(child.next().await) });
        let event = match host.until(deadline, next).await {
            None => break Outcome::TimedOut,
            Some(Next::Alarm(Alarm::Stop(notice))) => break Outcome::Stopped(notice),
            Some(Next::Alarm(Alarm::Report(report))) => Event::Report(report),
            Some(Next::Process(ProcessEvent::Output(stream, bytes))) => {
                feed.output(stream, &bytes);
                Event::Output(stream, bytes)
            }
            Some(Next::Process(ProcessEvent::Exit(exit))) => {
                // As in a shell, what it put in the background stays.
                child.release();
                return Ok(Outcome::Exited(exit));
            }
        };
        let stop_when_late = async {
            host.clock().sleep_until(deadline).await;
            child.stop();
            future::pending().await
        };
        future::or(on_event(event), stop_when_late).await;
    };

    match outcome {
        Outcome::Stopped(_) => child.interrupt(),
        _ => child.stop(),
    }
    while let ProcessEvent::Output(stream, bytes) = child.next().await {
        on_event(Event::Output(stream, bytes)).await;
    }
    Ok(outcome)
}
