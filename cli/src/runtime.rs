//! Running async work on this machine, so that no signal leaves a process behind.

use host_core::Host;
use host_core::real::{LocalProcess, SystemClock};
use tokio::signal::unix::{SignalKind, signal};

use crate::failure::{Failure, Result};

/// What Ctrl+C does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Interrupt {
    /// Drops the work, as SIGTERM does.
    Cancel,
    /// Goes to the user's command first, so that the work sees its end. A second one cancels.
    Forward,
}

/// Runs `work`, then ends every process that it left. A signal gives the status 128 + its number.
pub fn block_on<T>(
    mut interrupt: Interrupt,
    work: impl AsyncFnOnce(&Host) -> Result<T>,
) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(async {
        let mut interrupted = signal(SignalKind::interrupt())?;
        let mut terminated = signal(SignalKind::terminate())?;
        let mut hung_up = signal(SignalKind::hangup())?;
        let mut quit = signal(SignalKind::quit())?;
        let process = LocalProcess::new();
        let host = Host::new(SystemClock::new(), process.clone());
        let mut work = Box::pin(work(&host));
        let result = loop {
            let (status, cause) = tokio::select! {
                result = &mut work => break result,
                _ = hung_up.recv() => (129, "hung up"),
                _ = interrupted.recv() => (130, "interrupted"),
                _ = quit.recv() => (131, "quit"),
                _ = terminated.recv() => (143, "terminated"),
            };
            if status != 130
                || std::mem::replace(&mut interrupt, Interrupt::Cancel) == Interrupt::Cancel
            {
                break Err(Failure::with_status(status, cause));
            }
            process.interrupt_all();
        };
        drop(work);
        process.stop_all().await;
        result
    });
    runtime.shutdown_background();
    result
}
