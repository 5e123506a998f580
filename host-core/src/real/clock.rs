use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use rustix::time::{ClockId, clock_gettime};

use crate::{Clock, Time};

// The clock that keeps counting while the machine is suspended.
#[cfg(target_os = "linux")]
const SINCE_BOOT: ClockId = ClockId::Boottime;
#[cfg(not(target_os = "linux"))]
const SINCE_BOOT: ClockId = ClockId::Monotonic;

/// tokio's timers pause during a suspend, so a deadline that passes in one is this late at most.
const LONGEST_SLEEP: Duration = Duration::from_secs(30);

/// The machine's clock. Its origin is the moment it was made.
#[derive(Clone, Copy, Debug)]
pub struct SystemClock {
    origin: Duration,
}

impl SystemClock {
    /// A clock that starts now.
    pub fn new() -> Self {
        Self { origin: since_boot() }
    }
}

impl Default for SystemClock {
    fn default() -> Self {
        Self::new()
    }
}

fn since_boot() -> Duration {
    clock_gettime(SINCE_BOOT).try_into().unwrap_or_default()
}

#[async_trait]
impl Clock for SystemClock {
    fn now(&self) -> Time {
        since_boot().saturating_sub(self.origin).into()
    }

    fn wall(&self) -> SystemTime {
        SystemTime::now()
    }

    async fn sleep_until(&self, deadline: Time) {
        if deadline == Time::NEVER {
            std::future::pending::<()>().await;
        }
        while self.now() < deadline {
            tokio::time::sleep(deadline.since(self.now()).min(LONGEST_SLEEP)).await;
        }
    }
}
