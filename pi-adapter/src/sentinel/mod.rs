//! The sentinel engine in Pi, and its settings.

mod binding;
mod command;
mod gate;
mod permission;
mod settings;

pub(crate) use binding::engine;
