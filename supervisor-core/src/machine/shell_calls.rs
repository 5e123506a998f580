//! The model's shell calls: those that are running, and the commands that have proved quick.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::digest::digest;

const QUICK: Duration = Duration::from_secs(30);
const MAX_QUICK: usize = 200;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct ShellCalls {
    running: BTreeMap<String, Running>,
    /// Digests, oldest first, since a command may hold a secret.
    quick: VecDeque<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Running {
    began: SystemTime,
    command: String,
    timeout: Option<Duration>,
}

impl ShellCalls {
    /// Whether `command` finished quickly the last time that it ran.
    pub fn was_quick(&self, command: &str) -> bool {
        self.quick.contains(&digest(command.trim()))
    }

    pub fn begin(&mut self, now: SystemTime, id: &str, command: &str, timeout: Option<Duration>) {
        let running = Running { began: now, command: command.to_owned(), timeout };
        self.running.entry(id.to_owned()).or_insert(running);
    }

    /// Gives the call's command, and how long it took.
    pub fn end(&mut self, now: SystemTime, id: &str) -> Option<(String, Duration)> {
        let Running { began, command, timeout } = self.running.remove(id)?;
        let took = now.duration_since(began).ok()?;
        self.forget(&command);
        // One that was stopped at a short timeout has not finished.
        if took <= QUICK && timeout.is_none_or(|timeout| took < timeout) {
            self.quick.drain(..self.quick.len().saturating_sub(MAX_QUICK - 1));
            self.quick.push_back(digest(command.trim()));
        }
        Some((command, took))
    }

    /// The call's command has not run to its end.
    pub fn cut(&mut self, id: &str) {
        if let Some(running) = self.running.remove(id) {
            self.forget(&running.command);
        }
    }

    pub fn cut_all(&mut self) {
        self.running.clear();
    }

    fn forget(&mut self, command: &str) {
        let digest = digest(command.trim());
        self.quick.retain(|quick| *quick != digest);
    }
}
