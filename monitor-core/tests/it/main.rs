//! The monitor engine's tests.

mod harness;
mod matching;
mod policy;
mod schedule;
mod session;
