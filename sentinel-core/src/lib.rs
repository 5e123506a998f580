//! The sentinel engine.
