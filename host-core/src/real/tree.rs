//! Answering for a command and its descendants until they are gone or let go. Waiting for them runs
//! on a thread of its own, so that it also happens after a drop, and while the runtime is busy.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use nix::sys::signal::Signal;
use nix::unistd::{Pid, getsid};
use rustix::process::{WaitId, WaitIdOptions, waitid};

use super::family::{self, CHECK_EVERY, Family};
use super::table::Entry;
use crate::sync::lock;
use crate::{Activity, Exit, Sampler};

pub(super) struct Tree {
    pub leader: Pid,
    family: Mutex<Family>,
    grace: Duration,
    exit: OnceLock<Exit>,
    ending: AtomicBool,
    over: AtomicBool,
    when_over: Mutex<Option<Box<dyn FnOnce() + Send>>>,
}

impl Tree {
    pub fn new(
        leader: Pid,
        family: Family,
        grace: Duration,
        when_over: impl FnOnce() + Send + 'static,
    ) -> Arc<Self> {
        Arc::new(Self {
            leader,
            family: Mutex::new(family),
            grace,
            exit: OnceLock::new(),
            ending: AtomicBool::new(false),
            over: AtomicBool::new(false),
            when_over: Mutex::new(Some(Box::new(when_over))),
        })
    }

    pub fn note_leader_reaped(&self, exit: Exit) {
        let _ = self.exit.set(exit);
        lock(&self.family).note_leader_reaped();
    }

    /// How the leader ended, even if its output has not been read to the end.
    pub fn exit(&self) -> Option<Exit> {
        if let Some(exit) = self.exit.get() {
            return Some(*exit);
        }
        let leader = rustix::process::Pid::from_raw(self.leader.as_raw())?;
        let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        let Ok(status) = waitid(WaitId::Pid(leader), peek) else { return Some(Exit::Unknown) };
        let status = status?;
        status.exit_status().map(Exit::Code).or(status.terminating_signal().map(Exit::Signal))
    }

    pub fn living(&self) -> Vec<Entry> {
        if self.is_over() { Vec::new() } else { lock(&self.family).living() }
    }

    /// The members that `is_spared` picks are neither signalled nor waited for.
    pub fn spare(&self, is_spared: fn(&Entry) -> bool) {
        lock(&self.family).spare(is_spared);
    }

    /// SIGTERM now; SIGKILL for whatever is left after the grace period.
    pub fn end(self: &Arc<Self>) {
        self.wind_up(|_| Some(Signal::SIGTERM), Family::kill);
    }

    /// The same, once the command has had SIGINT and time for its teardown.
    pub fn interrupt(self: &Arc<Self>) {
        if !self.ending.swap(true, SeqCst) {
            self.on_a_thread(|tree| {
                family::interrupt(|| tree.living());
                tree.signal_and_wait(|_| Some(Signal::SIGTERM), Family::kill);
            });
        }
    }

    /// Like [`end`](Self::end), but a daemon, such as a build server that a check has started, goes on.
    pub fn end_all_but_daemons(self: &Arc<Self>) {
        if !self.is_ending() {
            self.spare(|member| Ok(member.session) != getsid(None));
            self.end();
        }
    }

    /// Sends each member the signal chosen for it, and lets go of those that outlast the grace
    /// period, so that they can take their time.
    pub fn dismiss(self: &Arc<Self>, choose: impl Fn(&Entry) -> Option<Signal>) {
        self.wind_up(choose, |_| {});
    }

    pub fn is_ending(&self) -> bool {
        self.ending.load(SeqCst)
    }

    /// Stops answering for the processes: they get no further signal.
    pub fn forget(&self) {
        let mut when_over = lock(&self.when_over);
        if let Some(tell) = when_over.take() {
            tell();
        }
        self.over.store(true, SeqCst);
    }

    pub fn is_over(&self) -> bool {
        self.over.load(SeqCst)
    }

    pub fn block_until_over(&self) {
        while !self.is_over() {
            thread::sleep(CHECK_EVERY);
        }
    }

    /// Resolves when a tree that is being ended is gone, or has been given up on.
    pub async fn over(&self) {
        while !self.is_over() {
            tokio::time::sleep(CHECK_EVERY).await;
        }
    }

    fn wind_up(
        self: &Arc<Self>,
        choose: impl Fn(&Entry) -> Option<Signal>,
        last_resort: fn(&mut Family),
    ) {
        if !self.ending.swap(true, SeqCst) {
            self.signal_and_wait(choose, last_resort);
        }
    }

    fn signal_and_wait(
        self: &Arc<Self>,
        choose: impl Fn(&Entry) -> Option<Signal>,
        last_resort: fn(&mut Family),
    ) {
        let living = self.living();
        if living.is_empty() {
            return self.forget();
        }
        for member in &living {
            if let Some(signal) = choose(member) {
                member.signal(signal);
                member.signal(Signal::SIGCONT);
            }
        }
        self.on_a_thread(move |tree| {
            let started = Instant::now();
            while started.elapsed() < tree.grace && !tree.living().is_empty() {
                thread::sleep(CHECK_EVERY);
            }
            last_resort(&mut lock(&tree.family));
            tree.forget();
        });
    }

    /// Does `work` on this thread if no other can be started.
    fn on_a_thread(self: &Arc<Self>, work: impl Fn(&Arc<Self>) + Copy + Send + 'static) {
        let tree = self.clone();
        if thread::Builder::new().name("end-tree".into()).spawn(move || work(&tree)).is_err() {
            work(self);
        }
    }
}

#[async_trait]
impl Sampler for Tree {
    async fn sample(&self) -> Vec<Activity> {
        super::activity::of(&self.living())
    }
}
