//! Doing the ledger's work on a host and in a workspace.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_lite::future;
use host_core::Host;
use host_core::sync::{Shared, lock};

use super::{Event, Permission};
use crate::ledger::{Answer, Digests, Ledger, Report, Scanned, Step, Survey, Ticket, Work};
use crate::products::{Products, is_source};
use crate::{Check, Config, Moment, Outcome, TreeId, Workspace, config};

const TURN_POLL: Duration = Duration::from_millis(200);

pub(super) struct Worker {
    pub host: Host,
    pub workspace: Arc<dyn Workspace>,
    pub listener: Box<dyn Fn(Event) + Send + Sync>,
    pub permission: Mutex<Option<Arc<dyn Permission>>>,
    pub ledger: Shared<Ledger>,
}

/// Cancels a ticket however its future ends.
struct Held<'a>(&'a Worker, Ticket);

impl Drop for Held<'_> {
    fn drop(&mut self) {
        self.0.update(|ledger| ledger.cancel(self.1));
    }
}

impl Worker {
    pub fn update<R>(&self, change: impl FnOnce(&mut Ledger) -> R) -> R {
        let (result, events) = self.ledger.update(|ledger| (change(ledger), ledger.advance()));
        events.into_iter().for_each(&self.listener);
        result
    }

    /// Makes a request, and does its work.
    pub async fn ask(&self, request: impl FnOnce(&mut Ledger) -> Ticket) -> Answer {
        self.ask_holding(request, future::ready(()), |_| future::ready(true)).await
    }

    /// The same, and awaits `on_hold` when the ledger holds the scans for it. Checks count only if
    /// `confirm` agrees to their outcome.
    pub async fn ask_holding<Confirmed: Future<Output = bool>>(
        &self,
        request: impl FnOnce(&mut Ledger) -> Ticket,
        on_hold: impl Future<Output = ()>,
        confirm: impl Fn(Outcome) -> Confirmed,
    ) -> Answer {
        let held = Held(self, self.update(request));
        let mut on_hold = std::pin::pin!(on_hold);
        let mut project_turn = None;
        loop {
            let report = match self.ledger.until(|ledger| ledger.step(held.1)).await {
                Step::Done(answer) => return answer,
                Step::Do(Work::Scan { moment, background, products }) => {
                    Report::Scanned(self.scan(moment, background, &products).await)
                }
                Step::Do(Work::Digest { memory, products, with_ignored }) => {
                    Report::Digested(self.digest(memory, &products, with_ignored).await)
                }
                Step::Do(Work::Hold) => {
                    on_hold.as_mut().await;
                    Report::Released
                }
                Step::Do(Work::Survey) => Report::Surveyed(self.survey(&self.config())),
                Step::Do(Work::Admit { checks, is_gate }) => {
                    let admission = self.may_run(&checks).await;
                    if is_gate && admission.is_ok() {
                        project_turn.replace(self.project_turn().await);
                    }
                    Report::Admitted(admission)
                }
                // Boxed, since its state would otherwise swell the future of every request.
                Step::Do(Work::Check(order)) => match Box::pin(self.check(*order)).await {
                    Report::Checked(outcome, _) if !confirm(outcome.clone()).await => {
                        Report::Declined
                    }
                    report => report,
                },
            };
            self.update(|ledger| ledger.take(report));
        }
    }

    pub fn config(&self) -> Arc<Config> {
        self.ledger.lock().config()
    }

    pub fn survey(&self, config: &Config) -> Survey {
        let files = config::FILES.map(|file| self.workspace.read(file).map(TreeId::of));
        Survey { checks: config.checks(&*self.workspace), config_files: files.into() }
    }

    /// Identifies the files that the gate cares about, as of the latest scan.
    pub fn tree(&self) -> Option<TreeId> {
        let config = self.config();
        self.workspace.tree(&|path| !config.exclude.matches(path))
    }

    async fn scan(&self, moment: Moment, background: bool, products: &Products) -> Scanned {
        if background {
            self.workspace.expect_background_writes();
        }
        let follows_work = matches!(moment, Moment::AfterChecks | Moment::AfterTools { .. });
        let scan = self.workspace.scan(moment).await;
        let peerless = follows_work.then(|| self.without_peers(&scan.created, products));
        Scanned {
            scan,
            peerless: peerless.unwrap_or_default(),
            memory: Some(self.workspace.recall()),
        }
    }

    fn without_peers(&self, created: &BTreeSet<PathBuf>, products: &Products) -> BTreeSet<PathBuf> {
        let candidates = || created.iter().filter(|file| !is_source(file));
        let folders: BTreeSet<_> = candidates().filter_map(|file| file.parent()).collect();
        let files = folders.into_iter().flat_map(|folder| {
            self.workspace.list(&folder.to_string_lossy()).into_iter().map(|name| folder.join(name))
        });
        let older: Vec<_> =
            files.filter(|it| !created.contains(it) && !products.contains(it)).collect();
        let kinds: BTreeSet<_> =
            older.iter().filter_map(|it| Some((it.parent(), it.extension()?))).collect();
        let has_peer =
            |it: &Path| it.extension().is_some_and(|kind| kinds.contains(&(it.parent(), kind)));
        candidates().filter(|file| !has_peer(file)).cloned().collect()
    }

    async fn digest(
        &self,
        memory: Option<io::Result<String>>,
        products: &Products,
        with_ignored: bool,
    ) -> Digests {
        let store = |text: String| self.workspace.remember(&text).map(|()| text);
        let stored = memory.map(|text| text.and_then(store));
        let config = self.config();
        let is_work = |path: &Path| !config.exclude.matches(path) && !products.contains(path);
        let ignored =
            if with_ignored { self.workspace.ignored_files(&is_work).await } else { None };
        Digests { tree: self.tree(), work: self.workspace.tree(&is_work), ignored, stored }
    }

    async fn may_run(&self, checks: &[Check]) -> Result<(), String> {
        let permission = lock(&self.permission).clone();
        let Some(permission) = permission else { return Ok(()) };
        permission.may_run(checks).await
    }

    async fn project_turn(&self) -> Box<dyn Send + Sync> {
        let mut is_announced = false;
        loop {
            if let Some(turn) = self.workspace.try_turn() {
                return turn;
            }
            if !std::mem::replace(&mut is_announced, true) {
                (self.listener)(Event::Queued);
            }
            self.host.clock().sleep_until(self.host.now() + TURN_POLL).await;
        }
    }
}
