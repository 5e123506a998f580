//! All the watches and background processes of one agent session.

mod log;
mod state;
mod tasks;
mod transcript;
mod types;

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use host_core::sync::{Shared, Tasks};
use text_core::clip_start;

use state::{State, Tap};
pub use types::{Adopted, Launch, Logs, ProcessId, ProcessInfo, Target, WatchId, WatchInfo};

use crate::watch::with_secrets;
use crate::{Config, Error, Exit, Host, Outbox, Pattern, Redactor, Source, Spec, Stream, Time};

const MAX_LOG_CHARS: usize = 20_000;
const MAX_OPEN_WORD_LETTERS: usize = 7;

/// An agent's background processes and watches. Outcomes go to its [`Outbox`]. Clones share it.
///
/// ```
/// use watch_core::host_core::sim::{Script, Sim};
/// use watch_core::serde_json::json;
/// use watch_core::{Config, Outbox, Session, tools};
///
/// let sim = Sim::new();
/// sim.on("npm test", Script::new().stdout("12 passed\n").exit(0));
/// let (host, outbox) = (sim.host(), Outbox::new());
/// let (session, driver) = Session::new(&host, &outbox, Config::default());
///
/// let agent = async {
///     let watch = json!({"goal": "tests pass", "success": {"exitCode": {"eq": 0}}, "timeoutMs": 60000});
///     tools::call(&session, "process_start", &json!({"cmd": "npm test", "watch": watch})).await.unwrap();
///     outbox.due(&host).await;
///     assert!(outbox.take().unwrap().text().contains("12 passed"));
///     session.shutdown().await;
/// };
/// sim.block_on(futures_lite::future::zip(driver, agent));
/// ```
#[derive(Clone)]
pub struct Session(Arc<Inner>);

struct Inner {
    host: Host,
    outbox: Outbox,
    config: Config,
    tasks: Tasks,
    state: Shared<State>,
}

impl Session {
    /// A session, and the future that does its work. Spawn that or poll it beside your own: it ends
    /// after [`shutdown`](Self::shutdown), and dropping it ends every process and poll.
    pub fn new(
        host: &Host,
        outbox: &Outbox,
        config: Config,
    ) -> (Self, impl Future<Output = ()> + Send + use<>) {
        let (tasks, driver) = Tasks::new();
        let (host, outbox, state) = (host.clone(), outbox.clone(), Shared::default());
        let session = Self(Arc::new(Inner { host, outbox, config, tasks, state }));
        let owner = Driving(Arc::downgrade(&session.0));
        (session, async move {
            let _owner = owner;
            driver.await;
        })
    }

    /// Starts a background process, and its watch if it has one.
    pub async fn start(&self, launch: Launch) -> Result<(ProcessInfo, Option<WatchInfo>), Error> {
        let Launch { command, instead, name, watch } = launch;
        if let Some(spec) = &watch {
            spec.check(&Source::Process, &self.0.config)?;
        }
        self.check_room(&self.0.state.lock(), true, watch.is_some())?;
        let mut started = crate::unbuffered(instead.unwrap_or_else(|| command.clone()));
        self.locate(&mut started);
        let adopted = Adopted::new(command.to_string(), self.0.host.spawn(&started).await?);
        self.0.state.update(|state| {
            self.check_room(state, true, watch.is_some())?;
            let process = self.add_process(state, adopted, name.as_deref(), command);
            let watch =
                watch.map(|spec| self.add_watch(state, spec, Target::Process(process.id), None));
            Ok((process, watch.transpose()?))
        })
    }

    /// Takes over a running process, or gives it back if there is no room.
    pub fn adopt(&self, adopted: Adopted) -> Result<ProcessInfo, Adopted> {
        let command = crate::Command::shell(&adopted.command);
        self.0.state.update(|state| match self.check_room(state, true, false) {
            Ok(()) => Ok(self.add_process(state, adopted, None, command)),
            Err(_) => Err(adopted),
        })
    }

    /// The running processes and the last 20 that ended, oldest first.
    pub fn processes(&self) -> Vec<ProcessInfo> {
        self.0.state.lock().processes.values().map(|process| process.info.clone()).collect()
    }

    /// The last `tail` lines, or all, of those that match `grep`. Redaction comes first, so that a
    /// search cannot probe for a secret.
    pub fn logs(
        &self,
        id: ProcessId,
        tail: Option<usize>,
        grep: Option<&Pattern>,
    ) -> Result<Logs, Error> {
        let (transcript, process) = {
            let mut state = self.0.state.lock();
            let process = state.process(id)?;
            let mut transcript = process.transcript.clone();
            process
                .streams
                .unfinished()
                .for_each(|(stream, line)| transcript.push(stream, &without_open_word(&line)));
            (transcript, process.info.clone())
        };
        let lines = transcript.lines();
        let wanted = lines
            .text()
            .split_terminator('\n')
            .rev()
            .filter(|line| grep.is_none_or(|grep| grep.is_match(line)));
        // No more lines than characters can be shown, and one more makes the cut visible.
        let mut wanted: Vec<_> =
            wanted.take(tail.unwrap_or(usize::MAX).min(MAX_LOG_CHARS + 2)).collect();
        wanted.reverse();
        Ok(Logs {
            text: clip_start(&wanted.join("\n"), MAX_LOG_CHARS).into_owned(),
            total_lines: lines.dropped_lines + lines.iter().count() as u64,
            dropped_bytes: lines.dropped_bytes,
            process,
        })
    }

    /// Stops a process and all that it started, and resolves when it has ended. Of one that has
    /// exited, it stops what that left running.
    pub async fn kill(&self, id: ProcessId) -> Result<Exit, Error> {
        self.0.state.update(|state| {
            let had_leftovers = state.end_leftovers(id);
            let process = state.process(id)?;
            if process.info.ended.is_some() && !had_leftovers {
                return Err(Error::NotRunning(id));
            }
            process.stopping = true;
            Ok(())
        })?;
        let exit = |state: &mut State| match state.process(id) {
            Ok(process) => process.info.ended.map(|(exit, _)| exit),
            Err(_) => Some(Exit::Unknown),
        };
        Ok(self.0.state.until(exit).await)
    }

    /// Begins a watch. Its ending does not stop its process.
    pub fn watch(&self, spec: Spec, target: Target) -> Result<WatchInfo, Error> {
        self.0.state.update(|state| {
            self.check_room(state, false, true)?;
            self.add_watch(state, spec, target, None)
        })
    }

    /// Goes on with the watch `id` of an earlier session, which was created at `created_at`. It keeps
    /// its deadline, and its id unless that is taken. If the deadline has passed, it gets one last look.
    pub fn resume(
        &self,
        id: WatchId,
        created_at: SystemTime,
        spec: Spec,
        target: Target,
    ) -> Result<WatchInfo, Error> {
        self.0.state.update(|state| {
            self.check_room(state, false, true)?;
            self.add_watch(state, spec, target, Some((id, created_at)))
        })
    }

    /// Gives `id` and those before it to no new watch or process, since the agent knows them from an
    /// earlier session.
    pub fn reserve(&self, id: WatchId) {
        self.0.state.lock().reserve(id);
    }

    /// Resolves when each resumed watch has had its first look.
    pub async fn caught_up(&self) {
        self.0.state.when(|state| !state.watches.iter().any(|it| it.watch.is_catching_up())).await;
    }

    /// The active watches, oldest first.
    pub fn watches(&self) -> Vec<WatchInfo> {
        self.0.state.lock().watches.iter().map(|active| active.info.clone()).collect()
    }

    /// Ends a watch without a wake-up.
    pub fn cancel(&self, id: WatchId) -> Result<(), Error> {
        let now = self.0.host.now();
        self.0.state.update(|state| {
            let watch = state.watch(id).ok_or(Error::NotActive(id))?;
            let in_time = watch.outcome().is_none() && now < watch.deadline();
            watch.cancel(now);
            state.settle(now, &self.0.outbox);
            in_time.then_some(()).ok_or(Error::NotActive(id))
        })
    }

    /// Whether a watch that began at `since` or later is active.
    pub fn is_waiting(&self, since: Time) -> bool {
        is_waiting(&self.0.state.lock(), since)
    }

    /// Resolves when none is. Their outcomes are then in the outbox.
    pub async fn idle(&self, since: Time) {
        self.0.state.when(|state| !is_waiting(state, since)).await;
    }

    /// Resolves when a process or a watch has started or ended since this call.
    pub fn changed(&self) -> impl Future<Output = ()> + Send + '_ {
        let seen = self.0.state.lock().revision;
        self.0.state.when(move |state| state.revision != seen)
    }

    /// Gives `listener` a process's raw output, starting with its log, until the process has no
    /// active watch. The listener must be quick, and must not call the session.
    pub async fn tap(&self, id: ProcessId, listener: impl FnMut(Stream, &[u8]) + Send + 'static) {
        let tap: Arc<Tap> = Arc::new(Mutex::new(listener));
        if let Ok(process) = self.0.state.lock().process(id) {
            process.add_tap(&tap);
        }
        self.0.state.when(|state| !state.watches.iter().any(|active| active.follows(id))).await;
    }

    /// `base`, also removing the secrets among a process's own variables and arguments: for what a tap passes on.
    pub fn redactor_for(&self, id: ProcessId, base: Redactor) -> Redactor {
        match self.0.state.lock().process(id) {
            Ok(process) => with_secrets(base, &process.command),
            Err(_) => base,
        }
    }

    /// Drops the watches without a wake-up, stops the processes, and resolves when they have ended.
    pub async fn shutdown(&self) {
        self.0.tasks.close();
        self.0.state.update(|state| {
            state.abandon();
            state.processes.values_mut().for_each(|process| process.stopping = true);
        });
        self.0.state.when(|state| state.running() == 0).await;
    }

    pub(crate) fn now(&self) -> Time {
        self.0.host.now()
    }
}

/// Buffered output stops anywhere, and half a secret is not recognised as one.
fn without_open_word(unfinished: &str) -> String {
    let closed = unfinished.trim_end_matches(|character: char| character.is_ascii_graphic());
    let letters = unfinished[closed.len()..].bytes().filter(u8::is_ascii_alphabetic).count();
    if letters > MAX_OPEN_WORD_LETTERS { format!("{closed}…") } else { unfinished.to_owned() }
}

fn is_waiting(state: &State, since: Time) -> bool {
    state.watches.iter().any(|active| active.info.started >= since)
}

/// Lives as long as the driver, so that nobody waits for work that was dropped.
struct Driving(std::sync::Weak<Inner>);

impl Drop for Driving {
    fn drop(&mut self) {
        let Some(inner) = self.0.upgrade() else { return };
        inner.state.update(|state| {
            state.abandon();
            for process in state.processes.values_mut() {
                process.info.ended.get_or_insert((Exit::Unknown, inner.host.clock().wall()));
            }
        });
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session").field("watches", &self.watches()).finish_non_exhaustive()
    }
}
