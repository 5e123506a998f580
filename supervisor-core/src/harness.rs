//! What a [`Deck`](crate::Deck) asks of its host, and tells it.

use std::path::PathBuf;
use std::sync::Arc;

use host_core::async_trait;
use monitor_core::{Query, QueryError};
use sentinel_core::Level;
use serde_json::Value;
use text_core::Redacted;

use crate::{Engine, Message};

/// The host's side of a deck. Every method has a default, which suits a program with no user at hand.
#[async_trait]
pub trait Harness: Send + Sync {
    /// Something to show or store. It must neither block nor call the deck.
    fn update(&self, _update: Update) {}

    /// Asks the user; `None` if there is no answer. The future is dropped if that takes too long.
    async fn confirm(&self, _title: &str, _text: &str) -> Option<bool> {
        None
    }

    /// Lets the user pick one of `options`.
    async fn choose(&self, _title: &str, _options: &[String]) -> Option<String> {
        None
    }

    /// What the user has said about the project.
    async fn trust(&self) -> Trust {
        Trust::Trusted
    }

    /// Whether the agent may call this tool of the engines now.
    fn has_tool(&self, _name: &str) -> bool {
        true
    }

    /// Whether the agent may change files now. Without that it may not rewind.
    fn may_edit(&self) -> bool {
        true
    }

    /// The reason, if the agent may not run commands on this host now. No engine then runs any for
    /// it, and checks run only if the user agrees.
    async fn withholds_shell(&self) -> Option<String> {
        None
    }

    /// Puts a `script` that the tool call `call` wants to run in the background to your permission
    /// rules. Gives the script to run, or the reason for refusing.
    async fn approve(&self, _call: &str, script: String) -> Result<String, String> {
        Ok(script)
    }

    /// The tools that a monitor which `call` starts may poll. By default that is the shell.
    /// Probes are always offered.
    fn polled_tools(&self, _call: &str) -> Option<Arc<dyn PolledTools>> {
        None
    }

    /// If the agent is idle, adds `message` to the conversation, and with `wake` starts a turn.
    /// False if it is busy. Only a host that [`wakes`](Abilities::wakes) is asked.
    async fn deliver(&self, _message: &Message, _wake: bool) -> bool {
        false
    }

    /// Whether the conversation holds the message with this [`delivery`](crate::Topic::Outcomes).
    async fn has_received(&self, _delivery: &str) -> bool {
        true
    }

    /// Names the present place in a conversation that can branch.
    async fn position(&self) -> Option<String> {
        None
    }

    /// Whether the present branch has this [`position`](Self::position). Only then is a wait resumed
    /// that was created there.
    async fn is_on_branch(&self, _position: &str) -> bool {
        true
    }

    /// Whether the agent has this shell or reading tool now, and it acts where the deck's `Host`
    /// does. A later deck may then stand in for it, to go on with a monitor.
    async fn has_local_tool(&self, _name: &str) -> bool {
        false
    }
}

/// A function can stand for a harness that only wants the updates.
impl<F: Fn(Update) + Send + Sync> Harness for F {
    fn update(&self, update: Update) {
        self(update);
    }
}

/// The host's tools, as a monitor calls them. The deck decides which may be polled.
#[async_trait]
pub trait PolledTools: Send + Sync {
    /// The MCP annotations of `tool`, or null; `None` if the agent has no such tool.
    async fn annotations(&self, tool: &str) -> Option<Value>;

    /// Runs one query. Dropping the future must stop it.
    async fn call(&self, query: Query<'_>) -> Result<monitor_core::ToolResult, QueryError>;
}

/// What a host can do. No message names what it lacks.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Abilities {
    /// Whether a user sees status lines and answers questions.
    pub has_user: bool,
    /// Whether it can start a turn of an idle agent, through [`Harness::deliver`].
    pub wakes: bool,
    /// What the user types ahead of a [command](crate::Hooks::command), such as `/`, if it offers them.
    pub command_prefix: Option<String>,
    /// The key with which the user interrupts the agent.
    pub interrupt_key: Option<String>,
    /// The Node.js that loads a configuration in JavaScript or TypeScript.
    pub node: Option<PathBuf>,
    /// What the guard tells the agent to use in place of a sleep.
    pub waiting: watch_core::Waiting,
}

/// What the user has said about a project.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Trust {
    /// Its configuration may be used.
    Trusted,
    /// No check may run.
    Untrusted,
    /// Detected checks run, and a configuration needs the user's yes.
    NeverAsked,
}

/// Something for the host to show or store.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Update {
    /// Tell the user.
    Notice(Level, String),
    /// An engine's status line; `None` removes it.
    Status(Engine, Option<String>),
    /// A line for each running monitor.
    Monitors(Vec<String>),
    /// From now on, show the model `text` in place of each earlier message about `check`.
    #[non_exhaustive]
    Superseded {
        /// The check, which no longer fails.
        check: String,
        /// One line.
        text: Redacted,
    },
    /// A monitor has started or ended. Store this with the conversation, for
    /// [`recall_monitors`](crate::Hooks::recall_monitors).
    Journal(Value),
    /// What an engine has done or found. With [`Hooks`](crate::Hooks), the host records the runs.
    Traced(observe_core::Event),
    /// Store this with the conversation, for [`Builder::kept`](crate::Builder::kept).
    Kept(Kept),
    /// What to wake the agent with if this process dies now, and another takes its place.
    IfLost(Option<Message>),
    /// The same if none does, so that the saved waits do not go on either.
    IfStopped(Option<Message>),
    /// An engine has panicked, and is off. The others go on.
    Failed(Engine),
}

/// The little that a conversation must keep. It names no command, so it may travel in a transcript.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Kept {
    /// Whether the agent has made changes that the gate has yet to judge.
    pub is_gate_owed: bool,
    /// Whether the user has turned the lookout off.
    pub is_lookout_off: bool,
    /// Whether the user has turned the gate off.
    pub is_gate_off: bool,
    /// That the gate has given up or could not run, if the agent has yet to be told.
    pub note: Option<Message>,
}
