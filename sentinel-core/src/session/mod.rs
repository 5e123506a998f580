//! The whole engine behind the few calls that a harness can make.

#[cfg(all(feature = "disk", unix))]
mod earlier_tests;
mod inquiry;
#[cfg(all(feature = "disk", unix))]
mod parking;
#[cfg(all(feature = "disk", unix))]
mod past;
#[cfg(all(feature = "disk", unix))]
mod rewind;
mod types;
mod user;
mod worker;
mod writes;

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures_lite::future;
use host_core::sync::{Shared, lock};
use host_core::{Exit, Host};
use serde_json::Value;

pub use types::{Event, Level, Message, Permission, Stop, VerifyError};
pub use writes::Writes;

use crate::driver::Transcript;
use crate::ledger::{Ledger, Setup, Target, Ticket};
use crate::{Changed, Config, ConfigError, Decision, Outcome, Workspace, graph};
use worker::Worker;

/// How long a tool waits for the snapshot.
const SNAPSHOT_DEADLINE: Duration = Duration::from_secs(60);
/// How much longer it waits for an interrupted snapshot to save what it has.
const SNAPSHOT_GRACE: Duration = Duration::from_secs(15);
/// How long an edit's result waits for the fast checks.
const HINT_PATIENCE: Duration = Duration::from_secs(10);

/// Supervises one agent in one project. Clones share it.
///
/// | When | Call |
/// |---|---|
/// | the user sends a prompt | [`configure`](Self::configure), [`prompt`](Self::prompt), [`guidance`](Self::guidance) |
/// | a tool that may write is about to run | [`before_tool`](Self::before_tool) |
/// | any tool has ended | [`background`](Self::background), [`after_tool`](Self::after_tool) |
/// | the agent ends its turn | [`stopped`](Self::stopped) |
/// | it is not going on, or was aborted | [`settled`](Self::settled) |
/// | the conversation ends | [`shutdown`](Self::shutdown) |
///
/// Calls may overlap. Dropping a future stops its work, and a gate that was owed stays owed.
pub struct Session<W: ?Sized> {
    workspace: Arc<W>,
    worker: Arc<Worker>,
}

impl<W: Workspace + 'static> Session<W> {
    /// A session that gives its events to `listener`, which must not block, and the future that
    /// takes each run's first snapshot and runs the checks that follow edits. Spawn that or poll it
    /// beside your own: it ends after [`shutdown`](Self::shutdown).
    ///
    /// There are no checks until [`configure`](Self::configure) is called.
    pub fn new<L>(
        host: &Host,
        workspace: W,
        listener: L,
    ) -> (Self, impl Future<Output = ()> + Send + use<W, L>)
    where
        L: Fn(Event) + Send + Sync + 'static,
    {
        let workspace = Arc::new(workspace);
        let (Session { worker, .. }, driver) = Session::shared(host, workspace.clone(), listener);
        (Self { workspace, worker }, driver)
    }
}

impl Session<dyn Workspace> {
    /// Like [`new`](Session::new), for a workspace that others use too.
    pub fn shared<L>(
        host: &Host,
        workspace: Arc<dyn Workspace>,
        listener: L,
    ) -> (Self, impl Future<Output = ()> + Send + use<L>)
    where
        L: Fn(Event) + Send + Sync + 'static,
    {
        let worker = Arc::new(Worker {
            host: host.clone(),
            workspace: workspace.clone(),
            listener: Box::new(listener),
            permission: Default::default(),
            ledger: Shared::new(Ledger::new()),
        });
        (Self { workspace, worker: worker.clone() }, drive(worker))
    }
}

impl<W: ?Sized> Session<W> {
    /// The project.
    pub fn workspace(&self) -> &W {
        &self.workspace
    }

    /// Sets the configuration and finds the checks.
    pub fn configure(&self, config: Config) {
        self.set_up(config, None);
    }

    /// In place of [`configure`](Self::configure), when the project's own configuration cannot be
    /// used: no check runs and the user is told `why`, while checkpoints go on under `config`.
    pub fn refuse(&self, config: Config, why: ConfigError) {
        self.set_up(config, Some(why));
    }

    fn set_up(&self, config: Config, refusal: Option<ConfigError>) {
        let workspace = &self.worker.workspace;
        let mut survey = self.worker.survey(&config);
        let is_refused = refusal.is_some();
        survey.checks = refusal.map_or(survey.checks, Err);
        let has_graph = config.mindplace && workspace.exists(graph::FILE);
        let is_versioned = workspace.is_versioned();
        let setup = Setup { config: Arc::new(config), survey, is_refused, has_graph, is_versioned };
        self.worker.update(|ledger| ledger.configure(setup));
    }

    /// From now on, checks run only with `permission`. A refusal is never a pass.
    pub fn require(&self, permission: impl Permission + 'static) {
        *lock(&self.worker.permission) = Some(Arc::new(permission));
    }

    /// Begins a run under the present configuration. Its snapshot is taken in the background.
    /// Do not call this for a wake-up, which belongs to the run before it.
    pub fn prompt(&self, text: &str) {
        let now = self.worker.host.clock().wall();
        self.worker.update(|ledger| ledger.prompt(text, now));
    }

    /// The rules for the system prompt; `None` if they are turned off.
    pub fn guidance(&self) -> Option<String> {
        self.worker.ledger.lock().guidance()
    }

    /// Says, ahead of [`before_tool`](Self::before_tool), that the call `id` runs `script` in `folder`,
    /// and whether that may write. True if it is a check's command: then tell [`ran`](Self::ran) how it ends.
    pub fn announce(&self, id: &str, script: &str, folder: &Path, may_write: bool) -> bool {
        let workspace = &self.worker.workspace;
        let folder = workspace.locate(folder).unwrap_or_else(|| folder.to_owned());
        self.worker.update(|it| {
            it.announce(id, script, may_write, workspace.root(), &folder);
            it.is_own_run(id)
        })
    }

    /// Gives the true exit status and the whole output of the command of the call `id`. If nothing
    /// that may write follows, the gate takes them for its check's, and does not run that.
    pub fn ran(&self, id: &str, exit: Exit, output: Vec<u8>) {
        let transcript = Transcript {
            exit,
            output,
            elapsed: Duration::ZERO,
            reports: None,
            went_further: false,
        };
        self.worker.update(|ledger| ledger.own_run_ended(id, transcript));
    }

    /// Makes sure that the files are saved before the tool call `id` writes to them.
    pub async fn before_tool(&self, id: &str, writes: Writes) {
        let targets = self.targets(writes);
        if !self.in_time(|it| it.before_tool(id, &targets)).await {
            self.worker.update(|it| targets.iter().for_each(|target| it.enter(id, target)));
        }
        if self.worker.ledger.lock().is_own_run(id) {
            self.worker.workspace.before_checks().await;
        }
    }

    fn targets(&self, writes: Writes) -> Vec<Target> {
        let target = |named: Option<_>| Target {
            located: named.as_deref().and_then(|file| self.worker.workspace.locate(file)),
            named,
        };
        writes.files().into_iter().map(target).collect()
    }

    /// Makes a request that may have to wait for a snapshot. False if that would not end.
    async fn in_time(&self, request: impl FnOnce(&mut Ledger) -> Ticket) -> bool {
        let Worker { host, workspace, .. } = &*self.worker;
        let work = async {
            self.worker.ask(request).await;
            true
        };
        let give_up = async {
            host.clock().sleep_until(host.now() + SNAPSHOT_DEADLINE).await;
            workspace.hurry();
            self.worker.update(Ledger::snapshot_is_late);
            host.clock().sleep_until(host.now() + SNAPSHOT_GRACE).await;
            false
        };
        future::or(work, give_up).await
    }

    /// Records what the tool call `id` wrote, and gives any hint to append to its result. After an
    /// edit that succeeded, this waits up to ten seconds for the fast checks.
    ///
    /// Call it for tools that only read, too: a slow hint comes with a later result.
    pub async fn after_tool(&self, id: &str, succeeded: bool) -> Option<Message> {
        let Worker { host, ledger, .. } = &*self.worker;
        let is_edit = succeeded && ledger.lock().is_edit(id);
        self.worker.ask(|it| it.after_tool(id, succeeded)).await;
        if is_edit {
            host.until(host.now() + HINT_PATIENCE, ledger.when(|it| !it.is_hint_coming())).await;
        }
        self.worker.update(Ledger::take_hint)
    }

    /// Like [`after_tool`](Self::after_tool), for a call that has no result to append to, such as
    /// one that was blocked. It does nothing for a call that has already ended.
    pub async fn abandon_tool(&self, id: &str) {
        self.worker.ask(|it| it.after_tool(id, false)).await;
    }

    /// Says whether a background process of this run is running. Call it after each tool call and
    /// before [`stopped`](Self::stopped). What changes meanwhile calls for the gate, and a forced
    /// rewind takes it back.
    pub fn background(&self, running: bool) {
        self.worker.update(|ledger| ledger.background(running));
    }

    /// Runs the gate if it is owed, tells the user, and decides whether the agent goes on.
    ///
    /// `waiting` says that a watch or a monitor which the agent started since the prompt will wake
    /// it. The gate then waits: call this again when the last of them ends, however it ends.
    pub async fn stopped(&self, waiting: bool) -> Stop {
        let answer = self.worker.ask(|ledger| ledger.stop(waiting)).await;
        Stop {
            decision: answer.decision.unwrap_or(Decision::NotYet),
            outcome: answer.found.and_then(Result::ok),
            message: answer.message,
        }
    }

    /// Takes back a [`Decision::SendBack`] whose message never reached the agent, as when a wake-up
    /// or an abort came first.
    pub fn undelivered(&self) {
        self.worker.update(Ledger::undelivered);
    }

    /// Completes the run's checkpoint. A wake-up may still add to it.
    pub async fn settled(&self) {
        self.worker.ask(Ledger::settle).await;
    }

    /// Runs the gate's checks now, or the one called `name`, whichever files have changed.
    pub async fn verify(&self, name: Option<&str>) -> Result<Outcome, VerifyError> {
        self.on_request(name, false).await
    }

    /// Like [`verify`](Self::verify), and records the failures as known. Offer this to the user,
    /// never to the agent.
    pub async fn accept(&self, name: Option<&str>) -> Result<Outcome, VerifyError> {
        self.on_request(name, true).await
    }

    async fn on_request(&self, name: Option<&str>, accepts: bool) -> Result<Outcome, VerifyError> {
        let answer = self.worker.ask(|ledger| ledger.verify(name, accepts)).await;
        answer.found.unwrap_or_else(|| Ok(Outcome::new(Vec::new())))
    }

    /// The configuration, the checks and the last result, for the user; with `reasons`, also why
    /// each check is there.
    pub fn status(&self, reasons: bool) -> String {
        let stored = self.worker.workspace.recall();
        self.worker.update(|ledger| {
            ledger.recalled(stored, false);
            ledger.status(reasons)
        })
    }

    /// Scans, so that [`status`](Self::status) shows no pass that later changes have outdated.
    pub async fn refresh(&self) {
        self.worker.ask(Ledger::refresh).await;
    }

    /// Whether the agent has made changes that the gate has yet to settle.
    pub fn is_owed(&self) -> bool {
        self.worker.ledger.lock().is_owed()
    }

    /// Makes the gate owed, as it was when an earlier session of this conversation ended.
    pub fn owe(&self) {
        self.worker.update(|ledger| ledger.owe(Changed::Unknown));
    }

    /// All that another session needs to go on from here, for [`restore`](Self::restore). It holds the
    /// checks' commands and variables, so store it where only the user can read and write.
    pub async fn save(&self) -> Value {
        self.worker.ask(Ledger::catch_up).await;
        let tree = self.worker.tree();
        self.worker.ledger.lock().save(tree)
    }

    /// Goes on where a session was [saved](Self::save). Call [`configure`](Self::configure) next, then
    /// [`resume`](Self::resume) or [`prompt`](Self::prompt).
    pub fn restore(&self, saved: &Value) {
        self.worker.update(|ledger| ledger.restore(saved));
    }

    /// Takes up the run that was restored, with the repair rounds that it has left.
    pub fn resume(&self) {
        let now = self.worker.host.clock().wall();
        self.worker.update(|ledger| ledger.resume(now));
    }

    /// Ends the driver, and any check that follows an edit. Await [`settled`](Self::settled) first.
    pub async fn shutdown(&self) {
        self.worker.update(|ledger| ledger.is_closed = true);
    }
}

async fn drive(worker: Arc<Worker>) {
    let ledger = &worker.ledger;
    let snapshots = async { drop(worker.ask(|_| Ticket::UNCLAIMED).await) };
    let hints = async {
        loop {
            ledger.when(Ledger::is_hint_due).await;
            let run = async { drop(worker.ask(Ledger::run_hint).await) };
            future::or(run, ledger.when(|it| !it.is_hint_running())).await;
        }
    };
    future::or(ledger.when(|it| it.is_closed), future::or(snapshots, hints)).await;
}

impl<W: ?Sized> Clone for Session<W> {
    fn clone(&self) -> Self {
        Self { workspace: self.workspace.clone(), worker: self.worker.clone() }
    }
}

impl<W: ?Sized> fmt::Debug for Session<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session").finish_non_exhaustive()
    }
}
