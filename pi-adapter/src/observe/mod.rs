//! The observe engine in Pi, and its settings.
