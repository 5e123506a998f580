//! The monitor engine's tests.

mod direct;
mod harness;
mod matching;
mod policy;
mod schedule;
mod session;
