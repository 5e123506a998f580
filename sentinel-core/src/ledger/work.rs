//! What the ledger asks of its driver, and what it is told in return.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use crate::driver::Transcript;
use crate::products::Products;
use crate::{
    Changed, Check, CheckResult, Checks, Config, ConfigError, Known, Moment, Outcome, Scan, TreeId,
};

pub(crate) enum Work {
    /// `background` says that the agent's background processes may have written.
    Scan {
        moment: Moment,
        background: bool,
        products: Products,
    },
    /// Store `memory` if there is any, then identify the files of the latest scan.
    Digest {
        memory: Option<io::Result<String>>,
        products: Products,
        with_ignored: bool,
    },
    /// Do what the ticket was asked for, while nothing scans.
    Hold,
    Survey,
    /// Get permission for `checks`, and for the gate also the project's turn.
    Admit {
        checks: Vec<Check>,
        is_gate: bool,
    },
    Check(Box<Order>),
}

pub(crate) enum Report {
    Scanned(Scanned),
    Digested(Digests),
    Released,
    Surveyed(Survey),
    Admitted(Result<(), String>),
    /// With the files that use each changed one, if it failed.
    Checked(Outcome, Dependents),
    /// The user has not agreed to accept what the checks found.
    Declined,
}

pub(crate) type Dependents = Vec<(String, Vec<String>)>;

/// One run of some checks.
pub(crate) struct Order {
    pub checks: Vec<Check>,
    pub config: Arc<Config>,
    pub changed: Changed,
    pub known: Known,
    pub reusable: Vec<CheckResult>,
    /// The checks that the agent has run itself.
    pub own_runs: BTreeMap<String, Transcript>,
    /// Whether the agent has run them all in one command, which passed.
    pub has_passed_for_agent: bool,
    #[cfg_attr(not(all(feature = "disk", unix)), expect(dead_code, reason = "only for the past"))]
    pub prompts: String,
    #[cfg_attr(not(all(feature = "disk", unix)), expect(dead_code, reason = "only for the past"))]
    pub products: Products,
    pub accepts: bool,
    /// False for the checks that follow an edit, which the user does not see.
    pub is_gate: bool,
}

#[derive(Default)]
pub(crate) struct Scanned {
    pub scan: Scan,
    /// The new files that are not source, and have no older file of their kind beside them. A file that
    /// has, such as one more translation, may well be the user's.
    pub peerless: BTreeSet<PathBuf>,
    /// What is stored about the project; absent if the scan was dropped.
    pub memory: Option<Option<String>>,
}

#[derive(Default)]
pub(crate) struct Digests {
    /// The files that the gate cares about.
    pub tree: Option<TreeId>,
    /// The same without those that checks write.
    pub work: Option<TreeId>,
    pub ignored: Option<TreeId>,
    pub stored: Option<io::Result<String>>,
}

/// The project's checks as they are now.
pub(crate) struct Survey {
    pub checks: Result<Checks, ConfigError>,
    /// A hash of each configuration file that there can be.
    pub config_files: Vec<Option<TreeId>>,
}
