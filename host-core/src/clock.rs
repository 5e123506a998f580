use std::ops::Add;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;

/// A moment on a host's monotonic clock, counted from an origin that the host chooses.
///
/// Arithmetic saturates, so an absurd timeout means "never" and not a panic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(Duration);

impl Time {
    /// The host's origin.
    pub const ZERO: Self = Self(Duration::ZERO);
    /// A deadline that never comes: only an input can move the machine on.
    pub const NEVER: Self = Self(Duration::MAX);

    /// How long after `earlier` this is; zero if it is not later.
    pub fn since(self, earlier: Self) -> Duration {
        self.0.saturating_sub(earlier.0)
    }
}

impl From<Duration> for Time {
    fn from(since_origin: Duration) -> Self {
        Self(since_origin)
    }
}

impl Add<Duration> for Time {
    type Output = Self;

    fn add(self, later: Duration) -> Self {
        Self(self.0.saturating_add(later))
    }
}

/// The host's time.
#[async_trait]
pub trait Clock: Send + Sync {
    /// Now. Never goes back, and counts time that the machine spent suspended.
    fn now(&self) -> Time;

    /// The calendar time, for display and records; it may jump.
    fn wall(&self) -> SystemTime;

    /// Resolves once [`now`](Self::now) has reached `deadline`; for [`Time::NEVER`], never.
    async fn sleep_until(&self, deadline: Time);
}

/// Whole milliseconds.
pub fn millis(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}

/// Milliseconds since 1970.
pub fn epoch_millis(time: SystemTime) -> u64 {
    millis(time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default())
}

/// `duration` × `factor`, saturating.
pub fn scale(duration: Duration, factor: f64) -> Duration {
    Duration::try_from_secs_f64((duration.as_secs_f64() * factor).max(0.0)).unwrap_or(Duration::MAX)
}
