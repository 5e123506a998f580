//! What this program's signals were set to before it caught them.

use std::mem::MaybeUninit;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::OnceLock;

use nix::libc;
use nix::sys::signal::{SigHandler, Signal};
use rustix::process::{Resource, Rlimit, setrlimit};

/// Those that are passed on to a command.
pub(super) const CAUGHT: [Signal; 8] = [
    Signal::SIGHUP,
    Signal::SIGINT,
    Signal::SIGQUIT,
    Signal::SIGTERM,
    Signal::SIGUSR1,
    Signal::SIGUSR2,
    Signal::SIGALRM,
    Signal::SIGWINCH,
];

static IGNORED: OnceLock<Vec<Signal>> = OnceLock::new();

/// The signals that the caller has turned off, as `nohup` does. Ask before catching any.
pub(super) fn ignored_at_start() -> &'static [Signal] {
    IGNORED.get_or_init(|| CAUGHT.into_iter().filter(|&signal| is_ignored(signal)).collect())
}

/// Whether `signal` would have ended this program, had it not been caught.
pub(super) fn is_fatal(signal: Signal) -> bool {
    signal != Signal::SIGWINCH && !ignored_at_start().contains(&signal)
}

/// Has `command` inherit the ignored signals, which catching them has undone.
#[expect(unsafe_code, reason = "the signals must be set between fork and exec")]
pub(super) fn keep_ignored(command: &mut Command) {
    let Some(ignored) = IGNORED.get() else { return };
    let ignore = move || {
        for &signal in ignored {
            // SAFETY: no handler is installed.
            unsafe { nix::sys::signal::signal(signal, SigHandler::SigIgn) }?;
        }
        Ok(())
    };
    // SAFETY: the closure makes only system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(ignore) };
}

#[expect(unsafe_code, reason = "no safe call reads a signal's setting")]
fn is_ignored(signal: Signal) -> bool {
    let mut setting = MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: without a new setting the call only writes the present one, and all zeros are a valid
    // one if it fails.
    let setting = unsafe {
        libc::sigaction(signal as i32, std::ptr::null(), setting.as_mut_ptr());
        setting.assume_init()
    };
    setting.sa_sigaction == libc::SIG_IGN
}

/// Ends this program by `signal`, without a core dump. A calling shell ends its script on Ctrl+C
/// only if its child dies of the signal itself. Returns where that cannot be done.
pub fn die_of(signal: i32) {
    // The first process of a container cannot die of its own signal.
    if std::process::id() != 1 {
        let _ = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
}
