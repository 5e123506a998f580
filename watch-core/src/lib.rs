//! Wait for anything without blocking an agent's turn.
//!
//! A watch has a goal, conditions and a deadline, and ends in exactly one [`Outcome`]:
//!
//! ```
//! use std::time::Duration;
//! use watch_core::host_core::sim::{Script, Sim};
//! use watch_core::{Command, Config, Field, Poll, Spec, Status};
//!
//! // A simulated machine; `Host::real()` is this one.
//! let sim = Sim::new();
//! sim.on("gh run view", Script::new().stdout(r#"{"status": "completed"}"#).exit(0));
//!
//! let done = Field::new("json.status")?.equals("completed");
//! let spec = Spec::new("CI finishes", done, Duration::from_secs(1800));
//! let poll = Poll::new(Command::shell("gh run view 123 --json status"));
//! let outcome = sim.block_on(watch_core::run(&sim.host(), spec, poll, &Config::default()))?;
//! assert_eq!(outcome.status, Status::Success);
//! # Ok::<(), watch_core::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | test a JSON value | [`Condition`] |
//! | wait for one thing | [`run`] for a poll, [`probe`] for a port, a URL or a file, [`follow`] for a process |
//! | wait until several things are up | [`Readiness`] |
//! | do the same in your own event loop | [`Watch`], the pure state machine |
//! | give an agent watches and background processes | [`Session`], [`tools`] and an [`Outbox`] |
//! | keep an agent from sleeping in its shell | `Guard` (feature `shell`) |

mod condition;
mod driver;
mod error;
#[cfg(feature = "shell")]
mod guard;
mod json;
mod outbox;
mod probe;
mod ready;
#[cfg(feature = "shell")]
mod self_match;
mod session;
pub mod tools;
mod watch;

pub use condition::{Condition, ConditionError, Explanation, Field, Operator, Problem};
pub use driver::{follow, probe, run, unbuffered};
pub use error::Error;
#[cfg(feature = "shell")]
pub use guard::{Blocked, Guard, LongCommands, Waiting};
pub use host_core::{self, ArgumentError, Child, Command, Exit, Host, SpawnError, Stream, Time};
pub use json::JsonReader;
pub use outbox::{Delivery, DeliveryId, Notice, Outbox};
pub use probe::{Probe, Sighting};
pub use ready::Readiness;
#[cfg(feature = "shell")]
pub use self_match::SelfMatch;
pub use serde_json;
pub use session::{
    Adopted, Launch, Logs, ProcessId, ProcessInfo, Session, Target, WatchId, WatchInfo,
};
pub use text_core::{Pattern, PatternError, Redactor};
pub use watch::{
    AttemptId, Config, Outcome, Poll, PollOutput, Probing, Source, Spec, Status, Step, Watch,
};
