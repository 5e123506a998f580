//! The driver for a host that runs the command itself.

use std::fmt;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use futures_lite::future;
use host_core::sync::lock;
use host_core::{Host, Sampler, Stream};

use crate::{CheckId, Config, Judge, JudgeError, Lookout, Report, Step, Verdict};

const SAMPLE_WITHIN: Duration = Duration::from_secs(2);

type Boxed<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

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
    (feed.clone(), Supervision { feed, judge, sampler: None, sampling: None, answer: None })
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
    sampler: Option<Arc<dyn Sampler>>,
    sampling: Option<Boxed<'a, ()>>,
    answer: Option<Boxed<'a, (CheckId, Result<Verdict, JudgeError>)>>,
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
    /// Has each check look at the command's processes too, if there is a `sampler`.
    #[must_use]
    pub fn sampler(mut self, sampler: Option<Arc<dyn Sampler>>) -> Self {
        self.sampler = sampler;
        self
    }

    /// Checks until there is something to say. Cancel-safe: a check in flight is kept.
    pub async fn next(&mut self) -> Alarm {
        loop {
            self.sample().await;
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

    async fn sample(&mut self) {
        let Some(sampler) = &self.sampler else { return };
        if self.sampling.is_none() && self.feed.lookout().wants_processes(self.feed.host.now()) {
            let (sampler, feed) = (sampler.clone(), self.feed.clone());
            self.sampling = Some(Box::pin(async move {
                let sample =
                    feed.host.until(feed.host.now() + SAMPLE_WITHIN, sampler.sample()).await;
                feed.lookout().processes(feed.host.now(), sample.unwrap_or_default());
            }));
        }
        if let Some(sampling) = &mut self.sampling {
            sampling.await;
            self.sampling = None;
        }
    }
}

impl fmt::Debug for Supervision<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Supervision").field("judge", &self.judge.name()).finish_non_exhaustive()
    }
}
