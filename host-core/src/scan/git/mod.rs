//! The little that a scan reads from a repository. Git itself is never started: it may be missing,
//! and it runs programs that the repository's configuration names.

mod config;
mod head;
mod index;
mod reftable;
mod repository;
mod varint;

pub(super) use config::Settings;
pub use head::head;
pub(super) use repository::Repository;
