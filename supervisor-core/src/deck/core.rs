//! What all parts of a deck share, and keeping one engine's panic from the others.

use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use futures_lite::{FutureExt, future};
use host_core::sync::{Shared, Tasks};
use host_core::{Host, Roles, Time, ToolSpec};
use sentinel_core::{Level, Session, Workspace};
use text_core::{Redacted, Redactor};
use watch_core::Outbox;

use super::state::State;
use crate::{
    Abilities, ChosenJudge, Engine, Harness, Kept, Message, Settings, Topic, Update, VariableError,
};

pub(super) struct Core {
    pub host: Host,
    pub harness: Arc<dyn Harness>,
    pub abilities: Abilities,
    pub settings: Settings,
    pub redactor: Redactor,
    pub roles: Roles,
    /// Those of the engines that were on at the start.
    pub tools: Vec<(Engine, ToolSpec)>,
    /// The agent's working folder, which may lie below the project's root.
    pub folder: PathBuf,
    pub judge: async_lock::OnceCell<Result<ChosenJudge, VariableError>>,
    pub outbox: Outbox,
    pub watches: watch_core::Session,
    pub monitors: monitor_core::Session,
    /// The session that scans the tree, and whom it serves: the sentinel, or else observe alone.
    pub files: Option<(Engine, Session<dyn Workspace>)>,
    /// The sentinel's settings or why there are none, if the host overrides the project's.
    pub checks: Option<Result<sentinel_core::Config, sentinel_core::ConfigError>>,
    /// Held while the user is asked whether checks may run.
    pub question: async_lock::Mutex<()>,
    /// What the host was last told to keep, and to say if this process dies: if it is restarted, and if not.
    pub published: Mutex<(Kept, [Option<Redacted>; 2])>,
    pub started: (Time, SystemTime),
    pub tasks: Tasks,
    pub state: Shared<State>,
}

impl Core {
    /// The calendar time, but without its jumps, which would hold up a wake-up.
    pub fn now(&self) -> SystemTime {
        self.started.1 + self.host.now().since(self.started.0)
    }

    pub fn clean(&self, text: impl ToString) -> Redacted {
        self.redactor.clean(&text.to_string())
    }

    pub fn message(&self, text: impl ToString, topic: Topic) -> Message {
        Message { text: self.clean(text), topic, at: self.host.clock().wall() }
    }

    pub fn notify(&self, level: Level, text: impl ToString) {
        self.harness.update(Update::Notice(level, self.clean(text).into()));
    }

    pub fn trace(&self, event: observe_core::Event) {
        self.attempt(Engine::Observe, || {
            let mut state = self.state.lock();
            match &mut state.trace {
                Some(trace) => trace.record(self.host.clock().wall(), event),
                None => {
                    drop(state);
                    self.harness.update(Update::Traced(event));
                }
            }
        });
    }

    /// The user's command `name` as they would type it, if the host has commands.
    pub fn command_named(&self, name: &str) -> Option<String> {
        self.abilities.command_prefix.as_ref().map(|prefix| format!("{prefix}{name}"))
    }

    pub fn is_on(&self, engine: Engine) -> bool {
        !self.state.lock().off.contains_key(&engine)
    }

    pub fn why_off(&self, engine: Engine) -> String {
        let state = self.state.lock().off.get(&engine).cloned();
        format!("Deckwatch's {engine} is {}", state.unwrap_or_default())
    }

    /// Does `work` if `engine` is on. A panic turns the engine off.
    pub fn attempt<T>(&self, engine: Engine, work: impl FnOnce() -> T) -> Option<T> {
        let result =
            self.is_on(engine).then(|| std::panic::catch_unwind(AssertUnwindSafe(work)))?;
        result.map_err(|_| self.fail(engine)).ok()
    }

    /// The same for a future, which is dropped as soon as the engine is off.
    pub async fn guard<T>(&self, engine: Engine, work: impl Future<Output = T>) -> Option<T> {
        let turned_off = async {
            self.state.when(|state| state.off.contains_key(&engine)).await;
            None
        };
        let work = async {
            AssertUnwindSafe(work).catch_unwind().await.map_err(|_| self.fail(engine)).ok()
        };
        future::or(turned_off, work).await
    }

    /// Runs `work` beside everything else, until the deck is closed or `engine` is off.
    pub fn spawn(
        self: &Arc<Self>,
        engine: Engine,
        work: impl Future<Output = ()> + Send + 'static,
    ) {
        let core = self.clone();
        self.tasks.add(async move {
            core.guard(engine, future::or(core.state.when(|state| state.is_closed), work)).await;
        });
    }

    pub fn fail(&self, engine: Engine) {
        let state = "off after an internal error, until Deckwatch starts again";
        if self.state.update(|it| it.off.insert(engine, state.into())).is_some() {
            return;
        }
        self.harness.update(Update::Failed(engine));
        self.harness.update(Update::Status(engine, Some(format!("{engine}: failed"))));
        self.notify(Level::Error, self.why_off(engine));
        self.lose_waits(|lost| lost == engine);
    }
}
