//! This machine's processes, for Pi and the command line alike.

use host_core::real::LocalProcess;

/// The hidden subcommand of this binary that calls [`host_core::real::kill_abandoned`].
pub const UNDERTAKER: &str = "undertaker";

/// Starts commands that do not outlive this binary, even if it is killed.
pub fn local_process() -> LocalProcess {
    match std::env::current_exe() {
        Ok(binary) => LocalProcess::new().undertaker(binary, &[UNDERTAKER]),
        Err(_) => LocalProcess::new(),
    }
}
