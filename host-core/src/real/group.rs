//! Ending a process group. Escalation runs on a thread of its own, so that it also happens after a
//! drop, and while the runtime is busy or gone.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{
    Pid, Signal, kill_process_group, test_kill_process, test_kill_process_group,
};

use super::process::{GroupEvent, Observer};

const CHECK_EVERY: Duration = Duration::from_millis(10);
/// How long SIGKILL gets. What outlasts it is stuck in the kernel or belongs to another user.
const AFTER_KILL: Duration = Duration::from_secs(2);

pub(super) struct Group {
    id: Pid,
    grace: Duration,
    observer: Option<Observer>,
    leader_reaped: AtomicBool,
    interrupted: AtomicBool,
    ending: AtomicBool,
    over: AtomicBool,
}

impl Group {
    pub fn new(id: Pid, grace: Duration, observer: Option<Observer>) -> Arc<Self> {
        let [leader_reaped, interrupted, ending, over] = Default::default();
        let group = Self { id, grace, observer, leader_reaped, interrupted, ending, over };
        group.report(GroupEvent::Started);
        Arc::new(group)
    }

    pub fn signal(&self, signal: Signal) {
        if self.is_ours() {
            // It fails only if nothing is left that we may signal.
            let _ = kill_process_group(self.id, signal);
        }
    }

    pub fn note_leader_reaped(&self) {
        self.leader_reaped.store(true, SeqCst);
    }

    /// After a SIGINT: gives the command the grace period to wind up by itself, then ends it.
    pub fn end_after_interrupt(self: &Arc<Self>) {
        if !self.interrupted.swap(true, SeqCst) {
            self.in_background(|group| {
                group.wait_until_empty(group.grace);
                group.end();
            });
        }
    }

    pub fn was_interrupted(&self) -> bool {
        self.interrupted.load(SeqCst)
    }

    /// SIGTERM now; SIGKILL for whatever is left after the grace period.
    pub fn end(self: &Arc<Self>) {
        if self.ending.swap(true, SeqCst) {
            return;
        }
        if self.is_empty() {
            return self.forget();
        }
        self.signal(Signal::TERM);
        self.signal(Signal::CONT);
        self.in_background(|group| {
            if !group.wait_until_empty(group.grace) {
                group.signal(Signal::KILL);
                group.wait_until_empty(AFTER_KILL);
            }
            group.forget();
        });
    }

    pub fn is_ending(&self) -> bool {
        self.ending.load(SeqCst)
    }

    /// Stops answering for the group: it gets no further signal.
    pub fn forget(&self) {
        if !self.over.swap(true, SeqCst) {
            self.report(GroupEvent::Ended);
        }
    }

    pub fn is_over(&self) -> bool {
        self.over.load(SeqCst)
    }

    pub fn block_until_over(&self) {
        while !self.is_over() {
            thread::sleep(CHECK_EVERY);
        }
    }

    /// Resolves when a group that is being ended is gone, or has been given up on.
    pub async fn over(&self) {
        while !self.is_over() {
            tokio::time::sleep(CHECK_EVERY).await;
        }
    }

    pub fn is_empty(&self) -> bool {
        !self.is_ours() || test_kill_process_group(self.id).is_err() || only_zombies(self.id)
    }

    /// An id is not reused while its group lives, so a process that bears the reaped leader's id
    /// proves that the group is now a stranger's.
    fn is_ours(&self) -> bool {
        !(self.is_over() || self.leader_reaped.load(SeqCst) && test_kill_process(self.id).is_ok())
    }

    fn wait_until_empty(&self, limit: Duration) -> bool {
        let started = Instant::now();
        while !self.is_empty() {
            if started.elapsed() >= limit {
                return false;
            }
            thread::sleep(CHECK_EVERY);
        }
        true
    }

    fn in_background(self: &Arc<Self>, work: fn(&Arc<Self>)) {
        let group = self.clone();
        if thread::Builder::new().name("end-group".into()).spawn(move || work(&group)).is_err() {
            self.signal(Signal::KILL);
            self.forget();
        }
    }

    fn report(&self, event: fn(u32) -> GroupEvent) {
        if let Some(observer) = &self.observer {
            observer(event(self.id.as_raw_nonzero().get().unsigned_abs()));
        }
    }
}

/// On Linux a zombie still counts as a member, and in a container nobody may ever reap it.
#[cfg(target_os = "linux")]
fn only_zombies(group: Pid) -> bool {
    let Ok(processes) = std::fs::read_dir("/proc") else { return false };
    let is_member = |name: &str| {
        let pid = name.parse().ok().and_then(Pid::from_raw);
        pid.is_some_and(|pid| nix::unistd::getpgid(Some(as_nix(pid))) == Ok(as_nix(group)))
    };
    processes.flatten().filter(|entry| entry.file_name().to_str().is_some_and(is_member)).all(
        |entry| {
            // The state follows the name, which is in parentheses and may hold any byte.
            let stat = std::fs::read(entry.path().join("stat")).unwrap_or_default();
            let state =
                stat.iter().rposition(|&byte| byte == b')').and_then(|end| stat.get(end + 2));
            matches!(state, None | Some(b'Z' | b'X'))
        },
    )
}

// rustix's getpgid cannot represent the group 0 of kernel threads.
#[cfg(target_os = "linux")]
fn as_nix(pid: Pid) -> nix::unistd::Pid {
    nix::unistd::Pid::from_raw(pid.as_raw_nonzero().get())
}

#[cfg(not(target_os = "linux"))]
fn only_zombies(_: Pid) -> bool {
    false
}
