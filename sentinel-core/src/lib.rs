//! Makes a coding agent's "done" mean that the project's checks pass, and makes every run undoable.
//!
//! [`detect`] finds a project's checks, and [`run`] runs them and keeps the lines that matter:
//!
//! ```
//! use std::collections::BTreeMap;
//! use sentinel_core::host_core::sim::{Script, Sim};
//! use sentinel_core::{Config, Status};
//!
//! let files = BTreeMap::from([("package.json", r#"{"scripts": {"test": "node --test"}}"#)]);
//! let checks = sentinel_core::detect(&files)?.before_done;
//!
//! let sim = Sim::new(); // `Host::real()` runs real processes
//! sim.on("npm test", Script::new().stdout("ok 1 - adds\nnot ok 2 - rounds\n").exit(1));
//! let (host, config) = (sim.host(), Config::default());
//! let outcome = sim.block_on(sentinel_core::run(&host, "/app".as_ref(), checks, &config));
//!
//! assert_eq!(outcome.status, Status::Failed);
//! assert!(outcome.to_string().contains("not ok 2 - rounds"));
//! # Ok::<(), sentinel_core::ConfigError>(())
//! ```
//!
//! A harness wants [`Session`], which follows an agent from prompt to prompt: it takes checkpoints,
//! gives hints after edits, runs the gate and decides whether to send the agent back. Its parts
//! are usable alone: the pure [`Gate`], [`Repair`] and [`Pruner`], and (feature `disk`) the
//! `checkpoint` store. [`tools`] has what a model reads.

#[cfg(all(feature = "disk", unix))]
pub mod checkpoint;
mod config;
mod detect;
#[cfg(all(feature = "disk", unix))]
mod disk;
mod driver;
mod gate;
mod graph;
mod known;
mod ledger;
mod manifests;
mod memory;
mod outcome;
mod outlook;
mod products;
#[cfg(all(feature = "disk", unix))]
mod project;
mod prune;
mod repair;
mod scripts;
mod session;
pub mod tools;
#[cfg(all(feature = "disk", unix))]
mod weakening;
mod workspace;

pub use config::{Check, Config, ConfigError, Globs};
pub use detect::{Checks, detect};
#[cfg(all(feature = "disk", unix))]
pub use disk::Disk;
pub use driver::run;
pub use gate::{ActionId, Gate, Step};
pub use host_core::{self, Command, Exit, Host, Time, async_trait};
pub use known::Known;
pub use manifests::Files;
pub use outcome::{CheckResult, CheckStatus, Failure, Loss, Outcome, Status, Weakened};
#[cfg(all(feature = "disk", unix))]
pub use project::{DiskError, Project};
pub use prune::{Failures, Kind, Pruned, Pruner};
pub use repair::{Decision, GiveUp, Repair, RepairStep};
pub use serde_json;
pub use session::{Event, Level, Message, Permission, Session, Stop, VerifyError, Writes};
pub use text_core::Redactor;
pub use text_core::output::Counts;
pub use workspace::{Changed, Log, Moment, Scan, TreeId, Workspace};
