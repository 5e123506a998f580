//! The whole ledger, for a host that starts a process for each hook and parks the run in between.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::own_runs::OwnRuns;
use super::{Ledger, Setup, Survey};
use crate::{CheckResult, Config, ConfigError, TreeId};

/// What [`Ledger::save`] leaves out, since it holds only while every change is seen.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Parked {
    own_runs: OwnRuns,
    reusable: Option<(TreeId, Vec<CheckResult>)>,
}

impl Ledger {
    pub fn park(&mut self) -> Parked {
        self.saved.hints.give_up();
        let reusable = self.reusable.clone().filter(|_| !self.is_reusable_outdated);
        Parked { own_runs: self.own_runs.clone(), reusable }
    }

    pub fn unpark(&mut self, parked: Parked) {
        self.own_runs = parked.own_runs;
        self.reusable = parked.reusable;
    }

    /// In place of [`configure`](Self::configure), for a ledger that has been restored: the checks
    /// stay as they were at the prompt. `survey` is asked only if there were none.
    pub fn keep_checks(
        &mut self,
        config: Config,
        refusal: Option<ConfigError>,
        is_versioned: bool,
        survey: impl FnOnce(&Config) -> Survey,
    ) {
        let is_refused = refusal.is_some();
        let survey = match refusal.map(Err).or_else(|| self.saved.checks.clone().map(Ok)) {
            Some(checks) => Survey { checks, config_files: Vec::new() },
            None => survey(&config),
        };
        let config = Arc::new(config);
        self.setup = Setup { config, survey, is_refused, has_graph: false, is_versioned };
    }

    pub fn put_off_hints(&mut self) {
        self.saved.hints.put_off();
    }

    pub fn has_open_calls(&self) -> bool {
        self.saved.span.is_open
    }
}
