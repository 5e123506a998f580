//! Saved contents, addressed by their hash, in files that never change once they have a name.
//!
//! A pack is the magic, the contents one after another, an index of hash and length for each, the
//! number of contents, and the hash of the index. Numbers are 64 bits, little-endian.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::File;
use std::hash::{BuildHasherDefault, Hasher};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Take, Write};
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use host_core::scan::{Digest, is_exhaustion};
use host_core::sync::lock;
use rayon::prelude::*;
use tempfile::NamedTempFile;

use super::layout::{Layout, Lock};
use super::soundness::Soundness;
use crate::DiskError;
use crate::project::{At, names_in, publish};

const MAGIC: &[u8] = b"deckwatch pack 1\n";
const RECORD_BYTES: usize = 40;
const BUFFER_BYTES: usize = 1 << 20;

pub type Digests = HashSet<Digest, ByPrefix>;
pub type ByPrefix = BuildHasherDefault<Prefix>;

/// Hashes a digest by its first bytes, which are as good as any hash of them.
#[derive(Default)]
pub struct Prefix(u64);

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
pub struct Location {
    pub pack: Arc<str>,
    offset: u64,
    pub length: u64,
}

impl Location {
    pub fn open(&self, layout: &Layout) -> Result<Take<File>, DiskError> {
        let path = layout.packs.join(&*self.pack);
        let mut file = File::open(&path).at(&path)?;
        file.seek(SeekFrom::Start(self.offset)).at(&path)?;
        Ok(file.take(self.length))
    }

    /// Whether what is here can be read, and has this hash.
    fn holds(&self, layout: &Layout, digest: &Digest) -> Result<bool, DiskError> {
        let found = Digest::of_copy(&mut self.open(layout)?, &mut io::sink());
        Ok(found.is_ok_and(|found| found == *digest))
    }
}

/// What the packs hold.
#[derive(Debug, Default)]
pub struct Catalog {
    /// The bytes of content in each pack; `None` if its index is damaged.
    pub packs: BTreeMap<String, Option<u64>>,
    /// Of several copies, the one in the newest pack. None of them is known to be damaged.
    pub contents: HashMap<Digest, Location, ByPrefix>,
    soundness: Soundness,
}

impl Catalog {
    /// Catches up with what any process has done to the store, and with any damage to it.
    pub fn refresh(&mut self, layout: &Layout, lock: &Lock) -> Result<(), DiskError> {
        let names = names_in(&layout.packs)?;
        let soundness = Soundness::load(layout, &names);
        if !self.packs.keys().all(|name| soundness.agrees_with(&self.soundness, name)) {
            *self = Self::default();
        }
        self.soundness = soundness;
        for name in names {
            if !self.packs.contains_key(&name) {
                self.take_in(layout, name)?;
            }
        }
        self.soundness.save(layout, lock);
        Ok(())
    }

    fn take_in(&mut self, layout: &Layout, name: String) -> Result<(), DiskError> {
        let path = layout.packs.join(&name);
        let index = match File::open(&path).and_then(|file| read_index(&file)) {
            Err(error) if is_exhaustion(&error) => return Err(error).at(&path),
            index => index.ok().flatten(),
        };
        if self.soundness.damaged_in(&name).is_none() {
            let contents: Vec<_> = index.iter().flat_map(|index| locations(&name, index)).collect();
            let damaged = contents.into_par_iter().filter_map(|(digest, location)| {
                location.holds(layout, &digest).map(|sound| (!sound).then_some(digest)).transpose()
            });
            self.soundness.note(layout, &name, damaged.collect::<Result<_, _>>()?);
        }
        let bytes = index.map(|index| self.add(&name, &index));
        self.packs.insert(name, bytes);
        Ok(())
    }

    fn add(&mut self, name: &str, index: &[u8]) -> u64 {
        let damaged: Digests =
            self.soundness.damaged_in(name).unwrap_or_default().iter().copied().collect();
        self.contents.reserve(index.len() / RECORD_BYTES);
        self.contents
            .extend(locations(name, index).filter(|(digest, _)| !damaged.contains(digest)));
        records(index).map(|(_, length)| length).sum()
    }

    pub fn has(&self, digest: &Digest) -> bool {
        self.contents.contains_key(digest)
    }

    /// Reads the contents with this hash, to see that they are there and unaltered.
    pub fn is_sound(&self, layout: &Layout, digest: &Digest) -> Result<bool, DiskError> {
        self.contents.get(digest).map_or(Ok(false), |location| location.holds(layout, digest))
    }

    /// Has the pack with these contents read through again, so that no snapshot relies on them.
    pub fn distrust(&mut self, layout: &Layout, lock: &Lock, digest: &Digest) {
        if let Some(location) = self.contents.get(digest) {
            self.soundness.forget(&location.pack);
            self.soundness.save(layout, lock);
        }
    }
}

fn locations(name: &str, index: &[u8]) -> impl Iterator<Item = (Digest, Location)> {
    let pack: Arc<str> = name.into();
    records(index).scan(MAGIC.len() as u64, move |end, (digest, length)| {
        let offset = std::mem::replace(end, *end + length);
        Some((digest, Location { pack: pack.clone(), offset, length }))
    })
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
pub struct PackWriter<'a> {
    layout: &'a Layout,
    draft: Mutex<Draft>,
}

#[derive(Default)]
struct Draft {
    file: Option<BufWriter<NamedTempFile>>,
    index: Vec<u8>,
    added: Digests,
}

impl Draft {
    fn file(&mut self, layout: &Layout) -> io::Result<&mut BufWriter<NamedTempFile>> {
        Ok(match &mut self.file {
            Some(file) => file,
            none => {
                let file = NamedTempFile::new_in(&layout.scratch)?;
                let file = none.insert(BufWriter::with_capacity(BUFFER_BYTES, file));
                file.write_all(MAGIC)?;
                file
            }
        })
    }

    fn list(&mut self, digest: &Digest, length: u64) {
        self.added.insert(*digest);
        self.index.extend(digest.0);
        self.index.extend(length.to_le_bytes());
    }
}

impl<'a> PackWriter<'a> {
    pub fn new(layout: &'a Layout, _: &Lock) -> Self {
        Self { layout, draft: Mutex::default() }
    }

    fn draft(&self) -> MutexGuard<'_, Draft> {
        lock(&self.draft)
    }

    pub fn add(&self, digest: &Digest, contents: &[u8]) -> io::Result<()> {
        let mut draft = self.draft();
        if !draft.added.contains(digest) {
            draft.file(self.layout)?.write_all(contents)?;
            draft.list(digest, contents.len() as u64);
        }
        Ok(())
    }

    /// Adds what `source` holds, if that has this hash. Returns whether it had.
    pub fn add_from(&self, digest: &Digest, source: &mut Take<impl Read>) -> io::Result<bool> {
        let mut draft = self.draft();
        if draft.added.contains(digest) {
            return Ok(true);
        }
        let (file, limit) = (draft.file(self.layout)?, source.limit());
        let is_sound = Digest::of_copy(source, file)? == *digest;
        let length = limit - source.limit();
        if is_sound {
            draft.list(digest, length);
        } else {
            let start = file.stream_position()? - length;
            file.seek(SeekFrom::Start(start))?;
            file.get_ref().as_file().set_len(start)?;
        }
        Ok(is_sound)
    }

    /// Makes the pack durable and adds it to `catalog`, unless it is empty.
    pub fn finish(self, catalog: &mut Catalog, lock: &Lock) -> Result<(), DiskError> {
        let draft = self.draft.into_inner().unwrap_or_else(PoisonError::into_inner);
        let Some(mut file) = draft.file.filter(|_| !draft.added.is_empty()) else { return Ok(()) };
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
        catalog.soundness.note(self.layout, &name, Vec::new());
        catalog.soundness.save(self.layout, lock);
        let bytes = catalog.add(&name, &draft.index);
        catalog.packs.insert(name, Some(bytes));
        Ok(())
    }
}
