//! Answering the agent's calls.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{ArgumentError, Reply};
use crate::{Session, Status, VerifyError};

/// Why a call has no reply. It displays as the text for the model.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ToolError {
    /// The arguments are malformed.
    #[error(transparent)]
    Argument(#[from] ArgumentError),
    /// The checks could not be run.
    #[error(transparent)]
    Verify(#[from] VerifyError),
    /// The checkpoints could not be read or restored.
    #[cfg(all(feature = "disk", unix))]
    #[error(transparent)]
    Checkpoint(#[from] crate::checkpoint::CheckpointError),
}

fn parse<'a, T: Deserialize<'a>>(arguments: &'a Value) -> Result<T, ArgumentError> {
    serde_path_to_error::deserialize(arguments).map_err(|error| {
        let path = error.path();
        let field = if path.iter().len() == 0 { "arguments".into() } else { path.to_string() };
        ArgumentError::new(field, error.inner().to_string())
    })
}

/// Runs [`VERIFY`](super::VERIFY), in any workspace.
///
/// The details are the outcome's `status`, whether it `passed`, the blocking `step`, and whether
/// the `whole` gate was asked for.
pub async fn verify<W: ?Sized>(
    session: &Session<W>,
    arguments: &Value,
) -> Result<Reply, ToolError> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields, expecting = "an object")]
    struct Arguments {
        step: Option<String>,
    }
    let step = parse::<Option<Arguments>>(arguments)?.and_then(|it| it.step);
    let step = step.as_deref().map(str::trim).filter(|step| !step.is_empty());
    let outcome = session.verify(step).await?;
    let details = json!({
        "status": outcome.status.as_str(),
        "passed": outcome.status == Status::Passed,
        "step": outcome.blocking().map(|result| &result.check.name),
        "whole": step.is_none(),
    });
    Ok(Reply::new(outcome.to_string(), details))
}

#[cfg(all(feature = "disk", unix))]
pub(super) mod on_disk {
    use super::*;
    use crate::tools::{REWIND, VERIFY};

    /// Runs the tool `name`. A rewind names the `running` background processes, which could write
    /// again; its details give its `action`, `list` or `restore`. For the other, see [`verify`].
    pub async fn call<W: ?Sized>(
        session: &Session<W>,
        running: &[String],
        name: &str,
        arguments: &Value,
    ) -> Result<Reply, ToolError> {
        match name {
            VERIFY => verify(session, arguments).await,
            REWIND => {
                let text = session.rewind_tool(parse_rewind(arguments)?, running).await?;
                Ok(Reply::new(text, json!({"action": arguments["action"]})))
            }
            _ => Err(ArgumentError::new(name, "there is no such tool").into()),
        }
    }

    pub(crate) enum RewindCall {
        List,
        /// This checkpoint, or the newest run.
        Restore(Option<String>),
    }

    fn parse_rewind(arguments: &Value) -> Result<RewindCall, ArgumentError> {
        #[derive(Deserialize)]
        #[serde(rename_all = "lowercase")]
        enum Action {
            List,
            Restore,
        }
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields, expecting = "an object")]
        struct Arguments {
            action: Action,
            #[serde(default)]
            id: Value,
        }
        let Arguments { action, id } = parse(arguments)?;
        Ok(match (action, id) {
            (Action::List, _) => RewindCall::List,
            (_, Value::Null) => RewindCall::Restore(None),
            (_, Value::String(id)) => {
                RewindCall::Restore(Some(id).filter(|id| !id.trim().is_empty()))
            }
            (_, id) => RewindCall::Restore(Some(id.to_string())),
        })
    }
}
