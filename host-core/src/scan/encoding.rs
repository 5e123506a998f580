//! Scans as bytes, for another process to go on from: the magic, the value, and the hash of both.

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Census;
use super::tree::{Digest, Tree};

/// Change these with any type that is stored.
const TREE: &[u8] = b"deckwatch tree 2\n";
const CENSUS: &[u8] = b"deckwatch census 1\n";

impl Tree {
    /// All of it but the ignore rules, in a versioned form for [`decode`](Self::decode).
    pub fn encode(&self) -> Vec<u8> {
        encode(TREE, &(self.walked, &*self.root))
    }

    /// `None` if the bytes are damaged or of another version.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        decode(TREE, bytes).map(|(walked, root)| Self {
            root: Arc::new(root),
            started: walked,
            walked,
        })
    }
}

impl Census {
    /// In a versioned form for [`decode`](Self::decode).
    pub fn encode(&self) -> Vec<u8> {
        encode(CENSUS, self)
    }

    /// `None` if the bytes are damaged or of another version.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        decode(CENSUS, bytes)
    }
}

pub(super) fn encode(magic: &[u8], value: &impl Serialize) -> Vec<u8> {
    // Writing to memory cannot fail. If it did, the result would count as damaged.
    let mut bytes = postcard::to_extend(value, magic.to_vec()).unwrap_or_default();
    bytes.extend(Digest::of(&bytes).0);
    bytes
}

pub(super) fn decode<T: DeserializeOwned>(magic: &[u8], bytes: &[u8]) -> Option<T> {
    let (body, checksum) = bytes.split_last_chunk()?;
    let value = body.strip_prefix(magic).filter(|_| Digest::of(body).0 == *checksum)?;
    postcard::from_bytes(value).ok()
}
