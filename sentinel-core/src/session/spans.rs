//! Scanning around the tool calls that may write, to tell the agent's changes from everyone else's.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::time::Duration;

use async_lock::MutexGuard;
use futures_lite::future;

use super::{Level, Message, Session, Writes};
use crate::{Changed, Moment, Scan, Workspace, tools};

/// How long a tool waits for the snapshot.
const SNAPSHOT_DEADLINE: Duration = Duration::from_secs(60);
/// How much longer it waits for an interrupted snapshot to save what it has.
const SNAPSHOT_GRACE: Duration = Duration::from_secs(15);

/// The calls that are running now, and what those since the last scan may have written.
#[derive(Default)]
pub(super) struct Spans {
    /// By id, with the file that each edits.
    calls: HashMap<String, Option<PathBuf>>,
    files: BTreeSet<PathBuf>,
    anything: bool,
    open: bool,
    scanning: bool,
}

impl Spans {
    pub fn is_open(&self) -> bool {
        self.open
    }

    pub fn is_editing(&self) -> bool {
        self.calls.values().any(Option::is_some)
    }

    /// The files that the calls can have written; `None` for any.
    fn only(&self) -> Option<BTreeSet<PathBuf>> {
        (!self.anything).then(|| self.files.clone())
    }
}

/// The agent's background processes, which can write at any time.
#[derive(Default)]
pub(super) struct Background {
    running: bool,
    ran_since_scan: bool,
}

impl Background {
    pub fn may_have_written(&self) -> bool {
        self.ran_since_scan
    }
}

/// Proof that no other scan is under way, and that the run has begun.
pub(super) type ScanTurn<'a> = MutexGuard<'a, ()>;

impl<W: Workspace> Session<W> {
    /// Makes sure that the files are saved before the tool call `id` writes to them.
    pub async fn before_tool(&self, id: &str, writes: Writes) {
        if !self.config().enabled {
            return;
        }
        let named = if let Writes::File(file) = writes { Some(file) } else { None };
        let located = named.as_ref().and_then(|file| self.workspace.locate(file));
        let enter = || {
            let spans = &mut self.state().spans;
            spans.calls.insert(id.to_owned(), located.clone());
            spans.files.extend(located.clone());
            (spans.anything, spans.open) = (spans.anything || named.is_none(), true);
        };
        let prepare = async {
            let turn = self.scan_turn().await;
            let open = self.state().spans.open;
            match named.clone() {
                file if !open => _ = self.scan(&turn, Moment::Before { file }).await,
                Some(file) => {
                    self.credit(&turn, |only| Moment::Also { file, only }).await;
                }
                None => {}
            }
            enter();
        };
        let give_up = async {
            self.host.clock().sleep_until(self.host.now() + SNAPSHOT_DEADLINE).await;
            self.workspace.hurry();
            self.tell(Level::Warning, tools::SNAPSHOT_LATE.to_owned());
            self.state().repair.changed(self.host.now(), Changed::Unknown);
            self.host.clock().sleep_until(self.host.now() + SNAPSHOT_GRACE).await;
            enter();
        };
        future::or(prepare, give_up).await;
    }

    /// Records what the tool call `id` wrote, and gives any hint to append to its result. After an
    /// edit that succeeded, this waits up to ten seconds for the fast checks.
    ///
    /// Call it for tools that only read, too: a slow hint comes with a later result.
    pub async fn after_tool(&self, id: &str, succeeded: bool) -> Option<Message> {
        let edited = self.end_call(id, succeeded).await;
        self.hint(edited).await
    }

    /// Like [`after_tool`](Self::after_tool), for a call that has no result to append to, such as
    /// one that was blocked. It does nothing for a call that has already ended.
    pub async fn abandon_tool(&self, id: &str) {
        self.end_call(id, false).await;
    }

    /// Says whether a background process of this run is running. Call it after each tool call and
    /// before [`stopped`](Self::stopped). What changes meanwhile calls for the gate, and a forced
    /// rewind takes it back.
    pub fn background(&self, running: bool) {
        let background = &mut self.state().background;
        (background.running, background.ran_since_scan) =
            (running, background.ran_since_scan || running);
    }

    /// Returns whether the call was an edit that the fast checks should follow.
    async fn end_call(&self, id: &str, succeeded: bool) -> bool {
        let edited = {
            let mut state = self.state();
            let Some(file) = state.spans.calls.remove(id) else { return false };
            let file = file.filter(|file| succeeded && !state.config.exclude.matches(file));
            state.hints.edited.extend(file.clone());
            file
        };
        edited.iter().for_each(|file| self.count_as_work(file));
        let turn = self.scan_turn().await;
        if self.state().spans.calls.is_empty() {
            self.close_span(&turn).await;
        }
        self.wake.notify(usize::MAX);
        edited.is_some()
    }

    /// A file that the agent edits is no product of a check, whatever was learnt before.
    fn count_as_work(&self, file: &Path) {
        if self.state().memory.products.forget(file) {
            self.recall();
            let memory = &mut self.state().memory;
            memory.products.forget(file);
            // If this cannot be stored, the file is only taken for a product again.
            let _ = memory.encode().and_then(|text| self.workspace.remember(&text));
        }
    }

    /// Waits for the turn to scan, and begins the run if that is still to do.
    pub(super) async fn scan_turn(&self) -> ScanTurn<'_> {
        let turn = self.scanning.lock().await;
        let beginning = self.state().beginning.take();
        if let Some(beginning) = beginning {
            // A harness may have lost the end of a call, as after a crash of the tool.
            self.close_span(&turn).await;
            if self.state().background.may_have_written() {
                self.scan(&turn, Moment::Settled).await;
            }
            self.recall();
            // Renewed before the scan as well, in case that is dropped at its deadline.
            let config = self.config();
            self.state().repair.prompt(self.host.now(), &config, None);
            self.scan(&turn, beginning).await;
            let tree = self.tree();
            self.state().repair.prompt(self.host.now(), &config, tree);
            self.check_standing();
        }
        turn
    }

    /// Ends every call, and takes in what they wrote.
    pub(super) async fn close_span(&self, turn: &ScanTurn<'_>) {
        if self.credit_open_span(turn).await.is_some() {
            self.state().spans = Spans::default();
            self.wake.notify(usize::MAX);
        }
    }

    /// Brings the workspace up to date before something other than a tool writes. If tools are
    /// running, what has changed so far is theirs.
    pub(super) async fn catch_up(&self, turn: &ScanTurn<'_>) {
        self.credit_open_span(turn).await;
        self.scan(turn, Moment::Before { file: None }).await;
    }

    /// Scans after checks have run. If tools ran beside them, the changes may be those tools'.
    pub(super) async fn scan_after_checks(&self, turn: &ScanTurn<'_>) -> Scan {
        let Some(scan) = self.credit_open_span(turn).await else {
            return self.scan(turn, Moment::AfterChecks).await;
        };
        self.scan(turn, Moment::Before { file: None }).await;
        scan
    }

    async fn credit_open_span(&self, turn: &ScanTurn<'_>) -> Option<Scan> {
        if !self.state().spans.open {
            return None;
        }
        Some(self.credit(turn, |only| Moment::AfterTools { only }).await)
    }

    /// Scans, and counts the changes that the running calls can have made as the agent's.
    async fn credit(
        &self,
        turn: &ScanTurn<'_>,
        moment: impl FnOnce(Option<BTreeSet<PathBuf>>) -> Moment,
    ) -> Scan {
        let only = self.state().spans.only();
        // If this is dropped, the workspace may move on with nobody having seen the changes.
        let interrupted = std::mem::replace(&mut self.state().spans.scanning, true);
        let mut scan = self.scan(turn, moment(only.clone())).await;
        self.state().spans.scanning = false;
        if interrupted {
            scan.changed = Changed::Unknown;
        }
        let changed = match (only, &scan.changed) {
            (None, changed) => changed.clone(),
            (Some(files), Changed::Paths(paths)) => files.intersection(paths).collect(),
            (Some(files), Changed::Unknown) => Changed::Paths(files),
        };
        self.note_changes(changed);
        scan
    }

    /// The agent has changed these, so the gate is owed, unless all are excluded.
    pub(super) fn note_changes(&self, changed: Changed) {
        let changed = changed.without(&self.config().exclude);
        if !changed.is_empty() {
            self.state().repair.changed(self.host.now(), changed);
            self.set_standing(tools::NOT_YET.to_owned());
        }
    }

    pub(super) async fn scan(&self, _: &ScanTurn<'_>, moment: Moment) -> Scan {
        let background = {
            let background = &mut self.state().background;
            std::mem::replace(&mut background.ran_since_scan, background.running)
        };
        if background {
            self.workspace.expect_background_writes();
        }
        // What changes around a run of the gate is judged by that run, or makes it stale.
        let is_judged = matches!(moment, Moment::AfterChecks) || self.state().repair.is_verifying();
        let mut scan = self.workspace.scan(moment).await;
        if background && !is_judged {
            let memory = self.state().memory.clone();
            self.note_changes(
                scan.changed.paths().iter().filter(|it| !memory.products.contains(it)).collect(),
            );
        }
        if let Some(warning) = scan.warning.take() {
            self.warn_once(warning);
        }
        scan
    }
}
