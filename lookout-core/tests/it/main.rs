//! The lookout, through its public API.

mod builtin;
mod corpus;
mod idle;
mod jev;
mod machine;
mod support;
