//! Figures for the lookout engine.

fn main() {}
