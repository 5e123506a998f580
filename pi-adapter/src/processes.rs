//! This machine's processes, for Pi and the command line alike.

use host_core::real::{Family, LocalProcess};

/// The hidden subcommand of this binary that calls [`host_core::real::kill_abandoned`].
pub const UNDERTAKER: &str = "undertaker";

/// Starts commands that do not outlive this binary, even if it is killed.
pub fn local_process() -> LocalProcess {
    match std::env::current_exe() {
        Ok(binary) => LocalProcess::new().undertaker(binary, &[UNDERTAKER]),
        Err(_) => LocalProcess::new(),
    }
}

/// A command that Pi is about to end. Pi kills only its process group; dropping this kills the rest.
pub(crate) struct Doomed(Option<Family>);

impl Doomed {
    pub fn new(pid: Option<u32>) -> Self {
        Self(pid.map(Family::of))
    }
}

impl Drop for Doomed {
    fn drop(&mut self) {
        self.0.iter_mut().for_each(Family::kill);
    }
}
