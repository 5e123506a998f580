//! A background process or a poll runs only if the same command would run as a `bash` call.

use std::path::Path;

use host_core::{Child, Command, Host, Process, SpawnError, async_trait};
use watch_core::Target;
use watch_core::tools::Request;

use crate::errands::Errands;
use crate::protocol::{Action, Verdict, from_json};
use crate::shell::{Access, OPT_IN, access};

/// Puts the command of tool call `call`, if it has one, to the hooks on `bash`, and takes over
/// what they make of it.
pub async fn clear(
    pi: &Errands,
    project: &Path,
    call: &str,
    request: &mut Request,
) -> Result<(), SpawnError> {
    match request {
        Request::ProcessStart(launch) => {
            launch.instead = rewritten(pi, project, call, &launch.command).await?;
        }
        Request::WatchCreate(_, Target::Poll(poll)) => {
            if let Some(command) = rewritten(pi, project, call, &poll.command).await? {
                poll.command = command;
            }
        }
        _ => {}
    }
    Ok(())
}

/// What a hook wants run in place of `command`, such as the same inside a sandbox.
async fn rewritten(
    pi: &Errands,
    project: &Path,
    call: &str,
    command: &Command,
) -> Result<Option<Command>, SpawnError> {
    match access(pi).await {
        Access::LikeBash => {}
        Access::OptedIn => return Ok(None),
        Access::Withheld(reason) => return Err(withheld(&reason)),
    }
    let script = as_one_script(command, project);
    match from_json(pi.ask(Action::AskHooks { call: call.into(), command: script.clone() }).await) {
        Some(Verdict::Allowed { command }) => {
            Ok((command != script).then(|| Command::shell(command)))
        }
        Some(Verdict::Blocked { reason }) => Err(SpawnError::Refused(reason)),
        None => Err(SpawnError::Refused("the hooks on bash could not be asked".into())),
    }
}

/// With its folder and variables, which change what a command does and so are the hooks' to see.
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

fn withheld(reason: &str) -> SpawnError {
    SpawnError::Refused(format!(
        "{reason}, so nothing is run on this machine unless the user starts Pi with {OPT_IN}=1"
    ))
}

/// Ends a poll that outlasts the agent's right to a shell.
pub struct WhileAllowed {
    pub pi: Errands,
    pub host: Host,
}

#[async_trait]
impl Process for WhileAllowed {
    async fn spawn(&self, command: &Command) -> Result<Box<dyn Child>, SpawnError> {
        match access(&self.pi).await {
            Access::Withheld(reason) => Err(withheld(&reason)),
            _ => self.host.spawn(command).await,
        }
    }
}
