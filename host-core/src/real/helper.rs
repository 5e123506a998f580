//! The small shell scripts that stay beside a command.

use std::process::{Command, Stdio};

/// A shell that holds none of this program's streams, variables or folders. Being a shell, it is
/// not hit by a signal to every process of this program's name.
pub(super) fn shell(script: &str) -> Command {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", script, "sh"]).current_dir("/").env_clear();
    shell.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    shell.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    shell
}
