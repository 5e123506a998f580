//! Lending the terminal to a command that runs in a process group of its own.
//!
//! The kernel signals a whole group when a member touches the terminal from the background, and
//! when Ctrl+C or Ctrl+Z is typed at it. The command may catch those signals, so an idle `cat`
//! joins its group as a witness. The terminal is handed over only when asked for, which leaves it
//! to a pager further down the pipeline otherwise.

use std::fs::File;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::sync::Arc;

use nix::sys::signal::{SigSet, SigmaskHow, Signal::SIGTTOU};
use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, getpgrp, kill_current_process_group, waitid,
};
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcgetpgrp, tcsetattr, tcsetpgrp};
use tokio::signal::unix::{self, SignalKind};

use super::group::Group;

pub(super) struct Terminal {
    device: File,
    modes: Option<Termios>,
    witness: tokio::process::Child,
    group: Pid,
    child_changed: unix::Signal,
}

impl Terminal {
    /// Starts a new group for the command to join, if this process has a terminal.
    pub fn open() -> Option<Self> {
        let device = File::open("/dev/tty").ok()?;
        let child_changed = unix::signal(SignalKind::child()).ok()?;
        let mut cat = tokio::process::Command::new("/bin/cat");
        cat.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let witness = cat.process_group(0).kill_on_drop(true).spawn().ok()?;
        let group = Pid::from_raw(witness.id()?.try_into().ok()?)?;
        Some(Self { device, modes: None, witness, group, child_changed })
    }

    pub fn group(&self) -> Pid {
        self.group
    }

    /// Waits for a signal to the group and acts on it. Cancel-safe.
    pub async fn serve(&mut self, group: &Arc<Group>) {
        self.child_changed.recv().await;
        if let Ok(Some(status)) = self.witness.try_wait() {
            return note_end(status, group);
        }
        let stopped =
            waitid(WaitId::Pid(self.group), WaitIdOptions::STOPPED | WaitIdOptions::NOHANG);
        let Some(signal) = stopped.ok().flatten().and_then(|status| status.stopping_signal())
        else {
            return;
        };
        let wants_terminal = [Signal::TTIN.as_raw(), Signal::TTOU.as_raw()].contains(&signal);
        if wants_terminal && self.holder() == Some(getpgrp()) {
            self.modes = self.modes.take().or_else(|| tcgetattr(&self.device).ok());
            let _ = tcsetpgrp(&self.device, self.group);
        } else {
            // Suspended, or started in the background: stop with the command, until `fg`.
            self.take_back(false);
            let _ = kill_current_process_group(Signal::TSTP);
        }
        group.signal(Signal::CONT);
    }

    /// Dismisses the witness once the command has ended. Cancel-safe.
    pub async fn close(&mut self, group: &Arc<Group>) {
        group.signal(Signal::CONT);
        // `wait` closes its input; a Ctrl+C that is already on its way still ends it first.
        if let Ok(status) = self.witness.wait().await {
            note_end(status, group);
        }
        self.take_back(group.is_ending() || group.was_interrupted());
    }

    fn holder(&self) -> Option<Pid> {
        tcgetpgrp(&self.device).ok()
    }

    /// `restore` undoes the modes of a command that was cut short, such as a hidden echo.
    fn take_back(&self, restore: bool) {
        if self.holder() != Some(self.group) {
            return;
        }
        // From the background, these calls would stop us unless SIGTTOU is blocked.
        let Ok(mask) = SigSet::from(SIGTTOU).thread_swap_mask(SigmaskHow::SIG_BLOCK) else {
            return;
        };
        let _ = tcsetpgrp(&self.device, getpgrp());
        if let Some(modes) = self.modes.as_ref().filter(|_| restore) {
            let _ = tcsetattr(&self.device, OptionalActions::Now, modes);
        }
        let _ = mask.thread_set_mask();
    }
}

fn note_end(witness: std::process::ExitStatus, group: &Arc<Group>) {
    group.note_leader_reaped();
    if witness.signal() == Some(Signal::INT.as_raw()) {
        group.end_after_interrupt();
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.take_back(true);
    }
}
