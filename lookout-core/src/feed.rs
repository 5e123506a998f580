//! The driver for a host that runs the command itself.

use std::fmt;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard};

use futures_lite::future;
use host_core::sync::lock;
use host_core::{Host, Stream};

use crate::{CheckId, Config, Judge, JudgeError, Lookout, Report, Step, Verdict};

type Answer<'a> = Pin<Box<dyn Future<Output = (CheckId, Result<Verdict, JudgeError>)> + Send + 'a>>;

/// Supervises a command that the host runs itself.
///
/// Pass its output to the [`Feed`], and await [`Supervision::next`] beside it. Drop both when the
/// command ends.
pub fn supervise<'a>(
    host: &Host,
    judge: &'a dyn Judge,
    command: &str,
    config: &Config,
) -> (Feed, Supervision<'a>) {
    let feed = Feed {
        host: host.clone(),
        lookout: Arc::new(Mutex::new(Lookout::new(host.now(), command, config))),
    };
    (feed.clone(), Supervision { feed, judge, answer: None })
}

/// Takes a command's output. Its calls never wait, and hold a bounded amount.
#[derive(Clone, Debug)]
pub struct Feed {
    host: Host,
    lookout: Arc<Mutex<Lookout>>,
}

impl Feed {
    /// The command printed `bytes`.
    pub fn output(&self, stream: Stream, bytes: &[u8]) {
        self.lookout().output(self.host.now(), stream, bytes);
    }

    /// The command printed `count` bytes that the host dropped.
    pub fn skipped(&self, count: u64) {
        self.lookout().skipped(self.host.now(), count);
    }

    fn lookout(&self) -> MutexGuard<'_, Lookout> {
        lock(&self.lookout)
    }
}

/// Runs the checks of one command.
pub struct Supervision<'a> {
    feed: Feed,
    judge: &'a dyn Judge,
    answer: Option<Answer<'a>>,
}

/// What a [`Supervision`] found.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Alarm {
    /// Tell someone; the command goes on.
    Report(Report),
    /// Stop the command. Further calls repeat this.
    Stop(crate::Notice),
}

impl Supervision<'_> {
    /// Checks until there is something to say. Cancel-safe: a check in flight is kept.
    pub async fn next(&mut self) -> Alarm {
        loop {
            let host = &self.feed.host;
            let step = self.feed.lookout().step(host.now());
            match step {
                Step::Done(notice) => return Alarm::Stop(notice),
                Step::Report(report) => {
                    if matches!(report, Report::Degraded(_)) {
                        self.answer = None;
                    }
                    return Alarm::Report(report);
                }
                Step::Check { id, review } => {
                    let judge = self.judge;
                    self.answer = Some(Box::pin(async move { (id, judge.judge(&review).await) }));
                }
                Step::Wait(until) => {
                    let answer = async {
                        match &mut self.answer {
                            Some(answer) => answer.await,
                            None => future::pending().await,
                        }
                    };
                    if let Some((id, reply)) = host.until(until, answer).await {
                        self.answer = None;
                        self.feed.lookout().answer(host.now(), id, reply);
                    }
                }
            }
        }
    }
}

impl fmt::Debug for Supervision<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Supervision").field("judge", &self.judge.name()).finish_non_exhaustive()
    }
}
