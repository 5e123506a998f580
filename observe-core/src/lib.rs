//! The observe engine.
