//! Keeping the store within its retention count and byte budget.

use std::collections::{BTreeMap, HashSet};

use host_core::scan::{Digest, Tree};

use super::layout::{Layout, Lock, remove};
use super::manifest::Manifest;
use super::pack::{Catalog, Digests, PackWriter};
use crate::DiskError;
use crate::checkpoint::{CheckpointError, CheckpointId, Store};
use crate::project::{At, sync_folder};

/// Beyond this many packs, the small ones are merged.
pub const MAX_PACKS: usize = 32;

/// Drops old checkpoints, then the contents that neither a checkpoint nor `tree` needs.
pub fn collect(
    store: &Store,
    lock: &Lock,
    catalog: &mut Catalog,
    tree: Option<&Tree>,
) -> Result<(), CheckpointError> {
    catalog.refresh(&store.layout, lock)?;
    let claims = store.layout.claims(lock)?;
    let leased = Leased {
        checkpoints: claims.iter().filter_map(|claim| claim.checkpoint()).collect(),
        packs: claims.into_iter().flat_map(|claim| claim.terms.packs).collect(),
    };
    let digests = Digests::with_capacity_and_hasher(catalog.contents.len(), Default::default());
    let mut live = Live { catalog, digests, bytes: 0 };
    if let Some(tree) = tree {
        tree.for_each_file(|_, digest, _| live.add(*digest));
    }
    let all_readable = retire(store, &leased, &mut live)?;
    if !all_readable {
        // What a damaged record needs is unknown, so all is kept until it has aged out.
        return Ok(());
    }
    let live = live.digests;
    let packs = worth_rewriting(store, catalog, &leased, &live);
    Ok(rewrite(&store.layout, lock, catalog, &packs, |digest| live.contains(digest))?)
}

/// What open runs need.
struct Leased {
    checkpoints: HashSet<CheckpointId>,
    packs: HashSet<String>,
}

struct Live<'a> {
    catalog: &'a Catalog,
    digests: Digests,
    bytes: u64,
}

impl Live<'_> {
    fn size(&self, digest: &Digest) -> u64 {
        self.catalog.contents.get(digest).map_or(0, |location| location.length)
    }

    fn add(&mut self, digest: Digest) {
        if self.digests.insert(digest) {
            self.bytes += self.size(&digest);
        }
    }

    fn add_if_within(&mut self, digest: Digest, max_bytes: u64) {
        if self.bytes + self.size(&digest) <= max_bytes {
            self.add(digest);
        }
    }

    fn bytes_with(&self, manifest: &Manifest) -> u64 {
        let new: HashSet<_> = manifest.digests().filter(|it| !self.digests.contains(it)).collect();
        self.bytes + new.iter().map(|digest| self.size(digest)).sum::<u64>()
    }
}

/// Removes the checkpoints that are too old. Returns whether all that remain could be read.
fn retire(store: &Store, leased: &Leased, live: &mut Live<'_>) -> Result<bool, CheckpointError> {
    let Store { layout, config, .. } = store;
    let mut spared: HashSet<CheckpointId> = leased.checkpoints.clone();
    // Each kind has its own count, so that runs with nothing to restore push out no others.
    let (mut runs, mut rewinds, mut idle_runs) = (0, 0, 0);
    let (mut over_budget, mut all_readable, mut removed) = (false, true, false);
    let mut results = Vec::new();
    for id in layout.ids()?.into_iter().rev() {
        let loaded = Manifest::load(layout, id);
        let readable = loaded.is_ok();
        let manifest = loaded.unwrap_or_default();
        let rank = match manifest.rewind_of {
            Some(_) => &mut rewinds,
            None if readable && !manifest.is_restorable() => &mut idle_runs,
            None => &mut runs,
        };
        *rank += 1;
        if *rank == 1 {
            // The newest rewind may have left conflicts, which its target is needed to force.
            spared.extend([id].into_iter().chain(manifest.rewind_of));
        }
        over_budget |= live.bytes_with(&manifest) > config.max_store_bytes;
        if spared.contains(&id) || (*rank <= config.retention && !over_budget) {
            manifest.digests().for_each(|digest| live.add(digest));
            results.extend(manifest.results());
            all_readable &= readable;
        } else {
            remove(&layout.manifest(id))?;
            removed = true;
        }
    }
    // What the runs left gets only the room that no rewind needs.
    results.into_iter().for_each(|digest| live.add_if_within(digest, config.max_store_bytes));
    if removed {
        // A record must not come back after a power cut without its contents.
        sync_folder(&layout.manifests)?;
    }
    Ok(all_readable)
}

fn worth_rewriting(
    store: &Store,
    catalog: &Catalog,
    leased: &Leased,
    live: &Digests,
) -> HashSet<String> {
    let mut live_bytes: BTreeMap<&str, u64> = BTreeMap::new();
    for location in live.iter().filter_map(|digest| catalog.contents.get(digest)) {
        *live_bytes.entry(&location.pack).or_default() += location.length;
    }
    let over_budget = catalog.packs.values().flatten().sum::<u64>() > store.config.max_store_bytes;
    let mut chosen = HashSet::new();
    let mut others = Vec::new();
    for (name, bytes) in catalog.packs.iter().filter(|(name, _)| !leased.packs.contains(*name)) {
        let wasteful = match (*bytes, live_bytes.get(name.as_str())) {
            // A damaged pack may hold the only copy of something, for a person to dig out.
            (None, _) => live.iter().all(|digest| catalog.has(digest)),
            (Some(_), None) => true,
            (Some(bytes), Some(&used)) => used < if over_budget { bytes } else { bytes / 2 },
        };
        if wasteful {
            chosen.insert(name.clone());
        } else if let Some(bytes) = bytes {
            others.push((*bytes, name));
        }
    }
    if others.len() > MAX_PACKS {
        others.sort();
        others.truncate(others.len() - MAX_PACKS / 4);
        chosen.extend(others.into_iter().map(|(_, name)| name.clone()));
    }
    chosen
}

/// Replaces `packs` by one that holds their sound contents for which `keep` holds.
fn rewrite(
    layout: &Layout,
    lock: &Lock,
    catalog: &mut Catalog,
    packs: &HashSet<String>,
    keep: impl Fn(&Digest) -> bool,
) -> Result<(), DiskError> {
    if packs.is_empty() {
        return Ok(());
    }
    let writer = PackWriter::new(layout, lock);
    for (digest, location) in &catalog.contents {
        if packs.contains(&*location.pack) && keep(digest) {
            writer.add_from(digest, &mut location.open(layout)?).at(&layout.scratch)?;
        }
    }
    writer.finish(catalog, lock)?;
    packs.iter().try_for_each(|name| remove(&layout.packs.join(name)))?;
    catalog.refresh(layout, lock)
}
