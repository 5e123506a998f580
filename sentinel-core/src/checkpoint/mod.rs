//! Checkpoints: what a run changed, and a rewind that cannot lose data.
//!
//! ```
//! use std::{fs, time::SystemTime};
//! use sentinel_core::Project;
//! use sentinel_core::checkpoint::{Config, Rewind, Store};
//!
//! # let (root, state) = (tempfile::tempdir()?, tempfile::tempdir()?);
//! let store = Store::new(Project::open(&root, &state)?, Config::default());
//! let notes = root.path().join("notes.txt");
//! fs::write(&notes, "mine")?;
//!
//! let mut recorder = store.recorder();
//! recorder.begin("tidy up", SystemTime::now());
//! recorder.snapshot()?;
//! fs::remove_file(&notes)?;
//! recorder.record(|_| true)?;
//! recorder.finish()?;
//!
//! store.rewind(&Rewind::newest(), SystemTime::now())?;
//! assert_eq!(fs::read_to_string(&notes)?, "mine");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Everything here blocks. Several processes may use one store at once.

mod config;
mod contents;
mod diff;
mod earlier;
mod error;
mod find;
mod operations;
mod record;
mod rewind;
mod selection;
mod store;
mod types;

pub use config::Config;
pub(crate) use contents::Contents;
pub use diff::{Diff, FileDiff, Gap, GapKind};
pub(crate) use earlier::Origin;
pub use error::CheckpointError;
pub use host_core::scan::{Change, Limits, Omission, ScanError, State};
pub(crate) use record::ParkingTicket;
pub use record::{LeftOut, Recorder, Uncovered};
pub use rewind::progress::{Progress, Stage};
pub use rewind::reason::Reason;
pub(crate) use rewind::report::printable;
pub use rewind::report::{Left, Report};
pub use store::Store;
pub use types::{Checkpoint, CheckpointId, Interrupt, Rewind};
