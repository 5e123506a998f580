//! The engine's tests. Those with real Node, Cargo, Go and Python projects belong to the command line.

mod config;
mod detect;
mod prune;
mod remote;
mod repair;
mod session;
#[cfg(all(feature = "disk", feature = "tokio"))]
mod disk {
    mod project;
    mod random_trees;
    mod rewind;
    mod session;
    mod store;
}

use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}
