//! A number that all of a command's descendants inherit, so that one is still found after it has
//! lost its parent and left the process group.
//!
//! On Linux it is the soft limit on file locks. The kernel has not enforced that limit since 2.4,
//! and unlike a variable it survives `env -i` and a server that rewrites its own title.

use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::process::Command;
use std::str::FromStr;

/// Far above any limit that somebody would set, and below "unlimited".
const MARKS: Range<u64> = 1 << 62..1 << 63;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Mark(u64);

impl Mark {
    #[cfg(not(target_os = "linux"))]
    pub const VARIABLE: &str = "DECKWATCH_MARK";

    pub fn random() -> Self {
        Self(MARKS.start + RandomState::new().hash_one(()) % (MARKS.end - MARKS.start))
    }

    #[cfg(target_os = "linux")]
    #[expect(unsafe_code, reason = "the limit must be set between fork and exec")]
    pub fn put_on(self, command: &mut Command) {
        use std::os::unix::process::CommandExt;

        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

        let limit = Rlimit { current: Some(self.0), ..getrlimit(Resource::Locks) };
        let set = move || {
            // Under a lower hard limit, descendants are found by parent and group alone.
            let _ = setrlimit(Resource::Locks, limit);
            Ok(())
        };
        // SAFETY: the closure makes one system call, and neither allocates nor locks.
        unsafe { command.pre_exec(set) };
    }

    #[cfg(not(target_os = "linux"))]
    pub fn put_on(self, command: &mut Command) {
        command.env(Self::VARIABLE, self.to_string());
    }
}

impl fmt::Display for Mark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for Mark {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        text.parse().ok().filter(|number| MARKS.contains(number)).map(Self).ok_or(())
    }
}
