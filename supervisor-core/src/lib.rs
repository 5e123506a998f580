//! All five Deckwatch engines, wired together for any agent harness.
//!
//! A [`Deck`] goes around your tool calls, and says what to do when the agent stops:
//!
//! ```
//! use supervisor_core::serde_json::json;
//! use supervisor_core::{Call, Deck, Host, Next, Roles, Settings};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let (project, state) = (tempfile::tempdir()?, tempfile::tempdir()?);
//! std::fs::write(project.path().join("Makefile"), "test:\n\tgrep 42 answer.txt")?;
//! let (deck, driver) = Deck::builder(Host::real(), project.path(), Settings::from_env())
//!     .roles(Roles::new().shell("exec", "cmd"))
//!     .state(state.path())
//!     .build();
//! tokio::spawn(driver);
//!
//! deck.prompt("Write down the answer").await;
//! let call = Call::new("1", "exec", json!({"cmd": "echo 41 > answer.txt"}));
//! deck.tool(&call, deck.shell(&call)).await?;
//!
//! let Next::Continue(message) = deck.stop().await else { panic!("the check fails") };
//! assert!(message.contains("`make-test` failed"));
//! # Ok(())
//! # }
//! ```
//!
//! | Your host | Use |
//! |---|---|
//! | has a loop of its own | [`Deck`] |
//! | calls hooks, and runs the tools itself | [`Hooks`], with a [`Harness`] |
//! | starts a process for each hook | `per_hook::Conversation` |
//! | does all I/O its own way | [`Supervisor`], the pure value beneath both |

mod deck;
mod digest;
mod harness;
mod machine;
mod message;
mod settings;
mod store;

#[cfg(all(feature = "disk", unix))]
pub use deck::per_hook;
pub use deck::{
    Builder, Deck, Ending, Finish, Hooks, Next, Report, ToolResult, Turn, UserCommand, Wait,
};
pub use harness::{Abilities, Harness, Kept, PolledTools, Trust, Update};
pub use host_core::{self, Host, Role, Roles, ToolSpec, async_trait};
pub use machine::{Config, Effect, Event, Step, Supervisor};
pub use message::{Call, Caller, Engine, Message, Outcome, Topic, WaitId};
pub use sentinel_core::Level;
pub use settings::{ChosenJudge, Settings, VariableError};
pub use text_core::Redacted;
pub use {lookout_core, monitor_core, observe_core, sentinel_core, serde_json, watch_core};
