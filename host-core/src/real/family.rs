//! Finding a command's descendants, wherever they have gone.

use std::collections::HashSet;
use std::thread;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, getpid};

use super::mark::Mark;
use super::table::{self, Entry, Identity};
use crate::Activity;

pub(super) const CHECK_EVERY: Duration = Duration::from_millis(20);
/// How long a command gets for its teardown after SIGINT.
const AFTER_INTERRUPT: Duration = Duration::from_secs(10);
/// How long SIGKILL gets. What outlasts it is stuck in the kernel or belongs to another user.
const AFTER_KILL: Duration = Duration::from_secs(2);

/// A process and its descendants. Use it for a process that [`LocalProcess`](super::LocalProcess)
/// did not start.
#[derive(Debug)]
pub struct Family {
    leader: Option<Identity>,
    mark: Option<Mark>,
    variable: Option<String>,
    /// The members at the last look, who stay members when their parent ends.
    known: HashSet<Identity>,
    is_spared: fn(&Entry) -> bool,
}

impl Family {
    /// The running process `pid`, every process that was started with `variable`, given as
    /// `NAME=value`, and their descendants. The value must be unique to one command.
    pub fn find(pid: Option<u32>, variable: Option<String>) -> Self {
        let pid = pid.and_then(|pid| i32::try_from(pid).ok()).filter(|&pid| pid > 1);
        let leader = pid.map(Pid::from_raw).and_then(table::one).map(|entry| entry.identity);
        Self { variable: variable.filter(|it| it.contains('=')), ..Self::new(leader, None) }
    }

    /// What each of them is doing.
    pub fn activity(&mut self) -> Vec<Activity> {
        super::activity::of(&self.living())
    }

    /// Sends each SIGINT, as Ctrl+C would, and blocks until those that heed it are gone, for 10 s
    /// at most. Background jobs ignore it, so a teardown can still use its servers.
    pub fn interrupt(&mut self) {
        interrupt(|| self.living());
    }

    /// Kills them all at once, and blocks until they are gone, for 2 s at most.
    pub fn kill(&mut self) {
        let started = Instant::now();
        loop {
            // One may have forked since the last look.
            let living = self.living();
            if living.is_empty() || started.elapsed() >= AFTER_KILL {
                return;
            }
            living.iter().for_each(|member| member.signal(Signal::SIGKILL));
            thread::sleep(CHECK_EVERY);
        }
    }

    pub(super) fn new(leader: Option<Identity>, mark: Option<Mark>) -> Self {
        let known = leader.into_iter().collect();
        Self { leader, mark, variable: None, known, is_spared: |_| false }
    }

    /// From now on, the processes that `is_spared` picks are left alone.
    pub(super) fn spare(&mut self, is_spared: fn(&Entry) -> bool) {
        self.is_spared = is_spared;
    }

    /// The members that have not ended, oldest first.
    pub(super) fn living(&mut self) -> Vec<Entry> {
        self.look(false)
    }

    /// Call it right after the leader's status was collected. Until then its id could not be
    /// reused, so whoever is in the group with that id belongs to the family.
    pub(super) fn note_leader_reaped(&mut self) {
        self.look(true);
    }

    fn look(&mut self, just_reaped: bool) -> Vec<Entry> {
        let born = self.leader.map_or(0, |leader| leader.started);
        let mut others = table::all();
        others.retain(|entry| entry.identity.started >= born && entry.identity.pid != getpid());
        let is_certain = |entry: &mut Entry| {
            let pid = entry.identity.pid;
            self.known.contains(&entry.identity)
                || self.mark.is_some_and(|mark| table::bears(pid, mark))
                || self.variable.as_ref().is_some_and(|it| table::has_variable(pid, it))
        };
        let mut members: Vec<_> = others.extract_if(.., is_certain).collect();

        // The id of a group or a session is not reused while a member is in it.
        let id = self.leader.map(|leader| leader.pid);
        let is_under_leader = |entry: &Entry| [entry.group, entry.session].map(Some).contains(&id);
        let is_vacant = || !others.iter().any(|entry| Some(entry.identity.pid) == id);
        if members.iter().any(is_under_leader) || just_reaped && is_vacant() {
            members.extend(others.extract_if(.., |entry| is_under_leader(entry)));
        }
        let mut next = 0;
        while let Some(parent) = members.get(next).map(|member| member.identity.pid) {
            members.extend(others.extract_if(.., |entry| entry.parent == parent));
            next += 1;
        }

        self.known = members.iter().map(|member| member.identity).collect();
        members.retain(|member| !member.is_dead && !(self.is_spared)(member));
        members.sort_by_key(|member| (member.identity.started, member.identity.pid));
        members
    }
}

/// The work of [`Family::interrupt`], for a family that others look at meanwhile.
pub(super) fn interrupt(mut living: impl FnMut() -> Vec<Entry>) {
    let started = Instant::now();
    let mut heeding = living();
    heeding.retain(|member| !member.ignores(Signal::SIGINT));
    for member in &heeding {
        member.signal(Signal::SIGINT);
        member.signal(Signal::SIGCONT);
    }
    while !heeding.is_empty() && started.elapsed() < AFTER_INTERRUPT {
        thread::sleep(CHECK_EVERY);
        let left = living();
        heeding.retain(|member| left.iter().any(|it| it.identity == member.identity));
    }
}

impl Entry {
    pub(super) fn signal(&self, signal: Signal) {
        // It fails only if the process has just ended, or is another user's.
        let _ = kill(self.identity.pid, signal);
    }
}
