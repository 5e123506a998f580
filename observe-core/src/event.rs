//! What a host tells the correlator.

use serde_json::Value;

use crate::{Skill, Usage};

/// Something that happened in a task. Events may come in any order.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// The user wrote this. The first one is the task; later ones steer it.
    Prompt(String),
    /// The model finished a reply. Its tool calls follow as events of their own.
    Reply {
        /// Why it ended.
        stop: StopReason,
        /// The model's name.
        model: Option<String>,
    },
    /// Tokens and money were spent.
    Usage(Usage),
    /// The model called a tool. It is understood by [`Config::roles`](crate::Config::roles).
    Call {
        /// Pairs it with its result.
        id: String,
        /// The tool's name.
        tool: String,
        /// Its arguments.
        args: Value,
        /// Whether another tool made the call, as a script does. Such calls are not counted.
        nested: bool,
    },
    /// A call ended.
    Result {
        /// The call's id.
        id: String,
        /// Whether it failed.
        is_error: bool,
        /// What the model was shown.
        text: String,
    },
    /// A scan of the tree found that a call changed exactly these files.
    Changed {
        /// The call's id.
        id: String,
        /// Relative to the project.
        files: Vec<String>,
    },
    /// A Skill was available to the agent.
    SkillLoaded(Skill),
    /// Another engine acted; the text says how.
    Engine(EngineEvent, String),
}

impl Event {
    /// A call that the model made.
    pub fn call(id: impl Into<String>, tool: impl Into<String>, args: Value) -> Self {
        Self::Call { id: id.into(), tool: tool.into(), args, nested: false }
    }

    /// A call's output, or its error.
    pub fn result(id: impl Into<String>, result: Result<&str, &str>) -> Self {
        let (Ok(text) | Err(text)) = result;
        Self::Result { id: id.into(), is_error: result.is_err(), text: text.to_owned() }
    }
}

/// Why a reply ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StopReason {
    /// The model was done.
    Done,
    /// It wants its tool calls answered.
    ToolUse,
    /// The user interrupted it.
    Aborted,
    /// The provider failed, with this message.
    Error(String),
}

crate::run::words! {
    /// What another engine did.
    pub enum EngineEvent {
        /// The lookout stopped a command.
        Stopped = "stopped",
        /// The lookout handed a running command back.
        HandedBack = "handed-back",
        /// A watch or a monitor woke the agent.
        Woke = "woke",
        /// The project's checks passed, which is verification evidence.
        GatePassed = "gate-passed",
        /// They have no failures but old or accepted ones.
        GateKnown = "gate-known",
        /// The gate let the agent stop after a repair, and its verdict is not on record.
        GateLetGo = "gate-let-go",
        /// They failed.
        GateFailed = "gate-failed",
        /// The gate could not tell.
        GateUnclear = "gate-unclear",
        /// Files were rewound.
        Rewound = "rewound",
    }
}
