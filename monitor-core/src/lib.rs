//! Poll a read-only tool until a condition holds steadily.
//!
//! ```
//! use std::time::Duration;
//! use monitor_core::host_core::sim::{Script, Sim};
//! use monitor_core::serde_json::json;
//! use monitor_core::{Config, Shell, Spec, Status};
//!
//! // A simulated machine; `Host::real()` is this one.
//! let sim = Sim::new();
//! sim.on("job-status", Script::new().stdout(r#"{"state": "drained"}"#).exit(0));
//! let host = sim.host();
//!
//! let spec = Spec::from_json(&json!({
//!     "tool": "bash",
//!     "args": {"command": "job-status --json"},
//!     "condition": {"field": "state", "equals": "drained"},
//!     "stableForSeconds": 60,
//! }))?;
//! let outcome = sim.block_on(monitor_core::run(&host, &Shell::new(&host), spec, &Config::default()))?;
//! assert_eq!((outcome.status, outcome.progress.held), (Status::Completed, Duration::from_secs(60)));
//! # Ok::<(), monitor_core::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | wait for one thing | [`run`], with [`Shell`], [`Direct`] or your own [`Tools`] |
//! | do the same in your own event loop | [`Monitor`], the pure state machine |
//! | decide which tools may be polled | [`Policy`] |
//! | give an agent monitors | [`Session`], [`tools`] and an [`Outbox`] |

mod direct;
mod display;
mod driver;
mod machine;
mod matching;
mod outcome;
mod policy;
mod result;
mod session;
mod spec;
pub mod tools;

pub use direct::{Direct, PROBE};
pub use display::{DisplayField, DisplayValue};
pub use driver::{Query, Shell, Tools, run};
pub use host_core::{self, Host, Time, async_trait};
pub use machine::{Monitor, QueryId, Step};
pub use matching::{Matcher, Observed};
pub use outcome::{Outcome, Progress, Status};
pub use policy::{Annotations, Grant, McpCache, Policy, PolicyFileError, Refusal, Trust};
pub use result::{QueryError, ToolResult};
pub use serde_json;
pub use session::{MonitorId, Record, Session, Started};
pub use spec::{Config, Options, Spec};
pub use watch_core::{self, ArgumentError, Condition, ConditionError, Field, Outbox, Redactor};

/// Why a request was refused. Nothing was started.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The arguments are malformed.
    #[error(transparent)]
    Argument(#[from] ArgumentError),
    /// The tool may not be polled.
    #[error("{tool} cannot be monitored: {refusal}")]
    #[non_exhaustive]
    Refused {
        /// The tool.
        tool: String,
        /// Why not.
        refusal: Refusal,
    },
    /// This many monitors are running already.
    #[error("{0} monitors are running, which is the limit; cancel one with monitor_cancel")]
    TooManyMonitors(usize),
    /// Too many results wait to be delivered.
    #[error("too many results are waiting; end your turn to receive them")]
    OutboxFull,
    /// The session knows no such monitor.
    #[error("there is no monitor {0}; see monitor_status")]
    UnknownMonitor(MonitorId),
    /// The session ended, or moved to another branch, before the monitor could start.
    #[error("the session has ended or moved on")]
    Closed,
}
