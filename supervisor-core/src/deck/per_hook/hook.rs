//! What a hook reports, and what it is answered.

use text_core::Redacted;

use crate::Call;

/// What the host has called a hook for.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Hook {
    /// The model's context is new or has been compacted.
    Start,
    /// The user has sent a prompt.
    Prompt {
        /// Tells a repeat of this hook from the same words said again; empty if the host has none.
        id: String,
        /// The words.
        text: String,
    },
    /// The end of a background task has woken the agent.
    WakeUp {
        /// The id of the call that started it, and how its command ended, if both are known.
        ended: Option<(String, Ran)>,
    },
    /// A tool is about to run.
    Before {
        /// The call.
        call: Call,
        /// The id of a call that the host has turned into this one, and whose end it will not report.
        replaces: Option<String>,
    },
    /// A tool has ended, or has put its command in the background.
    After {
        /// The call.
        call: Call,
        /// False if it is known to have failed.
        succeeded: bool,
        /// How its command ended, if that is known in full.
        ran: Option<Ran>,
    },
    /// These calls are over, whether or not they ran.
    Over(Vec<Call>),
    /// The agent has ended its turn.
    Stop {
        /// All that the host still runs for it.
        tasks: Vec<BackgroundTask>,
    },
    /// The user or an error has ended the turn.
    Interrupt,
    /// The host is closing the conversation, which may be resumed later.
    End,
}

/// A command's true exit status and whole output.
#[derive(Clone, Debug, PartialEq)]
pub struct Ran {
    /// Its exit status.
    pub code: i32,
    /// Both streams.
    pub output: String,
}

/// Something that the host runs in the background, and whose end wakes the agent.
#[derive(Clone, Debug, PartialEq)]
pub struct BackgroundTask {
    /// The same at each stop.
    pub id: String,
    /// Its command, or else what it is.
    pub command: String,
    /// Whether it has been seen to listen on a port.
    pub listens: bool,
}

/// What the host is to do. The default is to go on as if there were no hook.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Answer {
    /// Why the call may not run, why the agent may not stop, or the reply to a prompt that was a
    /// command and is not for the model.
    pub refusal: Option<Redacted>,
    /// For the model.
    pub context: Vec<Redacted>,
    /// For the user.
    pub notices: Vec<Redacted>,
}
