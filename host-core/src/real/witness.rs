//! Telling a signal to this program alone from one to its whole process group, such as Ctrl+C.
//! The system does not say which it was, so an idle shell in the group reports what reaches it.

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Child;
use std::time::Duration;

use nix::sys::signal::Signal;

use super::helper;

/// Prints the number of each signal, and answers each line with a dot. A signal makes `read` fail
/// just as the end of the input does.
const SCRIPT: &str = r#"for number; do trap "signalled=1; echo $number" "$number"; done
while signalled=; read -r line && echo . || [ -n "$signalled" ]; do :; done"#;
const PATIENCE: Duration = Duration::from_secs(5);

pub(super) struct Witness {
    shell: Child,
    channel: BufReader<UnixStream>,
    seen: HashSet<i32>,
}

impl Witness {
    pub fn start(signals: &[Signal]) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(PATIENCE))?;
        let shell = helper::shell(SCRIPT)
            .args(signals.iter().map(|&signal| (signal as i32).to_string()))
            .stdin(OwnedFd::from(theirs.try_clone()?))
            .stdout(OwnedFd::from(theirs))
            .spawn()?;
        let mut witness = Self { shell, channel: BufReader::new(ours), seen: HashSet::new() };
        witness.catch_up()?;
        Ok(witness)
    }

    /// Whether `signal` has reached the group since the last time that this was asked.
    pub fn saw(&mut self, signal: Signal) -> bool {
        let _ = self.catch_up();
        self.seen.remove(&(signal as i32))
    }

    fn catch_up(&mut self) -> io::Result<()> {
        self.channel.get_mut().write_all(b"\n")?;
        for line in (&mut self.channel).lines() {
            match line?.parse() {
                Ok(number) => self.seen.insert(number),
                Err(_) => break,
            };
        }
        Ok(())
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        let _ = self.shell.kill();
        let _ = self.shell.wait();
    }
}
