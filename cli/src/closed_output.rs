//! Keeping a closed standard output or error unwritable. Rust's start-up code would open
//! `/dev/null` in its place, and output that is lost would count as written.

use std::os::fd::{AsRawFd, IntoRawFd};

use rustix::fs::{Mode, OFlags, open};

const STDERR: i32 = 2;

// SAFETY: the loader calls each function in this section before `main`. This one makes only system
// calls, and so needs nothing that the start-up code sets up.
#[expect(unsafe_code, reason = "by the time of `main`, a closed stream has been replaced")]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
#[used]
static BEFORE_MAIN: extern "C" fn() = fill_with_read_only;

/// A new descriptor takes the lowest free number.
extern "C" fn fill_with_read_only() {
    while let Ok(null) = open(c"/dev/null", OFlags::RDONLY, Mode::empty())
        && null.as_raw_fd() <= STDERR
    {
        let _kept_open = null.into_raw_fd();
    }
}
