//! Which files of a work tree changed between two moments, by any means, with git or without.
//!
//! ```
//! use std::path::Path;
//! use host_core::scan::Scanner;
//!
//! let project = tempfile::tempdir()?;
//! let mut scanner = Scanner::new(project.path());
//! let before = scanner.scan()?;
//! std::fs::write(project.path().join("notes.txt"), "hello")?;
//! assert_eq!(scanner.scan()?.changed_files(&before), [Path::new("notes.txt")]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A scan blocks, uses every core and writes nothing. It reads only the files whose metadata has
//! changed, or is too recent to prove anything. It leaves out what git would ignore, what
//! `.ignore` names, and dependency and cache folders, unless git tracks the file. To find the user's
//! global rules it reads git's configuration, and the environment variables that git reads for that.
//!
//! To build backups on it, give [`Scanner::scan_into`] a [`Keeper`] for the contents, and take a
//! [`Census`] of the folders that are left out.

mod budget;
mod census;
mod delta;
mod details;
mod diff;
mod encoding;
mod error;
#[cfg_attr(not(target_os = "linux"), path = "no_events.rs")]
mod events;
mod git;
mod ignored;
mod kinds;
mod listing;
#[cfg(target_os = "linux")]
mod local;
mod moves;
mod open;
mod paths;
mod pool;
mod read;
mod rules;
mod scanner;
mod series;
mod shortcut;
mod tree;
mod walk;

pub use census::{Census, Difference, Survey};
pub use details::{Details, Stat, nanos, wait_for_stamps_after};
pub use diff::Change;
pub use error::{ScanError, is_exhaustion};
pub use git::head;
pub use ignored::is_ignored;
pub use kinds::{is_store, is_store_name};
pub use moves::Arrivals;
pub use read::Keeper;
pub use scanner::{Limits, Scanner};
pub use series::Series;
pub use tree::{Digest, Omission, State, Tree};
