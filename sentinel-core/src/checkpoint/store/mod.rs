//! What is on disk: the records of checkpoints, the saved contents, and the claims of open runs.

pub(super) mod collect;
pub(super) mod layout;
pub(super) mod lease;
pub(super) mod manifest;
mod manifest_format;
pub(super) mod pack;
mod soundness;
