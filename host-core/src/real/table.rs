//! The system's list of processes.

use nix::sys::signal::Signal;
use nix::unistd::Pid;

use super::mark::Mark;

/// One process, told apart from a later one that gets the same id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Identity {
    pub pid: Pid,
    pub started: u64,
}

#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub identity: Identity,
    pub parent: Pid,
    pub group: Pid,
    pub session: Pid,
    /// It has ended, and is listed only until its parent collects the status.
    pub is_dead: bool,
    /// The signals that it ignores, a bit for each; none where the system does not say.
    pub ignored: u64,
}

impl Entry {
    pub fn ignores(&self, signal: Signal) -> bool {
        self.ignored & 1 << (signal as i32 - 1) != 0
    }
}

#[cfg(target_os = "linux")]
pub(super) use system::Stat;
pub(super) use system::{all, bears, has_variable, one};

#[cfg(target_os = "linux")]
mod system {
    use std::fs;

    use super::{Entry, Identity, Mark, Pid};

    pub fn all() -> Vec<Entry> {
        let folders = fs::read_dir("/proc").into_iter().flatten().flatten();
        let pids = folders.filter_map(|folder| folder.file_name().to_str()?.parse().ok());
        pids.filter_map(|pid| one(Pid::from_raw(pid))).collect()
    }

    /// The fields of a process's `stat` that follow its name.
    pub struct Stat(String);

    impl Stat {
        pub fn of(pid: Pid) -> Option<Self> {
            let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
            // The name is in parentheses, and may hold any byte.
            let after_name = stat.rsplit(|&byte| byte == b')').next()?;
            Some(Self(str::from_utf8(after_name).ok()?.to_owned()))
        }

        /// Numbered as in proc(5).
        pub fn field(&self, number: usize) -> Option<&str> {
            self.0.split_ascii_whitespace().nth(number - 3)
        }
    }

    pub fn one(pid: Pid) -> Option<Entry> {
        let stat = Stat::of(pid)?;
        let field = |number| stat.field(number);
        let id = |number| field(number)?.parse().ok().map(Pid::from_raw);
        Some(Entry {
            identity: Identity { pid, started: field(22)?.parse().ok()? },
            parent: id(4)?,
            group: id(5)?,
            session: id(6)?,
            // A process whose main thread has left is listed as a zombie while the others work on.
            is_dead: matches!(field(3)?, "Z" | "X") && matches!(field(20)?, "0" | "1"),
            ignored: field(33)?.parse().ok()?,
        })
    }

    pub fn bears(pid: Pid, mark: Mark) -> bool {
        let limits = fs::read_to_string(format!("/proc/{pid}/limits")).unwrap_or_default();
        let locks = limits.lines().find_map(|line| line.strip_prefix("Max file locks"));
        locks.and_then(|locks| locks.split_whitespace().next()?.parse().ok()) == Some(mark)
    }

    pub fn has_variable(pid: Pid, variable: &str) -> bool {
        let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        environment.split(|&byte| byte == 0).any(|it| it == variable.as_bytes())
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::process::Command;

    use super::{Entry, Identity, Mark, Pid};

    const COLUMNS: &str = "pid=,ppid=,pgid=,stat=,lstart=";
    const MONTHS: [&str; 12] =
        ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

    pub fn all() -> Vec<Entry> {
        ps(&["-A", "-o", COLUMNS]).lines().filter_map(entry).collect()
    }

    pub fn one(pid: Pid) -> Option<Entry> {
        entry(&ps(&["-p", &pid.to_string(), "-o", COLUMNS]))
    }

    pub fn bears(pid: Pid, mark: Mark) -> bool {
        has_variable(pid, &format!("{}={mark}", Mark::VARIABLE))
    }

    pub fn has_variable(pid: Pid, variable: &str) -> bool {
        let words = ps(&["-p", &pid.to_string(), "-Eww", "-o", "command="]);
        words.split_whitespace().any(|it| it == variable)
    }

    fn ps(args: &[&str]) -> String {
        let output = Command::new("/bin/ps").args(args).env_clear().env("TZ", "UTC").output();
        output.map(|it| String::from_utf8_lossy(&it.stdout).into_owned()).unwrap_or_default()
    }

    fn entry(line: &str) -> Option<Entry> {
        let words: Vec<_> = line.split_whitespace().collect();
        let [pid, parent, group, state, _weekday, month, day, time, year] = words[..] else {
            return None;
        };
        let id = |word: &str| word.parse().ok().map(Pid::from_raw);
        let month = MONTHS.iter().position(|name| *name == month)?;
        // Digits that sort as the times do.
        let started = format!("{year}{month:02}{day:0>2}{}", time.replace(':', ""));
        Some(Entry {
            identity: Identity { pid: id(pid)?, started: started.parse().ok()? },
            parent: id(parent)?,
            group: id(group)?,
            session: nix::unistd::getsid(id(pid)).ok()?,
            is_dead: state.starts_with('Z'),
            ignored: 0,
        })
    }
}
