//! For a host that starts a process for each hook: one run and one checkpoint, across all of them.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{HINT_PATIENCE, Message, Session, Writes};
use crate::ledger::{self, Ledger};
use crate::{Changed, Check, Config, ConfigError, disk};

#[derive(Serialize, Deserialize)]
struct Parked {
    ledger: ledger::Parked,
    disk: disk::Parked,
}

impl<W: ?Sized> Session<W> {
    /// Like [`save`](Self::save), but the run keeps its checkpoint, unless `is_over`. Give the result
    /// to [`unpark`](Self::unpark), and use this session no further.
    pub async fn park(&self, is_over: bool) -> Value {
        let ledger =
            Some(self.worker.update(Ledger::park)).filter(|_| !is_over).unwrap_or_default();
        self.in_time(Ledger::catch_up).await;
        let parked = match self.worker.workspace.disk() {
            Some(disk) => Some(Parked { ledger, disk: disk.park(!is_over).await }),
            None => None,
        };
        json!({"saved": self.worker.ledger.lock().save(None), "parked": parked})
    }

    /// Goes on where a session was [parked](Self::park), under the `config` that it had, or the
    /// `refusal` that it had in place of one. False if its run has been recorded meanwhile, as for a
    /// rewind: then call [`resume`](Self::resume) or [`prompt`](Self::prompt).
    pub fn unpark(&self, parked: &Value, config: Config, refusal: Option<ConfigError>) -> bool {
        let workspace = &self.worker.workspace;
        let whole = Parked::deserialize(&parked["parked"]).ok().zip(workspace.disk());
        let whole = whole.filter(|(parked, disk)| disk.unpark(&parked.disk, &config));
        let goes_on = whole.is_some();
        self.worker.update(|ledger| {
            ledger.restore(&parked["saved"]);
            let survey = |config: &Config| self.worker.survey(config);
            ledger.keep_checks(config, refusal, workspace.is_versioned(), survey);
            ledger.unpark(whole.map(|(parked, _)| parked.ledger).unwrap_or_default());
        });
        goes_on
    }

    /// Says that the calls that are still open have ended at some unknown time. A rewind then asks
    /// before it takes back what has changed since they began.
    pub fn doubt_open_calls(&self) {
        if self.worker.ledger.lock().has_open_calls() {
            self.worker.workspace.disk().inspect(|disk| disk.doubt_open_calls());
        }
    }

    /// In place of [`before_tool`](Self::before_tool), for a call that has already run.
    pub fn missed_tool(&self, id: &str, writes: Writes) {
        let may_write_anything = writes == Writes::Anything;
        let targets = self.targets(writes);
        let files: Vec<PathBuf> = targets.iter().filter_map(|it| it.located.clone()).collect();
        self.worker.update(|ledger| {
            targets.iter().for_each(|target| ledger.enter(id, target));
            // A scan since then may have taken its changes for someone else's.
            ledger.owe(if may_write_anything {
                Changed::Unknown
            } else {
                Changed::from_iter(files)
            });
        });
        if may_write_anything {
            self.doubt_open_calls();
        }
    }

    /// Like [`announce`](Self::announce), for a call that runs all the checks and prints their
    /// [`Outcome`](crate::Outcome).
    pub fn announce_all(&self, id: &str) {
        self.worker.update(|ledger| ledger.announce_all(id));
    }

    /// The checks that [`stopped`](Self::stopped) would have to run, since the agent has not.
    pub fn checks_to_run(&self) -> Vec<Check> {
        self.worker.ledger.lock().checks_to_run()
    }

    /// Leaves the checks that follow an edit to the next process, and ends any that are running.
    pub fn put_off_hints(&self) {
        self.worker.update(Ledger::put_off_hints);
    }

    /// The hint that an earlier process has put off, if it comes in time.
    pub async fn late_hint(&self) -> Option<Message> {
        let (host, ledger) = (&self.worker.host, &self.worker.ledger);
        host.until(host.now() + HINT_PATIENCE, ledger.when(|it| !it.is_hint_coming())).await;
        self.worker.update(Ledger::take_hint)
    }
}
