//! Pi, as the supervisor's host.

use std::sync::{Arc, Mutex};

use host_core::sync::lock;
use supervisor_core::{
    Engine, Harness, Kept, Level, Message, PolledTools, Trust, Update, async_trait,
};

use crate::observe::Recorder;
use crate::pi::Pi;
use crate::polls::Polls;
use crate::protocol::{self, Action, Shell, Verdict};
use crate::stored;

pub struct PiHarness {
    pub pi: Pi,
    /// As of the last event that named them.
    pub active_tools: Arc<Mutex<Vec<String>>>,
    pub recorder: Arc<Recorder>,
    pub kept: Mutex<Kept>,
}

impl PiHarness {
    fn keep(&self, kept: Kept) {
        let before = std::mem::replace(&mut *lock(&self.kept), kept.clone());
        for (earlier, (key, value)) in
            stored::kept_entries(&before).zip(stored::kept_entries(&kept))
        {
            if earlier.1 != value {
                self.pi.act(Action::Keep { key: key.into(), value });
            }
        }
    }
}

#[async_trait]
impl Harness for PiHarness {
    fn update(&self, update: Update) {
        self.pi.act(match update {
            Update::Notice(Level::Info, text) => {
                Action::Notify { level: protocol::Level::Info, text }
            }
            Update::Notice(Level::Error, text) => {
                Action::Notify { level: protocol::Level::Error, text }
            }
            Update::Notice(_, text) => Action::Notify { level: protocol::Level::Warning, text },
            Update::Status(engine, text) => Action::Status { key: engine.to_string(), text },
            Update::Monitors(lines) => Action::Widget {
                key: Engine::Monitor.to_string(),
                lines: Some(lines).filter(|it| !it.is_empty()),
            },
            Update::Superseded { check, text, .. } => Action::Supersede { check, text },
            Update::Journal(data) => {
                Action::Entry { custom_type: stored::MONITOR_ENTRY.into(), data }
            }
            Update::IfLost(message) => {
                Action::IfLost { message: message.as_ref().map(stored::message), restarted: true }
            }
            Update::IfStopped(message) => {
                Action::IfLost { message: message.as_ref().map(stored::message), restarted: false }
            }
            Update::Failed(engine) => {
                Action::Withdraw { tools: engine.tools().into_iter().map(|it| it.name).collect() }
            }
            Update::Traced(event) => return self.recorder.note(event),
            Update::Kept(kept) => return self.keep(kept),
            _ => return,
        });
    }

    async fn confirm(&self, title: &str, text: &str) -> Option<bool> {
        self.pi.ask(Action::Confirm { title: title.into(), text: text.into() }).await
    }

    async fn choose(&self, title: &str, options: &[String]) -> Option<String> {
        self.pi.ask(Action::Select { title: title.into(), options: options.into() }).await
    }

    async fn trust(&self) -> Trust {
        match self.pi.ask(Action::Trust).await {
            Some(protocol::Trust::Trusted) => Trust::Trusted,
            Some(protocol::Trust::NeverAsked) => Trust::NeverAsked,
            Some(protocol::Trust::Untrusted) | None => Trust::Untrusted,
        }
    }

    fn has_tool(&self, name: &str) -> bool {
        lock(&self.active_tools).iter().any(|tool| tool == name)
    }

    fn may_edit(&self) -> bool {
        self.has_tool("edit") || self.has_tool("write")
    }

    async fn withholds_shell(&self) -> Option<String> {
        match self.pi.ask(Action::Shell).await.unwrap_or_default() {
            Shell { is_active: false, .. } => Some("the bash tool is off".into()),
            Shell { owner, .. } => {
                Some(format!("bash comes from {}, which may be a sandbox", owner?))
            }
        }
    }

    async fn approve(&self, call: &str, command: String) -> Result<String, String> {
        match self.pi.ask(Action::AskHooks { call: call.into(), command }).await {
            Some(Verdict::Allowed(command)) => Ok(command),
            Some(Verdict::Blocked(reason)) => Err(reason),
            None => Err("the hooks on bash could not be asked".into()),
        }
    }

    fn polled_tools(&self, call: &str) -> Option<Arc<dyn PolledTools>> {
        Some(Arc::new(Polls::new(&self.pi, call)))
    }

    async fn deliver(&self, message: &Message, wake: bool) -> bool {
        self.pi.ask(Action::Deliver { message: stored::message(message), wake }).await == Some(true)
    }

    async fn has_received(&self, delivery: &str) -> bool {
        self.pi.ask(Action::HasReceived { delivery: delivery.into() }).await == Some(true)
    }

    async fn position(&self) -> Option<String> {
        self.pi.ask(Action::Position).await
    }

    async fn is_on_branch(&self, position: &str) -> bool {
        self.pi.ask(Action::IsOnBranch { position: position.into() }).await == Some(true)
    }

    async fn has_local_tool(&self, name: &str) -> bool {
        match name {
            "bash" => self.withholds_shell().await.is_none(),
            _ => self.pi.ask(Action::IsBuiltIn { tool: name.into() }).await == Some(true),
        }
    }
}
