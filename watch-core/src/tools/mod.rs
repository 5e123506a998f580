//! The seven tools as a model sees them: names, schemas, arguments and texts.
//!
//! Register [`specs`], add [`GUIDANCE`] to the prompt, and pass each call to [`call`].

mod request;
mod specs;
mod text;

use serde_json::{Value, json};

pub use host_core::{Reply, ToolSpec};
pub use request::Request;
pub use specs::{GUIDANCE, specs};
pub(crate) use text::notice;
pub use text::{NOTICE_KIND, goes_on_serving, handed_over, running, status_line, suspected};

use crate::{Error, Session};

/// Runs the tool `name`. An error displays as the text for the model.
pub async fn call(session: &Session, name: &str, arguments: &Value) -> Result<Reply, Error> {
    perform(session, Request::from_json(name, arguments)?).await
}

/// The second half of [`call`], for a host that first checks the request against its permissions.
pub async fn perform(session: &Session, request: Request) -> Result<Reply, Error> {
    Ok(match request {
        Request::ProcessStart(launch) => {
            let (process, watch) = session.start(launch).await?;
            let mut details = json!({"process": text::process_json(&process)});
            if let Some(watch) = &watch {
                details["watch"] = text::watch_json(watch);
            }
            Reply::new(text::started(&process, watch.as_ref()), details)
        }
        Request::ProcessList => {
            let processes = session.processes();
            let details =
                json!({"processes": Value::from_iter(processes.iter().map(text::process_json))});
            Reply::new(
                listed(processes.iter().map(ToString::to_string), "No background processes."),
                details,
            )
        }
        Request::ProcessLogs { id, tail, grep } => {
            Reply::new(text::logs(&session.logs(id, tail, grep.as_ref())?), Value::Null)
        }
        Request::ProcessKill(id) => {
            Reply::new(format!("Stopped {id}: {}.", session.kill(id).await?), Value::Null)
        }
        Request::WatchCreate(spec, target) => {
            let watch = session.watch(spec, target)?;
            Reply::new(text::watching(&watch), json!({"watch": text::watch_json(&watch)}))
        }
        Request::WatchList => {
            let watches = session.watches();
            let lines = watches.iter().map(|watch| watch.summary(session.now()));
            let details =
                json!({"watches": Value::from_iter(watches.iter().map(text::watch_json))});
            Reply::new(listed(lines, "No active watches."), details)
        }
        Request::WatchCancel(id) => {
            session.cancel(id)?;
            Reply::new(format!("Cancelled {id}."), Value::Null)
        }
    })
}

fn listed(lines: impl Iterator<Item = String>, if_none: &str) -> String {
    lines.reduce(|above, line| format!("{above}\n{line}")).unwrap_or_else(|| if_none.to_owned())
}
