//! Figures for the observe engine.

fn main() {}
