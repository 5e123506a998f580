//! The user's "not now". The changes stay unverified, and are checked with the next ones.

use super::Ledger;
use crate::tools;

impl Ledger {
    pub fn skip(&mut self) {
        if self.is_owed() && !self.saved.is_agent_at_work {
            self.rest(tools::SKIPPED);
        } else {
            self.saved.skips_next = true;
        }
    }

    pub fn switch(&mut self, is_on: bool) {
        if std::mem::replace(&mut self.saved.is_off, !is_on) == is_on {
            self.saved.hints.call_off();
            let standing =
                if self.saved.repair.has_unverified() { tools::UNCHECKED } else { tools::NOT_RUN };
            self.set_standing(if is_on { standing } else { tools::OFF });
        }
        self.saved.skips_next &= !is_on;
    }

    pub fn rest(&mut self, standing: &str) {
        if self.is_owed() {
            self.saved.repair.rest();
            self.set_standing(standing);
        }
    }

    /// At a stop: lets the gate rest if the user has said so.
    pub(super) fn heed_user(&mut self, waiting: bool) {
        if self.saved.is_off {
            self.rest(tools::OFF);
        } else if self.is_owed() && !waiting && std::mem::take(&mut self.saved.skips_next) {
            self.rest(tools::SKIPPED);
        }
    }
}
