//! Lines, patterns and redaction, through the public API.

mod forms;
mod lines;
mod patterns;
mod redaction;
mod variables;

use proptest::prelude::ProptestConfig;
use proptest::test_runner::RngSeed;

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// `bytes` in pieces whose sizes cycle through `sizes`.
fn pieces<'a>(mut bytes: &'a [u8], sizes: &'a [usize]) -> impl Iterator<Item = &'a [u8]> {
    sizes.iter().cycle().map_while(move |&size| {
        (!bytes.is_empty()).then(|| bytes.split_off(..size.min(bytes.len())))?
    })
}
