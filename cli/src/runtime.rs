//! Running async work on this machine, so that no signal leaves a process behind.

use host_core::Host;
use host_core::real::{Foreground, LocalProbes, LocalProcess, SystemClock};

use crate::failure::{Failure, Result};

/// The hidden subcommand that calls [`host_core::real::kill_abandoned`].
pub const UNDERTAKER: &str = "undertaker";

/// Starts commands that do not outlive this binary, even if it is killed.
pub fn local_process() -> LocalProcess {
    match std::env::current_exe() {
        Ok(binary) => LocalProcess::new().undertaker(binary, &[UNDERTAKER]),
        Err(_) => LocalProcess::new(),
    }
}

/// Runs `work`, then ends every process that it left. A signal drops the work.
pub fn block_on<T>(work: impl AsyncFnOnce(&Host) -> Result<T>) -> Result<T> {
    on_this_machine(async |local| {
        let signals = Foreground::new(local.clone())?;
        let host = host(local.clone());
        tokio::select! {
            result = work(&host) => result,
            signal = signals.interrupted() => Err(Failure::Signal(signal)),
        }
    })
}

/// Runs `work`, then ends every process that it left and did not release.
pub fn on_this_machine<T>(work: impl AsyncFnOnce(&LocalProcess) -> Result<T>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let local = local_process();
    let result = runtime.block_on(async {
        let result = work(&local).await;
        local.stop_all().await;
        result
    });
    runtime.shutdown_background();
    result
}

/// Awaits `work`, whose command gets our signals. If one kills the command, it ends us too.
pub async fn standing_in<T>(
    foreground: &Foreground,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let result = tokio::select! {
        result = work => result,
        signal = foreground.killed() => Err(Failure::Signal(signal)),
    };
    foreground.killed_by().map_or(result, |signal| Err(Failure::Signal(signal)))
}

pub fn host(process: impl host_core::Process + 'static) -> Host {
    Host::new(SystemClock::new(), process).with_probes(LocalProbes::new())
}
