//! How far a rewind has come.

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// How far a rewind has come. It displays as a short line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// What it is doing.
    pub stage: Stage,
    /// How many files have passed this stage.
    pub done: usize,
    /// How many will.
    pub total: usize,
}

/// The stages of a rewind, in their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// Comparing the files with the checkpoint.
    Comparing,
    /// Saving what is about to be replaced.
    Saving,
    /// Writing the old contents beside the files.
    Writing,
    /// Putting those in place.
    Replacing,
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stage = match self.stage {
            Stage::Comparing => "comparing",
            Stage::Saving => "saving",
            Stage::Writing => "writing",
            Stage::Replacing => "replacing",
        };
        write!(f, "{stage} {} of {} files", self.done, self.total)
    }
}

#[derive(Clone, Copy)]
pub struct Meter<'a>(pub &'a (dyn Fn(Progress) + Sync));

impl Meter<'_> {
    /// Gives what to call after each of `total` files.
    pub fn stage(self, stage: Stage, total: usize) -> impl Fn() + Sync {
        let done = AtomicUsize::new(0);
        move || (self.0)(Progress { stage, done: done.fetch_add(1, Relaxed) + 1, total })
    }
}
