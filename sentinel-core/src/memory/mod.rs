//! What is remembered about a project between sessions, and its format.

mod first_format;

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use text_core::output::Counts;

pub(crate) use first_format::FirstFormat;

use crate::known::Accepted;
use crate::products::Products;
use crate::prune::Fingerprint;
use crate::prune::{Identity, Part};
use crate::{Known, TreeId};

const VERSION: u64 = 2;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Memory {
    pub known: Known,
    pub products: Products,
    /// By check, the tests that failed when it last ran, and the files that it ran on.
    pub last_failures: BTreeMap<String, (Option<TreeId>, Accepted)>,
    /// Whether what is stored is of a later version, and must be left alone.
    is_later: bool,
}

#[derive(Deserialize)]
struct Versioned {
    version: u64,
}

/// Version 1 lacks `accepted`.
#[derive(Serialize, Deserialize)]
struct Stored {
    version: u64,
    /// By check, the fingerprints of version 1 that no run has shown since.
    known: BTreeMap<String, Vec<String>>,
    #[serde(default)]
    accepted: BTreeMap<String, StoredCheck>,
    products: Vec<String>,
    #[serde(default, rename = "lastFailures")]
    last_failures: BTreeMap<String, (Option<TreeId>, StoredCheck)>,
}

#[derive(Serialize, Deserialize)]
struct StoredCheck {
    tests: Option<Counts>,
    failures: Vec<StoredFailure>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct StoredFailure {
    name: String,
    part: Part,
    fingerprint: String,
    test: String,
    own_name: String,
    #[serde(default)]
    file: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    place: Option<(String, u32)>,
}

impl StoredCheck {
    fn of(accepted: &Accepted) -> Self {
        let failures = accepted.failures.iter().map(|it| StoredFailure {
            name: it.name.clone(),
            part: it.part,
            fingerprint: it.fingerprint.to_string(),
            test: it.test.to_string(),
            own_name: it.own_name.to_string(),
            file: it.file.clone(),
            place: it.place.clone(),
        });
        Self { tests: accepted.tests, failures: failures.collect() }
    }

    fn read(self) -> Accepted {
        let identity = |it: StoredFailure| {
            Some(Identity {
                part: it.part,
                fingerprint: parse(&it.fingerprint)?,
                test: parse(&it.test)?,
                own_name: parse(&it.own_name)?,
                name: it.name,
                file: it.file,
                place: it.place,
            })
        };
        let failures = self.failures.into_iter().filter_map(identity).collect();
        Accepted { failures, tests: self.tests, first_format: Vec::new() }
    }
}

fn parse(hex: &str) -> Option<Fingerprint> {
    u128::from_str_radix(hex, 16).ok().map(Fingerprint)
}

impl Memory {
    #[cfg(all(feature = "disk", unix))]
    pub fn of(known: Known) -> Self {
        Self { known, ..Self::default() }
    }

    /// Text that is damaged or of a later version accepts nothing, so every failure counts.
    pub fn decode(text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}');
        if serde_json::from_str(text).is_ok_and(|it: Versioned| it.version > VERSION) {
            return Self { is_later: true, ..Self::default() };
        }
        let Ok(stored) = serde_json::from_str::<Stored>(text) else { return Self::default() };

        let mut known: BTreeMap<_, _> =
            stored.accepted.into_iter().map(|(check, it)| (check, it.read())).collect();
        for (check, list) in stored.known {
            known.entry(check).or_default().first_format =
                list.iter().filter_map(|it| parse(it)).collect();
        }
        let products = stored.products.into_iter().map(PathBuf::from).collect();
        let last =
            stored.last_failures.into_iter().map(|(check, (tree, it))| (check, (tree, it.read())));
        Self {
            known: Known(known),
            products: Products(Arc::new(products)),
            last_failures: last.collect(),
            is_later: false,
        }
    }

    pub fn encode(&self) -> io::Result<String> {
        if self.is_later {
            return Err(io::Error::other(
                "this project's known failures were stored by a later version of Deckwatch",
            ));
        }
        let last = self.last_failures.iter();
        let mut stored = Stored {
            version: VERSION,
            known: BTreeMap::new(),
            accepted: self
                .known
                .0
                .iter()
                .map(|(check, it)| (check.clone(), StoredCheck::of(it)))
                .collect(),
            last_failures: last
                .map(|(check, (tree, it))| (check.clone(), (*tree, StoredCheck::of(it))))
                .collect(),
            products: self
                .products
                .0
                .iter()
                .filter_map(|it| it.to_str().map(str::to_owned))
                .collect(),
        };
        for (check, Accepted { first_format, .. }) in &self.known.0 {
            if !first_format.is_empty() {
                stored.known.insert(
                    check.clone(),
                    first_format.iter().map(Fingerprint::to_string).collect(),
                );
            }
        }
        Ok(serde_json::to_string(&stored)?)
    }
}
