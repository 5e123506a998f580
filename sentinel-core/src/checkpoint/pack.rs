//! Saved contents, addressed by their hash, in files that never change once they have a name.
//!
//! A pack is the magic, the contents one after another, an index of hash and length for each, the
//! number of contents, and the hash of the index. Numbers are 64 bits, little-endian.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::File;
use std::hash::{BuildHasherDefault, Hasher};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use host_core::scan::Digest;
use tempfile::NamedTempFile;

use super::layout::{Layout, Lock};
use crate::DiskError;
use crate::project::{At, names_in, publish};

const MAGIC: &[u8] = b"deckwatch pack 1\n";
const RECORD_BYTES: usize = 40;
const BUFFER_BYTES: usize = 1 << 20;

pub(super) type Digests = HashSet<Digest, ByPrefix>;
pub(super) type ByPrefix = BuildHasherDefault<Prefix>;

/// Hashes a digest by its first bytes, which are as good as any hash of them.
#[derive(Default)]
pub(super) struct Prefix(u64);

impl Hasher for Prefix {
    fn write(&mut self, bytes: &[u8]) {
        self.0 ^= bytes.first_chunk().map_or(0, |first| u64::from_le_bytes(*first));
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

/// Where one content is.
#[derive(Clone, Debug)]
pub(super) struct Location {
    pub pack: Arc<str>,
    offset: u64,
    pub length: u64,
}

/// What the packs hold.
#[derive(Debug, Default)]
pub(super) struct Catalog {
    /// The bytes of content in each pack; `None` if its index is damaged.
    pub packs: BTreeMap<String, Option<u64>>,
    /// Of several copies, the one in the newest pack.
    pub contents: HashMap<Digest, Location, ByPrefix>,
}

impl Catalog {
    /// Catches up with what any process has done to the store.
    pub fn refresh(&mut self, layout: &Layout, _: &Lock) -> Result<(), DiskError> {
        let names = names_in(&layout.packs)?;
        if self.packs.keys().any(|known| names.binary_search(known).is_err()) {
            *self = Self::default();
        }
        for name in names {
            if !self.packs.contains_key(&name) {
                let path = layout.packs.join(&name);
                let index = read_index(&File::open(&path).at(&path)?).at(&path)?;
                let bytes = index.map(|index| self.add(&name, &index));
                self.packs.insert(name, bytes);
            }
        }
        Ok(())
    }

    fn add(&mut self, name: &str, index: &[u8]) -> u64 {
        let pack: Arc<str> = name.into();
        let mut offset = MAGIC.len() as u64;
        self.contents.reserve(index.len() / RECORD_BYTES);
        for (digest, length) in records(index) {
            self.contents.insert(digest, Location { pack: pack.clone(), offset, length });
            offset += length;
        }
        offset - MAGIC.len() as u64
    }

    pub fn has(&self, digest: &Digest) -> bool {
        self.contents.contains_key(digest)
    }

    /// The contents with this hash; `None` if they are missing or have been altered.
    pub fn read(&self, layout: &Layout, digest: &Digest) -> Result<Option<Vec<u8>>, DiskError> {
        let Some(location) = self.contents.get(digest) else { return Ok(None) };
        let path = layout.packs.join(&*location.pack);
        let file = File::open(&path).at(&path)?;
        let contents = read_at(&file, location.offset, location.length).at(&path)?;
        Ok(Some(contents).filter(|contents| Digest::of(contents) == *digest))
    }
}

fn records(index: &[u8]) -> impl Iterator<Item = (Digest, u64)> {
    index.chunks_exact(RECORD_BYTES).filter_map(|record| {
        let (digest, length) = record.split_first_chunk()?;
        Some((Digest(*digest), u64::from_le_bytes(length.try_into().ok()?)))
    })
}

fn read_at(file: &File, offset: u64, length: u64) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; usize::try_from(length).map_err(io::Error::other)?];
    file.read_exact_at(&mut bytes, offset).map(|()| bytes)
}

/// `None` if the file is not a whole pack.
fn read_index(file: &File) -> io::Result<Option<Vec<u8>>> {
    const FOOTER_BYTES: u64 = 40;
    let Some(footer_at) = file.metadata()?.len().checked_sub(FOOTER_BYTES) else { return Ok(None) };
    let footer = read_at(file, footer_at, FOOTER_BYTES)?;
    let Some((count, checksum)) = footer.split_first_chunk() else { return Ok(None) };
    let index_bytes = u64::from_le_bytes(*count).saturating_mul(RECORD_BYTES as u64);
    let Some(index_at) = footer_at.checked_sub(index_bytes) else { return Ok(None) };
    let index = read_at(file, index_at, index_bytes)?;
    let end = records(&index).try_fold(MAGIC.len() as u64, |end, (_, it)| end.checked_add(it));
    Ok((end == Some(index_at) && Digest::of(&index).0 == checksum).then_some(index))
}

/// A pack being written, from any number of threads. Dropped, it leaves nothing.
pub(super) struct PackWriter<'a> {
    layout: &'a Layout,
    draft: Mutex<Draft>,
}

#[derive(Default)]
struct Draft {
    file: Option<BufWriter<NamedTempFile>>,
    index: Vec<u8>,
    added: Digests,
}

impl<'a> PackWriter<'a> {
    pub fn new(layout: &'a Layout, _: &Lock) -> Self {
        Self { layout, draft: Mutex::default() }
    }

    pub fn scratch(&self) -> &Path {
        &self.layout.scratch
    }

    pub fn add(&self, digest: &Digest, contents: &[u8]) -> io::Result<()> {
        let draft = &mut *self.draft.lock().unwrap_or_else(PoisonError::into_inner);
        if !draft.added.insert(*digest) {
            return Ok(());
        }
        let file = match &mut draft.file {
            Some(file) => file,
            none => {
                let file = NamedTempFile::new_in(self.scratch())?;
                let file = none.insert(BufWriter::with_capacity(BUFFER_BYTES, file));
                file.write_all(MAGIC)?;
                file
            }
        };
        file.write_all(contents)?;
        draft.index.extend(digest.0);
        draft.index.extend((contents.len() as u64).to_le_bytes());
        Ok(())
    }

    /// Makes the pack durable and adds it to `catalog`, unless it is empty.
    pub fn finish(self, catalog: &mut Catalog) -> Result<(), DiskError> {
        let draft = self.draft.into_inner().unwrap_or_else(PoisonError::into_inner);
        let Some(mut file) = draft.file else { return Ok(()) };
        let checksum = Digest::of(&draft.index);

        // The serial orders the packs; the hash keeps a name from ever meaning other contents.
        let serial = |name: &String| name.split('-').next()?.parse::<u64>().ok();
        let newest = catalog.packs.keys().filter_map(serial).max().unwrap_or(0);
        let name = format!("{:012}-{:.16}", newest.saturating_add(1), checksum.to_string());
        let path = self.layout.packs.join(&name);

        for part in [&draft.index[..], &(draft.added.len() as u64).to_le_bytes(), &checksum.0] {
            file.write_all(part).at(&path)?;
        }
        publish(file.into_inner().at(&path)?, &path)?;
        let bytes = catalog.add(&name, &draft.index);
        catalog.packs.insert(name, Some(bytes));
        Ok(())
    }
}
