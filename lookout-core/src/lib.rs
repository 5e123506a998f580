//! Stops a command when its output or its processes show that it is stuck, and leaves it alone when in doubt.
//!
//! [`run`] starts a command and supervises it. A host that runs commands itself passes their output
//! to [`supervise`], or steps the pure [`Lookout`]. The [`BuiltIn`] judge needs no key or network;
//! [`Jev`] asks a model.
//!
//! ```
//! use std::time::Duration;
//! use lookout_core::host_core::sim::{Script, Sim};
//! use lookout_core::{BuiltIn, Command, Config, Outcome, run};
//!
//! // A simulated suite; `Host::real()` runs real ones.
//! let sim = Sim::new();
//! let suite = (1..=60).fold(Script::new(), |suite, n| {
//!     suite.wait(Duration::from_secs(1)).stdout(format!("test_{n} ... ERROR: connection refused\n"))
//! });
//! sim.on("./test.sh", suite.exit(1));
//!
//! let (host, command) = (sim.host(), Command::shell("./test.sh"));
//! let outcome = sim.block_on(run(&host, &BuiltIn, &command, &Config::default(), async |_| {}))?;
//! let Outcome::Stopped(notice) = outcome else { panic!("it ran to its end") };
//! assert_eq!(notice.elapsed, Duration::from_secs(9));
//! # Ok::<(), lookout_core::SpawnError>(())
//! ```

mod builtin;
mod config;
mod driver;
mod feed;
mod idle;
mod jev;
mod judge;
mod machine;
mod notice;
mod processes;
mod replay;
mod review;
mod screen;
pub mod tools;
mod window;

pub use builtin::BuiltIn;
pub use config::{Config, Stdin};
pub use driver::{Event, Outcome, run};
pub use feed::{Alarm, Feed, Supervision, supervise};
pub use host_core::{
    self, Activity, Command, Doing, Exit, Host, Http, Sampler, SpawnError, Stream, Time,
    async_trait,
};
pub use idle::Idle;
pub use jev::{Betterleaks, GatewayError, Jev, KeySource, ScannerError};
pub use judge::{Judge, JudgeError, Verdict};
pub use machine::{CheckId, Lookout, Report, Step};
pub use notice::Notice;
pub use replay::{Recording, RecordingError, Replay};
pub use review::{Block, BlockId, Review};
pub use serde_json;
pub use text_core::Redactor;
