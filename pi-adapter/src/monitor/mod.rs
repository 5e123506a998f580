//! The monitor engine in Pi, and its settings.
