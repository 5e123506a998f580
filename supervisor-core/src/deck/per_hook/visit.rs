//! One hook's time with the state: a deck is built from it, does its work, and is stored again.

use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use futures_lite::future;
use host_core::sync::lock;
use host_core::{Child, Command, Host, Process, SpawnError, async_trait};
use sentinel_core::{Config, Disk, Level, Project, checkpoint};
use serde_json::Value;
use text_core::Redacted;

use super::config::{self, ConfigFile};
use super::file::{FileError, Found, Locked, Stored};
use super::{Answer, Began, COMMAND_MARK, Conversation, Hook, texts};
use crate::deck::core::Core;
use crate::deck::state::HostTasks;
use crate::digest::digest;
use crate::message::paragraphs;
use crate::{Abilities, Deck, Engine, Hooks, Update};

pub(super) enum Visited {
    Answered(Answer),
    /// The gate has let another hook have the state, and is still owed.
    GaveWay,
}

pub(super) struct Visit<'a> {
    pub conversation: &'a Conversation,
    pub locked: &'a Locked<'a>,
    pub began: Began,
    pub hooks: Hooks,
    pub stored: Stored,
    pub answer: Answer,
    notices: Arc<Mutex<Vec<String>>>,
}

impl<'a> Visit<'a> {
    pub async fn make(
        conversation: &'a Conversation,
        host: &Host,
        locked: &'a Locked<'a>,
        began: Began,
        hook: &Hook,
    ) -> Result<Visited, FileError> {
        let found = locked.read()?;
        if is_needless(hook, &found, began.at..host.clock().wall()) {
            return Ok(Visited::Answered(Answer::default()));
        }
        let is_damaged = matches!(found, Found::Damaged);
        let (stored, project) = settle_in(conversation, hook, found)?;
        if command_in(hook) == Some("approve") {
            config::approve(&project)
                .map_err(|it| FileError::Disk(project.state_folder().into(), it))?;
        }
        let config = match hook {
            Hook::Prompt { .. } => ConfigFile::of(&project),
            _ => stored.config.clone(),
        };

        let notices = Arc::default();
        let (hooks, driver) = build(conversation, host, &stored, project, &config, &notices);
        let mut visit =
            Self { conversation, locked, began, hooks, stored, answer: Answer::default(), notices };
        let work = async {
            visit.take_up(hook);
            if is_damaged {
                visit.core().notify(Level::Warning, texts::DAMAGED);
                visit.core().with_sentinel(|session| session.owe());
            }
            let gave_way = !visit.handle(hook, config).await;
            visit.store(matches!(hook, Hook::End)).await?;
            Ok(if gave_way { Visited::GaveWay } else { Visited::Answered(visit.conclude()) })
        };
        future::or(work, async {
            driver.await;
            future::pending().await
        })
        .await
    }

    pub fn core(&self) -> &Core {
        &self.hooks.0
    }

    fn take_up(&mut self, hook: &Hook) {
        let (core, stored) = (&self.hooks.0, &mut self.stored);
        core.state.update(|state| {
            state.supervisor.restore(&stored.supervisor);
            state.host_tasks = stored.tasks;
            state.gate.has_begun = !stored.sentinel.is_null();
        });
        core.with_sentinel(|session| {
            if !stored.sentinel.is_null() {
                let (config, refusal) = match stored.config.load() {
                    Ok(config) => (config, None),
                    Err(why) => (Config::default(), Some(why)),
                };
                let goes_on = session.unpark(&stored.sentinel, core.complete(config), refusal);
                let is_turn_over = matches!(hook, Hook::Prompt { .. } | Hook::End);
                if !goes_on && (!is_turn_over || !stored.open.is_empty()) {
                    session.resume();
                }
            }
            if !matches!(hook, Hook::After { .. }) {
                session.put_off_hints();
            }
            if std::mem::take(&mut stored.is_judging) && session.is_owed() {
                session.interrupted();
                core.notify(Level::Warning, texts::CUT_SHORT);
            }
        });
    }

    /// False if it has given way to another hook.
    async fn handle(&mut self, hook: &Hook, config: ConfigFile) -> bool {
        match hook {
            Hook::Prompt { id, text } => {
                self.stored.prompt = prompt_digest(id, text);
                self.end_turn(true).await;
                match command_in(hook) {
                    Some(args) => self.command(args, config).await,
                    None => self.prompt(text, config).await,
                }
            }
            Hook::WakeUp { ended } => self.wake_up(ended.as_ref()),
            Hook::Before { call, replaces } => self.before(call, replaces.as_deref()).await,
            Hook::After { call, succeeded, ran } => {
                self.after(call, *succeeded, ran.as_ref()).await
            }
            Hook::Over(calls) => self.over(calls).await,
            Hook::Stop { tasks } => return self.stop(tasks).await,
            Hook::Interrupt => self.end_turn(false).await,
            Hook::End => self.end_turn(true).await,
            Hook::Start => {}
        }
        true
    }

    /// Completes a turn that no stop has ended. If that `is_long_ago`, the user may have written since.
    async fn end_turn(&mut self, is_long_ago: bool) {
        let core = self.core();
        if !core.state.lock().supervisor.is_idle() {
            core.with_sentinel(|session| is_long_ago.then(|| session.doubt_open_calls()));
            self.hooks.settled(true).await;
        }
        self.conversation.forget_loops();
        self.stored.open.clear();
        self.stored.turn_ended = Some(self.core().host.clock().wall());
    }

    async fn prompt(&mut self, text: &str, config: ConfigFile) {
        self.stored.config = config;
        self.stored.older_tasks = self.stored.last_tasks.clone();
        self.stored.prompted = Some(self.began.at);
        self.stored.times_sent_back = 0;
        self.stored.has_asked = false;
        self.core().state.lock().host_tasks = HostTasks::default();
        let notes = self.hooks.note_prompt();
        self.core().begin_run(Some(text)).await;
        self.answer.context.extend(notes.into_iter().map(|note| note.text));
    }

    async fn command(&mut self, args: &str, config: ConfigFile) {
        let core = &self.hooks.0;
        // Changes that are yet to be judged keep the checks that they began with.
        if args == "approve" || core.with_sentinel(|session| session.is_owed()) != Some(true) {
            self.stored.config = config;
            core.configure().await;
        }
        if args == "approve" && matches!(self.stored.config, ConfigFile::Approved { .. }) {
            core.notify(Level::Info, "Sentinel: approved, until the file is changed.");
        }
        let run = self.hooks.command("sentinel", if args == "approve" { "checks" } else { args });
        if core.host.until(self.began.deadline, run).await.is_none() {
            core.notify(Level::Warning, texts::out_of_time(self.conversation.time_limit));
        }
        core.state.lock().gate.has_begun = true;
        let reply = paragraphs(&self.take_notices());
        self.answer.refusal =
            Some(if reply.is_empty() { Redacted::literal("Done.") } else { reply });
    }

    async fn store(&mut self, is_over: bool) -> Result<(), FileError> {
        let core = &self.hooks.0;
        let has_begun = core.state.lock().gate.has_begun;
        self.stored.sentinel = match core.sentinel().filter(|_| has_begun) {
            Some(session) => core.guard(Engine::Sentinel, session.park(is_over)).await.into(),
            None => Value::Null,
        };
        let state = core.state.lock();
        self.stored.supervisor = state.supervisor.save();
        self.stored.tasks = state.host_tasks;
        self.locked.write(&self.stored)
    }

    fn take_notices(&self) -> Vec<Redacted> {
        lock(&self.notices).drain(..).map(|text| self.core().clean(text)).collect()
    }

    fn conclude(&mut self) -> Answer {
        self.answer.notices = self.take_notices();
        std::mem::take(&mut self.answer)
    }
}

/// Whether `hook` repeats an earlier one, or is about nothing that the state knows.
fn is_needless(hook: &Hook, found: &Found, waited: Range<SystemTime>) -> bool {
    let stored = match found {
        Found::Stored(stored) => stored,
        Found::Damaged => return false,
        Found::Nothing => {
            return !matches!(hook, Hook::Prompt { .. } | Hook::Before { .. } | Hook::After { .. });
        }
    };
    let is_open = |id: &String| stored.open.iter().any(|call| call.id == *id);
    match hook {
        Hook::Prompt { id, text } => !id.is_empty() && stored.prompt == prompt_digest(id, text),
        Hook::Before { call, .. } => is_open(&call.id),
        Hook::Over(calls) => !calls.iter().any(|call| is_open(&call.id)),
        Hook::Stop { .. } => stored.turn_ended.is_some_and(|at| waited.contains(&at)),
        _ => false,
    }
}

fn prompt_digest(id: &str, text: &str) -> String {
    digest(&format!("{id}\0{text}"))
}

/// The arguments of the user's command, if the prompt is one.
fn command_in(hook: &Hook) -> Option<&str> {
    let Hook::Prompt { text, .. } = hook else { return None };
    let rest = text.trim().strip_prefix(COMMAND_MARK)?.strip_prefix("sentinel")?;
    (rest.is_empty() || rest.starts_with(' ')).then(|| rest.trim())
}

/// The state to go on with, and its project.
fn settle_in(
    conversation: &Conversation,
    hook: &Hook,
    found: Found,
) -> Result<(Stored, Project), FileError> {
    let Conversation { settings, folder, .. } = conversation;
    let state_home = settings.state_home()?;
    let fault = |error: sentinel_core::DiskError| FileError::Disk(error.path, error.source);
    let is_inside = |root: &Path| folder.canonicalize().is_ok_and(|it| it.starts_with(root));
    if let Found::Stored(stored) = found
        && (!matches!(hook, Hook::Prompt { .. }) || is_inside(&stored.root))
    {
        let project = Project::open(&stored.root, state_home).map_err(fault)?;
        return Ok((*stored, project));
    }
    let project = Project::find(folder, state_home, settings.home().as_deref()).map_err(fault)?;
    let stored = Stored {
        folder: folder.clone(),
        root: project.root().to_owned(),
        config: ConfigFile::of(&project),
        ..Stored::default()
    };
    Ok((stored, project))
}

fn build(
    conversation: &Conversation,
    host: &Host,
    stored: &Stored,
    project: Project,
    config: &ConfigFile,
    notices: &Arc<Mutex<Vec<String>>>,
) -> (Hooks, future::Boxed<()>) {
    let Conversation { agent, id, settings, .. } = conversation;
    let mut store = checkpoint::Config::default();
    store.home = settings.home();
    store.follows_events = false;
    store.host_files = conversation.host_files.iter().map(|it| stored.folder.join(it)).collect();
    let abilities = Abilities {
        command_prefix: Some(format!("the prompt {COMMAND_MARK}")),
        waiting: conversation.waiting.clone(),
        ..Abilities::default()
    };
    let notices = Arc::clone(notices);
    let listen = move |update| {
        if let Update::Notice(_, text) = update {
            lock(&notices).push(text);
        }
    };
    let host = if conversation.is_confined { host.with_process(NoCommands) } else { host.clone() };
    let mut builder = Deck::builder(host, &stored.folder, settings.clone())
        .workspace(Arc::new(Disk::new(project, format!("{agent}:{id}"), store)))
        .roles(conversation.roles.clone())
        .abilities(abilities)
        .harness(listen)
        // No hook sees a command while it runs, so no judge need be set up.
        .judge(lookout_core::BuiltIn)
        .without(Engine::Monitor, "the host has no tools of ours")
        .without(Engine::Observe, "the host records its runs itself");
    builder.checks = Some(config.load());
    builder.hooks()
}

struct NoCommands;

#[async_trait]
impl Process for NoCommands {
    async fn spawn(&self, _: &Command) -> Result<Box<dyn Child>, SpawnError> {
        Err(SpawnError::Refused(
            "it can only run in the agent's sandbox, and the agent has not run it".into(),
        ))
    }
}
