//! The engine's tests. Those that need other toolchains are in `tests/toolchains.rs`.

mod config;
mod corpus;
mod detect;
mod first_format;
mod gate;
mod prune;
mod remote;
mod repair;
mod runners;
mod session;
mod time;
#[cfg(all(feature = "disk", feature = "tokio"))]
mod disk {
    mod budgets;
    mod by_path;
    mod diff;
    mod losses;
    mod merge;
    mod project;
    mod random_changes;
    mod random_trees;
    mod rewind;
    mod session;
    mod slipping;
    mod store;
    mod together;
    mod whose;
}

use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}
