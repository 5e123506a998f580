//! Only Linux queues a file's event before the write returns, so elsewhere every scan is a walk.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

#[derive(Debug)]
pub(super) enum Events {}

impl Events {
    pub fn new() -> Option<Self> {
        None
    }

    pub fn watch(&self, _: &Path, _: &Path) {
        match *self {}
    }

    pub fn is_spent(&self) -> bool {
        match *self {}
    }

    pub fn take(&mut self) -> Option<HashSet<PathBuf>> {
        match *self {}
    }

    pub fn caught_up(&mut self) {
        match *self {}
    }
}
