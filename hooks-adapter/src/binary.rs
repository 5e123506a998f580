//! Where our own binary is, and what it is called.

use std::path::PathBuf;

use host_core::real::programs::on_path;

/// This binary, by way of `PATH` if that leads here, since such a link outlasts an upgrade.
pub fn own_path() -> Option<PathBuf> {
    let own = std::env::current_exe().and_then(|it| it.canonicalize()).ok()?;
    on_path("deckwatch").filter(|it| it.canonicalize().is_ok_and(|it| it == own)).or(Some(own))
}

/// This binary, as the agent would type it.
pub(crate) fn own_name() -> String {
    match std::env::current_exe() {
        Ok(own) if on_path("deckwatch").is_none() => {
            host_core::Command::exec(own, [""; 0]).to_string()
        }
        _ => "deckwatch".to_owned(),
    }
}
