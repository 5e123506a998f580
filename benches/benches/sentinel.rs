//! Figures for the sentinel engine.

fn main() {}
