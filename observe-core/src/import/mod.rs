//! Agents' own session formats, read through the same correlator as live events.

mod pi;
mod pi_format;

pub use pi::{DamagedLine, PiSession};
pub(crate) use pi_format::Moment;
