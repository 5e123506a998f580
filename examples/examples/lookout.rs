//! Stops a stuck command.

fn main() {}
