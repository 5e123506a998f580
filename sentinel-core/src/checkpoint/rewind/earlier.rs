//! What earlier rewinds have already taken back of a checkpoint, by path or by merging.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use host_core::scan::State;

use crate::DiskError;
use crate::checkpoint::store::layout::ids_in;
use crate::checkpoint::store::manifest::Manifest;
use crate::checkpoint::{CheckpointId, Store};

#[derive(Default)]
pub struct Earlier(HashMap<PathBuf, Taken>);

struct Taken {
    /// What the rewind found at the path.
    found: State,
    /// What the rewind meant to leave at the path.
    result: State,
    /// Whether the rewind came to its end.
    is_certain: bool,
}

/// How a later checkpoint bears on the one that is being rewound.
#[derive(Clone, Copy, PartialEq)]
enum Effect {
    TakesBack,
    BringsBack,
}

impl Earlier {
    pub fn of(store: &Store, id: CheckpointId) -> Result<Self, DiskError> {
        let unfinished = BTreeSet::from_iter(ids_in(&store.layout.unfinished)?);
        let mut effects = HashMap::new();
        let mut taken = HashMap::new();
        for later in store.layout.ids()?.into_iter().filter(|later| *later > id) {
            let Ok(rewind) = Manifest::load(&store.layout, later) else { continue };
            let Some(target) = rewind.rewind_of else { continue };
            let effect = match effects.get(&target) {
                Some(Effect::TakesBack) => Effect::BringsBack,
                Some(Effect::BringsBack) => Effect::TakesBack,
                None if target == id && rewind.in_part => Effect::TakesBack,
                None => continue,
            };
            effects.insert(later, effect);
            let is_certain = !unfinished.contains(&later);
            for (path, entry) in rewind.entries.into_iter().filter(|(_, it)| it.before != it.after)
            {
                match effect {
                    Effect::TakesBack => taken.insert(
                        path,
                        Taken { found: entry.before, result: entry.after, is_certain },
                    ),
                    Effect::BringsBack => taken.remove(&path),
                };
            }
        }
        Ok(Self(taken))
    }

    /// Whether the run's change is out of `path`, where there is `now` something else than before it.
    pub fn has_taken_back(&self, path: &Path, now: &State) -> bool {
        self.0.get(path).is_some_and(|taken| {
            // A rewind's record also lists the writes that failed.
            taken.result == *now || (taken.is_certain && taken.found != *now)
        })
    }
}
