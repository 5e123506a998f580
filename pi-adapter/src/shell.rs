//! What the user has done with Pi's `bash`, which decides whether we may run commands for the agent.

use crate::environment::variable;
use crate::errands::Errands;
use crate::protocol::{Action, Shell, from_json};

pub const OPT_IN: &str = "DECKWATCH_ALLOW_LOCAL_COMMANDS";

/// Whether we may run a command on this machine.
pub enum Access {
    /// The agent's `bash` does so too, as far as its hooks allow.
    LikeBash,
    /// It does not, but the user has said that we may.
    OptedIn,
    /// No, for this reason.
    Withheld(String),
}

/// Asked afresh each time, since another extension can turn `bash` off or replace it at any moment.
pub async fn access(pi: &Errands) -> Access {
    let reason = match from_json(pi.ask(Action::Shell).await) {
        Some(Shell::Local) => return Access::LikeBash,
        Some(Shell::Foreign { owner }) => {
            format!("bash comes from {owner}, which may be a sandbox")
        }
        Some(Shell::Off) | None => "the bash tool is off".to_owned(),
    };
    let is_yes = |value: String| ["1", "true", "yes"].contains(&value.to_lowercase().as_str());
    if variable(OPT_IN).is_some_and(is_yes) { Access::OptedIn } else { Access::Withheld(reason) }
}
