//! Reading a process's activity from /proc. What may not be read is left at its default.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::fs;
use std::time::Duration;

use nix::unistd::Pid;

use super::blocked::{self, Descriptors};
use crate::real::table::{Entry, Stat};
use crate::{Activity, Doing};

const MAX_WORDS: usize = 64;

/// A TCP socket, with the port that says most about it.
#[derive(Clone, Copy)]
enum Socket {
    Listening(u16),
    ConnectedTo(u16),
}

/// `members` begins with the oldest, whose standard input is the command's.
pub fn of(members: &[Entry]) -> Vec<Activity> {
    let Some(leader) = members.first().map(|member| member.identity.pid) else { return Vec::new() };
    let input = Descriptors::of(leader).target(0).map(str::to_owned);
    // The kernel takes milliseconds to list them, and most commands have none.
    let sockets = LazyCell::new(|| tcp_sockets(leader));

    let activity = |member: &Entry| {
        let pid = member.identity.pid;
        let stat = Stat::of(pid)?;
        let descriptors = Descriptors::of(pid);
        let mut activity = Activity {
            parent: Some(member.parent.as_raw().cast_unsigned()),
            processor: processor_time(&stat),
            bytes: bytes_moved(pid),
            ..Activity::new(pid.as_raw().cast_unsigned(), words(pid))
        };
        for socket in descriptors.sockets().filter_map(|inode| sockets.get(inode)) {
            match *socket {
                Socket::Listening(port) => activity.ports.push(port),
                Socket::ConnectedTo(port) => activity.peer_ports.push(port),
            }
        }
        activity.doing = match stat.field(3)? {
            "R" | "D" => Doing::Working,
            // A process that reads a terminal from the background is stopped.
            "T" if descriptors.has_terminal() => Doing::ReadingInput,
            _ => blocked::on_what(pid, &descriptors, input.as_deref()),
        };
        Some(activity)
    };
    members.iter().filter_map(activity).collect()
}

fn words(pid: Pid) -> Vec<String> {
    let line = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    String::from_utf8_lossy(&line)
        .split('\0')
        .filter(|word| !word.is_empty())
        .take(MAX_WORDS)
        .map(str::to_owned)
        .collect()
}

fn processor_time(stat: &Stat) -> Duration {
    let ticks: u64 = (14..=17).filter_map(|number| stat.field(number)?.parse::<u64>().ok()).sum();
    Duration::from_millis(ticks * 1000 / rustix::param::clock_ticks_per_second().max(1))
}

/// Other reads are left out, since idle runtimes keep reading their own figures from /proc.
fn bytes_moved(pid: Pid) -> u64 {
    let counts = fs::read_to_string(format!("/proc/{pid}/io")).unwrap_or_default();
    let pairs = counts.lines().filter_map(|line| line.split_once(": "));
    pairs
        .filter(|(name, _)| ["wchar", "read_bytes"].contains(name))
        .filter_map(|(_, count)| count.parse::<u64>().ok())
        .sum()
}

/// The sockets of the network that `pid` is in, by their inodes.
fn tcp_sockets(pid: Pid) -> HashMap<String, Socket> {
    const LISTEN: &str = "0A";
    let port = |address: &str| u16::from_str_radix(address.rsplit(':').next()?, 16).ok();
    let socket = |line: &str| {
        let columns: Vec<&str> = line.split_whitespace().collect();
        let [_, local, remote, state, _, _, _, _, _, inode, ..] = columns[..] else { return None };
        let socket = match state {
            LISTEN => Socket::Listening(port(local)?),
            _ => Socket::ConnectedTo(port(remote)?),
        };
        Some((inode.to_owned(), socket))
    };
    let tables = ["tcp", "tcp6"]
        .map(|name| fs::read_to_string(format!("/proc/{pid}/net/{name}")).unwrap_or_default());
    tables.iter().flat_map(|table| table.lines()).filter_map(socket).collect()
}
