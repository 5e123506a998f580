//! The sentinel engine in Pi, and its settings.
