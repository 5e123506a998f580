//! Standing in for a command, so that it behaves as it would alone.
//!
//! The command stays in this program's process group. So it has the terminal, and Ctrl+C, Ctrl+Z
//! and any other signal to the group reach it directly. A signal to this program alone is passed on.

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use async_trait::async_trait;

use super::process::LocalProcess;
use super::signals::CAUGHT;
use super::stand_in::StandIn;
use super::witness::Witness;
use crate::{Child, Command, Process, SpawnError, Stream};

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
    stand_in: Arc<StandIn>,
}

impl Foreground {
    /// Catches the signals. Commands start as they do in `local`.
    pub fn new(local: LocalProcess) -> io::Result<Self> {
        Ok(Self { local, stand_in: StandIn::new()? })
    }

    /// Gives commands this program's own standard output and error, instead of pipes.
    #[must_use]
    pub fn share_output(mut self) -> Self {
        self.local.shares_output = true;
        self
    }

    /// Closes the command's `stream`, as a reader that leaves does. Call it from any thread.
    pub fn close(&self, stream: Stream) {
        self.stand_in.unwanted.send_modify(|streams| streams.push(stream));
    }

    /// The signal that the command died of, if it was one sent to this program.
    pub fn killed_by(&self) -> Option<i32> {
        self.stand_in.pass_on().cause_of_death().map(|it| it.signal as i32)
    }

    /// The last signal that would have ended this program, whatever the command made of it.
    pub fn asked_to_end(&self) -> Option<i32> {
        self.stand_in.pass_on().last_fatal(|_| true)
    }

    /// The same, of those that came when there was no command to take them.
    pub fn unanswered(&self) -> Option<i32> {
        self.stand_in.pass_on().last_fatal(|it| !it.while_running)
    }

    /// Resolves when this program was [asked to end](Self::asked_to_end) and no command is running.
    pub async fn interrupted(&self) -> i32 {
        self.stand_in
            .until(|state| state.last_fatal(|_| true).filter(|_| state.running().is_none()))
            .await
    }

    /// Resolves a little after a signal has killed the command or found none. The work has
    /// normally ended by then; this is for work that waits on a reader that has stalled.
    pub async fn killed(&self) -> i32 {
        let signal = self
            .stand_in
            .until(|state| {
                let cause = state.cause_of_death().map(|it| it.signal as i32);
                cause.or(state.last_fatal(|it| !it.while_running))
            })
            .await;
        tokio::time::sleep(LAST_WORDS).await;
        signal
    }
}

#[async_trait]
impl Process for Foreground {
    async fn spawn(&self, command: &Command) -> Result<Box<dyn Child>, SpawnError> {
        // Held throughout, so that a signal finds either no command or the new one.
        let mut state = self.stand_in.pass_on();
        if state.witness.is_none() {
            // Without one, a signal to the group reaches the command twice.
            state.witness = Witness::start(&CAUGHT).ok();
        }
        let child = self.local.start(command, Some(&self.stand_in))?;
        state.command = Some(child.tree.clone());
        Ok(Box::new(child))
    }
}

impl fmt::Debug for Foreground {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Foreground").field("local", &self.local).finish_non_exhaustive()
    }
}
