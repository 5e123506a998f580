//! Keeping a pipe open for a process that outlives its command. Without a reader, its next write
//! would end it.

use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use super::helper;

/// If the copy fails, as on a closed terminal, the rest is still read.
const SCRIPT: &str = "trap '' HUP INT QUIT TERM TTOU; cat; exec cat >/dev/null";

/// Has `pipe` read until its last writer is gone, whether or not this program lives that long.
pub(super) fn start(pipe: OwnedFd, destination: Option<OwnedFd>) {
    let mut shell = helper::shell(SCRIPT);
    shell.stdin(pipe).stdout(destination.map_or_else(Stdio::null, Stdio::from));
    if let Ok(mut relay) = shell.process_group(0).spawn() {
        let _ = std::thread::Builder::new().name("reap-relay".into()).spawn(move || relay.wait());
    }
}
