//! The lookout engine in Pi, and its settings.
