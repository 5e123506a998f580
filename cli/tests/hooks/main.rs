//! `hook`, `install` and `doctor`, with payloads in place of the agents. Those are in `hooks-adapter/tests`.

mod checkpoints;
mod faults;
mod gate;
mod host;
mod install;
