//! Admitting processes and watches, and the futures that drive them.

use std::time::{Duration, SystemTime};

use futures_lite::future::{or, yield_now};
use host_core::{ProcessEvent, Program};

use super::Session;
use super::state::{Active, Process, State};
use super::transcript::Transcript;
use super::types::{ProcessId, WatchId};
use crate::driver::{Streams, attempt};
use crate::watch::{Lines, with_secrets};
use crate::{
    Adopted, Child, Command, Error, Probe, ProcessInfo, Redactor, Source, Spec, Step, Stream,
    Target, Time, Watch, WatchInfo,
};

const NAME_CHARS: usize = 40;
const COMMAND_CHARS: usize = 2000;

/// Stops on drop, since a bare drop after the exit would spare a daemon.
struct Leftovers(Box<dyn Child>);

impl Drop for Leftovers {
    fn drop(&mut self) {
        self.0.stop();
    }
}

impl Session {
    pub(super) fn check_room(
        &self,
        state: &State,
        process: bool,
        watch: bool,
    ) -> Result<(), Error> {
        let config = &self.0.config;
        if self.0.tasks.is_closed() {
            Err(Error::Closed)
        } else if process && state.running() >= config.max_processes {
            Err(Error::TooManyProcesses(config.max_processes))
        } else if watch && state.watches.len() >= config.max_watches {
            Err(Error::TooManyWatches(config.max_watches))
        } else if watch && self.0.outbox.is_full() {
            Err(Error::OutboxFull)
        } else {
            Ok(())
        }
    }

    /// Puts `command` in the session's folder, or in its own folder under that.
    pub(super) fn locate(&self, command: &mut Command) {
        if let Some(base) = &self.0.config.cwd {
            command.cwd =
                Some(command.cwd.as_ref().map_or_else(|| base.clone(), |own| base.join(own)));
        }
    }

    pub(super) fn add_process(
        &self,
        state: &mut State,
        adopted: Adopted,
        name: Option<&str>,
        command: Command,
    ) -> ProcessInfo {
        let (config, id, wall) =
            (&self.0.config, ProcessId(state.next_id()), self.0.host.clock().wall());
        let file = config.log_root.as_ref().and_then(|root| state.folder.create_log(root, id).ok());
        let redactor = with_secrets(config.redactor.clone(), &command);
        let shown = redactor.clean_command(command.words());
        let name = name.map_or_else(|| shown.clone(), |name| redactor.clean(name));
        let info = ProcessInfo {
            id,
            name: name.one_line().clip_end(NAME_CHARS).into(),
            command: shown.clip_end(COMMAND_CHARS).into(),
            pid: adopted.child.pid(),
            started_at: wall.checked_sub(adopted.elapsed).unwrap_or(wall),
            ended: None,
            timed_out: false,
            log_path: file.as_ref().map(|file| file.path.clone()),
        };
        let process = Process {
            info: info.clone(),
            lines: Lines::new(config.max_log_bytes, &redactor),
            transcript: Transcript::new(config.max_log_bytes, &redactor),
            command,
            streams: Streams::default(),
            file,
            taps: Vec::new(),
            stopping: false,
        };
        state.processes.insert(id, process);
        state.feed(
            self.0.host.now(),
            wall,
            id,
            &ProcessEvent::Output(Stream::Stdout, adopted.output),
        );
        self.0.tasks.add(self.clone().read(id, adopted.child, adopted.deadline));
        info
    }

    pub(super) fn add_watch(
        &self,
        state: &mut State,
        spec: Spec,
        mut target: Target,
        resumed: Option<(WatchId, SystemTime)>,
    ) -> Result<WatchInfo, Error> {
        let (now, mut config, timeout) = (self.0.host.now(), self.0.config.clone(), spec.timeout);
        let goal = spec.goal.clone();
        let mut watch = match &mut target {
            Target::Probe(probing) => {
                if let (Probe::File(path), Some(base)) = (&mut probing.probe, &config.cwd) {
                    *path = base.join(&path);
                }
                let watch = Watch::new(now, spec, Source::Probe(probing.clone()), &config)?;
                redact_probe(&mut probing.probe, &config.redactor);
                watch
            }
            Target::Poll(poll) => {
                self.locate(&mut poll.command);
                config = config.for_command(&poll.command);
                let watch = Watch::new(now, spec, Source::Poll(poll.clone()), &config)?;
                redact_command(&mut poll.command, &config.redactor);
                watch
            }
            Target::Process(id) => {
                let process = state.process(*id)?;
                config.redactor = with_secrets(config.redactor, &process.command);
                let mut watch = Watch::new(now, spec, Source::Process, &config)?;
                watch.catch_up(now, &process.lines);
                if let Some((exit, _)) = process.info.ended {
                    watch.exit_after(now, exit, Some(&process.lines));
                }
                watch
            }
        };
        let wall = self.0.host.clock().wall();
        let created_at = resumed.map_or(wall, |(_, created_at)| created_at);
        let earlier = wall.duration_since(created_at).unwrap_or(Duration::ZERO);
        if resumed.is_some() {
            watch = watch.resumed(earlier);
        }
        let own_id = resumed.map(|(id, _)| id).filter(|id| state.watch(*id).is_none());
        let info = WatchInfo {
            id: own_id.inspect(|id| state.reserve(*id)).unwrap_or_else(|| WatchId(state.next_id())),
            goal: config.redactor.redact(&goal).into_owned(),
            target,
            started: now,
            earlier,
            created_at,
            timeout,
        };
        let (session, id) = (self.clone(), info.id);
        self.0.tasks.add(async move {
            let ended = session.0.state.until(|state| state.watch(id).is_none().then_some(()));
            or(ended, session.tend(id)).await;
        });
        state.watches.push(Active { info: info.clone(), watch });
        state.settle(now, &self.0.outbox);
        Ok(info)
    }

    /// Reads a process to its exit, and stops it when asked to or at `deadline`.
    async fn read(self, id: ProcessId, mut child: Box<dyn Child>, mut deadline: Time) {
        let (host, state) = (&self.0.host, &self.0.state);
        let mut stopped = false;
        loop {
            let asked = async {
                state
                    .when(|state| !stopped && state.processes.get(&id).is_none_or(|it| it.stopping))
                    .await;
                None
            };
            let next = host.until(deadline, or(asked, async { Some(child.next().await) })).await;
            let Some(Some(event)) = next else {
                if let Ok(process) = state.lock().process(id) {
                    process.info.timed_out = next.is_none();
                }
                child.stop();
                (stopped, deadline) = (true, Time::NEVER);
                continue;
            };
            let (now, wall) = (host.now(), host.clock().wall());
            if let ProcessEvent::Exit(_) = event {
                let has_leftovers = child.may_have_leftovers();
                state.update(|state| {
                    state.feed(now, wall, id, &event);
                    state.settle(now, &self.0.outbox);
                    if has_leftovers && !self.0.tasks.is_closed() {
                        state.keep_leftovers(id);
                    }
                    state.forget_oldest();
                });
                if has_leftovers {
                    self.read_leftovers(id, Leftovers(child)).await;
                }
                if let Ok(process) = state.lock().process(id) {
                    process.file = None;
                }
                return;
            }
            state.lock().feed(now, wall, id, &event);
            if state.lock().has_ended_watch() {
                state.update(|state| state.settle(now, &self.0.outbox));
            }
            // A flood must not starve the other tasks.
            yield_now().await;
        }
    }

    /// Logs what an exited process left running, such as a server, until that is to end.
    async fn read_leftovers(&self, id: ProcessId, mut leftovers: Leftovers) {
        let (host, state) = (&self.0.host, &self.0.state);
        let read = async {
            while let Some((stream, bytes)) = leftovers.0.leftover_output().await {
                let event = ProcessEvent::Output(stream, bytes);
                state.lock().feed(host.now(), host.clock().wall(), id, &event);
                yield_now().await;
            }
            // One that has ended since must not take the place of one that runs.
            while leftovers.0.may_have_leftovers() {
                self.changed().await;
            }
            state.lock().end_leftovers(id);
        };
        or(state.when(|state| !state.leftovers.contains(&id)), read).await;
    }

    /// Runs a watch's polls, and gives it its deadline.
    async fn tend(&self, id: WatchId) {
        let (host, state) = (&self.0.host, &self.0.state);
        loop {
            let next =
                state.lock().watch(id).map(|watch| (watch.step(host.now()), watch.deadline()));
            match next {
                Some((Step::Wait(until), _)) => host.clock().sleep_until(until).await,
                Some((Step::Run { id: asked, command, time_limit }, deadline)) => {
                    let reply = host.until(deadline, attempt(host, &command, time_limit)).await;
                    state.update(|state| {
                        if let Some((reply, watch)) = reply.zip(state.watch(id)) {
                            watch.answer(host.now(), asked, reply);
                        }
                        state.settle(host.now(), &self.0.outbox);
                    });
                }
                Some((Step::Look { id: asked, probe, with_content, time_limit }, deadline)) => {
                    let reply =
                        host.until(deadline, probe.look(host, with_content, time_limit)).await;
                    state.update(|state| {
                        if let Some((reply, watch)) = reply.zip(state.watch(id)) {
                            watch.saw(host.now(), asked, reply);
                        }
                        state.settle(host.now(), &self.0.outbox);
                    });
                }
                Some((Step::Done(_), _)) | None => {
                    return state.update(|state| state.settle(host.now(), &self.0.outbox));
                }
            }
        }
    }
}

fn redact_command(command: &mut Command, redactor: &Redactor) {
    let shown = redactor.clean_command(command.words()).clip_end(COMMAND_CHARS);
    (command.program, command.env) = (Program::Shell(shown.into()), Vec::new());
}

fn redact_probe(probe: &mut Probe, redactor: &Redactor) {
    match probe {
        Probe::Port(text, _) | Probe::Url(text) => *text = redactor.redact(text).into_owned(),
        Probe::File(path) => *path = redactor.redact(&path.to_string_lossy()).into_owned().into(),
    }
}
