//! The observe engine, through its public API.

mod classification;
mod correlation;
#[cfg(feature = "dashboard")]
mod dashboard;
#[cfg(feature = "export")]
mod export;
mod findings;
mod hosts;
mod import;
mod leads;
mod outcomes;
mod properties;
mod secrets;
mod skills;
mod store;
mod support;
