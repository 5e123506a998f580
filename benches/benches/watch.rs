//! Figures for the watch engine.

fn main() {}
