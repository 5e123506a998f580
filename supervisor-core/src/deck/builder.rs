//! Putting a deck together.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};

use futures_lite::future::{self, Boxed};
use host_core::sync::{Shared, Tasks};
use host_core::{Host, Roles, epoch_millis};
use lookout_core::Judge;
use observe_core::Correlator;
use sentinel_core::{Level, Session, Workspace};
use serde_json::Value;
use watch_core::Outbox;

use super::core::Core;
use super::hooks::SAVED_VERSION;
use super::permission::WhileAllowed;
use super::saving::ReleaseOnDrop;
use super::state::State;
use super::{Deck, Hooks};
use crate::settings::DISABLE;
use crate::store::Store;
use crate::{
    Abilities, ChosenJudge, Config, Engine, Event, Harness, Kept, Settings, Supervisor,
    VariableError,
};

/// Sets up a [`Deck`] or [`Hooks`]. It cannot fail: an engine that cannot start is off, and the
/// [`Harness`] is told why.
#[must_use]
pub struct Builder {
    host: Host,
    folder: PathBuf,
    settings: Settings,
    harness: Arc<dyn Harness>,
    abilities: Abilities,
    roles: Roles,
    session: Option<String>,
    transcript: Option<PathBuf>,
    state_home: Option<PathBuf>,
    host_files: Vec<PathBuf>,
    workspace: Option<Arc<dyn Workspace>>,
    judge: Option<Box<dyn Judge>>,
    pub(super) checks: Option<Result<sentinel_core::Config, sentinel_core::ConfigError>>,
    off: BTreeMap<Engine, String>,
    kept: Kept,
    saved: Value,
}

impl Builder {
    pub(super) fn new(host: Host, folder: PathBuf, settings: Settings) -> Self {
        Self {
            host,
            folder,
            settings,
            harness: Arc::new(|_| {}),
            abilities: Abilities::default(),
            roles: Roles::default(),
            session: None,
            transcript: None,
            state_home: None,
            host_files: Vec::new(),
            workspace: None,
            judge: None,
            checks: None,
            off: BTreeMap::new(),
            kept: Kept::default(),
            saved: Value::Null,
        }
    }

    /// What your tools do; by default, [`Roles::default`].
    pub fn roles(self, roles: Roles) -> Self {
        Self { roles, ..self }
    }

    /// Who is told of updates, and asked for permission.
    pub fn harness(self, harness: impl Harness + 'static) -> Self {
        Self { harness: Arc::new(harness), ..self }
    }

    /// What the host can do; by default, none of it.
    pub fn abilities(self, abilities: Abilities) -> Self {
        Self { abilities, ..self }
    }

    /// Names the conversation, so that its agent sees only its own checkpoints, and its waits go on
    /// in the next deck with this name and folder. Give a fork a new name.
    pub fn session(self, id: impl Into<String>) -> Self {
        Self { session: Some(id.into()), ..self }
    }

    /// The file that holds the conversation. A copy of it has the same name, but not its waits.
    pub fn transcript(self, file: Option<PathBuf>) -> Self {
        Self { transcript: file, ..self }
    }

    /// The private folder for checkpoints, waits and logs, in place of [`Settings::state_home`].
    pub fn state(self, folder: impl Into<PathBuf>) -> Self {
        Self { state_home: Some(folder.into()), ..self }
    }

    /// What the host keeps for itself, such as its transcript. It is never the project's content.
    pub fn host_files(self, paths: impl IntoIterator<Item = PathBuf>) -> Self {
        Self { host_files: Vec::from_iter(paths), ..self }
    }

    /// The project's files, if they are not on this machine's disk.
    pub fn workspace(self, workspace: Arc<dyn Workspace>) -> Self {
        Self { workspace: Some(workspace), ..self }
    }

    /// The lookout's judge, in place of [`Settings::judge`].
    pub fn judge(self, judge: impl Judge + 'static) -> Self {
        Self { judge: Some(Box::new(judge)), ..self }
    }

    /// The sentinel's settings, in place of the project's configuration file.
    pub fn checks(self, config: sentinel_core::Config) -> Self {
        Self { checks: Some(Ok(config)), ..self }
    }

    /// Leaves `engine` out. Its state reads "off, since" and then `reason`.
    pub fn without(mut self, engine: Engine, reason: &str) -> Self {
        self.off.insert(engine, format!("off, since {reason}"));
        self
    }

    /// The last [`Update::Kept`](crate::Update::Kept) of this conversation.
    pub fn kept(self, kept: Kept) -> Self {
        Self { kept, ..self }
    }

    /// Goes on where a deck was [saved](Hooks::save). The agent is told of the waits that ended with it.
    pub fn resume(self, saved: Value) -> Self {
        Self { saved, ..self }
    }

    /// The deck, and the future that does its background work. Spawn that, or poll it beside your
    /// own: it ends after [`Deck::shutdown`], and dropping it ends every process.
    pub fn build(self) -> (Deck, Boxed<()>) {
        let mut config = self.settings.observe();
        config.roles = self.roles.clone();
        let trace = Correlator::new(self.session_id(), self.folder.to_string_lossy(), config);
        let (hooks, driver) = self.hooks();
        hooks.0.state.lock().trace = Some(trace);
        (Deck(hooks), driver)
    }

    /// The same for a host that calls hooks, and records runs itself.
    pub fn hooks(mut self) -> (Hooks, Boxed<()>) {
        for disabled in self.settings.disabled().collect::<Vec<_>>() {
            match disabled {
                Ok(engine) => drop(self.off.insert(engine, format!("off ({DISABLE})"))),
                Err(error) => self.warn(format!("{error}.")),
            }
        }
        let workspace = self.open_workspace();
        let (core, drivers) = self.assemble(workspace);
        let driver = start(&core, drivers);
        (Hooks(core), driver)
    }

    fn warn(&self, text: String) {
        self.harness.update(crate::Update::Notice(Level::Warning, text));
    }

    fn session_id(&self) -> String {
        self.session.clone().unwrap_or_else(|| epoch_millis(self.host.clock().wall()).to_string())
    }

    fn state_home(&self) -> Result<PathBuf, VariableError> {
        self.state_home.clone().map_or_else(|| self.settings.state_home(), Ok)
    }

    /// With the engine that it serves.
    fn open_workspace(&mut self) -> Option<(Engine, Arc<dyn Workspace>)> {
        let user = [Engine::Sentinel, Engine::Observe]
            .into_iter()
            .find(|it| !self.off.contains_key(it))?;
        match self.workspace.clone().map_or_else(|| self.open_disk(), Ok) {
            Ok(workspace) => return Some((user, workspace)),
            Err(problem) if user == Engine::Sentinel => {
                self.warn(format!("Deckwatch's sentinel is off: {problem}"));
                self.off.insert(user, format!("off: {problem}"));
            }
            Err(_) => {}
        }
        None
    }

    #[cfg(all(feature = "disk", unix))]
    fn open_disk(&self) -> Result<Arc<dyn Workspace>, Box<dyn std::error::Error>> {
        let mut store = sentinel_core::checkpoint::Config::default();
        (store.home, store.host_files) = (self.settings.home(), self.host_files.clone());
        let project =
            sentinel_core::Project::find(&self.folder, self.state_home()?, store.home.as_deref())?;
        Ok(Arc::new(sentinel_core::Disk::new(project, self.session_id(), store)))
    }

    #[cfg(not(all(feature = "disk", unix)))]
    fn open_disk(&self) -> Result<Arc<dyn Workspace>, Box<dyn std::error::Error>> {
        let _ = &self.host_files;
        Err("it needs a workspace, or the feature `disk`".into())
    }

    fn assemble(self, workspace: Option<(Engine, Arc<dyn Workspace>)>) -> (Arc<Core>, Drivers) {
        let redactor = self.settings.redactor();
        let warn = |error: &VariableError| self.warn(format!("{error}; the watch defaults apply."));
        let mut guard = self.settings.guard().inspect_err(warn).unwrap_or_default();
        guard.waiting = self.abilities.waiting.clone();
        let mut watch = self.settings.watch().inspect_err(warn).unwrap_or_default();
        (watch.cwd, watch.redactor) = (Some(self.folder.clone()), redactor.clone());
        watch.log_root = self.state_home().ok().map(|home| home.join("logs"));
        let mut monitor = monitor_core::Config::default();
        (monitor.session_id, monitor.redactor) = (self.session_id(), redactor.clone());

        let config = Config { guard, redactor: redactor.clone(), wakes: self.abilities.wakes };
        let saved = Some(&self.saved).filter(|saved| saved["version"] == SAVED_VERSION);
        let restored =
            saved.and_then(|saved| Supervisor::load(&saved["supervisor"], config.clone()));
        if restored.is_none() && !self.saved.is_null() {
            self.warn("Deckwatch cannot read its saved state, and starts afresh.".into());
        }
        let mut state = State::new(restored.unwrap_or_else(|| Supervisor::new(config)));
        (state.gate.is_restored, state.lookout.is_switched_off) =
            (saved.is_some(), self.kept.is_lookout_off);
        state.gate.is_switched_off = self.kept.is_gate_off;
        let saved_gate = saved.map(|saved| saved["sentinel"].clone());

        // Only this machine's disk has them.
        let has_checkpoints = self.workspace.is_none();
        let engines = Engine::ALL.into_iter().filter(|engine| !self.off.contains_key(engine));
        let tools =
            engines.flat_map(|engine| engine.tools().into_iter().map(move |spec| (engine, spec)));
        let tools = tools
            .filter(|(_, spec)| has_checkpoints || spec.name != sentinel_core::tools::REWIND)
            .collect();
        let home = self.state_home().ok();
        state.saved.store =
            self.session.as_ref().zip(home).map(|(id, home)| Store::new(&home, id, &self.folder));
        state.saved.transcript = self.transcript.as_ref().map(|it| it.to_string_lossy().into());
        state.off = self.off;

        let ((tasks, all), outbox, host) = (Tasks::new(), Outbox::new(), self.host);
        let mut engines: Vec<(Engine, Boxed<()>)> = Vec::new();
        let core = Arc::new_cyclic(|core: &Weak<Core>| {
            let (watches, driver) =
                watch_core::Session::new(&WhileAllowed::host(&host, core), &outbox, watch);
            engines.push((Engine::Watch, Box::pin(driver)));
            let (monitors, driver) = monitor_core::Session::new(&host, &outbox, monitor);
            engines.push((Engine::Monitor, Box::pin(driver)));
            let files = workspace.map(|(engine, workspace)| {
                let listener = core.clone();
                let hear = move |event| {
                    if let Some(core) = listener.upgrade() {
                        core.hear(event);
                    }
                };
                let (session, driver) = Session::shared(&host, workspace, hear);
                session.require(WhileAllowed(core.clone()));
                saved_gate.inspect(|saved| session.restore(saved));
                engines.push((engine, Box::pin(driver)));
                (engine, session)
            });
            Core {
                judge: self
                    .judge
                    .map(|judge| Ok(ChosenJudge::new(judge, redactor.clone())).into())
                    .unwrap_or_default(),
                published: Mutex::new((self.kept, [None, None])),
                started: (host.now(), host.clock().wall()),
                question: async_lock::Mutex::new(()),
                state: Shared::new(state),
                harness: self.harness,
                abilities: self.abilities,
                settings: self.settings,
                roles: self.roles,
                folder: self.folder,
                checks: self.checks,
                host,
                redactor,
                tools,
                outbox,
                watches,
                monitors,
                files,
                tasks,
            }
        });
        (core, Drivers { engines, all: Box::pin(all) })
    }
}

struct Drivers {
    engines: Vec<(Engine, Boxed<()>)>,
    /// Polls the deck's tasks.
    all: Boxed<()>,
}

/// Takes up what an earlier deck has left, and gives the driver.
fn start(core: &Arc<Core>, drivers: Drivers) -> Boxed<()> {
    let kept = host_core::sync::lock(&core.published).0.clone();
    if let Some(note) = kept.note {
        core.state.lock().supervisor.handle(core.now(), Event::Noted(note));
    }
    if kept.is_gate_owed {
        core.with_sentinel(|session| session.owe());
    }
    if kept.is_gate_off {
        core.with_sentinel(|session| session.switch(false));
    }
    core.find_saved();
    core.lose_waits(|_| true);

    drivers.engines.into_iter().for_each(|(engine, driver)| core.spawn(engine, driver));
    let (lookout, core) = (core.clone(), core.clone());
    core.spawn(Engine::Lookout, async move {
        lookout.chosen_judge().await;
        lookout.show_lookout();
    });
    let driven = ReleaseOnDrop(core);
    Box::pin(future::or(drivers.all, async move {
        let ReleaseOnDrop(core) = &driven;
        let saving = future::zip(core.keep_resuming(), core.keep_forgetting());
        future::zip(saving, future::zip(core.follow_waits(), core.keep_time())).await;
    }))
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("folder", &self.folder)
            .field("off", &self.off)
            .finish_non_exhaustive()
    }
}
