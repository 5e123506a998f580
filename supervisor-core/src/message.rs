//! What passes between the agent and the engines.

use std::fmt;
use std::path::PathBuf;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use text_core::Redacted;

/// One of the five. It displays as its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    /// Stops a stuck command.
    Lookout,
    /// Runs background processes, waits for conditions, and keeps the agent from sleeping.
    Watch,
    /// Polls a tool until a condition is stable.
    Monitor,
    /// Runs the project's checks, and takes checkpoints.
    Sentinel,
    /// Records runs.
    Observe,
}

impl Engine {
    /// All five.
    pub const ALL: [Self; 5] =
        [Self::Lookout, Self::Watch, Self::Monitor, Self::Sentinel, Self::Observe];
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// A call of a tool.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Call {
    /// Pairs its start with its end.
    pub id: String,
    /// The tool's name.
    pub tool: String,
    /// Its arguments.
    pub args: Value,
    /// Who made it.
    pub caller: Caller,
    /// Where its command runs, if not in the agent's working folder.
    pub folder: Option<PathBuf>,
    /// Whether the host runs its command in the background, which holds up nothing.
    pub is_background: bool,
}

impl Call {
    /// A call that the model made.
    pub fn new(id: impl Into<String>, tool: impl Into<String>, args: Value) -> Self {
        Self {
            id: id.into(),
            tool: tool.into(),
            args,
            caller: Caller::Model,
            folder: None,
            is_background: false,
        }
    }
}

/// Who made a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Caller {
    /// The model, or that of a sub-agent.
    Model,
    /// A script of the model's. It needs an exit status, so its commands never move to the background.
    Script,
    /// A monitor. Only the guard has a say.
    Monitor,
}

/// Names a watch or a monitor. It displays as `watch w2`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct WaitId(pub Engine, pub String);

impl fmt::Display for WaitId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.0, self.1)
    }
}

/// News that the agent must get exactly once, such as how a watch has ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Outcome {
    /// Unique in the conversation, so that a repeat is known.
    pub id: String,
    /// The wait that it ends, if any.
    pub wait: Option<WaitId>,
    /// One line, for a person.
    pub summary: String,
    /// What the model reads.
    pub text: Redacted,
    /// The same facts, for a program.
    pub details: Value,
}

impl Outcome {
    /// One whose summary is its first line.
    pub fn new(id: impl Into<String>, wait: Option<WaitId>, text: Redacted) -> Self {
        let summary = text.lines().next().unwrap_or_default().to_owned();
        Self { id: id.into(), wait, summary, text, details: Value::Null }
    }
}

/// Text for the agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    /// What the model reads.
    pub text: Redacted,
    /// What it is about.
    pub topic: Topic,
    /// When it was written.
    pub at: SystemTime,
}

/// What a [`Message`] is about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Topic {
    /// A check fails, and the agent is to mend it.
    Repair {
        /// Its name.
        check: Option<String>,
        /// The round, from 1; 0 for news of old failures or weakened tests, which costs none.
        attempt: u32,
    },
    /// A check fails, and the gate has given up.
    GaveUp {
        /// Its name.
        check: Option<String>,
    },
    /// A check could not run, for a reason that is not in the code.
    Unverified {
        /// Its name.
        check: Option<String>,
    },
    /// Advice to append to a tool's result.
    Hint {
        /// The check that fails, if it is about one.
        check: Option<String>,
    },
    /// The user has rewound files.
    Rewound,
    /// Waits have ended.
    Outcomes {
        /// Names this message, for telling whether it has arrived.
        delivery: String,
        /// Oldest first; never empty.
        outcomes: Vec<Outcome>,
    },
}

impl Message {
    /// The check whose failure it reports; see [`Update::Superseded`](crate::Update::Superseded).
    pub fn check(&self) -> Option<&str> {
        match &self.topic {
            Topic::Repair { check, .. }
            | Topic::GaveUp { check }
            | Topic::Unverified { check }
            | Topic::Hint { check } => check.as_deref(),
            _ => None,
        }
    }

    pub(crate) fn of_outcomes(delivery: String, outcomes: Vec<Outcome>, at: SystemTime) -> Self {
        let text = paragraphs(outcomes.iter().map(|outcome| &outcome.text));
        Self { text, topic: Topic::Outcomes { delivery, outcomes }, at }
    }
}

pub(crate) fn paragraphs<'a>(texts: impl IntoIterator<Item = &'a Redacted>) -> Redacted {
    texts.into_iter().fold(Redacted::default(), |mut all, text| {
        all.push(&Redacted::literal(if all.is_empty() { "" } else { "\n\n" }));
        all.push(text);
        all
    })
}
