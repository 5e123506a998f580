//! The engines around a harness's own loop.

use std::fmt;
use std::path::PathBuf;

use futures_lite::future::Boxed;
use host_core::{Command, Host, Role, Time, ToolSpec};
use observe_core::{EngineEvent, Event, StopReason, TaskRun};
use text_core::clip_start;
use watch_core::Adopted;

use super::{Builder, Ending, Finish, Hooks, Turn};
use crate::message::paragraphs;
use crate::{Call, Engine, Message, Settings, Topic};

/// How much of a shell command's output the model is shown.
const SHOWN_CHARS: usize = 30_000;

/// The five engines, for a harness with a loop of its own. Clones share them.
#[derive(Clone, Debug)]
pub struct Deck(pub(super) Hooks);

/// What to do now that the agent has stopped. There is no fourth answer, so matches need no wildcard.
#[derive(Debug)]
pub enum Next {
    /// Give the model this, and let it go on.
    Continue(String),
    /// Await this, give the model the result, and let it go on.
    Waiting(Wait),
    /// The prompt is dealt with.
    Done(Box<Report>),
}

/// Resolves with the message that wakes the agent. Nothing is lost if it is dropped.
#[derive(Debug)]
pub struct Wait(Deck);

/// How a prompt has ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// What the checks found; `None` if they did not run, as when no file has changed. If they
    /// failed, the agent could not mend that.
    pub checks: Option<sentinel_core::Outcome>,
    /// The record with its findings, unless observe is off.
    pub run: Option<TaskRun>,
}

impl Deck {
    /// For an agent that works in `folder` on `host`.
    pub fn builder(host: Host, folder: impl Into<PathBuf>, settings: Settings) -> Builder {
        Builder::new(host, folder.into(), settings)
    }

    /// The engines' tools, to register beside your own.
    pub fn tools(&self) -> Vec<ToolSpec> {
        self.0.tools()
    }

    /// Begins a run. Add the result to the system prompt.
    pub async fn prompt(&self, text: &str) -> Turn {
        // A run that was left without its last stop must not swallow this one.
        self.end_trace();
        self.0.0.state.lock().gate.outcome = None;
        self.record(Event::Prompt(text.to_owned()));
        self.0.prompt(text).await
    }

    /// Gives the result of `call` for the model. `run` is your tool, and is not polled if the call is
    /// blocked, or is of one of the engines' [`tools`](Self::tools).
    pub async fn tool<E: fmt::Display>(
        &self,
        call: &Call,
        run: impl Future<Output = Result<String, E>>,
    ) -> Result<String, String> {
        self.0.working();
        self.record(Event::Reply { stop: StopReason::ToolUse, model: None });
        self.record(Event::call(&call.id, &call.tool, call.args.clone()));
        let mut result = match self.0.before_tool(call).await {
            Err(block) => Err(block.into()),
            Ok(()) => match self.0.call(call).await {
                Some(ours) if ours.is_error => Err(ours.text.into()),
                Some(ours) => Ok(ours.text.into()),
                None => run.await.map_err(|error| error.to_string()),
            },
        };
        self.record(Event::result(&call.id, result.as_deref().map_err(String::as_str)));
        let mut hints = self.0.after_tool(call, result.is_ok()).await;
        hints.extend(self.0.answered(call, result.as_deref().map_err(String::as_str)));
        let (Ok(text) | Err(text)) = &mut result;
        text.extend(hints.iter().map(|hint| format!("\n\n{}", hint.text)));
        result
    }

    /// A shell tool under the lookout's eye, to give to [`tool`](Self::tool). It fails unless the
    /// command exits with 0.
    pub async fn shell(&self, call: &Call) -> Result<String, String> {
        let core = &self.0.0;
        let Role::Shell { command, timeout } = core.role(call) else {
            return Err(format!("{} is no shell tool, or its command is missing", call.tool));
        };
        let start = Command::shell(&command).cwd(&core.folder).merge_streams();
        let mut running =
            Adopted::new(command, core.host.spawn(&start).await.map_err(|it| it.to_string())?);
        running.deadline = timeout.map_or(Time::NEVER, |timeout| core.host.now() + timeout);
        let (ending, output) = core.follow(call, running).await;
        let output = String::from_utf8_lossy(&output);
        let with_output = |last_words: &dyn fmt::Display| {
            format!("{}{last_words}", clip_start(&output, SHOWN_CHARS))
        };
        match ending {
            Ending::Exited(exit) if exit.success() => {
                Ok(with_output(&lookout_core::Outcome::Exited(exit)))
            }
            Ending::Exited(exit) => Err(with_output(&lookout_core::Outcome::Exited(exit))),
            Ending::TimedOut => Err(with_output(&lookout_core::Outcome::TimedOut)),
            Ending::Stopped(text) | Ending::Moved(text) => Err(with_output(&text)),
        }
    }

    /// The model has answered without a tool call. This runs the gate, if it is due.
    pub async fn stop(&self) -> Next {
        self.record(Event::Reply { stop: StopReason::Done, model: None });
        self.0.stopped().await;
        match self.0.finishing().await {
            Finish { goes_on: true, messages, .. } => Next::Continue(self.hand_over(&messages)),
            Finish { waits: true, .. } => Next::Waiting(Wait(self.clone())),
            _ => Next::Done(Box::new(self.settle(false).await)),
        }
    }

    /// Ends a run that the user has interrupted. Its changes are checked at the next stop.
    pub async fn abort(&self) -> Report {
        self.record(Event::Reply { stop: StopReason::Aborted, model: None });
        self.0.0.state.lock().gate.outcome = None;
        self.settle(true).await
    }

    /// Adds to the run's record what only the harness knows, such as the tokens that a reply used.
    pub fn record(&self, event: Event) {
        self.0.0.trace(event);
    }

    /// The calls beneath, for the user's commands, the engines' states and saving.
    pub fn hooks(&self) -> &Hooks {
        &self.0
    }

    /// Ends every process and monitor, and then the driver.
    pub async fn shutdown(&self) {
        self.0.shutdown().await;
    }

    fn hand_over(&self, messages: &[Message]) -> String {
        for message in messages {
            if let Topic::Outcomes { delivery, outcomes } = &message.topic {
                self.0.received(delivery);
                outcomes.iter().for_each(|it| {
                    self.record(Event::Engine(EngineEvent::Woke, it.summary.clone()))
                });
            }
        }
        paragraphs(messages.iter().map(|message| &message.text)).into()
    }

    async fn settle(&self, aborted: bool) -> Report {
        self.0.settled(aborted).await;
        let checks = self.0.0.state.lock().gate.outcome.take();
        Report { checks, run: self.end_trace() }
    }

    fn end_trace(&self) -> Option<TaskRun> {
        let core = &self.0.0;
        core.attempt(Engine::Observe, || {
            core.state.lock().trace.as_mut()?.settle(core.host.clock().wall())
        })?
    }
}

impl IntoFuture for Wait {
    type Output = String;
    type IntoFuture = Boxed<String>;

    fn into_future(self) -> Boxed<String> {
        let Self(deck) = self;
        Box::pin(async move {
            deck.0.0.hold().await;
            let Finish { messages, goes_on, .. } = deck.0.finishing().await;
            deck.0.working();
            if goes_on {
                deck.hand_over(&messages)
            } else {
                "What you were waiting for was cancelled.".into()
            }
        })
    }
}
