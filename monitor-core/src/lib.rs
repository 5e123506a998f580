//! The monitor engine.
