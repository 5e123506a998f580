//! Which packs have been read through, so that a snapshot need not do it to trust them.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use host_core::scan::{Digest, Stat};
use serde::{Deserialize, Serialize};

use super::layout::{Layout, Lock};

/// A failing disk alters a pack without touching its metadata, so no finding lasts for ever.
const VALID_FOR: Duration = Duration::from_secs(7 * 24 * 60 * 60);

#[derive(Debug, Default)]
pub(super) struct Soundness {
    findings: BTreeMap<String, Finding>,
    unsaved: bool,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Finding {
    stat: Stat,
    at: SystemTime,
    damaged: Vec<Digest>,
}

fn stat_of(layout: &Layout, pack: &str) -> Option<Stat> {
    layout.packs.join(pack).metadata().ok().map(|metadata| Stat::of(&metadata))
}

impl Soundness {
    /// The findings that still hold for `packs`.
    pub fn load(layout: &Layout, packs: &[String]) -> Self {
        let bytes = std::fs::read(layout.soundness()).unwrap_or_default();
        let mut findings: BTreeMap<String, Finding> =
            serde_json::from_slice(&bytes).unwrap_or_default();
        findings.retain(|pack, finding| {
            packs.binary_search(pack).is_ok()
                && stat_of(layout, pack) == Some(finding.stat)
                && finding.at.elapsed().is_ok_and(|age| age < VALID_FOR)
        });
        Self { findings, unsaved: false }
    }

    /// Without this file the packs are only read again, so a failure does not matter.
    pub fn save(&mut self, layout: &Layout, lock: &Lock) {
        if std::mem::take(&mut self.unsaved)
            && let Ok(bytes) = serde_json::to_vec(&self.findings)
        {
            let _ = layout.write_quickly(lock, &layout.soundness(), &bytes);
        }
    }

    /// Whether both know the same of `pack`.
    pub fn agrees_with(&self, other: &Self, pack: &str) -> bool {
        self.findings.get(pack).is_some_and(|finding| other.findings.get(pack) == Some(finding))
    }

    /// `None` if the pack has to be read to tell.
    pub fn damaged_in(&self, pack: &str) -> Option<&[Digest]> {
        self.findings.get(pack).map(|finding| &finding.damaged[..])
    }

    pub fn note(&mut self, layout: &Layout, pack: &str, damaged: Vec<Digest>) {
        let stat = stat_of(layout, pack).unwrap_or_default();
        self.findings.insert(pack.to_owned(), Finding { stat, at: SystemTime::now(), damaged });
        self.unsaved = true;
    }

    pub fn forget(&mut self, pack: &str) {
        self.unsaved |= self.findings.remove(pack).is_some();
    }
}
