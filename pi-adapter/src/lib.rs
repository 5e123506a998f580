//! Binds the Deckwatch engines to the Pi coding agent.
//!
//! `deckwatch sidecar` calls [`serve`], and the TypeScript in `extension/` talks to it in JSON
//! lines. The public modules read the engines' settings from the environment, for Pi and the
//! command line alike.
//!
//! ```
//! let redactor = pi_adapter::environment::redactor();
//! assert_eq!(redactor.redact("DB_PASSWORD=hunter22"), "DB_PASSWORD=[REDACTED]");
//! ```

mod binding;
mod context;
mod engines;
pub mod environment;
mod errands;
pub mod lookout;
pub mod monitor;
pub mod observe;
mod processes;
mod protocol;
pub mod sentinel;
mod shell;
mod sidecar;
#[cfg(test)]
mod typescript;
pub mod watch;

pub use processes::{UNDERTAKER, local_process};
pub use sidecar::serve;
