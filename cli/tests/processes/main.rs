//! A command under `run`, `checkpoint` or `wait` behaves as it would alone, unless we stop it.

mod output;
mod project;
mod signals;
mod stopping;
mod terminal;
