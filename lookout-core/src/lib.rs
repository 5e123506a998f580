//! The lookout engine.
