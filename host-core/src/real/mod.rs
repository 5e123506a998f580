//! This machine as a host, on tokio. Use it inside a runtime with I/O and time enabled.

mod activity;
mod child;
mod clock;
mod family;
mod foreground;
mod guardian;
mod helper;
#[cfg(feature = "reqwest")]
mod http;
mod mark;
mod pipe;
mod probes;
mod process;
pub mod programs;
mod relay;
mod signals;
mod stand_in;
mod table;
mod tree;
mod witness;

pub use clock::SystemClock;
pub use family::Family;
pub use foreground::Foreground;
pub use guardian::kill_abandoned;
#[cfg(feature = "reqwest")]
pub use http::HttpClient;
pub use probes::LocalProbes;
pub use process::LocalProcess;
pub use signals::die_of;

impl crate::Host {
    /// This machine's clock, processes and probes.
    pub fn real() -> Self {
        Self::new(SystemClock::new(), LocalProcess::new()).with_probes(LocalProbes::new())
    }
}
