//! All the monitors of one agent session.

mod record;
mod state;

use std::fmt;
use std::sync::{Arc, Weak};
use std::time::{Duration, SystemTime};

use futures_lite::future::or;
use host_core::epoch_millis;
use host_core::sync::{Shared, Tasks};
use serde_json::Value;
use text_core::phrase::one_line;

pub use record::{MonitorId, Record, Started};
use state::{KEPT_RECORDS, Running, State};

use crate::driver::admit;
use crate::matching::{canonical, sha256};
use crate::{
    Config, Error, Host, Monitor, Outbox, Progress, Query, Spec, Status, Step, Time, Tools, tools,
};

/// An agent's monitors. Wake-ups go to its [`Outbox`]. Clones share it.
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
    /// after [`shutdown`](Self::shutdown), and dropping it interrupts every monitor.
    pub fn new(
        host: &Host,
        outbox: &Outbox,
        config: Config,
    ) -> (Self, impl Future<Output = ()> + Send + use<>) {
        let (tasks, driver) = Tasks::new();
        let (host, outbox, state) = (host.clone(), outbox.clone(), Shared::default());
        let session = Self(Arc::new(Inner { host, outbox, config, tasks, state }));
        let interrupter = InterruptOnDrop(Arc::downgrade(&session.0));
        (session, async move {
            driver.await;
            drop(interrupter);
        })
    }

    /// Starts a monitor that queries through `tools`, or finds the running one that does the same.
    pub async fn start(&self, spec: Spec, tools: Arc<dyn Tools>) -> Result<Started, Error> {
        self.begin(spec, tools, None).await
    }

    /// Goes on with the monitor `id` of an earlier session, which was created at `created_at`. It keeps
    /// its id and its deadline; if that has passed, it gets one last look. Time away is not stable time.
    pub async fn resume(
        &self,
        id: MonitorId,
        created_at: SystemTime,
        spec: Spec,
        tools: Arc<dyn Tools>,
    ) -> Result<Started, Error> {
        self.begin(spec, tools, Some((id, created_at))).await
    }

    /// Resolves when each resumed monitor has had its first look.
    pub async fn caught_up(&self) {
        self.0
            .state
            .when(|state| !state.running.iter().any(|it| it.monitor.is_catching_up()))
            .await;
    }

    async fn begin(
        &self,
        spec: Spec,
        tools: Arc<dyn Tools>,
        resumed: Option<(MonitorId, SystemTime)>,
    ) -> Result<Started, Error> {
        let generation = self.0.state.lock().generation;
        admit(&*tools, &spec).await?;
        let (config, fingerprint) = (&self.0.config, spec.fingerprint());
        self.0.state.update(|state| {
            if self.0.tasks.is_closed() || state.generation != generation {
                return Err(Error::Closed);
            }
            if let Some(same) =
                state.running.iter().find(|running| running.fingerprint == fingerprint)
            {
                return Ok(Started { record: same.snapshot(), reused: true });
            }
            if state.running.len() >= config.max_monitors {
                return Err(Error::TooManyMonitors(config.max_monitors));
            }
            if self.0.outbox.is_full() {
                return Err(Error::OutboxFull);
            }
            state.serial += 1;
            let mut record = self.describe(&spec, state);
            let (tool, args) = (spec.tool.clone(), spec.args.clone());
            let mut monitor = Monitor::new(record.started, spec, config);
            if let Some((id, created_at)) = resumed {
                state.recalled.retain(|recalled| recalled["id"] != id.to_string());
                record.earlier = record.created_at.duration_since(created_at).unwrap_or_default();
                (record.id, record.created_at) = (id, created_at);
                monitor = monitor.resumed(record.earlier);
            }
            let (session, id) = (self.clone(), record.id.clone());
            self.0.tasks.add(async move {
                let ended =
                    session.0.state.until(|state| state.monitor(&id).is_none().then_some(()));
                or(
                    ended,
                    session.tend(
                        &id,
                        &*tools,
                        Query { tool: &tool, args: &args, monitor: Some(&id) },
                    ),
                )
                .await;
            });
            let running = Running { fingerprint, monitor, record };
            let record = running.snapshot();
            state.note(&record);
            state.running.push(running);
            Ok(Started { record, reused: false })
        })
    }

    /// The running monitors, oldest first.
    pub fn running(&self) -> Vec<Record> {
        self.0.state.lock().running.iter().map(Running::snapshot).collect()
    }

    /// The running monitors, then the last ten that ended, newest first.
    pub fn records(&self) -> Vec<Record> {
        let state = self.0.state.lock();
        state
            .running
            .iter()
            .map(Running::snapshot)
            .chain(state.history.iter().rev().cloned())
            .collect()
    }

    /// Ends a monitor without a wake-up. False if it had ended already.
    pub fn cancel(&self, id: &MonitorId, reason: &str) -> Result<bool, Error> {
        let now = self.now();
        self.0.state.update(|state| {
            let Some(monitor) = state.monitor(id) else {
                let known = state.history.iter().any(|record| record.id == *id);
                return if known { Ok(false) } else { Err(Error::UnknownMonitor(id.clone())) };
            };
            monitor.cancel(now, reason);
            let cancelled =
                monitor.outcome().is_some_and(|outcome| outcome.status == Status::Cancelled);
            state.settle(now, &self.0.outbox);
            Ok(cancelled)
        })
    }

    /// Ends every monitor as interrupted by `cause`, such as a branch switch, and withdraws the
    /// wake-ups that were not yet sent.
    pub fn interrupt(&self, cause: &str) {
        let now = self.now();
        self.0.state.update(|state| {
            state.generation += 1;
            state.running.iter_mut().for_each(|running| running.monitor.interrupt(now, cause));
            state.settle(now, &self.0.outbox);
            self.0.outbox.withdraw(tools::NOTICE_KIND);
        });
    }

    /// Interrupts, starts no more, and ends the driver.
    pub async fn shutdown(&self) {
        self.0.tasks.close();
        self.interrupt("shutdown");
    }

    /// Whether a monitor that started at `since` or later is running.
    pub fn is_waiting(&self, since: Time) -> bool {
        is_waiting(&self.0.state.lock(), since)
    }

    /// Resolves when none is. Their wake-ups are then in the outbox.
    pub async fn idle(&self, since: Time) {
        self.0.state.when(|state| !is_waiting(state, since)).await;
    }

    /// Resolves when a monitor has started, had an answer or ended since this call.
    pub fn changed(&self) -> impl Future<Output = ()> + Send + '_ {
        let seen = self.0.state.lock().revision;
        self.0.state.when(move |state| state.revision != seen)
    }

    /// An entry for each start and ending since the last call, for the host to store with the
    /// conversation. They hold a hash of the arguments, never the arguments.
    pub fn take_journal(&self) -> Vec<Value> {
        self.0.state.lock().journal.drain(..).collect()
    }

    /// Takes the stored entries of an earlier life of this session, so that `monitor_status` can
    /// say what became of its monitors. Nothing restarts. Gives those that were still running, and
    /// journals them as interrupted.
    pub fn recall(&self, entries: &[Value]) -> Vec<MonitorId> {
        let mut lost = Vec::new();
        self.0.state.update(|state| {
            for mut entry in tools::last_entries(entries, KEPT_RECORDS) {
                if tools::mark_lost(&mut entry) {
                    lost.extend(entry["monitorId"].as_str().map(MonitorId::from));
                    state.write(entry.clone());
                }
                state.recalled.push(tools::record_from_entry(&entry));
            }
        });
        lost
    }

    pub(crate) fn recalled(&self) -> Vec<Value> {
        let state = self.0.state.lock();
        state.recalled.iter().take(KEPT_RECORDS - state.history.len()).cloned().collect()
    }

    pub(crate) fn now(&self) -> Time {
        self.0.host.now()
    }

    fn describe(&self, spec: &Spec, state: &State) -> Record {
        let (redactor, created_at) = (&self.0.config.redactor, self.0.host.clock().wall());
        Record {
            id: MonitorId::new(epoch_millis(created_at), state.serial),
            session_id: self.0.config.session_id.clone(),
            generation: state.generation,
            tool: one_line(&spec.tool),
            args: redactor.redact_json(&spec.args),
            args_hash: sha256(&canonical(&spec.args)),
            condition: spec.condition.redacted(redactor),
            options: spec.options,
            description: spec.description.as_ref().map(|text| one_line(&redactor.redact(text))),
            display: spec.display.clone(),
            started: self.now(),
            earlier: Duration::ZERO,
            created_at,
            progress: Progress::default(),
            outcome: None,
        }
    }

    async fn tend(&self, id: &MonitorId, tools: &dyn Tools, query: Query<'_>) {
        let (host, state) = (&self.0.host, &self.0.state);
        loop {
            let step = state.lock().monitor(id).map(|monitor| monitor.step(host.now()));
            match step {
                Some(Step::Wait(until)) => host.clock().sleep_until(until).await,
                Some(Step::Query { id: asked, until }) => {
                    let reply = host.until(until, tools.call(query)).await;
                    state.update(|state| {
                        state.revision += 1;
                        if let Some((reply, monitor)) = reply.zip(state.monitor(id)) {
                            monitor.answer(host.now(), asked, reply);
                        }
                        state.settle(host.now(), &self.0.outbox);
                    });
                }
                Some(Step::Done(_)) | None => {
                    return state.update(|state| state.settle(host.now(), &self.0.outbox));
                }
            }
        }
    }
}

fn is_waiting(state: &State, since: Time) -> bool {
    state.running.iter().any(|running| running.record.started >= since)
}

/// Lives as long as the driver, so that nobody waits for work that was dropped.
struct InterruptOnDrop(Weak<Inner>);

impl Drop for InterruptOnDrop {
    fn drop(&mut self) {
        if let Some(inner) = self.0.upgrade() {
            Session(inner).interrupt("shutdown");
        }
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session").field("running", &self.running()).finish_non_exhaustive()
    }
}
