//! The watch engine in Pi, and its settings.
