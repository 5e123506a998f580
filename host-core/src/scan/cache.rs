//! A tree as bytes, so that another process need not read unchanged files again.
//!
//! After the magic come the scan's start and the root; the hash of all that ends the data. A folder
//! is its entries, then a zero. Numbers are little-endian.

use std::sync::Arc;

use super::tree::{Digest, Folder, Node, Omission, Stat, Tree};
use super::walk::MAX_DEPTH;

const MAGIC: &[u8] = b"deckwatch tree 1\n";
const END: u8 = 0;
const FILE: u8 = 1;
const FOLDER: u8 = 2;

impl Tree {
    /// The covered files, in a versioned form for [`decode`](Self::decode).
    #[doc(hidden)]
    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = MAGIC.to_vec();
        bytes.extend(self.started.to_le_bytes());
        write_folder(&self.root, &mut bytes);
        bytes.extend(Digest::of(&bytes).0);
        bytes
    }

    /// A tree for [`Scanner::primed`](super::Scanner::primed), in which all but the regular files
    /// is unrecorded. `None` if the bytes are damaged or of another version.
    #[doc(hidden)]
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let (body, checksum) = bytes.split_last_chunk()?;
        if Digest::of(body).0 != *checksum {
            return None;
        }
        let mut reader = Reader(body.strip_prefix(MAGIC)?);
        let started = i64::from_le_bytes(reader.take()?);
        Some(Self { root: Arc::new(reader.folder(0)?), started })
    }
}

fn write_folder(folder: &Folder, bytes: &mut Vec<u8>) {
    for (name, node) in &folder.entries {
        let Ok(length) = u16::try_from(name.len()) else { continue };
        let mut begin = |kind| {
            bytes.push(kind);
            bytes.extend(length.to_le_bytes());
            bytes.extend_from_slice(name);
        };
        match node {
            Node::File(stat, digest) => {
                begin(FILE);
                bytes.extend(stat.size.to_le_bytes());
                bytes.extend(stat.inode.to_le_bytes());
                bytes.extend(stat.modified.to_le_bytes());
                bytes.extend(stat.changed.to_le_bytes());
                bytes.extend(stat.mode.to_le_bytes());
                bytes.extend(digest.0);
            }
            Node::Folder(inner) => {
                begin(FOLDER);
                write_folder(inner, bytes);
            }
            _ => {}
        }
    }
    bytes.push(END);
}

struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn take<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (taken, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*taken)
    }

    fn folder(&mut self, depth: usize) -> Option<Folder> {
        let mut folder = Folder { unlisted: Some(Omission::Narrowed), ..Folder::default() };
        loop {
            let [kind] = self.take()?;
            if kind == END {
                return Some(folder);
            }
            let length = u16::from_le_bytes(self.take()?);
            let name = self.0.split_off(..usize::from(length))?;
            let node = match kind {
                FILE => Node::File(self.stat()?, Digest(self.take()?)),
                FOLDER if depth <= MAX_DEPTH => Node::Folder(Box::new(self.folder(depth + 1)?)),
                _ => return None,
            };
            folder.entries.push((name.into(), node));
        }
    }

    fn stat(&mut self) -> Option<Stat> {
        Some(Stat {
            size: u64::from_le_bytes(self.take()?),
            inode: u64::from_le_bytes(self.take()?),
            modified: i64::from_le_bytes(self.take()?),
            changed: i64::from_le_bytes(self.take()?),
            mode: u32::from_le_bytes(self.take()?),
        })
    }
}
