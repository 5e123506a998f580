//! What goes into a [`Supervisor`](super::Supervisor) and comes out of it.

use host_core::Role;
use sentinel_core::Writes;
use text_core::Redacted;

use super::Step;
use crate::{Caller, Engine, Message, Outcome, WaitId};

/// Something that has happened. Events may overlap, repeat or go missing.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// The user has sent a prompt.
    Prompt,
    /// The agent is at work, perhaps after a wake-up or a failed check.
    Working,
    /// A tool is about to run.
    CallBegan {
        /// The call's id.
        id: String,
        /// What it does.
        role: Role,
        /// Who made it.
        caller: Caller,
        /// Whether the agent has another way to wait, to which the guard can send it.
        can_watch: bool,
    },
    /// The lookout has stopped this call's command, or moved it to the background.
    CallCut(String),
    /// A tool has ended.
    CallEnded {
        /// The call's id.
        id: String,
        /// Whether it succeeded.
        succeeded: bool,
    },
    /// The sentinel has scanned the files after a call.
    Scanned {
        /// Whether any had changed.
        has_changed: bool,
    },
    /// The model gets a result. Unlike the others, this event must not repeat.
    Answered(Step),
    /// The agent has ended its turn, by its answer or by a tool.
    Stopped,
    /// The answer to [`Effect::RunGate`].
    Judged {
        /// The failure to mend, or the note that the gate has given up.
        message: Option<Message>,
        /// Whether the gate must run again once nothing is awaited.
        is_put_off: bool,
    },
    /// The host is about to let the agent rest, and asks whether it should go on.
    Finishing,
    /// The agent is idle.
    Settled {
        /// Whether the user interrupted it.
        aborted: bool,
    },
    /// These are all the running waits, each with whether it runs commands. One that is missing and
    /// has no outcome was cancelled.
    Waiting(Vec<(WaitId, bool)>),
    /// There is news for the agent.
    Posted(Outcome),
    /// An earlier supervisor had this news.
    Reposted {
        /// The news.
        outcome: Outcome,
        /// The message in which that one sent it, and which may yet arrive.
        delivery: Option<String>,
    },
    /// This wait is from before the last prompt, though it has only now been resumed.
    Outlasted(WaitId),
    /// The conversation holds this delivery.
    Received(String),
    /// This delivery never arrived.
    Lost(String),
    /// The answer to [`Effect::Deliver`], if the agent was busy.
    Refused(Message),
    /// The agent is to read this with its next prompt.
    Noted(Message),
    /// The agent has been shown a failure of this check, in a tool's result.
    FailureShown(String),
    /// This check has passed.
    Cleared(String),
    /// The user has moved to another branch of the conversation.
    BranchSwitched,
    /// The [`deadline`](super::Supervisor::deadline) has come.
    Tick,
}

/// Something for the host to do, in the order given.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Effect {
    /// Do not run the call, and give the agent this as its error.
    Block(Redacted),
    /// Have the sentinel save the files before the call runs.
    SaveFiles {
        /// The call's id.
        id: String,
        /// What it may write.
        writes: Writes,
    },
    /// Have the sentinel record what the call wrote.
    RecordFiles {
        /// The call's id.
        id: String,
        /// Whether it succeeded.
        succeeded: bool,
    },
    /// Tell the sentinel that the agent has stopped, and answer with [`Event::Judged`].
    RunGate {
        /// Whether something that the agent started since the prompt will wake it.
        waiting: bool,
    },
    /// Stop any checks that run while the agent is idle.
    CancelChecks,
    /// The failure never reached the agent, so it costs no repair round.
    TakeBackRound,
    /// Have the sentinel complete the run's checkpoint.
    CloseRun,
    /// Give the agent this with the reply to the present event.
    Tell(Message),
    /// Show the user this warning.
    Warn(Redacted),
    /// Let the agent go on.
    Continue,
    /// The agent is waiting, and will be woken.
    Wait,
    /// Add this to the idle agent's conversation.
    Deliver {
        /// What.
        message: Message,
        /// Whether it starts a turn.
        wake: bool,
    },
    /// Collapse the earlier messages about this check.
    Supersede(String),
    /// This engine has panicked.
    Fail(Engine),
}
