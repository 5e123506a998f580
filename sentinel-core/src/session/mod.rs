//! The whole engine behind the few calls that a harness can make.

mod hints;
mod permission;
#[cfg(all(feature = "disk", unix))]
mod rewind;
mod spans;
mod stop;
mod verify;
mod writes;

use std::collections::HashSet;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_lite::future;
use host_core::Host;

pub use permission::Permission;
pub use stop::Stop;
pub use verify::VerifyError;
pub use writes::Writes;

use crate::memory::Memory;
use crate::{
    Changed, Check, CheckResult, Checks, Config, ConfigError, Moment, Repair, TreeId, Workspace,
};
use crate::{config, graph, tools};

/// How many warnings are remembered, so as to give each only once.
const MAX_TOLD: usize = 200;

/// Something for the harness to show or do.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// Tell the user.
    Notice(Level, String),
    /// A check of the gate is running. Repeated every second.
    #[non_exhaustive]
    Running {
        /// Its name.
        check: String,
        /// For how long.
        elapsed: Duration,
    },
    /// The gate is waiting for another one on the same project.
    Queued,
    /// The gate has ended or was cancelled, and this short text is its standing now.
    Standing(String),
    /// This check no longer fails. From now on, show the model [`tools::superseded`] in place of
    /// each earlier [`Message`] about it.
    Cleared(String),
}

/// How much a notice matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Level {
    /// All is well.
    Info,
    /// The work is not verified, or not fully protected.
    Warning,
    /// The checks fail.
    Error,
}

/// Text for the agent.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message {
    /// What the agent reads.
    pub text: String,
    /// The check whose failure it reports, if any; see [`Event::Cleared`].
    pub check: Option<String>,
}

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
pub struct Session<W> {
    host: Host,
    workspace: Arc<W>,
    listener: Arc<dyn Fn(Event) + Send + Sync>,
    state: Arc<Mutex<State>>,
    /// Signalled after each change to the state that someone may be waiting for.
    wake: Arc<event_listener::Event>,
    /// Held from a decision to scan until its result has been taken in.
    scanning: Arc<async_lock::Mutex<()>>,
    /// Held by the gate, whose checks must not run beside one another or beside a hint's.
    checking: Arc<async_lock::Mutex<()>>,
}

struct State {
    config: Arc<Config>,
    /// As they were at the prompt, so that the run cannot weaken them.
    checks: Result<Checks, ConfigError>,
    /// Whether the checks are missing because of the configuration, and not of a manifest.
    refused: bool,
    configured: bool,
    permission: Option<Arc<dyn Permission>>,
    /// The gate's checks and the configuration files before the changes that are still unverified.
    before_changes: (Vec<Check>, [Option<String>; config::FILES.len()]),
    /// The scan that begins the run, until it is made.
    beginning: Option<Moment>,
    spans: spans::Spans,
    background: spans::Background,
    hints: hints::Hints,
    repair: Repair,
    memory: Memory,
    /// The results that hold for one state of the tree.
    reusable: Option<(TreeId, Vec<CheckResult>)>,
    standing: String,
    /// The tree that the standing vouches for, if it is a green one.
    vouched: Option<TreeId>,
    told: HashSet<String>,
    closed: bool,
}

impl<W: Workspace> Session<W> {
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
        let config = Arc::new(Config::default());
        let state = State {
            repair: Repair::new(host.now(), &config),
            config,
            checks: Ok(Checks::default()),
            refused: false,
            configured: false,
            permission: None,
            before_changes: Default::default(),
            beginning: None,
            spans: spans::Spans::default(),
            background: spans::Background::default(),
            hints: hints::Hints::default(),
            memory: Memory::default(),
            reusable: None,
            standing: tools::NOT_RUN.to_owned(),
            vouched: None,
            told: HashSet::new(),
            closed: false,
        };
        let session = Self {
            host: host.clone(),
            workspace: Arc::new(workspace),
            listener: Arc::new(listener),
            state: Arc::new(Mutex::new(state)),
            wake: Arc::default(),
            scanning: Arc::default(),
            checking: Arc::default(),
        };
        (session.clone(), session.drive())
    }

    /// The project.
    pub fn workspace(&self) -> &W {
        &self.workspace
    }

    /// Sets the configuration and finds the checks.
    pub fn configure(&self, config: Config) {
        self.apply(config, None);
    }

    /// In place of [`configure`](Self::configure), when the project's own configuration cannot be
    /// used: no check runs and the user is told `why`, while checkpoints go on under `config`.
    pub fn refuse(&self, config: Config, why: ConfigError) {
        self.apply(config, Some(why));
    }

    fn apply(&self, config: Config, refusal: Option<ConfigError>) {
        let refused = refusal.is_some();
        let checks = refusal.map_or_else(|| config.checks(self.workspace()), Err);
        let config_texts = config::FILES.map(|file| self.workspace.read(file));
        let mut state = self.state();
        // An abort must not let a weakened check slip in unremarked with the next prompt.
        if !std::mem::replace(&mut state.configured, true) || !state.repair.is_owed() {
            let gate = checks.iter().flat_map(|checks| checks.before_done.clone());
            state.before_changes = (gate.collect(), config_texts);
        }
        (state.config, state.checks, state.refused) = (Arc::new(config), checks, refused);
    }

    /// Begins a run under the present configuration. Its snapshot is taken in the background.
    /// Do not call this for a wake-up, which belongs to the run before it.
    pub fn prompt(&self, text: &str) {
        let mut state = self.state();
        let (config, at) = (state.config.clone(), self.host.clock().wall());
        let label = config.redactor.redact(text).into_owned();
        state.beginning =
            config.enabled.then(|| Moment::Prompt { label, at, config: config.clone() });
        state.hints.reset();
        state.reusable = None;
        let refusal = state.checks.as_ref().err().filter(|_| config.enabled).cloned();
        drop(state);
        self.wake.notify(usize::MAX);
        if let Some(refusal) = refusal {
            self.warn_once(tools::no_checks_because(&refusal, &config));
        }
    }

    /// The rules for the system prompt; `None` if they are turned off.
    pub fn guidance(&self) -> Option<String> {
        let state = self.state();
        let config = &state.config;
        let graph = config.mindplace && self.workspace.exists(graph::FILE);
        let checks = state.checks.as_ref().map_or(&[][..], |checks| &checks.before_done);
        (config.enabled && config.contract).then(|| tools::guidance(checks, graph))
    }

    /// The configuration, the checks and the last result, for the user; with `reasons`, also why
    /// each check is there.
    pub fn status(&self, reasons: bool) -> String {
        self.recall();
        let state = self.state();
        tools::status(&state.config, &state.checks, &state.memory.known, &state.standing, reasons)
    }

    /// Scans, so that [`status`](Self::status) shows no pass that later changes have outdated.
    pub async fn refresh(&self) {
        let turn = self.scan_turn().await;
        let worthwhile = {
            let state = self.state();
            state.vouched.is_some() && !state.spans.is_open()
        };
        // While checks run, the changes must be left for their own scan to find.
        if let Some(_idle) = self.checking.try_lock().filter(|_| worthwhile) {
            self.scan(&turn, Moment::Settled).await;
            self.check_standing();
        }
    }

    /// Whether the agent has made changes that the gate has yet to settle.
    pub fn is_owed(&self) -> bool {
        self.state().repair.is_owed()
    }

    /// Makes the gate owed, as it was when an earlier session of this conversation ended.
    pub fn owe(&self) {
        self.note_changes(Changed::Unknown);
    }

    /// Ends the driver, and any check that follows an edit. Await [`settled`](Self::settled) first.
    pub async fn shutdown(&self) {
        self.state().closed = true;
        self.wake.notify(usize::MAX);
    }

    async fn drive(self) {
        let snapshots = async {
            loop {
                self.wait_until(|state| state.beginning.is_some()).await;
                drop(self.scan_turn().await);
            }
        };
        let closed = self.wait_until(|state| state.closed);
        future::or(closed, future::or(snapshots, self.run_hints())).await;
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn config(&self) -> Arc<Config> {
        self.state().config.clone()
    }

    async fn wait_until(&self, ready: impl Fn(&State) -> bool) {
        loop {
            let woken = self.wake.listen();
            if ready(&self.state()) {
                return;
            }
            woken.await;
        }
    }

    fn tell(&self, level: Level, text: String) {
        (self.listener)(Event::Notice(level, text));
    }

    fn warn_once(&self, text: String) {
        let mut state = self.state();
        if state.told.len() >= MAX_TOLD {
            state.told.clear();
        }
        let is_news = state.told.insert(text.clone());
        drop(state);
        if is_news {
            self.tell(Level::Warning, text);
        }
    }

    fn set_standing(&self, standing: String) {
        let mut state = self.state();
        (state.standing, state.vouched) = (standing.clone(), None);
        drop(state);
        (self.listener)(Event::Standing(standing));
    }

    /// A pass holds only for the tree that it judged, whoever has changed that since.
    fn check_standing(&self) {
        let vouched = self.state().vouched;
        if vouched.is_some() && vouched != self.tree() {
            self.set_standing(tools::OUTDATED.to_owned());
        }
    }

    /// Catches up with what other sessions have accepted or learnt.
    fn recall(&self) {
        if let Some(text) = self.workspace.recall() {
            self.state().memory = Memory::decode(&text);
        }
    }

    /// Identifies the files that the gate cares about.
    fn tree(&self) -> Option<TreeId> {
        let config = self.config();
        self.workspace.tree(&|path| !config.exclude.matches(path))
    }
}

impl<W> Clone for Session<W> {
    fn clone(&self) -> Self {
        Self {
            host: self.host.clone(),
            workspace: self.workspace.clone(),
            listener: self.listener.clone(),
            state: self.state.clone(),
            wake: self.wake.clone(),
            scanning: self.scanning.clone(),
            checking: self.checking.clone(),
        }
    }
}

impl<W> fmt::Debug for Session<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session").finish_non_exhaustive()
    }
}
