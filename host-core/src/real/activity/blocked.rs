//! What a process waits for, from the system calls that its threads are in.
//!
//! Where only a debugger's ancestors may see those calls, others get [`Doing::Waiting`].

use std::collections::HashMap;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;

use nix::libc;
use nix::unistd::Pid;

use crate::Doing;

const MAX_DESCRIPTORS: usize = 1024;
const MAX_THREADS: usize = 64;

/// What each of a process's descriptors is open on, such as `pipe:[81]` or `/dev/pts/3`.
pub struct Descriptors(HashMap<u64, String>);

impl Descriptors {
    pub fn of(pid: Pid) -> Self {
        let links = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
        let read = |link: fs::DirEntry| {
            let target = fs::read_link(link.path()).ok()?.to_string_lossy().into_owned();
            Some((link.file_name().to_str()?.parse().ok()?, target))
        };
        Self(links.take(MAX_DESCRIPTORS).filter_map(read).collect())
    }

    pub fn target(&self, descriptor: u64) -> Option<&str> {
        self.0.get(&descriptor).map(String::as_str)
    }

    /// The inodes of its sockets, other than its standard streams.
    pub fn sockets(&self) -> impl Iterator<Item = &str> {
        let others = self.0.iter().filter(|(descriptor, _)| **descriptor > 2);
        others.filter_map(|(_, target)| target.strip_prefix("socket:[")?.strip_suffix(']'))
    }

    pub fn has_terminal(&self) -> bool {
        self.0.values().any(|target| is_terminal(target))
    }
}

fn is_terminal(target: &str) -> bool {
    target.starts_with("/dev/tty") || target.starts_with("/dev/pts/") && !target.ends_with("ptmx")
}

/// A system call that a thread is blocked in.
enum Call {
    Sleep,
    Read(u64),
    /// It waits, with no time limit, until one of these descriptors can be read.
    AwaitAny(Vec<u64>),
}

pub fn on_what(pid: Pid, descriptors: &Descriptors, input: Option<&str>) -> Doing {
    let is_input = |descriptor: &u64| {
        descriptors.target(*descriptor).is_some_and(|it| Some(it) == input || is_terminal(it))
    };
    match call(pid, pid) {
        Some(Call::Sleep) => return Doing::Sleeping,
        Some(Call::Read(descriptor)) if is_input(&descriptor) => return Doing::ReadingInput,
        _ => {}
    }
    // A client such as ssh passes input on, while what it waits for is the other end.
    let is_a_client = descriptors.sockets().next().is_some();
    if is_a_client || !descriptors.0.keys().any(is_input) {
        return Doing::Waiting;
    }
    let reads_input = |thread| match call(pid, thread) {
        Some(Call::Read(descriptor)) => is_input(&descriptor),
        Some(Call::AwaitAny(awaited)) => awaited.iter().any(is_input),
        _ => false,
    };
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let threads = threads.filter_map(|folder| folder.file_name().to_str()?.parse().ok());
    if threads.map(Pid::from_raw).take(MAX_THREADS).any(reads_input) {
        Doing::ReadingInput
    } else {
        Doing::Waiting
    }
}

fn call(pid: Pid, thread: Pid) -> Option<Call> {
    let text = fs::read_to_string(format!("/proc/{pid}/task/{thread}/syscall")).ok()?;
    let mut words = text.split_whitespace();
    let number: libc::c_long = words.next()?.parse().ok()?;
    let argument = |word: &str| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok();
    let arguments: Vec<u64> = words.map_while(argument).collect();
    let [first, second, third, fourth, fifth, ..] = arguments[..] else { return None };

    // A time limit is a count of milliseconds, negative for none, or else a pointer.
    let is_endless = |milliseconds: u64| (milliseconds as i32) < 0;
    let selected = || match (first, fifth) {
        (0, _) => Some(Call::Sleep),
        (count, 0) => selected_descriptors(pid, second, count).map(Call::AwaitAny),
        _ => None,
    };
    let polled = || polled_descriptors(pid, first, second).map(Call::AwaitAny);
    let registered = || registered_descriptors(pid, first).map(Call::AwaitAny);
    match number {
        libc::SYS_nanosleep | libc::SYS_clock_nanosleep => Some(Call::Sleep),
        libc::SYS_read | libc::SYS_readv | libc::SYS_splice => Some(Call::Read(first)),
        libc::SYS_pselect6 => selected(),
        libc::SYS_ppoll if third == 0 => polled(),
        libc::SYS_epoll_pwait if is_endless(fourth) => registered(),
        // Later architectures have only the calls above.
        #[cfg(target_arch = "x86_64")]
        libc::SYS_select => selected(),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_poll if is_endless(third) => polled(),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_epoll_wait if is_endless(fourth) => registered(),
        _ => None,
    }
}

/// The descriptors below `count` in the `fd_set` at `address`.
fn selected_descriptors(pid: Pid, address: u64, count: u64) -> Option<Vec<u64>> {
    let count = count.min(MAX_DESCRIPTORS as u64);
    let bits = memory(pid, address, count.div_ceil(8))?;
    Some((0..count).filter(|at| bits[*at as usize / 8] & 1 << (at % 8) != 0).collect())
}

/// The descriptors that are to be read, of the `count` values of `pollfd` at `address`.
fn polled_descriptors(pid: Pid, address: u64, count: u64) -> Option<Vec<u64>> {
    let entries = memory(pid, address, count.min(MAX_DESCRIPTORS as u64) * 8)?;
    let to_read = |&[a, b, c, d, e, f, _, _]: &[u8; 8]| {
        let events = i16::from_ne_bytes([e, f]);
        (events & libc::POLLIN != 0).then(|| u32::from_ne_bytes([a, b, c, d]).into())
    };
    Some(entries.as_chunks().0.iter().filter_map(to_read).collect())
}

/// The descriptors that are to be read, of those that the epoll instance `descriptor` has.
fn registered_descriptors(pid: Pid, descriptor: u64) -> Option<Vec<u64>> {
    let list = fs::read_to_string(format!("/proc/{pid}/fdinfo/{descriptor}")).ok()?;
    let to_read = |line: &str| {
        let words: Vec<&str> = line.split_whitespace().collect();
        let ["tfd:", descriptor, "events:", events, ..] = words[..] else { return None };
        let events = u32::from_str_radix(events, 16).ok()?;
        descriptor.parse().ok().filter(|_| events & libc::EPOLLIN as u32 != 0)
    };
    Some(list.lines().filter_map(to_read).collect())
}

fn memory(pid: Pid, address: u64, length: u64) -> Option<Vec<u8>> {
    let mut bytes = vec![0; length.try_into().ok()?];
    File::open(format!("/proc/{pid}/mem")).ok()?.read_exact_at(&mut bytes, address).ok()?;
    Some(bytes)
}
