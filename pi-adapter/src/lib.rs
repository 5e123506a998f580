//! Binds the Deckwatch engines to the Pi coding agent.
//!
//! `deckwatch sidecar` calls [`serve`], and the TypeScript in `extension/` talks to it in JSON
//! lines. This crate only translates: the rules are in `supervisor-core`.

mod commands;
mod engines;
mod harness;
mod observe;
mod pi;
mod polls;
mod protocol;
mod session;
mod sidecar;
mod stored;

pub use sidecar::serve;
