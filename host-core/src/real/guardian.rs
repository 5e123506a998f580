//! Ending the commands of a program that was killed.
//!
//! A shell outside the program's process group is told which commands are running. The end of its
//! input is the one sign that a program gives even on SIGKILL. If a command is running then, the
//! shell starts the undertaker.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::Mutex;

use nix::unistd::Pid;

use super::family::Family;
use super::helper;
use super::mark::Mark;
use super::table::Identity;
use crate::sync::lock;

/// Each line replaces the one before it.
const SCRIPT: &str = r#"trap '' HUP INT QUIT TERM
while read -r line; do running=$line; done
[ -z "$running" ] || exec "$PROGRAM" "$@" $running"#;

pub(super) struct Guardian {
    undertaker: PathBuf,
    args: Vec<String>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    shell: Option<Child>,
    running: BTreeMap<Mark, Option<Identity>>,
}

impl Guardian {
    pub fn new(undertaker: PathBuf, args: Vec<String>) -> Self {
        Self { undertaker, args, state: Mutex::default() }
    }

    /// Call it before the command starts, so that no moment is unguarded, and again with its leader.
    pub fn guard(&self, mark: Mark, leader: Option<Identity>) {
        self.change(|running| running.insert(mark, leader));
    }

    pub fn forget(&self, mark: Mark) {
        self.change(|running| running.remove(&mark));
    }

    fn change<T>(&self, edit: impl FnOnce(&mut BTreeMap<Mark, Option<Identity>>) -> T) {
        let mut state = lock(&self.state);
        edit(&mut state.running);
        // A shell that somebody has killed is replaced. Without one, commands still run.
        if state.tell().is_err() {
            state.dismiss();
            state.shell = self.start().ok();
            let _ = state.tell();
        }
    }

    fn start(&self) -> io::Result<Child> {
        let mut shell = helper::shell(SCRIPT);
        shell.args(&self.args).env("PROGRAM", &self.undertaker);
        shell.stdin(Stdio::piped()).process_group(0).spawn()
    }
}

impl State {
    fn tell(&mut self) -> io::Result<()> {
        let word = |(mark, leader): (&Mark, &Option<Identity>)| match leader {
            Some(Identity { pid, started }) => format!("{mark}:{pid}:{started}"),
            None => mark.to_string(),
        };
        let line = self.running.iter().map(word).collect::<Vec<_>>().join(" ") + "\n";
        let input = self.shell.as_mut().and_then(|shell| shell.stdin.as_mut());
        input.ok_or(io::ErrorKind::NotConnected)?.write_all(line.as_bytes())
    }

    /// Waiting closes the shell's input.
    fn dismiss(&mut self) {
        if let Some(mut shell) = self.shell.take() {
            let _ = shell.wait();
        }
    }
}

impl Drop for State {
    fn drop(&mut self) {
        self.dismiss();
    }
}

/// The work of the program named in [`LocalProcess::undertaker`](super::LocalProcess::undertaker):
/// kills the commands that `words` describe, with their descendants.
pub fn kill_abandoned(words: &[String]) -> io::Result<()> {
    let malformed = |word| io::Error::other(format!("{word:?} does not describe a command"));
    let families = words.iter().map(|word| family(word).ok_or_else(|| malformed(word)));
    families.collect::<io::Result<Vec<_>>>()?.iter_mut().for_each(Family::kill);
    Ok(())
}

fn family(word: &str) -> Option<Family> {
    let (mark, leader) = match word.split(':').collect::<Vec<_>>()[..] {
        [mark] => (mark, None),
        [mark, pid, started] => {
            let pid = pid.parse().ok().filter(|&pid| pid > 1).map(Pid::from_raw)?;
            (mark, Some(Identity { pid, started: started.parse().ok()? }))
        }
        _ => return None,
    };
    Some(Family::new(leader, Some(mark.parse().ok()?)))
}
