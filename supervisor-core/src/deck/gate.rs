//! The sentinel's part in a run. Its scans serve the trace too.

use std::path::{Path, PathBuf};

use futures_lite::future;
use observe_core::EngineEvent;
use sentinel_core::{Changed, Decision, Session, Status, Workspace, Writes};

use super::core::Core;
use crate::{Engine, Event, Message, Topic, Update};

type Files = Session<dyn Workspace>;

pub(super) fn deed_of(status: Status, is_whole: bool) -> EngineEvent {
    match status {
        Status::Passed if is_whole => EngineEvent::GatePassed,
        Status::KnownFailures if is_whole => EngineEvent::GateKnown,
        Status::Failed => EngineEvent::GateFailed,
        _ => EngineEvent::GateUnclear,
    }
}

impl Core {
    pub fn sentinel(&self) -> Option<&Files> {
        let (engine, session) = self.files.as_ref()?;
        (*engine == Engine::Sentinel).then_some(session)
    }

    pub fn with_sentinel<T>(&self, work: impl FnOnce(&Files) -> T) -> Option<T> {
        let session = self.sentinel()?;
        self.attempt(Engine::Sentinel, || work(session))
    }

    /// The agent's folder relative to the project; empty unless it works in a subfolder.
    pub fn subfolder(&self) -> PathBuf {
        let files = self.files.as_ref();
        files.and_then(|(_, session)| session.workspace().locate(&self.folder)).unwrap_or_default()
    }

    pub fn gate_guidance(&self) -> Option<String> {
        let session = self.sentinel()?;
        let mut text = self.with_sentinel(Files::guidance)??;
        if self.subfolder().file_name().is_some() {
            let root = session.workspace().root().display();
            text += &format!("\nThe checks run in {root}, and their paths are relative to it.");
        }
        Some(text)
    }

    /// Begins a run for the user's `prompt`. Without one, takes up the run that was under way when
    /// this deck started, if it has not yet.
    pub async fn begin_run(&self, prompt: Option<&str>) -> Option<()> {
        let (engine, session) = self.files.as_ref()?;
        if prompt.is_none() && self.state.lock().gate.has_begun {
            return Some(());
        }
        let begin = async {
            self.configure().await;
            let is_restored = self.state.update(|state| {
                state.gate.has_begun = true;
                state.gate.permission.take_if(|(_, answer)| answer.is_none());
                std::mem::take(&mut state.gate.is_restored)
            });
            match prompt {
                None if is_restored => session.resume(),
                prompt => session.prompt(prompt.unwrap_or("(after a restart)")),
            }
        };
        self.guard(*engine, begin).await
    }

    pub async fn save_files(&self, id: &str, writes: Writes) -> Option<()> {
        let (engine, session) = self.files.as_ref()?;
        if *engine == Engine::Observe {
            self.state.lock().writing_calls.get(id)?;
        }
        let in_project = |file: PathBuf| self.subfolder().join(file);
        let writes = match writes {
            Writes::File(file) => Writes::File(in_project(file)),
            Writes::Files(files) => Writes::Files(files.into_iter().map(in_project).collect()),
            other => other,
        };
        self.begin_run(None).await;
        self.report_background(false);
        self.guard(*engine, session.before_tool(id, writes)).await
    }

    /// Gives a hint for the call's result.
    pub async fn record_files(&self, id: &str, succeeded: bool) -> Option<Message> {
        let (engine, session) = self.files.as_ref()?;
        self.state
            .lock()
            .writing_calls
            .entry(id.to_owned())
            .and_modify(|has_ended| *has_ended = true);
        self.report_background(false);
        let hint = self.guard(*engine, session.after_tool(id, succeeded)).await??;
        Some(self.message(hint.text, Topic::Hint { check: hint.check }))
    }

    /// Gives no answer if the checks were cancelled.
    pub async fn run_gate(&self, waiting: bool) -> Option<Event> {
        let no_verdict = Event::Judged { message: None, is_put_off: false };
        let Some(session) = self.sentinel() else { return Some(no_verdict) };
        self.begin_run(None).await;
        self.report_background(false);
        self.state.lock().gate.is_judging = true;
        let waiting = waiting || self.state.lock().host_tasks.is_any_awaited;
        let stop =
            self.unless_cancelled(self.guard(Engine::Sentinel, session.stopped(waiting))).await;
        self.state.lock().gate.is_judging = false;
        let Some(stop) = stop? else { return Some(no_verdict) };
        if stop.outcome.is_some() {
            self.state.lock().gate.outcome = stop.outcome;
        }
        let message =
            stop.message.map(|sentinel_core::Message { text, check, .. }| match stop.decision {
                Decision::SendBack { attempt } => {
                    self.message(text, Topic::Repair { check, attempt })
                }
                Decision::GaveUp(_) => self.message(text, Topic::GaveUp { check }),
                _ => self.message(text, Topic::Unverified { check }),
            });
        // What is awaited may yet change files.
        Some(Event::Judged { message, is_put_off: waiting || stop.decision == Decision::NotYet })
    }

    pub async fn close_run(&self) -> Option<()> {
        let (engine, session) = self.files.as_ref()?;
        self.report_background(true);
        let settled = self.guard(*engine, session.settled()).await;
        self.state.lock().writing_calls.clear();
        self.state.lock().gate.own_runs.clear();
        settled
    }

    pub fn cancel_checks(&self) {
        self.state.update(|state| state.gate.cancellations += 1);
    }

    pub async fn unless_cancelled<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let before = self.state.lock().gate.cancellations;
        let cancelled = async {
            self.state.when(|state| state.gate.cancellations != before).await;
            None
        };
        future::or(cancelled, async { Some(work.await) }).await
    }

    /// Once the run is over, only what is awaited still counts as its own.
    pub fn report_background(&self, is_settling: bool) {
        let state = self.state.lock();
        let is_waiting = state.supervisor.is_waiting() || state.host_tasks.is_any_awaited;
        let is_over = is_settling && !is_waiting;
        let mut running = self.watches.processes().into_iter().filter(|it| it.ended.is_none());
        let may_write = state.supervisor.waits_run_commands()
            || !is_over && state.host_tasks.is_any_running
            || !is_over && running.any(|it| !state.older_processes.contains(&it.id));
        drop(state);
        self.with_sentinel(|session| session.background(may_write));
    }

    /// Passes on what the sentinel reports.
    pub fn hear(&self, event: sentinel_core::Event) {
        use sentinel_core::Event as Heard;
        let status = |text: &str| {
            self.harness
                .update(Update::Status(Engine::Sentinel, Some(format!("sentinel: {text}"))));
        };
        match event {
            Heard::Changed { changed, .. } => {
                if let Changed::Paths(paths) = &changed {
                    self.state.lock().gate.has_changed = Some(!paths.is_empty());
                    let scanned = Event::Scanned { has_changed: !paths.is_empty() };
                    self.state.lock().supervisor.handle(self.now(), scanned);
                }
                self.trace_changes(&changed);
            }
            _ if self.sentinel().is_none() => {}
            Heard::Notice(level, text) => self.notify(level, format!("Sentinel: {text}")),
            Heard::Running { check, elapsed, .. } => {
                let is_idle = self.state.lock().supervisor.is_idle();
                let stop = if is_idle {
                    self.command_named("sentinel cancel")
                } else {
                    self.abilities.interrupt_key.clone()
                };
                let stop = stop.map(|stop| format!(" ({stop} stops it)")).unwrap_or_default();
                status(&format!("running {check}, {} s{stop}", elapsed.as_secs()));
            }
            Heard::Queued => status("waiting for another run of the checks"),
            Heard::Standing(standing) => {
                status(&standing);
                let is_owed = self.sentinel().is_some_and(Files::is_owed);
                self.state.update(|state| {
                    state.gate.standing = Some(standing);
                    state.gate.outcome.take_if(|_| is_owed);
                });
                self.publish();
            }
            Heard::Cleared(check) => drop(self.feed(Event::Cleared(check))),
            Heard::Judged { outcome, is_whole, .. } => {
                if let Some(failing) = outcome.blocking() {
                    self.feed(Event::FailureShown(failing.check.name.clone()));
                }
                let deed = deed_of(outcome.status, is_whole);
                self.trace(observe_core::Event::Engine(deed, outcome.to_string()));
            }
            Heard::Rewound(summary) => {
                self.trace(observe_core::Event::Engine(EngineEvent::Rewound, summary))
            }
            _ => {}
        }
    }

    /// Calls that overlapped share one scan, so each is given all that it found.
    fn trace_changes(&self, changed: &Changed) {
        let ended: Vec<_> =
            self.state.lock().writing_calls.extract_if(.., |_, has_ended| *has_ended).collect();
        let (Changed::Paths(paths), Some((_, session))) = (changed, &self.files) else { return };
        let (root, subfolder) = (session.workspace().root(), self.subfolder());
        let as_seen = |path: &PathBuf| {
            path.strip_prefix(&subfolder).map_or_else(|_| root.join(path), Path::to_owned)
        };
        for (id, _) in ended {
            let files =
                paths.iter().map(|path| as_seen(path).to_string_lossy().into_owned()).collect();
            self.trace(observe_core::Event::Changed { id, files });
        }
    }
}
