//! The signals that reach this program while it stands in for a command, and where they go.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;
use std::{io, thread};

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::{getpgid, getpgrp};
use tokio::sync::{Notify, watch};

use super::family::CHECK_EVERY;
use super::signals::{self, CAUGHT};
use super::table::Entry;
use super::tree::Tree;
use super::witness::Witness;
use crate::sync::lock;
use crate::{Exit, Stream};

/// `timeout` signals its child and then its group, which a command should feel as one signal.
const SAME_SIGNAL: Duration = Duration::from_millis(10);

pub(super) struct StandIn {
    /// Set by the handlers themselves, so that no command ends of a signal before we know of it.
    arrived: Vec<(Signal, Arc<AtomicBool>)>,
    state: Mutex<State>,
    signalled: Notify,
    pub unwanted: watch::Sender<Vec<Stream>>,
    listener: signal_hook::iterator::Handle,
}

#[derive(Default)]
pub(super) struct State {
    pub witness: Option<Witness>,
    pub command: Option<Arc<Tree>>,
    /// The last of each signal.
    received: Vec<Received>,
}

#[derive(Clone, Copy)]
pub(super) struct Received {
    pub signal: Signal,
    by_whole_group: bool,
    pub while_running: bool,
}

impl StandIn {
    /// Catches the signals.
    pub fn new() -> io::Result<Arc<Self>> {
        signals::ignored_at_start();
        let mut arrived = Vec::new();
        for signal in CAUGHT {
            let flag = Arc::new(AtomicBool::new(false));
            signal_hook::flag::register(signal as i32, flag.clone())?;
            arrived.push((signal, flag));
        }
        let mut listener = signal_hook::iterator::Signals::new(CAUGHT.map(|it| it as i32))?;
        let stand_in = Arc::new(Self {
            arrived,
            state: Mutex::default(),
            signalled: Notify::new(),
            unwanted: watch::Sender::default(),
            listener: listener.handle(),
        });
        let weak = Arc::downgrade(&stand_in);
        thread::Builder::new().name("pass-signals".into()).spawn(move || {
            listener.forever().filter_map(|_| weak.upgrade()).for_each(|it| drop(it.pass_on()));
        })?;
        Ok(stand_in)
    }

    pub async fn until(&self, check: impl Fn(&State) -> Option<i32>) -> i32 {
        loop {
            let signalled = self.signalled.notified();
            let (found, may_follow) = {
                let state = self.pass_on();
                (check(&state), state.last_fatal(|_| true).is_some())
            };
            match found {
                Some(signal) => {
                    if let Some(descendants) = self.dismiss_descendants() {
                        descendants.over().await;
                    }
                    return signal;
                }
                None if may_follow => tokio::time::sleep(CHECK_EVERY).await,
                None => signalled.await,
            }
        }
    }

    /// If the command died of our signal, the descendants that it did not reach get it too. One
    /// from the terminal has already reached all that it would have reached without us.
    pub fn dismiss_descendants(&self) -> Option<Arc<Tree>> {
        let state = self.pass_on();
        let Received { signal, by_whole_group, .. } = state.cause_of_death()?;
        let tree = state.command.clone()?;
        let is_interrupt = matches!(signal, Signal::SIGINT | Signal::SIGQUIT);
        let is_from_terminal = by_whole_group && (is_interrupt || signal == Signal::SIGHUP);
        if is_from_terminal && !tree.is_ending() {
            tree.spare(|member| member.group != getpgrp() || is_background_job(member));
        }
        tree.dismiss(|member| {
            if by_whole_group && member.group == getpgrp() {
                None
            } else if is_interrupt && is_background_job(member) {
                Some(Signal::SIGTERM)
            } else {
                Some(signal)
            }
        });
        Some(tree)
    }

    /// Resolves when the reader of `stream` has left.
    pub async fn unwanted(&self, stream: Stream) {
        let _ = self.unwanted.subscribe().wait_for(|it| it.contains(&stream)).await;
    }

    /// Deals with the signals that have arrived, and gives the state after them.
    pub fn pass_on(&self) -> MutexGuard<'_, State> {
        let mut state = lock(&self.state);
        for (signal, arrived) in self.arrived.iter().filter(|(_, arrived)| arrived.load(SeqCst)) {
            let while_running = state.running().is_some();
            thread::sleep(SAME_SIGNAL);
            arrived.store(false, SeqCst);
            let by_whole_group = state.witness.as_mut().is_some_and(|it| it.saw(*signal));
            state.receive(Received { signal: *signal, by_whole_group, while_running });
            self.signalled.notify_waiters();
        }
        state
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        self.listener.close();
    }
}

impl State {
    pub fn running(&self) -> Option<&Tree> {
        self.command.as_deref().filter(|tree| tree.exit().is_none())
    }

    fn receive(&mut self, received: Received) {
        self.received.retain(|earlier| earlier.signal != received.signal);
        self.received.push(received);
        let Some(leader) = self.running().map(|tree| tree.leader) else { return };
        // A failure means that the command has just ended, or is another user's.
        let _ = match getpgid(Some(leader)) {
            _ if !received.by_whole_group => kill(leader, received.signal),
            // It has made a group of its own, as `timeout` does.
            Ok(group) if group == leader => killpg(group, received.signal),
            _ => Ok(()),
        };
    }

    pub fn cause_of_death(&self) -> Option<Received> {
        let exit = self.command.as_ref()?.exit()?;
        self.received.iter().copied().find(|it| exit == Exit::Signal(it.signal as i32))
    }

    pub fn last_fatal(&self, counts: impl Fn(&Received) -> bool) -> Option<i32> {
        let last = self.received.iter().rfind(|it| signals::is_fatal(it.signal) && counts(it));
        last.map(|it| it.signal as i32)
    }
}

/// A shell has its background jobs ignore both of the keyboard's signals.
fn is_background_job(process: &Entry) -> bool {
    process.ignores(Signal::SIGINT) && process.ignores(Signal::SIGQUIT)
}
