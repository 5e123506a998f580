//! The supervisor, pure and as a deck on the simulated host.

mod agent;
mod deck;
mod deck_properties;
mod loops;
mod machine_properties;
mod permissions;
mod survival;

use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(15), failure_persistence: None, ..Config::default() }
}
