//! Putting what a snapshot reads into a pack.

use std::fs::File;
use std::io::{self, Take};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use host_core::scan::{Digest, Keeper};

use crate::checkpoint::Interrupt;
use crate::checkpoint::store::pack::{Catalog, PackWriter};

/// As the number of bytes that could be read in the same time.
const COST_OF_OPENING: u64 = 8 << 10;

pub struct Saver<'a> {
    pub catalog: &'a Catalog,
    pub pack: &'a PackWriter<'a>,
    pub interrupt: Interrupt,
    /// What the snapshot has had to read, in bytes.
    pub read: AtomicU64,
}

impl Keeper for Saver<'_> {
    fn has(&self, digest: &Digest) -> bool {
        self.catalog.has(digest)
    }

    fn keep(&self, digest: &Digest, contents: &[u8]) -> io::Result<()> {
        self.read.fetch_add(contents.len() as u64 + COST_OF_OPENING, SeqCst);
        if self.has(digest) { Ok(()) } else { self.pack.add(digest, contents) }
    }

    fn keep_large(&self, digest: &Digest, contents: &mut Take<&File>) -> io::Result<bool> {
        self.read.fetch_add(contents.limit(), SeqCst);
        Ok(self.has(digest) || self.pack.add_from(digest, contents)?)
    }

    fn interrupted(&self) -> bool {
        self.interrupt.is_set()
    }
}

/// Keeps nothing, and counts as a [`Saver`] does.
#[derive(Default)]
pub struct Counter {
    pub read: AtomicU64,
}

impl Keeper for Counter {
    fn has(&self, _: &Digest) -> bool {
        true
    }

    fn keep(&self, _: &Digest, contents: &[u8]) -> io::Result<()> {
        self.read.fetch_add(contents.len() as u64 + COST_OF_OPENING, SeqCst);
        Ok(())
    }

    fn keep_large(&self, _: &Digest, contents: &mut Take<&File>) -> io::Result<bool> {
        self.read.fetch_add(contents.limit(), SeqCst);
        Ok(true)
    }
}
