//! An engine runs a command for the agent only if the agent's own shell would.

use std::path::Path;
use std::sync::Weak;
use std::time::Duration;

use host_core::{Child, Command, Host, Process, SpawnError, async_trait};
use sentinel_core::{Check, Permission};

use super::core::Core;
use crate::settings::ALLOW_LOCAL_COMMANDS;

/// How long a question may hold up the agent.
pub(super) const AGENT_WAITS: Duration = Duration::from_secs(60);
/// How long a question that the user has called up stays open.
pub(super) const USER_THINKS: Duration = Duration::from_secs(600);

impl Core {
    pub async fn confirm(&self, title: &str, text: &str, limit: Duration) -> Option<bool> {
        let question = self.abilities.has_user.then(|| self.harness.confirm(title, text))?;
        self.host.until(self.host.now() + limit, question).await?
    }

    /// Gives the place of the option that the user picks.
    pub async fn choose(&self, title: &str, options: &[String]) -> Option<usize> {
        let chosen = self
            .host
            .until(self.host.now() + USER_THINKS, self.harness.choose(title, options))
            .await??;
        options.iter().position(|option| *option == chosen)
    }

    /// Why no command may run for the agent. Asked afresh each time, since it can change at any moment.
    pub async fn withheld(&self) -> Option<String> {
        self.harness.withholds_shell().await.filter(|_| !self.settings.is_yes(ALLOW_LOCAL_COMMANDS))
    }

    /// The same, as the answer to the agent.
    pub async fn refusal_of_commands(&self) -> Option<String> {
        let reason = self.withheld().await?;
        Some(format!(
            "{reason}, so nothing is run on this machine unless the user sets {ALLOW_LOCAL_COMMANDS}=1"
        ))
    }

    pub async fn refuse_if_withheld(&self) -> Result<(), SpawnError> {
        self.refusal_of_commands().await.map_or(Ok(()), |refusal| Err(SpawnError::Refused(refusal)))
    }

    /// Puts `command` to the host's rules, on behalf of the tool call `call`. Gives what they want
    /// run in its place, such as the same inside a sandbox.
    pub async fn approve(
        &self,
        call: &str,
        command: &Command,
    ) -> Result<Option<Command>, SpawnError> {
        // The rules belong to a shell that the agent lacks, so only the user's opt-in counts.
        if self.harness.withholds_shell().await.is_some() {
            return self.refuse_if_withheld().await.map(|()| None);
        }
        let script = as_one_script(command, &self.folder);
        let approved =
            self.harness.approve(call, script.clone()).await.map_err(SpawnError::Refused)?;
        Ok((approved != script).then(|| Command::shell(approved)))
    }

    /// Checks run the agent's code. Where its own shell may not, the user is asked, once, and shown
    /// `what` would run first.
    pub async fn may_run_checks(&self, what: &str) -> Result<(), String> {
        let Some(reason) = self.withheld().await else { return Ok(()) };
        if !self.abilities.has_user {
            return Err(format!(
                "{reason}; {ALLOW_LOCAL_COMMANDS}=1 lets checks run on this machine"
            ));
        }
        let _one_question = self.question.lock().await;
        let earlier =
            self.state.lock().gate.permission.clone().filter(|(given, _)| *given == reason);
        let answer = match earlier {
            Some((_, answer)) => answer,
            None => {
                let text = format!(
                    "They run code that the agent can edit, although {reason}. \
                     Your answer holds for this session. First:\n{}",
                    self.clean(what)
                );
                self.confirm("Run this project's checks on this machine?", &text, AGENT_WAITS).await
            }
        };
        self.state.lock().gate.permission = Some((reason.clone(), answer));
        if answer == Some(true) {
            return Ok(());
        }
        let again =
            self.command_named("sentinel verify").map(|verify| format!("; {verify} asks again"));
        Err(format!(
            "{reason}, and the user has not let checks run on this machine{}",
            again.unwrap_or_default()
        ))
    }
}

/// With its folder and variables, which change what a command does and so are the rules' to see.
fn as_one_script(command: &Command, project: &Path) -> String {
    let mut lines = Vec::new();
    if let Some(folder) = command.cwd.as_ref().filter(|folder| project.join(folder) != project) {
        // Without the dot, `cd` would read `-` as an option and look in CDPATH.
        let folder = Path::new(".").join(folder);
        lines.push(format!("{} || exit", Command::exec("cd", [folder])));
    }
    if !command.env.is_empty() {
        let variables = command.env.iter().map(|(name, value)| format!("{name}={value}"));
        lines.push(Command::exec("export", variables).to_string());
    }
    lines.push(command.to_string());
    lines.join("\n")
}

/// The engines' way to the deck's permissions. As an executor, it ends a poll that outlasts the
/// agent's right to a shell.
pub(super) struct WhileAllowed(pub Weak<Core>);

pub(super) const CLOSED: &str = "the session has ended";

impl WhileAllowed {
    /// The clock of `host`, with commands and probes that go through `core`.
    pub fn host(host: &Host, core: &Weak<Core>) -> Host {
        host.with_process(Self(core.clone())).with_probes(Self(core.clone()))
    }
}

#[async_trait]
impl Process for WhileAllowed {
    async fn spawn(&self, command: &Command) -> Result<Box<dyn Child>, SpawnError> {
        let core = self.0.upgrade().ok_or_else(|| SpawnError::Refused(CLOSED.into()))?;
        core.refuse_if_withheld().await?;
        Ok(core.witness_started(command, core.host.spawn(command).await?))
    }
}

#[async_trait]
impl Permission for WhileAllowed {
    async fn may_run(&self, checks: &[Check]) -> Result<(), String> {
        let commands: Vec<_> = checks.iter().map(|check| check.cmd.as_str()).collect();
        self.0.upgrade().ok_or(CLOSED)?.may_run_checks(&commands.join("\n")).await
    }
}
