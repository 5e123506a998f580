//! The watch engine's tests.

mod conditions;
#[cfg(feature = "shell")]
mod guard;
mod harness;
mod polls;
mod probes;
mod processes;
mod properties;
#[cfg(feature = "tokio")]
mod real;
mod results;
