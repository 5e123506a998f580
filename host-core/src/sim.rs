//! A host for tests: virtual time, scripted processes and scripted HTTP replies.
//!
//! [`Sim::block_on`] jumps from one deadline to the next, so a week passes in no time and every
//! run is the same. It needs no async runtime.

mod probes;

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::pin::{Pin, pin};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, SystemTime};

use async_trait::async_trait;

use crate::sync::lock;
use crate::{
    Activity, Child, Clock, Command, Exit, Host, Http, HttpError, Process, ProcessEvent, Request,
    Response, Sampler, SpawnError, Stream, Time,
};

/// The calendar time at the origin: the start of 2026.
const EPOCH: Duration = Duration::from_secs(1_767_225_600);
const SIGTERM: i32 = 15;

/// What a simulated process does. Without an [`exit`](Self::exit) it runs until it is stopped.
#[derive(Clone, Debug, Default)]
pub struct Script {
    events: VecDeque<(Duration, ProcessEvent)>,
    samples: Vec<(Duration, Vec<Activity>)>,
    elapsed: Duration,
}

impl Script {
    /// A process that does nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets time pass.
    #[must_use]
    pub fn wait(mut self, pause: Duration) -> Self {
        self.elapsed = self.elapsed.saturating_add(pause);
        self
    }

    /// Prints on standard output.
    #[must_use]
    pub fn stdout(self, bytes: impl Into<Vec<u8>>) -> Self {
        self.then(ProcessEvent::Output(Stream::Stdout, bytes.into()))
    }

    /// Prints on standard error.
    #[must_use]
    pub fn stderr(self, bytes: impl Into<Vec<u8>>) -> Self {
        self.then(ProcessEvent::Output(Stream::Stderr, bytes.into()))
    }

    /// From now on, a [`Sampler`] finds these processes.
    #[must_use]
    pub fn processes(mut self, processes: impl Into<Vec<Activity>>) -> Self {
        self.samples.push((self.elapsed, processes.into()));
        self
    }

    /// Ends with a status.
    #[must_use]
    pub fn exit(self, code: i32) -> Self {
        self.then(ProcessEvent::Exit(Exit::Code(code)))
    }

    /// Ends by a signal.
    #[must_use]
    pub fn signal(self, number: i32) -> Self {
        self.then(ProcessEvent::Exit(Exit::Signal(number)))
    }

    fn then(mut self, event: ProcessEvent) -> Self {
        self.events.push_back((self.elapsed, event));
        self
    }
}

type Scripter = Arc<dyn Fn(&Command) -> Script + Send + Sync>;

#[derive(Default)]
struct World {
    now: Time,
    timers: BTreeMap<(Time, u64), Waker>,
    timers_made: u64,
    scripts: Vec<(String, Scripter)>,
    spawned: VecDeque<Command>,
    running: usize,
    replies: VecDeque<(Duration, Result<Response, HttpError>)>,
    requests: Vec<Request>,
    things: probes::Things,
}

/// The simulated world: a [`Clock`], a [`Process`] and an [`Http`]. Clones share it.
#[derive(Clone, Default)]
pub struct Sim(Arc<Mutex<World>>);

impl Sim {
    /// How many commands [`spawned`](Self::spawned) remembers, so that long runs stay flat.
    const REMEMBERED: usize = 1000;

    /// A world at [`Time::ZERO`] in which no command exists.
    pub fn new() -> Self {
        Self::default()
    }

    /// This world's clock, processes and probes.
    pub fn host(&self) -> Host {
        Host::new(self.clone(), self.clone()).with_probes(self.clone())
    }

    /// Plays `script` for each command whose text contains `text`. A later rule wins.
    pub fn on(&self, text: impl Into<String>, script: Script) {
        self.on_each(text, move |_| script.clone());
    }

    /// Like [`on`](Self::on), with a script made for each start.
    pub fn on_each(
        &self,
        text: impl Into<String>,
        script: impl Fn(&Command) -> Script + Send + Sync + 'static,
    ) {
        self.world().scripts.push((text.into(), Arc::new(script)));
    }

    /// Queues the reply to one HTTP request, which takes `delay`.
    pub fn reply(&self, delay: Duration, reply: Result<Response, HttpError>) {
        self.world().replies.push_back((delay, reply));
    }

    /// The latest 1,000 commands started, oldest first.
    pub fn spawned(&self) -> Vec<Command> {
        self.world().spawned.iter().cloned().collect()
    }

    /// How many processes have not yet ended or been dropped.
    pub fn running(&self) -> usize {
        self.world().running
    }

    /// The HTTP requests sent so far.
    pub fn requests(&self) -> Vec<Request> {
        self.world().requests.clone()
    }

    /// Moves the clock on at once, as when a laptop wakes from sleep.
    fn advance(&self, by: Duration) {
        let mut world = self.world();
        world.now = world.now + by;
        let first_later = (world.now, u64::MAX);
        let later = world.timers.split_off(&first_later);
        let due = std::mem::replace(&mut world.timers, later);
        drop(world);
        due.into_values().for_each(Waker::wake);
    }

    /// Runs `work` to its end, moving the clock whenever it waits.
    ///
    /// # Panics
    ///
    /// If `work` waits with no deadline pending, since it would wait for ever.
    pub fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        let woken = Arc::new(Woken::default());
        let waker = Waker::from(woken.clone());
        let mut work = pin!(work);
        loop {
            if let Poll::Ready(value) = work.as_mut().poll(&mut Context::from_waker(&waker)) {
                return value;
            }
            while !woken.0.swap(false, Ordering::SeqCst) {
                let next = self.world().timers.first_key_value().map(|((at, _), _)| *at);
                let next =
                    next.expect("the simulated work waits for something that will never happen");
                self.advance(next.since(self.now()));
            }
        }
    }

    fn world(&self) -> MutexGuard<'_, World> {
        lock(&self.0)
    }
}

impl fmt::Debug for Sim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sim").field("now", &self.now()).finish_non_exhaustive()
    }
}

#[derive(Default)]
struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Ordering::SeqCst);
    }
}

struct Timer<'a> {
    sim: &'a Sim,
    key: (Time, u64),
}

impl Future for Timer<'_> {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let mut world = self.sim.world();
        if self.key.0 == Time::NEVER {
            return Poll::Pending;
        }
        if world.now >= self.key.0 {
            return Poll::Ready(());
        }
        world.timers.insert(self.key, cx.waker().clone());
        Poll::Pending
    }
}

impl Drop for Timer<'_> {
    fn drop(&mut self) {
        self.sim.world().timers.remove(&self.key);
    }
}

#[async_trait]
impl Clock for Sim {
    fn now(&self) -> Time {
        self.world().now
    }

    fn wall(&self) -> SystemTime {
        let origin = SystemTime::UNIX_EPOCH + EPOCH;
        origin.checked_add(self.now().since(Time::ZERO)).unwrap_or(origin)
    }

    async fn sleep_until(&self, deadline: Time) {
        let serial = {
            let mut world = self.world();
            world.timers_made += 1;
            world.timers_made
        };
        Timer { sim: self, key: (deadline, serial) }.await;
    }
}

#[async_trait]
impl Process for Sim {
    async fn spawn(&self, command: &Command) -> Result<Box<dyn Child>, SpawnError> {
        let text = command.to_string();
        let rule = self.world().scripts.iter().rev().find(|(part, _)| text.contains(part)).cloned();
        let script = rule.ok_or(SpawnError::NotFound(text))?.1(command);
        let mut world = self.world();
        if world.spawned.len() == Self::REMEMBERED {
            world.spawned.pop_front();
        }
        world.spawned.push_back(command.clone());
        world.running += 1;
        let merged = command.merge_streams;
        Ok(Box::new(Playback {
            sim: self.clone(),
            started: world.now,
            events: script.events,
            samples: script.samples,
            merged,
            exit: None,
        }))
    }
}

struct Playback {
    sim: Sim,
    started: Time,
    events: VecDeque<(Duration, ProcessEvent)>,
    samples: Vec<(Duration, Vec<Activity>)>,
    merged: bool,
    exit: Option<Exit>,
}

struct Samples {
    sim: Sim,
    started: Time,
    samples: Vec<(Duration, Vec<Activity>)>,
}

#[async_trait]
impl Sampler for Samples {
    async fn sample(&self) -> Vec<Activity> {
        let elapsed = self.sim.now().since(self.started);
        let latest = self.samples.iter().rfind(|(from, _)| *from <= elapsed);
        latest.map(|(_, processes)| processes.clone()).unwrap_or_default()
    }
}

#[async_trait]
impl Child for Playback {
    async fn next(&mut self) -> ProcessEvent {
        loop {
            if let Some(exit) = self.exit {
                return ProcessEvent::Exit(exit);
            }
            let due = self.events.front().map_or(Time::NEVER, |(after, _)| self.started + *after);
            self.sim.sleep_until(due).await;
            match self.events.pop_front() {
                Some((_, ProcessEvent::Output(stream, bytes))) => {
                    return ProcessEvent::Output(
                        if self.merged { Stream::Stdout } else { stream },
                        bytes,
                    );
                }
                Some((_, ProcessEvent::Exit(exit))) => {
                    self.sim.world().running -= 1;
                    self.exit = Some(exit);
                }
                None => {}
            }
        }
    }

    fn stop(&mut self) {
        let elapsed = self.sim.now().since(self.started);
        self.events.retain(|(after, _)| *after <= elapsed);
        self.events.push_back((elapsed, ProcessEvent::Exit(Exit::Signal(SIGTERM))));
    }

    fn sampler(&self) -> Option<Arc<dyn Sampler>> {
        let samples = self.samples.clone();
        Some(Arc::new(Samples { sim: self.sim.clone(), started: self.started, samples }))
    }

    fn may_have_leftovers(&self) -> bool {
        false
    }
}

impl Drop for Playback {
    fn drop(&mut self) {
        if self.exit.is_none() {
            self.sim.world().running -= 1;
        }
    }
}

#[async_trait]
impl Http for Sim {
    async fn send(&self, request: Request) -> Result<Response, HttpError> {
        let scripted = {
            let mut world = self.world();
            world.requests.push(request);
            world.replies.pop_front()
        };
        let (delay, reply) =
            scripted.ok_or_else(|| HttpError::Transport("no reply is scripted".into()))?;
        self.sleep_until(self.now() + delay).await;
        reply
    }
}
