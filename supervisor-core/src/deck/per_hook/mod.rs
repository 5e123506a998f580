//! For a host that starts a process for each hook, as Claude Code and Codex do.
//!
//! Each process describes its [`Conversation`] and gives it one [`Hook`]. The state lies in a locked
//! file in between, so hooks may overlap, repeat, go missing or be killed.
//!
//! ```
//! use supervisor_core::per_hook::{Conversation, Hook};
//! use supervisor_core::{Call, Host, Settings, serde_json::json, watch_core::Waiting};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let (project, state) = (tempfile::tempdir()?, tempfile::tempdir()?);
//! let settings = Settings::new([("DECKWATCH_HOME", state.path())]);
//! let waiting = Waiting::InTurn("deckwatch".into());
//! let conversation = Conversation::new("my-agent", "42", project.path(), settings, waiting);
//!
//! let call = Call::new("1", "bash", json!({"command": "sleep 600"}));
//! let answer = conversation.answer(&Host::real(), Hook::Before { call, replaces: None }).await;
//! assert!(answer.refusal.is_some_and(|text| text.contains("deckwatch wait")));
//! # Ok(())
//! # }
//! ```

mod calls;
mod config;
mod file;
mod hook;
mod loops;
mod stop;
mod texts;
mod verdicts;
mod visit;
mod work_trees;

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use host_core::{Host, Role, Roles, Time};
use text_core::Redacted;
use watch_core::Waiting;

pub use config::unapproved_config;
pub use file::{last_hook, note_hook};
pub use hook::{Answer, BackgroundTask, Hook, Ran};
pub(crate) use verdicts::KeptVerdicts;

use super::hooks::only_reads;
use crate::{Call, Engine, Settings, VariableError};
use file::{FileError, StateFile};
use visit::{Visit, Visited};

/// What the user types ahead of a command, as a prompt. The agent cannot send one.
const COMMAND_MARK: &str = ":";
/// Ending the checks and saving take their time, and what a killed hook has printed is lost.
const MIN_MARGIN: Duration = Duration::from_millis(2500);
const MAX_MARGIN: Duration = Duration::from_secs(15);
/// A sub-agent that has just written is likely to write again.
const PAUSE_AFTER_GIVING_WAY: Duration = Duration::from_secs(1);

/// One conversation of an agent, as one hook knows it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Conversation {
    agent: String,
    id: String,
    folder: PathBuf,
    settings: Settings,
    waiting: Waiting,
    /// The checkout that it has moved to, if any, which has a state of its own.
    pub work_tree: Option<PathBuf>,
    /// The sub-agent that this hook is of; empty for the agent itself.
    pub sub_agent: String,
    /// What the host's tools do.
    pub roles: Roles,
    /// What the host itself writes in the project, relative to the agent's folder.
    pub host_files: Vec<PathBuf>,
    /// When the host kills this hook: after 10 minutes.
    pub time_limit: Duration,
    /// Set if the agent's commands run in a sandbox that the `Host` cannot match. No check is then
    /// started, and the agent is asked to run them.
    pub is_confined: bool,
}

impl Conversation {
    /// The conversation `id` of the host `agent`. It stays in `folder` until a prompt comes from
    /// outside that project.
    pub fn new(
        agent: &str,
        id: &str,
        folder: impl Into<PathBuf>,
        settings: Settings,
        waiting: Waiting,
    ) -> Self {
        Self {
            agent: agent.to_owned(),
            id: id.to_owned(),
            folder: folder.into(),
            settings,
            waiting,
            work_tree: None,
            sub_agent: String::new(),
            roles: Roles::default(),
            host_files: Vec::new(),
            time_limit: Duration::from_secs(600),
            is_confined: false,
        }
    }

    /// Whether the engines have no part in `hook`, as for a call that only reads. This needs no disk.
    pub fn is_idle(&self, hook: &Hook) -> bool {
        match hook {
            Hook::Before { call, .. } | Hook::After { call, .. } => self.is_passive(call),
            Hook::Over(calls) => calls.iter().all(|call| self.is_passive(call)),
            _ => false,
        }
    }

    /// Whether `call` neither writes nor waits.
    pub fn is_passive(&self, call: &Call) -> bool {
        match self.roles.of(&call.tool, &call.args) {
            Role::Read(_) | Role::Search => true,
            Role::Shell { command, .. } => only_reads(&command) && self.guard(call).is_none(),
            _ => false,
        }
    }

    /// Does what `hook` calls for. It cannot fail: the answer then tells the user why.
    pub async fn answer(&self, host: &Host, hook: Hook) -> Answer {
        if self.is_idle(&hook) {
            return Answer::default();
        }
        note_hook(&self.settings, &self.agent);
        self.track_work_trees(&hook);
        let margin = (self.time_limit / 10).clamp(MIN_MARGIN, MAX_MARGIN).min(self.time_limit / 2);
        let began =
            Began { at: host.clock().wall(), deadline: host.now() + (self.time_limit - margin) };
        let mut answer = self.answer_here(host, &hook, began).await;

        let ends_turn = matches!(hook, Hook::Stop { .. } | Hook::Interrupt | Hook::End);
        for other in if ends_turn { self.in_other_checkouts() } else { Vec::new() } {
            if answer.refusal.is_none() {
                let theirs = other.answer_here(host, &hook, began).await;
                let placed = |text: &Redacted| texts::in_checkout(&other, text);
                answer.refusal = theirs.refusal.as_ref().map(placed);
                answer.notices.extend(theirs.notices.iter().map(placed));
            }
        }
        answer
    }

    async fn answer_here(&self, host: &Host, hook: &Hook, began: Began) -> Answer {
        self.visit(host, hook, began).await.unwrap_or_else(|error| self.without_state(hook, &error))
    }

    async fn visit(&self, host: &Host, hook: &Hook, began: Began) -> Result<Answer, FileError> {
        let file = self.file()?;
        if matches!(hook, Hook::Start) {
            file.sweep_others(began.at);
            KeptVerdicts(self.settings.state_home()?).sweep(&self.agent, began.at);
            return Ok(texts::introduction(self));
        }
        loop {
            // Two stops would drive each other away for ever.
            let is_urgent = !matches!(hook, Hook::Stop { .. });
            let locked = file.lock(host, is_urgent, began.deadline).await?;
            match Visit::make(self, host, &locked, began, hook).await? {
                Visited::Answered(answer) => return Ok(answer),
                Visited::GaveWay => drop(locked),
            }
            host.clock().sleep_until(began.deadline.min(host.now() + PAUSE_AFTER_GIVING_WAY)).await;
        }
    }

    fn file(&self) -> Result<StateFile, VariableError> {
        self.file_for(self.work_tree.as_deref())
    }

    fn file_for(&self, work_tree: Option<&Path>) -> Result<StateFile, VariableError> {
        let name = format!("{}{}", self.id, work_tree.unwrap_or("".as_ref()).display());
        Ok(StateFile::of(&self.settings.state_home()?, &self.agent, &name))
    }

    /// Nobody is sent back, since the rounds could not be counted.
    fn without_state(&self, hook: &Hook, error: &FileError) -> Answer {
        let mut answer = Answer::default();
        let redactor = self.settings.redactor();
        match hook {
            Hook::Before { call, .. } => {
                answer.refusal = self.guard(call).map(|it| redactor.clean(&it))
            }
            Hook::Prompt { .. } | Hook::Stop { .. } => {
                answer.notices.push(redactor.clean(&texts::no_state(error)));
            }
            _ => {}
        }
        answer
    }

    /// The guard's verdict, if nothing is known of earlier calls.
    fn guard(&self, call: &Call) -> Option<String> {
        let Role::Shell { command, timeout } = self.roles.of(&call.tool, &call.args) else {
            return None;
        };
        let mut guard = self.settings.guard().unwrap_or_default();
        guard.waiting = self.waiting.clone();
        let is_guarded = !call.is_background && !self.settings.disables(Engine::Watch);
        guard.check(&command, timeout).filter(|_| is_guarded).map(|it| guard.explain(&it))
    }

    /// How the agent's shell finds this program.
    fn program(&self) -> &str {
        match &self.waiting {
            Waiting::InBackground(program) | Waiting::InTurn(program) => program,
            _ => "deckwatch",
        }
    }
}

/// When a hook began, and by when its checks must end.
#[derive(Clone, Copy)]
struct Began {
    at: SystemTime,
    deadline: Time,
}
