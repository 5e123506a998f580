//! What the sidecar asks of each engine's binding.
//!
//! All bindings share one thread. Each request is a task that starts in the order of arrival, so
//! whatever precedes a method's first `await` is ordered. A cancelled request drops its future.
//! Work that blocks belongs in `spawn_blocking`, or the sidecar looks hung.

use std::rc::Rc;

use host_core::{Child, async_trait};
use lookout_core::Notice;
use serde_json::Value;
use text_core::Redacted;

use crate::context::Context;
use crate::protocol::{Description, Event, Reaction, ToolResult};

/// An engine before it is started.
pub struct Engine {
    pub description: Description,
    /// Commands, with their slash, that give the original extension away. Any of its tools does too.
    pub marks: &'static [&'static str],
    pub start: fn(Rc<Context>) -> Rc<dyn Binding>,
}

#[async_trait(?Send)]
pub trait Binding {
    /// Its line in `/deckwatch`.
    fn state(&self) -> String;

    /// Runs beside the requests until the session ends.
    async fn background(&self) {}

    async fn event(&self, _event: &Event) -> Reaction {
        Reaction::default()
    }

    /// `call` is the id of the tool call.
    async fn tool(&self, _call: &str, _name: &str, _args: Value) -> ToolResult {
        ToolResult::error(Redacted::literal("there is no such tool"))
    }

    async fn command(&self, _name: &str, _args: &str) {}

    /// A request from the engine's own TypeScript.
    async fn request(&self, _payload: Value) -> Value {
        Value::Null
    }

    /// Something that another engine did.
    fn hear(&self, _deed: &Deed) {}

    /// Takes over a running command and gives the text for the agent, or declines with `None`,
    /// leaving `command.child` in place.
    fn adopt(&self, _command: &mut HandBack) -> Option<String> {
        None
    }

    /// Its background processes that are still running, for people to read.
    fn running(&self) -> Vec<String> {
        Vec::new()
    }

    /// Whether one of them is awaited or, with `or_recent`, began since the user's last prompt.
    fn has_awaited_process(&self, _or_recent: bool) -> bool {
        false
    }

    /// The session is ending; Pi may be gone already. There are five seconds.
    async fn shutdown(&self) {}
}

/// What an engine did, for the trace.
#[derive(Clone, Debug)]
pub enum Deed {
    Stopped {
        call: String,
        reason: String,
    },
    HandedBack {
        call: String,
        reason: String,
    },
    /// `passed` is true only for a full pass; `status` is the word that `deckwatch verify` uses.
    Gate {
        passed: bool,
        status: String,
        detail: String,
    },
    Rewound {
        summary: String,
    },
}

/// A suspect `bash` command that Pi goes on running.
pub struct HandBack {
    pub command: String,
    pub notice: Notice,
    /// The end of what it has printed so far.
    pub output: Vec<u8>,
    pub child: Option<Box<dyn Child>>,
}
