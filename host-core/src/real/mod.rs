//! This machine as a host, on tokio. Use it inside a runtime with I/O and time enabled.

mod child;
mod clock;
mod group;
#[cfg(feature = "reqwest")]
mod http;
mod process;
mod terminal;

pub use clock::SystemClock;
#[cfg(feature = "reqwest")]
pub use http::HttpClient;
pub use process::{GroupEvent, LocalProcess};

impl crate::Host {
    /// This machine's clock and processes.
    pub fn real() -> Self {
        Self::new(SystemClock::new(), LocalProcess::new())
    }
}
