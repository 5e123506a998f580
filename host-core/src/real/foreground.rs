//! Standing in for a command, so that it behaves as it would alone.
//!
//! The command stays in this program's process group. So it has the terminal, and Ctrl+C, Ctrl+Z
//! and any other signal to the group reach it directly. A signal to this program alone is passed on.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fmt, io, thread};

use async_trait::async_trait;
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::{getpgid, getpgrp};
use rustix::fs::{FileType, fstat};
use tokio::sync::{Notify, watch};

use super::family::CHECK_EVERY;
use super::signals::{self, CAUGHT};
use super::table::Entry;
use super::tree::Tree;
use super::witness::Witness;
use super::{LocalProcess, lock};
use crate::{Child, Command, Exit, Process, SpawnError, Stream};

/// `timeout` signals its child and then its group, which a command should feel as one signal.
const SAME_SIGNAL: Duration = Duration::from_millis(10);
/// How long the last output gets to reach its reader, once a signal has ended everything.
const LAST_WORDS: Duration = Duration::from_secs(2);

/// Starts the one command at a time that this program stands in for, and passes signals on to it.
///
/// From its creation on, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2 and SIGALRM no longer
/// end the program. Await [`killed`](Self::killed) or [`interrupted`](Self::interrupted) beside the
/// work, and then call [`die_of`](super::die_of). Clones share the command.
#[derive(Clone)]
pub struct Foreground {
    local: LocalProcess,
    pub(super) shares_output: bool,
    shared: Arc<Shared>,
}

struct Shared {
    /// Set by the handlers themselves, so that no command ends of a signal before we know of it.
    arrived: Vec<(Signal, Arc<AtomicBool>)>,
    state: Mutex<State>,
    signalled: Notify,
    unwanted: watch::Sender<Vec<Stream>>,
    listener: signal_hook::iterator::Handle,
}

#[derive(Default)]
struct State {
    witness: Option<Witness>,
    command: Option<Arc<Tree>>,
    /// The last of each signal.
    received: Vec<Received>,
}

#[derive(Clone, Copy)]
struct Received {
    signal: Signal,
    by_whole_group: bool,
    while_running: bool,
}

impl Foreground {
    /// Catches the signals. Commands start as they do in `local`.
    pub fn new(local: LocalProcess) -> io::Result<Self> {
        signals::ignored_at_start();
        let mut arrived = Vec::new();
        for signal in CAUGHT {
            let flag = Arc::new(AtomicBool::new(false));
            signal_hook::flag::register(signal as i32, flag.clone())?;
            arrived.push((signal, flag));
        }
        let mut listener = signal_hook::iterator::Signals::new(CAUGHT.map(|it| it as i32))?;
        let shared = Arc::new(Shared {
            arrived,
            state: Mutex::default(),
            signalled: Notify::new(),
            unwanted: watch::Sender::default(),
            listener: listener.handle(),
        });
        let weak = Arc::downgrade(&shared);
        thread::Builder::new().name("pass-signals".into()).spawn(move || {
            listener.forever().filter_map(|_| weak.upgrade()).for_each(|it| drop(it.pass_on()));
        })?;
        Ok(Self { local, shares_output: false, shared })
    }

    /// Gives commands this program's own standard output and error, instead of pipes.
    #[must_use]
    pub fn share_output(mut self) -> Self {
        self.shares_output = true;
        self
    }

    /// Closes the command's `stream`, as a reader that leaves does. Call it from any thread.
    pub fn close(&self, stream: Stream) {
        self.shared.unwanted.send_modify(|streams| streams.push(stream));
    }

    /// The signal that the command died of, if it was one sent to this program.
    pub fn killed_by(&self) -> Option<i32> {
        self.shared.pass_on().cause_of_death().map(|it| it.signal as i32)
    }

    /// The last signal that would have ended this program, whatever the command made of it.
    pub fn asked_to_end(&self) -> Option<i32> {
        self.shared.pass_on().last_fatal(|_| true)
    }

    /// The same, of those that came when there was no command to take them.
    pub fn unanswered(&self) -> Option<i32> {
        self.shared.pass_on().last_fatal(|it| !it.while_running)
    }

    /// Resolves when this program was [asked to end](Self::asked_to_end) and no command is running.
    pub async fn interrupted(&self) -> i32 {
        self.until(|state| state.last_fatal(|_| true).filter(|_| state.running().is_none())).await
    }

    /// Resolves a little after a signal has killed the command or found none. The work has
    /// normally ended by then; this is for work that waits on a reader that has stalled.
    pub async fn killed(&self) -> i32 {
        let signal = self
            .until(|state| {
                let cause = state.cause_of_death().map(|it| it.signal as i32);
                cause.or(state.last_fatal(|it| !it.while_running))
            })
            .await;
        tokio::time::sleep(LAST_WORDS).await;
        signal
    }

    async fn until(&self, check: impl Fn(&State) -> Option<i32>) -> i32 {
        loop {
            let signalled = self.shared.signalled.notified();
            let (found, may_follow) = {
                let state = self.shared.pass_on();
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
    pub(super) fn dismiss_descendants(&self) -> Option<Arc<Tree>> {
        let state = self.shared.pass_on();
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
    pub(super) async fn unwanted(&self, stream: Stream) {
        let _ = self.shared.unwanted.subscribe().wait_for(|it| it.contains(&stream)).await;
    }

    /// Where a process that the command leaves behind goes on writing. Never into a pipe, since our
    /// caller would wait for the end of that.
    pub(super) fn lasting_output(stream: Stream) -> Option<OwnedFd> {
        let lasting = |fd: BorrowedFd| {
            let kind = FileType::from_raw_mode(fstat(fd).ok()?.st_mode);
            fd.try_clone_to_owned().ok().filter(|_| !kind.is_fifo() && !kind.is_socket())
        };
        match stream {
            Stream::Stdout => lasting(io::stdout().as_fd()),
            Stream::Stderr => lasting(io::stderr().as_fd()),
        }
    }
}

/// A shell has its background jobs ignore both of the keyboard's signals.
fn is_background_job(process: &Entry) -> bool {
    let ignores = |signal: Signal| process.ignored & 1 << (signal as i32 - 1) != 0;
    ignores(Signal::SIGINT) && ignores(Signal::SIGQUIT)
}

impl Shared {
    /// Deals with the signals that have arrived, and gives the state after them.
    fn pass_on(&self) -> std::sync::MutexGuard<'_, State> {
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

impl Drop for Shared {
    fn drop(&mut self) {
        self.listener.close();
    }
}

impl State {
    fn running(&self) -> Option<&Tree> {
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

    fn cause_of_death(&self) -> Option<Received> {
        let exit = self.command.as_ref()?.exit()?;
        self.received.iter().copied().find(|it| exit == Exit::Signal(it.signal as i32))
    }

    fn last_fatal(&self, counts: impl Fn(&Received) -> bool) -> Option<i32> {
        let last = self.received.iter().rfind(|it| signals::is_fatal(it.signal) && counts(it));
        last.map(|it| it.signal as i32)
    }
}

#[async_trait]
impl Process for Foreground {
    async fn spawn(&self, command: &Command) -> Result<Box<dyn Child>, SpawnError> {
        // Held throughout, so that a signal finds either no command or the new one.
        let mut state = self.shared.pass_on();
        if state.witness.is_none() {
            // Without one, a signal to the group reaches the command twice.
            state.witness = Witness::start(&CAUGHT).ok();
        }
        let child = self.local.start(command, Some(self))?;
        state.command = Some(child.tree.clone());
        Ok(Box::new(child))
    }
}

impl fmt::Debug for Foreground {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Foreground").field("local", &self.local).finish_non_exhaustive()
    }
}
