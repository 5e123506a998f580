//! What the Deckwatch engines need from the world: a [`Clock`], a way to start a [`Process`],
//! [`Probes`] of ports and files, and [`Http`].
//!
//! Engines take a [`Host`]. Build it from the real parts (feature `tokio`), from your own sandbox
//! or remote executor, or from [`sim`], where time is virtual and processes follow a script:
//!
//! ```
//! use std::time::Duration;
//! use host_core::{Command, Exit, sim::{Script, Sim}};
//!
//! let sim = Sim::new();
//! sim.on("make", Script::new().wait(Duration::from_secs(3600)).stdout("built\n").exit(0));
//!
//! let (host, make) = (sim.host(), Command::shell("make"));
//! let output = sim.block_on(host.output(&make, Duration::from_secs(7200), 1024))?;
//! assert_eq!((output.exit, &output.stdout[..]), (Exit::Code(0), &b"built\n"[..]));
//! # Ok::<(), host_core::SpawnError>(())
//! ```

mod activity;
pub mod args;
mod clock;
mod command;
mod host;
mod http;
mod probe;
mod process;
#[cfg(all(feature = "tokio", unix))]
pub mod real;
mod roles;
#[cfg(feature = "scan")]
pub mod scan;
pub mod sim;
pub mod sync;
mod tool;

pub use activity::{Activity, Doing, Sampler};
pub use async_trait::async_trait;
pub use clock::{Clock, Time, epoch_millis, millis, scale};
pub use command::{Command, Input, Program};
pub use host::{Host, Output};
pub use http::{Http, HttpError, Request, Response, is_loopback};
pub use probe::{FilePart, ProbeError, Probes};
pub use process::{Child, Exit, Process, ProcessEvent, SpawnError, Stream};
pub use roles::{Role, Roles};
pub use tool::{ArgumentError, Reply, ToolSpec};
