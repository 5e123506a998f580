//! A scan as its difference from an earlier one with which it shares most folders.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::details::Details;
use super::encoding::{decode, encode};
use super::tree::{Folder, Name, Node, Omission, Tree};

/// Change it with any type that is stored.
const DELTA: &[u8] = b"deckwatch tree delta 1\n";
const MAX_BYTES: usize = 512 << 10;

#[derive(Serialize, Deserialize)]
struct Delta {
    details: Details,
    unlisted: Option<Omission>,
    entries: Vec<(Name, Part)>,
}

#[derive(Serialize, Deserialize)]
enum Part {
    Shared,
    Folder(Delta),
    Node(Node),
}

impl Tree {
    /// For [`plus`](Self::plus). `None` if so little is left of `base` that this should replace it.
    pub fn encode_since(&self, base: &Self) -> Option<Vec<u8>> {
        let delta = Delta::between(&base.root, &self.root);
        let bytes = encode(DELTA, &(base.walked, self.walked, self.started, delta));
        // A base is known by its walk, so only a tree from another walk can replace it.
        (bytes.len() <= MAX_BYTES || self.walked == base.walked).then_some(bytes)
    }

    /// The later scan. `None` if `delta` is damaged, or was taken from another base.
    pub fn plus(&self, delta: &[u8]) -> Option<Self> {
        let (base, walked, started, delta): (i64, i64, i64, Delta) = decode(DELTA, delta)?;
        let root = (base == self.walked).then(|| delta.onto(&self.root))??;
        Some(Self { root: Arc::new(root), started, walked })
    }
}

impl Delta {
    fn between(base: &Folder, folder: &Folder) -> Self {
        let part = |name: &Name, node: &Node| match (base.get(name), node) {
            (Some(Node::Folder(old)), Node::Folder(new)) if Arc::ptr_eq(old, new) => Part::Shared,
            (Some(Node::Folder(old)), Node::Folder(new)) => Part::Folder(Self::between(old, new)),
            _ => Part::Node(node.clone()),
        };
        Self {
            details: folder.details.clone(),
            unlisted: folder.unlisted,
            entries: folder
                .entries
                .iter()
                .map(|(name, node)| (name.clone(), part(name, node)))
                .collect(),
        }
    }

    fn onto(self, base: &Folder) -> Option<Folder> {
        let entry = |(name, part): (Name, Part)| {
            let node = match part {
                Part::Shared => base.get(&name)?.clone(),
                Part::Folder(delta) => {
                    Node::Folder(Arc::new(delta.onto(base.get(&name)?.folder()?)?))
                }
                Part::Node(node) => node,
            };
            Some((name, node))
        };
        let entries = self.entries.into_iter().map(entry).collect::<Option<_>>()?;
        Some(Folder { details: self.details, entries, unlisted: self.unlisted, rules: None })
    }
}
