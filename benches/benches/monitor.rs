//! Figures for the monitor engine.

fn main() {}
